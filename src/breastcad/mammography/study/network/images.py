"""The training images: read from the user's tables once, and kept as channels on disk."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from breastcad.cohort.case import fingerprint
from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError, UnusableError
from breastcad.io.files import replacing
from breastcad.io.records import Record
from breastcad.io.user_tables import read_table
from breastcad.mammography.index.build import write_index
from breastcad.mammography.index.manifest import Pair
from breastcad.mammography.index.user_tables import read_mass_table
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import checked, read_mammogram
from breastcad.mammography.prepare.loading.marks import read_marks
from breastcad.mammography.prepare.network.channels import CHANNEL_MM, Channels, channels_of
from breastcad.mammography.prepare.network.hashes import perceptual_hashes
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.subtraction import Subtraction

MIN_MASSES_PER_LABEL = 30
"""A rarer auxiliary label is not learnt."""

log = logging.getLogger(__name__)

AuxiliaryLabels = Mapping[tuple[str, object], list[str]]
"""For each patient and mark, its labels as `column=value`."""


class TrainingMass(NamedTuple):
    """In pixels of the channels."""

    x: float
    y: float
    radius: float
    suspicious: bool
    labels: list[str]


class TrainingRecord(Record, frozen=True):
    patient: str
    hashes: list[str]
    masses: list[TrainingMass]


@dataclass(frozen=True)
class TrainingImage:
    record: TrainingRecord
    path: Path

    @property
    def channels(self) -> Channels:
        """Mapped from the file, so that a cohort need not fit in memory."""
        return np.asarray(np.load(self.path, mmap_mode="r"))


def is_held_out(patient: str, one_in: int | None) -> bool:
    return one_in is not None and zlib.crc32(patient.encode()) % one_in == 0


def training_images(
    tables: MammographyInput, columns: Sequence[str], hold_out: int | None, folder: Path
) -> Iterator[TrainingImage]:
    """The recent images that were read. A damaged one is logged and left out."""
    paths = MammographyPaths(folder)
    index, labels = write_index(tables, paths), _auxiliary_labels(tables.masses, columns)
    used = [c for c in index.cases if c.was_read and not is_held_out(c.patient, hold_out)]
    for case in tqdm(used, "Reading images", disable=None):
        pair = Pair.read(paths.manifest(case.name))
        marks = [labels.get((pair.patient, mark), []) for mark in pair.marks]
        path = folder / "images" / f"{fingerprint(f'{pair.as_json()}{marks}'.encode())}.npy"
        try:
            if not path.with_suffix(".json").exists():
                _prepare(pair, marks, path).write(path.with_suffix(".json"))
        except UnusableError as error:
            log.warning("%s is left out: %s", case.name, error)
        else:
            yield TrainingImage(TrainingRecord.read(path.with_suffix(".json")), path)


def common_labels(images: Sequence[TrainingImage]) -> list[str]:
    counts = Counter(
        label for image in images for mass in image.record.masses for label in mass.labels
    )
    return sorted(label for label, count in counts.items() if count >= MIN_MASSES_PER_LABEL)


def _auxiliary_labels(masses: Path | None, columns: Sequence[str]) -> AuxiliaryLabels:
    """A cell may hold several values joined by hyphens, as CBIS-DDSM's do."""
    if masses is None:
        raise InputError("Training needs a table of masses.")
    rows = read_table(masses, ("patient", *columns), ()) if columns else []
    return {
        (mass.patient, mass.mark): [
            f"{column}={value}" for column in columns for value in row[column].split("-") if value
        ]
        for mass, row in zip(read_mass_table(masses), rows, strict=bool(columns))
    }


def _prepare(pair: Pair, labels: Sequence[list[str]], path: Path) -> TrainingRecord:
    image = checked(read_mammogram(pair.recent), pair.recent)
    breast = find_breast(image, Subtraction().pixel_mm or CHANNEL_MM, oblique=pair.view == "MLO")
    masses, origin, axes = (
        [],
        breast.delivered_points(np.zeros(2)),
        breast.delivered_points(np.eye(2)),
    )
    for drawn, names in zip(pair.marks, labels, strict=True):
        for mark in read_marks(pair.model_copy(update={"marks": (drawn,)}), image.pixels.shape):
            place = np.linalg.solve((axes - origin).T, (mark.x, mark.y) - origin)
            # Rounded, so that another machine's arithmetic still resumes the run.
            x, y = ((place + 0.5) * breast.pixel_mm / CHANNEL_MM - 0.5).round(2).tolist()
            radius = mark.diameter_px / 2 * image.pixel_mm / CHANNEL_MM
            masses.append(TrainingMass(x, y, radius, mark.label == "suspicious", names))
    with replacing(path) as draft:
        np.save(draft, channels_of(breast.pixels, breast))
    return TrainingRecord(patient=pair.patient, hashes=perceptual_hashes(breast), masses=masses)
