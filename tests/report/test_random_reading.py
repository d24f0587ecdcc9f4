"""Seeded random readings, against a plain reference of the rules in docs/report.md."""

import copy
import random
from dataclasses import dataclass
from importlib.resources import files

import pytest

from harness.exams import (
    BOXES,
    FOUR_VIEWS,
    MASSES,
    SLICES,
    STUDIES,
    Exam,
    Found,
    lines,
    slice_index,
    write_report,
)
from harness.seeing import drag, open_patient, press, saved, wait_until_ready

WOMAN = Exam(
    "P",
    [
        Found("Left CC", (30, 30, 8), "suspicious", mass=1),
        Found("Left MLO", (35, 40, 9), "benign", mass=1, score=0.8),
        Found("Right CC", (61, 20, 6), "benign", mass=2, mark_index=0, score=0.7),
        Found("Right MLO", (50, 25, 7), "weak", mass=2, score=0.4),
        Found("Left CC", (90, 20, 5), "weak", mass=3, score=0.2),
    ],
)
SCANS = Exam(
    "P",
    [
        Found("Scan 1", (11, 20, 11, 20, 5, 8), "finding", mark_index=0),
        Found("Scan 2", (21, 30, 41, 50, 12, 15), "finding", score=0.8),
        Found("Scan 1", (5, 12, 81, 90, 2, 3), "weak", score=0.1),
    ],
    tuple(STUDIES),
)
GIVEN = {
    "mammography": [("Right CC", (60, 20, 12), "suspicious"), ("Left MLO", (90, 30, 7), "benign")],
    "mri": [("Scan 1", (9, 22, 9, 22, 4, 9), "benign")],
}
LABELS = {"mammography": ["suspicious", "benign"], "mri": ["lesion", "benign", "suspicious"]}


@dataclass(eq=False)
class Spot:
    """One view of a lesion. The views of one lesion share `group`, `verdict` and `label`."""

    kind: str
    title: str
    place: tuple[int, ...]
    group: object
    verdict: str
    label: str
    name: str
    """The anchor of its part of a card, or else words that only that part has."""
    inside: "Spot | None" = None
    ends: tuple[int, ...] = ()


class Reference:
    def __init__(self, modality, given):
        self.modality, self.exam = modality, WOMAN if modality == "mammography" else SCANS
        marks = [
            Spot("mark", title, place, at, "accepted", label, _anchor(title, "mark", 1))
            for at, (title, place, label) in enumerate(GIVEN[modality] if given else [])
        ]
        self.known = {mark.title for mark in marks}
        if marks and modality == "mammography":
            self.known = set(FOUR_VIEWS)
        found, labels = [], {}
        for row in self.exam.ranked:
            group = ("found", row.mass or row.place)
            call = row.kind if row.kind in LABELS[modality] else LABELS[modality][0]
            name, label = _anchor(row.case, "finding", row.rank), labels.setdefault(group, call)
            inside = marks[0] if marks and row.mark_index == 0 else None
            found.append(Spot("finding", row.case, row.place, group, "open", label, name, inside))
        self.spots, self.read, self.past, self.future = found + marks, False, [], []

    def views(self, spot):
        return [other for other in self.spots if other.group == spot.group]

    def state(self):
        return self.read, [(s.group, s.verdict, s.label, s.place, s.ends) for s in self.spots]

    def act(self, action, spot=None, **values):
        if action in ("undo", "redo"):
            source, target = (self.past, self.future)[:: 1 if action == "undo" else -1]
            if source:
                target.append((self.spots, self.read))
                self.spots, self.read = source.pop()
            return
        before, state = copy.deepcopy((self.spots, self.read)), self.state()
        getattr(self, f"_{action}")(spot, **values)
        if self.state() != state:
            self.past.append(before)
            self.future.clear()

    def _set(self, spot, **values):
        for view in self.views(spot):
            vars(view).update(values)

    def _accept(self, spot):
        for mark in filter(None, (view.inside for view in self.views(spot))):
            if spot.verdict == "open" or (spot.verdict, mark.verdict) == ("rejected", "accepted"):
                self._set(spot, label=mark.label)
        self._set(spot, verdict="accepted")

    def _reject(self, spot):
        self._set(spot, verdict="rejected")

    def _label(self, spot, label):
        self._set(spot, verdict="accepted", label=label)
        for pair in ([view, view.inside] for view in self.spots if view.inside):
            if all(s.verdict == "accepted" for s in pair) and spot.group in [s.group for s in pair]:
                for each in pair:
                    self._set(each, label=label)

    def _add(self, spot, title, place, name):
        group, label = (spot.group, spot.label) if spot else (name, LABELS[self.modality][0])
        self.spots.append(Spot("added", title, place, group, "accepted", label, name))

    def _end(self, spot, end, number):
        ends = list(spot.ends or spot.place[4:])
        ends[end] = number
        spot.ends, spot.place = tuple(ends), (*spot.place[:4], *sorted(ends))

    def _split(self, spot):
        last = self.views(spot)[-1]
        last.group = (last.group, last.name, len(self.past))

    def _read(self, _, read):
        self.read = read

    def rows(self):
        answered = set(self.exam.titles) if self.read else self.known
        kept = [
            spot
            for spot in self.spots
            if spot.verdict == "accepted"
            and spot.title in answered
            and not (spot.inside and spot.inside.verdict == "accepted")
        ]
        rows = [f"P {_cells(s.title)} {' '.join(map(str, s.place))} {s.label}" for s in kept]
        if self.modality == "mri":
            rows += [f"P {STUDIES[t]} normal" for t in answered - {spot.title for spot in kept}]
        elif answered and not rows:
            rows = ["P normal"]
        return sorted(rows)

    def random_action(self, rng):
        """An action that the page offers just now, with the view to which it is done."""
        spot, is_mri = rng.choice(self.spots), self.modality == "mri"
        views = self.views(spot)
        offered = {"accept": 4, "reject": 3, "label": 4, "read": 2, "undo": 3, "redo": 2}
        offered |= {"add": 2 * (len(self.spots) < 12), "split": 0.5 * (len(views) > 1)}
        if spot.verdict == "accepted":
            offered["end"] = 20 * (is_mri and spot.kind == "added")
            offered["other"] = 2 * (not is_mri and len(views) == 1 and len(self.spots) < 14)
        [action] = rng.choices(list(offered), list(offered.values()))
        if action in ("add", "other"):
            side, view = spot.title.split()
            other = f"{side} {'MLO' if view == 'CC' else 'CC'}"
            title = other if action == "other" else rng.choice(self.exam.titles)
            return "add", spot if action == "other" else None, self._random_mark(rng, title)
        values = {
            "label": {"label": rng.choice(LABELS[self.modality])},
            "read": {"read": rng.random() < 0.75},
            "end": {"end": rng.randrange(2), "number": rng.randint(1, SLICES)},
        }
        whole_patient = action in ("read", "undo", "redo")
        return action, None if whole_patient else spot, values.get(action, {})

    def _random_mark(self, rng, title):
        """No two have the same x. A box of 8 to 10 mm starts three slices of 3 mm deep."""
        count = sum(spot.kind == "added" for spot in self.spots)
        x, y, size = 10 + 7 * count, rng.randint(60, 100), rng.randint(8, 10)
        if self.modality == "mammography":
            return {"title": title, "place": (x, y, size), "name": f"at x {x}, y {y}"}
        middle = rng.randint(2, SLICES - 1)
        place = y + 1, y + size, x + 1, x + size, middle - 1, middle + 1
        return {"title": title, "place": place, "name": f"Added {count + 1}"}


def _anchor(title, kind, number):
    return f"#{title.lower().replace(' ', '-')}-{kind}-{number}"


def _cells(title):
    return STUDIES.get(title) or f"{title[0]} {title.split()[1]}"


def report(folder, reference, given):
    header = MASSES if reference.modality == "mammography" else BOXES
    rows = [
        ",".join(["P", *_cells(title).split(), *map(str, place), label])
        for title, place, label in GIVEN[reference.modality]
    ]
    return write_report(folder, [reference.exam], header + "\n".join(rows) if given else "")


PLAY_ALONE = """([patient, columns, actions]) => {
    const atOf = (place) => Object.fromEntries(columns.map((name, at) => [name, place[at]]));
    const steps = new Steps();
    let text = null;
    return actions.map(({ type, spot, place, index, ...values }) => {
        const reading = new Reading(patient, JSON.parse(text));
        if (type == "undo" || type == "redo") {
            const written = steps.move(type == "undo", () => text);
            if (written) text = written.work;
        } else {
            const sought = spot && placeOf({ case: spot.index, at: atOf(spot.place) });
            const id = reading.lesions.find(({ views }) => views.map(placeOf).includes(sought))?.id;
            const view = place && { case: index, at: atOf(place) };
            const next = JSON.stringify(reading.after({ type, id, view, ...values }));
            if (next != JSON.stringify(reading)) steps.record({ work: [text, (text = next)] });
        }
        const rows = new Reading(patient, JSON.parse(text)).rows();
        const names = ["patient", "study", "laterality", "view", ...columns, "label"];
        return rows.map((row) => names.map((name) => row[name]).filter(Boolean).join(" ")).sort();
    });
}"""


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("modality", ["mammography", "mri"])
def test_the_model_alone_saves_what_the_reference_does_after_each_of_1000_actions(
    modality, given, tmp_path, visit
):
    """It is rebuilt from its stored text for each action, on a page that has no other script."""
    page = visit(report(tmp_path, Reference(modality, given), given))
    open_patient(page, "P")
    patient, columns = page.evaluate(
        "[{ ...patient, cases: cases.map(({ cells }) => ({ cells })) }, format.place]"
    )
    page.goto("about:blank")
    page.add_script_tag(content=(files("breastcad.report") / "templates/reading.js").read_text())
    for seed in range(10):
        reference, rng, actions, expected = Reference(modality, given), random.Random(seed), [], []
        index = reference.exam.titles.index
        for _ in range(100):
            action, spot, values = reference.random_action(rng)
            sent = {"type": action, "label": LABELS[modality][0], "axis": "slice", **values}
            sent["spot"] = spot and {"index": index(spot.title), "place": list(spot.place)}
            if action == "add":
                sent |= {"index": index(values["title"]), "place": list(values["place"])}
            actions.append(sent)
            reference.act(action, spot, **values)
            expected.append(reference.rows())
        assert page.evaluate(PLAY_ALONE, [patient, columns, actions]) == expected


CARD_OF = """(name) => [...document.querySelectorAll("#cards .view")].find((part) =>
    `#${part.id}` == name ||
    [...part.querySelectorAll("a, p")].some(({ textContent }) => textContent.endsWith(name))
).closest("li")"""
SHOWN = f"""(names) => [document.querySelector("[data-do=read]").ariaPressed, ...names.map((name) =>
    [...({CARD_OF})(name).querySelectorAll("[aria-pressed=true]")]
        .map(({{ dataset }}) => dataset.label ?? dataset.do).join(" "))]"""
MIDDLE_OF = f"""([name, selector]) => {{
    const control = (name ? ({CARD_OF})(name) : document).querySelector(selector);
    const folded = control.closest("details");
    if (folded) folded.open = true;
    control.scrollIntoView({{ block: "nearest" }});
    const {{ x, y, width, height }} = control.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}}"""


class Reader:
    """Does each action on her page with the real keyboard and mouse."""

    def __init__(self, page, rng, titles):
        self.page, self.rng, self.titles = page, rng, titles

    def click(self, selector, spot=None, count=1):
        place = self.page.evaluate(MIDDLE_OF, [spot and spot.name, selector])
        self.page.mouse.click(*place, click_count=count)

    def use(self, selector, key, spot=None):
        """Use a button by its key, a click or a double click. Only a chosen card has them all."""
        way = self.rng.choice([0, 1, 2] if key else [1, 2])
        if spot and (not way or key in ("s", "b")):
            self.click("h3 a", spot)
        if way:
            self.click(selector, spot, count=way)
        else:
            self.page.keyboard.press(key)

    def go_to_slice(self, title, number):
        self.page.locator("#panes input").last.fill(str(slice_index(title, number)))

    def act(self, action, spot, reference, **values):
        if action in ("undo", "redo"):
            self.page.keyboard.press({"undo": "Control+z", "redo": "Control+Shift+z"}[action])
        elif action == "read" and (values["read"] or reference.read):
            self.use(*(("[data-do=read]", "m") if values["read"] else ("[data-do=unread]", "u")))
        elif action == "label":
            self.use(f"[data-label={values['label']}]", None, spot)
        elif action == "end":
            self.click("h3 a", spot)
            self.go_to_slice(spot.title, values["number"])
            self.page.keyboard.press("[]"[values["end"]])
        elif action == "add":
            self.add(spot, values["title"], values["place"])
        elif action != "read":
            self.use(f"[data-do={action}]", action[0], spot)

    def add(self, spot, title, place):
        self.use(*(("[data-do=other]", "b", spot) if spot else ("[data-do=draw]", "d")))
        self.click(
            f"#hangings :nth-child({self.titles.index(title) + 1 if title in STUDIES else 1})"
        )
        if title in STUDIES:
            top, bottom, left, right, first, _ = place
            self.go_to_slice(title, first + 1)
            drag(self.page.locator("figure").last, (right, top - 1), (left - 1, bottom))
        else:
            x, y, radius = place
            figure = self.page.locator("figure", has_text=title)
            drag(figure, (x + 0.5, y + 0.5), (x + 0.5, y + 0.5 - radius))


@pytest.mark.parametrize(
    ("seed", "count"),
    [(0, 40), *(pytest.param(seed, 250, marks=pytest.mark.slow) for seed in (1, 2))],
)
@pytest.mark.parametrize("modality", ["mammography", "mri"])
def test_the_page_shows_and_saves_what_the_reference_does(modality, seed, count, tmp_path, visit):
    given, rng = seed % 2 == 0, random.Random(seed)
    reference = Reference(modality, given)
    page = visit(report(tmp_path, reference, given))
    open_patient(page, "P")
    reader = Reader(page, rng, reference.exam.titles)
    for step in range(1, count + 1):
        action, spot, values = reference.random_action(rng)
        reader.act(action, spot, reference, **values)
        reference.act(action, spot, **values)
        if rng.random() < 0.04:
            page.reload()
            wait_until_ready(page)
        words = {"open": "", "rejected": "reject", "accepted": "accept {}"}
        expected = [words[spot.verdict].format(spot.label) for spot in reference.spots]
        names = [spot.name for spot in reference.spots]
        assert page.evaluate(SHOWN, names) == [str(reference.read).lower(), *expected], (
            step,
            action,
        )
        if (step % 50 == 0 or step == count) and reference.rows():
            press(page, "w")
            assert lines(saved(page, tmp_path)) == reference.rows(), step
            open_patient(page, "P")
