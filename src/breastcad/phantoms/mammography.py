"""This module generates seeded cohorts of recent and prior mammograms with known masses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from openpyxl import Workbook

from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.manifest import Label, Laterality, View, ViewKey
from breastcad.phantoms.mammography_breast import (
    PhantomBreast,
    PhantomChange,
    PhantomImage,
    PhantomLesion,
    PhantomMass,
    draw_visits,
)
from breastcad.phantoms.mammography_files import (
    VENDORS,
    VendorStyle,
    mammogram,
    save,
    write_overlay,
)

HISTORIES: tuple[tuple[tuple[Label, PhantomChange], ...], ...] = (
    (("suspicious", "new"),),
    (("benign", "new"),),
    (),
    (("suspicious", "grown"), ("benign", "stable")),
    (("benign", "grown"),),
    (("suspicious", "new"), ("benign", "new")),
    (),
    (("suspicious", "stable"),),
)
"""The women of a cohort have these masses, in rotation."""
DAYS = {"recent": "20240315", "prior": "20220301"}
VIEWS: tuple[View, ...] = ("CC", "MLO")
MASS_COLUMNS = ("patient", "laterality", "view", "label", "x", "y", "radius")
MISSPELLINGS = {
    2: {"CC_recent": "CC_recemt", "dcm": "DCM"},
    3: {"MLO_recent": "MLO_reent", "jpg": "Jpg"},
}
"""File names are misspelt like this, by case number, to imitate the published data sets."""

ArchiveLayout = Literal["dicom", "zenodo"]


class PhantomWoman(NamedTuple):
    patient: str
    age: int
    breast: PhantomBreast
    laterality: Laterality
    lesions: list[PhantomLesion]
    vendors: tuple[VendorStyle, VendorStyle]
    """These are the vendors of the recent visit and of the prior visit."""

    @property
    def density(self) -> str:
        """Return the BI-RADS density category, from a to d."""
        return "abcd"[int(4 * self.breast.density)]


class Truth(NamedTuple):
    """A Truth holds the paths of a pair of images that was written, and their ground truth."""

    key: ViewKey
    woman: PhantomWoman
    recent: Path
    prior: Path
    masses: list[PhantomMass]
    landmarks: PhantomImage
    """Each row locates one point of tissue in pixels, as recent x, recent y, prior x and prior
    y."""


def write_cohort(
    folder: Path,
    patients: int,
    seed: int,
    layout: ArchiveLayout = "dicom",
    pixel_mm: float = 0.4,
    both_breasts: bool = False,
) -> list[Truth]:
    """Write `folder/images` and `folder/masses.csv`, and return each pair's ground truth.

    Each woman has two views of one breast, or of both with `both_breasts`, at two visits. The
    Zenodo layout has overlays and a Description.xlsx in place of the table, and always one breast.
    A woman's images do not depend on the size of the cohort.
    """
    truths = []
    cases: Counter[str] = Counter()
    for number in range(patients):
        rng = np.random.default_rng([seed, number])
        woman = _woman(number, rng)
        if layout == "zenodo":
            is_suspicious = any(each.label == "suspicious" for each in woman.lesions)
            group = "suspicious" if is_suspicious else "normal"
            cases[group] += 1
            woman = woman._replace(patient=f"{group}-{cases[group]}")
        keys = [ViewKey(woman.patient, woman.laterality, view) for view in VIEWS]
        keys += [key.other_breast for key in keys if both_breasts and layout == "dicom"]
        for key in keys:
            truths.append(_write_pair(folder / "images", woman, key, layout, pixel_mm, seed, rng))
    if layout == "zenodo":
        _write_description(folder / "images/Description.xlsx", truths)
    else:
        write_rows(folder / "masses.csv", MASS_COLUMNS, _mass_rows(truths))
    return truths


def _woman(number: int, rng: np.random.Generator) -> PhantomWoman:
    lesions = [
        PhantomLesion(label, change, rng.uniform(10, 20), rng.uniform(0.42, 0.62))
        for label, change in HISTORIES[number % len(HISTORIES)]
    ]
    return PhantomWoman(
        patient=f"woman-{number + 1:03}",
        age=int(rng.integers(45, 76)),
        breast=PhantomBreast(rng.uniform(85, 110), rng.uniform(66, 78), rng.random()),
        laterality="L" if number % 3 != 1 else "R",
        lesions=lesions,
        vendors=(VENDORS[number // 2 % 2], VENDORS[number // 3 % 2]),
    )


def _write_pair(
    images: Path,
    woman: PhantomWoman,
    key: ViewKey,
    layout: ArchiveLayout,
    pixel_mm: float,
    seed: int,
    rng: np.random.Generator,
) -> Truth:
    recent_mm, prior_mm = (pixel_mm * vendor.pixel_scale for vendor in woman.vendors)
    lesions = woman.lesions if key.laterality == woman.laterality else []
    drawn = draw_visits(woman.breast, lesions, key.laterality, key.view, (recent_mm, prior_mm), rng)
    paths = []
    for visit, image, size, vendor in zip(
        DAYS, drawn[:2], (recent_mm, prior_mm), woman.vendors, strict=True
    ):
        if layout == "dicom":
            header = mammogram(image, size, key, DAYS[visit], vendor, seed)
            header.PatientAge = f"{woman.age - 2 * (visit == 'prior'):03}Y"
            name = f"{key.patient}/{DAYS[visit]}/{key.laterality}{key.view}.dcm"
            paths.append(save(header, images / name))
            continue
        # This layout imitates an anonymiser that gives everyone one ID and one date.
        anonymous = key._replace(patient="anonymous")
        header = mammogram(image, size, anonymous, "20000101", vendor._replace(bits=8), seed)
        paths.append(save(header, _case_file(images, key, f"{visit}.dcm")))
        if lesions:
            masses = drawn.masses if visit == "recent" else []
            write_overlay(_case_file(images, key, f"{visit}_GT.jpg"), image, masses)
    return Truth(key, woman, paths[0], paths[1], drawn.masses, drawn.landmarks)


def _case_file(images: Path, key: ViewKey, ending: str) -> Path:
    group, number = key.patient.split("-")
    name = f"{key.view}_{ending}"
    for right, wrong in MISSPELLINGS.get(int(number), {}).items():
        name = name.replace(right, wrong)
    return images / f"{group.title()}_cases" / number / name


def _mass_rows(truths: Sequence[Truth]) -> Iterator[dict[str, object]]:
    for truth in truths:
        for mass in truth.masses:
            circle = {name: round(getattr(mass, name), 1) for name in ("x", "y", "radius")}
            yield {**truth.key._asdict(), "label": mass.label, **circle}
    for patient in dict.fromkeys(each.key.patient for each in truths if not each.woman.lesions):
        yield dict.fromkeys(MASS_COLUMNS) | {"patient": patient, "label": "normal"}


def _write_description(path: Path, truths: Sequence[Truth]) -> None:
    book = Workbook(write_only=True)
    women = {truth.key.patient: truth.woman for truth in truths}
    for group in ("normal", "suspicious"):
        sheet = book.create_sheet(f"{group.title()}_cases")
        sheet.append([f"Phantom {group} cases, with age and breast density"])
        sheet.append(["Folder #", "Age (years)", "BI-RADS breast density"])
        for patient, woman in women.items():
            if patient.startswith(group):
                sheet.append([int(patient.split("-")[1]), woman.age, woman.density])
    book.save(path)
