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
    Found,
    IndexedFile,
    InputWarning,
    UnusedImage,
    different_people,
)

MIN_MONTHS = 6
"""A prior must be at least this many months older than the recent image."""
FILES_NAMED = 2
HOW_TO_OVERRULE = "name the images in the table of pairings"
HOW_TO_LIST = (
    "List such files in a pairs.csv, which gives the patient, laterality, view and pixel_mm: "
    "set mammography.pairs, or pass it to predict."
)


def pair_by_headers(
    files: Iterable[IndexedFile], marked_studies: Mapping[str, Collection[str]]
) -> Iterator[Found]:
    """Yield the pairs among `files`, with the exclusions, warnings and unused files.

    `marked_studies` maps each patient to the UIDs of the studies that the table of masses names.
    """
    mammograms, damaged = [], []
    for file in files:
        if file.facts.is_mammogram:
            mammograms.append(file)
        elif _is_damaged(file):
            damaged.append(file)
        else:
            yield UnusedImage(file.patient, file.source, file.problem or "not a mammogram")
    women = grouped(mammograms, attrgetter("patient"))
    strays = _with_owners([*damaged, *women.pop("", ())], women)
    for file in strays:
        yield UnusedImage(file.patient, file.source, file.problem or "its header has no patient ID")
    yield from _damaged_files([file for file in strays if file.problem])
    yield from _incomplete_headers([file for file in strays if not file.problem], "patient ID")
    standard = (file for files in women.values() for file in files if not file.facts.other_kind)
    for lacking, same in grouped(standard, attrgetter("facts.lacking")).items():
        yield from _incomplete_headers(same, lacking) if lacking else ()
    lost = Counter(file.patient for file in strays)
    for patient, hers in women.items():
        yield from _pair_woman(patient, hers, marked_studies.get(patient, ()), lost[patient])


def _is_damaged(file: IndexedFile) -> bool:
    name = file.source.path.name.lower()
    return bool(file.problem) and (
        file.problem != NOT_DICOM or (name.endswith(".dcm") and not name.startswith("."))
    )


def _with_owners(
    strays: Sequence[IndexedFile], women: Mapping[str, Sequence[IndexedFile]]
) -> list[IndexedFile]:
    """Give each file without a patient ID to the woman whose files share its folder.

    The nearest enclosing folder that holds any woman's mammograms decides. If it holds those of
    several women, the file gets no owner.
    """
    within = defaultdict(set)
    for patient, files in women.items() if strays else ():
        for folder in {folder for file in files for folder in file.source.path.parents}:
            within[folder].add(patient)

    def owner(file: IndexedFile) -> str:
        near = next(filter(None, map(within.get, file.source.path.parents)), set())
        return min(near) if len(near) == 1 else ""

    return [file._replace(patient=file.patient or owner(file)) for file in strays]


def _names(files: Sequence[IndexedFile]) -> str:
    names = ", ".join(file.source.name for file in files[:FILES_NAMED])
    more = len(files) - FILES_NAMED
    return f"{names} and {more:,} more (see index/unused.csv)" if more > 0 else names


def _damaged_files(files: Iterable[IndexedFile]) -> Iterator[Exclusion]:
    for (patient, problem), same in grouped(files, attrgetter("patient", "problem")).items():
        yield Exclusion(patient, f"{_names(same)}: {problem}. Download or copy it again.")


def _incomplete_headers(files: Sequence[IndexedFile], lacking: str) -> Iterator[Exclusion]:
    """Give all the patients one message, since a whole collection may lack the same tag."""
    reason = f"The header gives no {lacking} in {_names(files)}. {HOW_TO_LIST}"
    return (Exclusion(patient, reason) for patient in dict.fromkeys(f.patient for f in files))


def _objections(files: Sequence[IndexedFile]) -> Iterator[str]:
    """Yield, for each of a woman's files, why it cannot be part of a pair, or "" if it can."""

    def place(file: IndexedFile) -> tuple[object, ...]:
        return file.facts.laterality, file.facts.view, _visit(file)

    frames = grouped((file for file in files if file.facts.may_be_slice), place)
    for file in files:
        if file.facts.may_be_slice and len({f.facts.instance for f in frames[place(file)]}) > 1:
            yield "tomosynthesis"
        elif lacking := file.facts.lacking:
            yield file.facts.other_kind or f"its header gives no {lacking}"
        else:
            yield file.facts.other_kind


def _pair_woman(
    patient: str, files: Sequence[IndexedFile], marked: Collection[str], lost: int
) -> Iterator[Found]:
    """Pair one woman's mammograms.

    `marked` holds the UIDs of her marked studies, and `lost` counts her files that are damaged or
    have no patient ID.
    """
    if conflict := different_people(files):
        yield Exclusion(patient, conflict)
        yield from (UnusedImage(patient, file.source, "its ID is shared") for file in files)
        return
    views: dict[ViewKey, list[IndexedFile]] = defaultdict(list)
    unused = []
    for file, objection in zip(files, _objections(files), strict=True):
        if file.facts.laterality and file.facts.view and not objection:
            key = ViewKey(patient, file.facts.laterality, file.facts.view)
            views[key].append(file.assuming(file.facts.resolution_mm))
        else:
            unused.append((file, objection))
            yield UnusedImage(patient, file.source, objection)
    if views and lost >= len(views):
        # Her prior would pass for her recent visit, and be given its marks.
        reason = "Her damaged files may be a whole visit. Replace them, or remove them."
        yield Exclusion(patient, reason)
        return
    day = _recent_day(files, marked)
    if not any(file.facts.day == day for same in views.values() for file in same):
        file, objection = max(unused, key=lambda each: each[0].facts.day == day)
        if file.facts.other_kind or not file.facts.lacking:
            yield Exclusion(patient, _no_standard_view(file, objection))
    for key, same in sorted(views.items()):
        yield from _pair_view(key, same, day, marked)
    recent = [key for key, same in views.items() if any(file.facts.day == day for file in same)]
    yield from _unsearched_views(patient, unused, recent, day)


def _no_standard_view(file: IndexedFile, objection: str) -> str:
    """Say that a recent visit cannot be searched, with one of its files as the example."""
    fix = f"Add its images for presentation, or {HOW_TO_OVERRULE}"
    if objection == "tomosynthesis":
        fix = "Slices are not searched, so add its 2D or synthetic 2D images"
    return (
        f"Her recent visit has no standard CC or MLO image. Not used: {file.source.name}, "
        f"{objection}. {fix}."
    )


def _recent_day(files: Sequence[IndexedFile], marked: Collection[str]) -> str:
    """Return the date of the latest marked visit, or of the latest visit if none is marked.

    Visits without a usable image count too, because the marks may refer to them.
    """
    screening = [file.facts for file in files if not file.facts.special]
    days = [facts.day for facts in screening if facts.study in marked]
    return max(days or [facts.day for facts in screening], default="")


def _pair_view(
    key: ViewKey, files: Sequence[IndexedFile], day: str, marked: Collection[str]
) -> Iterator[Found]:
    alike = _comparable(files, day)
    best = {_visit(file): file for file in sorted(alike, key=lambda file: file.facts.preference)}
    visits = sorted(best.values(), key=lambda file: _order(file, marked))
    recents = [file for file in visits if file.facts.day == day]
    found = _choose_prior(key, recents, visits) if recents else _absent(key, day)
    yield found
    used = (found.recent, found.prior) if isinstance(found, Pair) else ()
    for file in files:
        chosen = best.get(_visit(file))
        if file.source in used:
            if assumed := file.source.pixel_mm:
                reason = f"{file.source.name} gives no pixel size, so its SpatialResolution"
                yield InputWarning(key.patient, f"{reason} of {assumed:g} mm is used.", key.name)
            continue
        yield UnusedImage(key.patient, file.source, _why_unused(file, chosen))
    if isinstance(found, Pair):
        yield from _unsearched_exposures(found, [file for file in files if file.facts.day == day])


def _unsearched_exposures(pair: Pair, files: Sequence[IndexedFile]) -> Iterator[InputWarning]:
    """Warn if other exposures of the same view and visit may show tissue that the pair does not.

    Headers seldom tell a repeat from the tiles of a breast that is larger than the detector.
    """
    chosen = next(file for file in files if file.source == pair.recent)
    others = {file.facts.instance: file for file in files}
    others.pop(chosen.facts.instance)
    if rest := [
        file for file in others.values() if file.facts.is_exposure or not chosen.facts.is_exposure
    ]:
        if any(file.facts.implant_displaced != pair.implant_displaced for file in rest):
            cause = "has the implant both displaced and not, so part"
        elif any(file.facts.is_partial for file in (chosen, *rest)):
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


def partial_view(file: IndexedFile) -> str:
    """Return the warning for an image whose header calls it a partial view."""
    return (
        f"The header of {file.source.name} says that it is a partial view, so part of the breast "
        "was not searched."
    )


def _unsearched_views(
    patient: str, unused: Sequence[tuple[IndexedFile, str]], paired: Collection[ViewKey], day: str
) -> Iterator[InputWarning]:
    """Warn of unused images of the recent visit whose view no searched image covers."""
    left_out = [
        (file, objection)
        for file, objection in unused
        if file.facts.day == day
        and (
            file.facts.special == OTHER_VIEW
            or (
                file.facts.laterality
                and file.facts.view
                and not file.facts.special
                and (patient, file.facts.laterality, file.facts.view) not in paired
            )
        )
    ]
    for objection, same in grouped(left_out if paired else (), itemgetter(1)).items():
        names = _names([file for file, _ in same])
        yield InputWarning(patient, f"Part of the exam was not searched: {names} ({objection}).")


def _comparable(files: Sequence[IndexedFile], day: str) -> list[IndexedFile]:
    """Return the implant-displaced images or the others, whichever make the better pair."""

    def merit(same: Sequence[IndexedFile]) -> tuple[object, ...]:
        recent = [file.facts.preference for file in same if file.facts.day == day]
        has_prior = any(_is_earlier(file, day) for file in same)
        return bool(recent), has_prior, max(recent, default=())

    return max(grouped(files, attrgetter("facts.implant_displaced")).values(), key=merit)


def _why_unused(file: IndexedFile, chosen: IndexedFile | None) -> str:
    if chosen is None or file.facts.implant_displaced != chosen.facts.implant_displaced:
        return "an implant is displaced in only one of this and the recent image"
    if file is chosen:
        return "of a visit that is not paired"
    is_copy = file.facts.instance == chosen.facts.instance
    return f"{'a copy of' if is_copy else 'the same view as'} {chosen.source.name}"


def _visit(file: IndexedFile) -> tuple[str, str]:
    return file.facts.day, file.facts.study


def _order(file: IndexedFile, marked: Collection[str]) -> tuple[object, ...]:
    """Return a key that sorts by date, and puts the marked study last among those of one day."""
    return file.facts.day, file.facts.study in marked, file.facts.preference


def _is_earlier(file: IndexedFile, day: str) -> bool:
    return "" < file.facts.day < day and months_between(file.facts.day, day) >= MIN_MONTHS


def _absent(key: ViewKey, day: str) -> InputWarning:
    reason = (
        f"The visit of {day} has no {key.laterality} {key.view} image, though another has. Add "
        "it, if it was taken."
    )
    return InputWarning(key.patient, reason, key.name)


def _choose_prior(
    key: ViewKey, recents: Sequence[IndexedFile], visits: Sequence[IndexedFile]
) -> Pair | Exclusion:
    recent, day = recents[-1], recents[-1].facts.day
    undated = [file for file in visits if not file.facts.day]
    if undated and len(visits) > 1:
        reason = (
            f"{undated[0].source.name} has no date, so the visits have no order: {HOW_TO_OVERRULE}."
        )
        return Exclusion(key.patient, reason, key.name)
    earlier = [file for file in visits if _is_earlier(file, day)]
    if not earlier and len(recents) > 1:
        return same_date(key, recent, recents[-2])
    return pair_of(key, recent, earlier[-1] if earlier else None).model_copy(update={"day": day})


def same_date(key: ViewKey, recent: IndexedFile, prior: IndexedFile) -> Exclusion:
    """Return the exclusion of a pair whose two images have the same date."""
    fault = f"{recent.source.name} and {prior.source.name} have the same date"
    reason = f"{fault}, so neither is a prior. If the dates are wrong, {HOW_TO_OVERRULE}."
    return Exclusion(key.patient, reason, key.name)


def pair_of(key: ViewKey, recent: IndexedFile, prior: IndexedFile | None) -> Pair:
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
