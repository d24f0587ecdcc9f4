"""This module reads the folder layout of Loizidou et al.'s data sets on Zenodo.

The images are `{Normal,Suspicious}_cases/<n>/{CC,MLO}_{prior,recent}.dcm`, each with a `*_GT.jpg`
overlay that shows the radiologist's outlines. The patient, view and visit are taken from these
names, since the headers are not trusted for them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from tqdm import tqdm

from breastcad.errors import InputError, UnusableError
from breastcad.grouping import grouped
from breastcad.mammography.index.lost_marks import LostMark
from breastcad.mammography.index.manifest import (
    ImageSource,
    Label,
    Laterality,
    OutlineMark,
    Pair,
    View,
    ViewKey,
)
from breastcad.mammography.index.pairing import pair_of
from breastcad.mammography.index.survey import (
    Exclusion,
    Found,
    IndexedFile,
    InputWarning,
    UnusedImage,
)
from breastcad.mammography.index.zenodo_description import Described, read_description
from breastcad.mammography.prepare.loading.images import read_picture, read_pixels
from breastcad.mammography.prepare.loading.overlays import find_drawings
from breastcad.settings.mammography_input import OverlayColours

GROUP = re.compile(r"(normal|suspicious)[ _-]?cases", re.IGNORECASE)
NAME = re.compile(r"(cc|mlo)[ _-]*([a-z]+?)[ _-]*(gt)?\s*(?:\.\w+)*")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
ASSUMED_PIXEL_MM = 0.07
"""This is the pixel size of the detector that makes the data sets' 3328 × 4096 images."""


class ImageRole(NamedTuple):
    """An ImageRole is what a file's name says that it holds. `visit` is prior or recent."""

    view: View
    visit: str
    is_overlay: bool


@dataclass
class PatientFolder:
    """A PatientFolder holds one woman's files. Her `group` is normal or suspicious."""

    folder: Path
    group: str
    files: dict[ImageRole, IndexedFile] = field(default_factory=dict)
    others: list[IndexedFile] = field(default_factory=list)

    @property
    def patient(self) -> str:
        return f"{self.group}-{self.folder.name}"


def find_cases(files: Iterable[IndexedFile]) -> tuple[list[PatientFolder], list[IndexedFile]]:
    """Return the patient folders in this layout, and the files that lie in none of them."""
    folders = grouped(files, lambda file: file.source.path.parent)
    cases, rest = [], []
    for folder, inside in sorted(folders.items()):
        group = GROUP.fullmatch(folder.parent.name)
        roles = [_role(file.source.path) for file in inside] if group else []
        if not (group and any(roles)):
            rest.extend(inside)
            continue
        cases.append(case := PatientFolder(folder, group[1].lower()))
        for role, file in zip(roles, inside, strict=True):
            if not role or case.files.setdefault(role, file) is not file:
                case.others.append(file)
    return cases, rest


def pair_cases(
    cases: Sequence[PatientFolder], colours: OverlayColours | None, progress: TextIO | None
) -> Iterator[Found]:
    """Yield each case's pairs, with the marks from its overlays unless `colours` is None."""
    described: dict[str, Described] = {}
    for top in sorted({case.folder.parents[1] for case in cases}):
        try:
            described |= read_description(top)
        except InputError as error:
            yield InputWarning(patient="", reason=f"Ages and breast densities are unknown: {error}")
    folders: dict[str, Path] = {}
    for case in tqdm(cases, "Reading cases", file=progress, disable=not progress, delay=2):
        if (twin := folders.setdefault(case.patient, case.folder)) != case.folder:
            raise InputError(f"{twin} and {case.folder} are both {case.patient}. Rename one.")
        found = list(_pair_case(case, described.get(case.patient, Described())))
        yield from _marked(case, found, colours) if colours else found


def _role(path: Path) -> ImageRole | None:
    name = NAME.fullmatch(path.name.lower())
    if not name or not (visit := get_close_matches(name[2], ("prior", "recent"), n=1, cutoff=0.7)):
        return None
    is_overlay = bool(name[3]) or path.suffix.lower() in PICTURE_SUFFIXES
    return ImageRole("CC" if name[1] == "cc" else "MLO", visit[0], is_overlay)


def _pair_case(case: PatientFolder, described: Described) -> Iterator[Found]:
    patient = case.patient
    for file in case.others:
        yield UnusedImage(patient, file.source, "its name gives it no place, or one that is taken")
        if file.facts.is_mammogram:
            yield InputWarning(patient, f"{file.source.name} is not used. Check its name.")
    for role, file in case.files.items():
        if role.is_overlay and role.visit == "prior":
            yield UnusedImage(patient, file.source, "only the recent visit's marks count")
    images = {
        role: file.assuming(ASSUMED_PIXEL_MM)
        for role, file in case.files.items()
        if not role.is_overlay
    }
    if any(file.source.pixel_mm for file in images.values()):
        reason = f"A header gives no pixel size, so {ASSUMED_PIXEL_MM} mm is assumed."
        yield InputWarning(patient=patient, reason=reason)
    for view in sorted({role.view for role in case.files}):
        recent, prior = (images.get(ImageRole(view, visit, False)) for visit in ("recent", "prior"))
        try:
            if not recent:
                raise UnusableError(f"Her folder has no {view}_recent.dcm. Download it again.")
            key = ViewKey(patient, _laterality([recent, *images.values()]), view)
        except UnusableError as error:
            yield Exclusion(patient=patient, reason=str(error))
            continue
        known = {name: value for name, value in described._asdict().items() if value}
        # Anonymised UIDs may repeat from woman to woman.
        yield pair_of(key, recent, prior).model_copy(update={"study": "", **known})


def _laterality(files: Sequence[IndexedFile]) -> Laterality:
    """Return the side of a case's one breast, from any header or else from the first image.

    A left breast is displayed with its chest wall on the left, so that half is brighter.
    """
    if stated := next((file.facts.laterality for file in files if file.facts.laterality), None):
        return stated
    left, right = np.array_split(read_pixels(files[0].source)[0], 2, axis=1)
    return "L" if left.mean() > right.mean() else "R"


def _marked(
    case: PatientFolder, found: Sequence[Found], colours: OverlayColours
) -> Iterator[Found]:
    """Yield `found` with the marks from the overlays attached to its pairs.

    A normal case counts as read even without an overlay. A case counts as unread if it is
    suspicious and has no suspicious outline, or is normal and has one.
    """
    pairs = []
    for item in found:
        if not isinstance(item, Pair):
            yield item
        elif not (overlay := case.files.get(ImageRole(item.view, "recent", True))):
            pairs.append(item.model_copy(update={"was_read": case.group == "normal"}))
        else:
            try:
                marks, warnings = _read_overlay(overlay.source, colours)
            except UnusableError as error:
                yield Exclusion(patient=item.patient, case=item.name, reason=str(error))
                continue
            pairs.append(item.model_copy(update={"was_read": True, "marks": marks}))
            yield from (InputWarning(item.patient, why, item.name) for why in warnings)
    paired_views = {pair.view for pair in pairs}
    for role in case.files:
        if pairs and role.is_overlay and role.visit == "recent" and role.view not in paired_views:
            label: Label = "suspicious" if case.group == "suspicious" else "benign"
            yield LostMark(pairs[0].key._replace(view=role.view), label)
    suspicious = any(mark.label == "suspicious" for pair in pairs for mark in pair.marks)
    if pairs and suspicious != (case.group == "suspicious"):
        yield InputWarning(
            patient=case.patient,
            reason=f"She is among the {case.group} cases, but her overlays have "
            f"{'a' if suspicious else 'no'} {colours.suspicious} outline, so she counts as unread. "
            "Check mammography.overlay_colours.",
        )
        pairs = [pair.model_copy(update={"was_read": False}) for pair in pairs]
    yield from pairs


def _read_overlay(
    source: ImageSource, colours: OverlayColours
) -> tuple[tuple[OutlineMark, ...], list[str]]:
    """Return an overlay's marks, and warnings of other drawings that may be meant as marks."""
    rgb = np.asarray(read_picture(source).convert("RGB"))
    labels: Mapping[str, Label] = {colours.benign: "benign", colours.suspicious: "suspicious"}
    marks, warnings = [], []
    for colour, drawing in find_drawings(rgb).items():
        if label := labels.get(colour):
            place = {"overlay": source.name, "shape": rgb.shape[:2]}
            marks += [OutlineMark(label=label, points=each, **place) for each in drawing.outlines]
            if drawing.has_scribble:
                warnings.append(f"{source.name} has a {colour} line that closes round nothing.")
        elif drawing.outlines:
            warnings.append(
                f"{source.name} has a {colour} outline. If it is a mass, "
                "set its colour in mammography.overlay_colours."
            )
    return tuple(marks), warnings
