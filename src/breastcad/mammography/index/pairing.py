"""This module pairs mammograms by their DICOM headers.

Each view of a woman's recent visit is paired with the same view of an earlier visit, the prior.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter, itemgetter

from breastcad.cohort.phantom_label import is_phantom
from breastcad.dicom.index import NOT_DICOM
from breastcad.grouping import grouped
from breastcad.mammography.index.headers import OTHER_VIEW, months_between
from breastcad.mammography.index.manifest import Pair, ViewKey
from breastcad.mammography.index.survey import (
    Exclusion,
    Film,
    Found,
    InputWarning,
    UnusedImage,
    different_people,
)

MIN_MONTHS = 6
"""A prior must be at least this many months older than the recent image."""
FILES_NAMED = 2
OVERRULE = "name the images in the table of pairings"
LIST_THEM = (
    "List such files in a pairs.csv, which gives the patient, laterality, view and pixel_mm: "
    "set mammography.pairs, or pass it to predict."
)


def pair_by_headers(
    films: Iterable[Film], marked_studies: Mapping[str, Collection[str]]
) -> Iterator[Found]:
    """Yield the pairs among `films`, with the exclusions, warnings and unused files.

    `marked_studies` maps each patient to the UIDs of the studies that the table of masses names.
    """
    mammograms, damaged = [], []
    for film in films:
        if film.facts.is_mammogram:
            mammograms.append(film)
        elif _is_damaged(film):
            damaged.append(film)
        else:
            yield UnusedImage(film.patient, film.source, film.problem or "not a mammogram")
    women = grouped(mammograms, attrgetter("patient"))
    strays = _with_owners([*damaged, *women.pop("", ())], women)
    for film in strays:
        yield UnusedImage(film.patient, film.source, film.problem or "its header has no patient ID")
    yield from _damaged_files([film for film in strays if film.problem])
    yield from _incomplete_headers([film for film in strays if not film.problem], "patient ID")
    standard = (film for films in women.values() for film in films if not _other_kind(film))
    for lacking, same in grouped(standard, attrgetter("facts.lacking")).items():
        yield from _incomplete_headers(same, lacking) if lacking else ()
    lost = Counter(film.patient for film in strays)
    for patient, hers in women.items():
        yield from _pair_woman(patient, hers, marked_studies.get(patient, ()), lost[patient])


def _is_damaged(film: Film) -> bool:
    name = film.source.path.name.lower()
    return bool(film.problem) and (
        film.problem != NOT_DICOM or (name.endswith(".dcm") and not name.startswith("."))
    )


def _with_owners(strays: Sequence[Film], women: Mapping[str, Sequence[Film]]) -> list[Film]:
    """Give each file without a patient ID to the woman whose files share its folder.

    The nearest enclosing folder that holds any woman's mammograms decides. If it holds those of
    several women, the file gets no owner.
    """
    within = defaultdict(set)
    for patient, films in women.items() if strays else ():
        for folder in {folder for film in films for folder in film.source.path.parents}:
            within[folder].add(patient)

    def owner(film: Film) -> str:
        near = next(filter(None, map(within.get, film.source.path.parents)), set())
        return min(near) if len(near) == 1 else ""

    return [film._replace(patient=film.patient or owner(film)) for film in strays]


def _names(films: Sequence[Film]) -> str:
    names = ", ".join(film.source.name for film in films[:FILES_NAMED])
    more = len(films) - FILES_NAMED
    return f"{names} and {more:,} more (see index/unused.csv)" if more > 0 else names


def _damaged_files(films: Iterable[Film]) -> Iterator[Exclusion]:
    for (patient, problem), same in grouped(films, attrgetter("patient", "problem")).items():
        yield Exclusion(patient, f"{_names(same)}: {problem}. Download or copy it again.")


def _incomplete_headers(films: Sequence[Film], lacking: str) -> Iterator[Exclusion]:
    """Give all the patients one message, since a whole collection may lack the same tag."""
    reason = f"The header gives no {lacking} in {_names(films)}. {LIST_THEM}"
    return (Exclusion(patient, reason) for patient in dict.fromkeys(f.patient for f in films))


def _other_kind(film: Film) -> str:
    return film.facts.special or film.facts.unfit


def _objections(films: Sequence[Film]) -> Iterator[str]:
    """Yield, for each of a woman's files, why it cannot be part of a pair, or "" if it can."""

    def place(film: Film) -> tuple[object, ...]:
        return film.facts.laterality, film.facts.view, _visit(film)

    frames = grouped((film for film in films if film.facts.may_be_slice), place)
    for film in films:
        if film.facts.may_be_slice and len({f.facts.instance for f in frames[place(film)]}) > 1:
            yield "tomosynthesis"
        elif lacking := film.facts.lacking:
            yield _other_kind(film) or f"its header gives no {lacking}"
        else:
            yield _other_kind(film)


def _pair_woman(
    patient: str, films: Sequence[Film], marked: Collection[str], lost: int
) -> Iterator[Found]:
    if conflict := different_people(films):
        yield Exclusion(patient, conflict)
        yield from (UnusedImage(patient, film.source, "its ID is shared") for film in films)
        return
    views: dict[ViewKey, list[Film]] = defaultdict(list)
    unused = []
    for film, objection in zip(films, _objections(films), strict=True):
        if film.facts.laterality and film.facts.view and not objection:
            views[ViewKey(patient, film.facts.laterality, film.facts.view)].append(_sized(film))
        else:
            unused.append((film, objection))
            yield UnusedImage(patient, film.source, objection)
    if views and lost >= len(views):
        # Her prior would pass for her recent visit, and be given its marks.
        reason = "Her damaged files may be a whole visit. Replace them, or remove them."
        yield Exclusion(patient, reason)
        return
    day = _recent_day(films, marked)
    if not any(film.facts.day == day for same in views.values() for film in same):
        film, objection = max(unused, key=lambda each: each[0].facts.day == day)
        if _other_kind(film) or not film.facts.lacking:
            fix = f"Add its images for presentation, or {OVERRULE}"
            if objection == "tomosynthesis":
                fix = "Slices are not searched, so add its 2D or synthetic 2D images"
            yield Exclusion(
                patient,
                f"Her recent visit has no standard CC or MLO image. Not used: {film.source.name}, "
                f"{objection}. {fix}.",
            )
    for key, same in sorted(views.items()):
        yield from _pair_view(key, same, day, marked)
    recent = [key for key, same in views.items() if any(film.facts.day == day for film in same)]
    yield from _unsearched_views(patient, unused, recent, day)


def _sized(film: Film) -> Film:
    if film.facts.pixel_mm:
        return film
    source = film.source.model_copy(update={"pixel_mm": film.facts.resolution_mm})
    return film._replace(source=source)


def _recent_day(films: Sequence[Film], marked: Collection[str]) -> str:
    """Return the date of the latest marked visit, or of the latest visit if none is marked.

    Visits without a usable image count too, because the marks may refer to them.
    """
    screening = [film.facts for film in films if not film.facts.special]
    days = [facts.day for facts in screening if facts.study in marked]
    return max(days or [facts.day for facts in screening], default="")


def _pair_view(
    key: ViewKey, films: Sequence[Film], day: str, marked: Collection[str]
) -> Iterator[Found]:
    alike = _comparable(films, day)
    best = {_visit(film): film for film in sorted(alike, key=lambda film: film.facts.preference)}
    visits = sorted(best.values(), key=lambda film: _order(film, marked))
    recents = [film for film in visits if film.facts.day == day]
    found = _choose_prior(key, recents, visits) if recents else _absent(key, day)
    yield found
    used = (found.recent, found.prior) if isinstance(found, Pair) else ()
    for film in films:
        chosen = best.get(_visit(film))
        if film.source in used:
            if assumed := film.source.pixel_mm:
                reason = f"{film.source.name} gives no pixel size, so its SpatialResolution"
                yield InputWarning(key.patient, f"{reason} of {assumed:g} mm is used.", key.name)
            continue
        yield UnusedImage(key.patient, film.source, _why_unused(film, chosen))
    if isinstance(found, Pair):
        yield from _unsearched_exposures(found, [film for film in films if film.facts.day == day])


def _unsearched_exposures(pair: Pair, films: Sequence[Film]) -> Iterator[InputWarning]:
    """Warn if other exposures of the same view and visit may show tissue that the pair does not.

    Headers seldom tell a repeat from the tiles of a breast that is larger than the detector.
    """
    chosen = next(film for film in films if film.source == pair.recent)
    others = {film.facts.instance: film for film in films}
    others.pop(chosen.facts.instance)
    if rest := [
        film for film in others.values() if film.facts.is_exposure or not chosen.facts.is_exposure
    ]:
        if any(film.facts.implant_displaced != pair.implant_displaced for film in rest):
            cause = "has the implant both displaced and not, so part"
        elif any(film.facts.is_partial for film in (chosen, *rest)):
            cause = "was taken in parts, so part"
        else:
            cause = "was repeated, or taken in parts. If in parts, part"
        reason = (
            f"The view {cause} of the breast was not searched: only {chosen.source.name} was, "
            f"and not {_names(rest)}. Marks must be those of {chosen.source.name}."
        )
        yield InputWarning(pair.patient, reason, pair.name)
    elif chosen.facts.is_partial:
        yield InputWarning(pair.patient, partial_view(chosen), pair.name)


def partial_view(film: Film) -> str:
    """Return the warning for an image whose header calls it a partial view."""
    return (
        f"The header of {film.source.name} says that it is a partial view, so part of the breast "
        "was not searched."
    )


def _unsearched_views(
    patient: str, unused: Sequence[tuple[Film, str]], paired: Collection[ViewKey], day: str
) -> Iterator[InputWarning]:
    """Warn of unused images of the recent visit whose view no searched image covers."""
    left_out = [
        (film, objection)
        for film, objection in unused
        if film.facts.day == day
        and (
            film.facts.special == OTHER_VIEW
            or (
                film.facts.laterality
                and film.facts.view
                and not film.facts.special
                and (patient, film.facts.laterality, film.facts.view) not in paired
            )
        )
    ]
    for objection, same in grouped(left_out if paired else (), itemgetter(1)).items():
        names = _names([film for film, _ in same])
        yield InputWarning(patient, f"Part of the exam was not searched: {names} ({objection}).")


def _comparable(films: Sequence[Film], day: str) -> list[Film]:
    """Return the implant-displaced images or the others, whichever make the better pair."""

    def merit(same: Sequence[Film]) -> tuple[object, ...]:
        recent = [film.facts.preference for film in same if film.facts.day == day]
        has_prior = any(_is_earlier(film, day) for film in same)
        return bool(recent), has_prior, max(recent, default=())

    return max(grouped(films, attrgetter("facts.implant_displaced")).values(), key=merit)


def _why_unused(film: Film, chosen: Film | None) -> str:
    if chosen is None or film.facts.implant_displaced != chosen.facts.implant_displaced:
        return "an implant is displaced in only one of this and the recent image"
    if film is chosen:
        return "of a visit that is not paired"
    is_copy = film.facts.instance == chosen.facts.instance
    return f"{'a copy of' if is_copy else 'the same view as'} {chosen.source.name}"


def _visit(film: Film) -> tuple[str, str]:
    return film.facts.day, film.facts.study


def _order(film: Film, marked: Collection[str]) -> tuple[object, ...]:
    """Return a key that sorts by date, and puts the marked study last among those of one day."""
    return film.facts.day, film.facts.study in marked, film.facts.preference


def _is_earlier(film: Film, day: str) -> bool:
    return "" < film.facts.day < day and months_between(film.facts.day, day) >= MIN_MONTHS


def _absent(key: ViewKey, day: str) -> InputWarning:
    reason = (
        f"The visit of {day} has no {key.laterality} {key.view} image, though another has. Add "
        "it, if it was taken."
    )
    return InputWarning(key.patient, reason, key.name)


def _choose_prior(
    key: ViewKey, recents: Sequence[Film], visits: Sequence[Film]
) -> Pair | Exclusion:
    recent, day = recents[-1], recents[-1].facts.day
    undated = [film for film in visits if not film.facts.day]
    if undated and len(visits) > 1:
        reason = f"{undated[0].source.name} has no date, so the visits have no order: {OVERRULE}."
        return Exclusion(key.patient, reason, key.name)
    earlier = [film for film in visits if _is_earlier(film, day)]
    if not earlier and len(recents) > 1:
        return same_date(key, recent, recents[-2])
    return pair_of(key, recent, earlier[-1] if earlier else None).model_copy(update={"day": day})


def same_date(key: ViewKey, recent: Film, prior: Film) -> Exclusion:
    """Return the exclusion of a pair whose two images have the same date."""
    return Exclusion(
        patient=key.patient,
        case=key.name,
        reason=f"{recent.source.name} and {prior.source.name} have the same date, so neither is a "
        f"prior. If the dates are wrong, {OVERRULE}.",
    )


def pair_of(key: ViewKey, recent: Film, prior: Film | None) -> Pair:
    """Return a pair without marks. Its study, dates and age come from the images' headers."""
    dated = prior and prior.facts.day and prior.facts.day < recent.facts.day
    return Pair(
        **key._asdict(),
        study=recent.facts.study,
        recent=recent.source,
        prior=prior.source if prior else None,
        prior_kind="earlier_visit" if prior else "none",
        months_apart=months_between(prior.facts.day, recent.facts.day) if prior and dated else None,
        dates=(recent.facts.day, prior.facts.day if prior else ""),
        implant_displaced=recent.facts.implant_displaced,
        age=recent.facts.age,
        phantom=is_phantom(recent.facts.study),
    )
