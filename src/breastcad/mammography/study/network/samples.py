"""This module makes the training samples: each image's channels, and its known lesions.

A sample is read from the user's files once, and kept on disk under a digest of its manifest.
"""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from breastcad.cohort.case import fingerprint
from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import UnusableError
from breastcad.io.files import digest_of, replacing
from breastcad.io.records import Record
from breastcad.io.user_tables import read_table
from breastcad.mammography.index.manifest import Label, MaskMark, OutlineMark, Pair, PairCohort
from breastcad.mammography.index.user_tables import read_mass_table
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast, find_breast
from breastcad.mammography.prepare.filters import Mask, Points
from breastcad.mammography.prepare.loading.images import checked, read_mammogram
from breastcad.mammography.prepare.loading.marks import Mark, read_marks
from breastcad.mammography.prepare.network.channels import AIR, CHANNEL_MM, Channels, channels_of
from breastcad.mammography.prepare.network.hashes import perceptual_hashes

MIN_LESIONS_PER_TRAIT = 30
"""A rarer value of an auxiliary column is not learnt."""
THIN_PX = 5
"""Parts of an outline that are too thin for a disc of this radius, such as thickened skin, count as
neither lesion nor normal tissue."""
MARGIN_PX = 7
"""A band of this width around an outline is not taken for normal tissue."""
MAX_MASS_RADIUS_PX = 65
MIN_MASS_ROUNDNESS = 0.6
"""An outlined lesion is a mass only if it is rounder than this. Roundness is the radius of the
largest inscribed disc, divided by that of a disc with the lesion's area."""

log = logging.getLogger(__name__)

Traits = Mapping[tuple[str, object], list[str]]
"""Traits map each (patient, mark) to its values in the auxiliary columns, as `column=value`."""


class Lesion(NamedTuple):
    """A Lesion is a marked lesion, with its centre and radius in pixels of the channels."""

    x: float
    y: float
    radius: float
    suspicious: bool
    outlined: bool = False
    """This is true if the sample's `outlines` show its shape, and false if only a circle is
    known."""
    is_mass: bool = True
    """This is true if the lesion is compact enough for a centre and a radius to describe it."""
    traits: Sequence[str] = ()


class Sample(Record, frozen=True):
    """A Sample is one image that a radiologist read, oriented with its chest wall on the left."""

    patient: str
    path: str
    """This is the path of the NumPy file that holds the channels."""
    pixels: str
    """This is the fingerprint of the original image's pixels."""
    hashes: list[str]
    lesions: list[Lesion]
    breast_label: Label | None = None
    """This is the label of a lesion that the breast has somewhere, and that no mark locates."""

    @property
    def channels(self) -> Channels:
        """The channels (rows, columns, 3) are memory-mapped, so a cohort need not fit in memory."""
        return np.asarray(np.load(self.path, mmap_mode="r"))

    @property
    def is_outlined(self) -> bool:
        return any(lesion.outlined for lesion in self.lesions)

    @property
    def kind(self) -> str:
        """The kind says how the image is annotated. Each usually comes from a different source."""
        if self.lesions:
            return "outlines" if self.is_outlined else "circles"
        return "label" if self.breast_label else "normal"

    @property
    def outlines(self) -> Channels:
        """These soft masks have shape (rows, columns, 4) and values from 0 to 255.

        The planes are all outlined lesions, those lesions with their margins, the suspicious
        lesions, and the suspicious lesions with their margins.
        """
        return np.asarray(np.load(_outlines_file(Path(self.path)), mmap_mode="r"))

    def anywhere(self, random: np.random.Generator) -> Points:
        """Draw a random pixel (x, y) of the breast."""
        tissue = np.argwhere(self.channels[::8, ::8, 0] != AIR[0])
        return np.asarray(8.0 * tissue[random.integers(len(tissue)), ::-1])

    def is_clear_at(self, x: float, y: float) -> bool:
        """Return whether a pixel is known to lie away from every marked lesion."""
        circles = (each for each in self.lesions if not each.outlined)
        if any(np.hypot(x - each.x, y - each.y) <= 1.3 * each.radius for each in circles):
            return False
        return not (
            self.is_outlined and filters.sample(self.outlines[..., 1], np.array([[[x, y]]]))
        )


class SampleList(Record, frozen=True):
    samples: list[Sample]

    def among(self, patients: Iterable[str]) -> Self:
        wanted = set(patients)
        return type(self)(samples=[each for each in self.samples if each.patient in wanted])

    def digest(self) -> str:
        """Return a digest of the images and their marks, which no file's name or date changes."""
        return digest_of([each.model_dump(exclude={"path", "hashes"}) for each in self.samples])


def is_held_out(patient: str, one_in: int | None) -> bool:
    """Return whether a woman is held out. The CRC-32 of the ID picks about one in `one_in`."""
    return one_in is not None and zlib.crc32(patient.encode()) % one_in == 0


def write_samples(paths: MammographyPaths, traits: Traits, threads: int = 1) -> SampleList:
    """Make a sample of each indexed image that was read. A damaged one is logged and left out."""

    def sample_of(name: str) -> Sample | None:
        pair = Pair.read(paths.manifest(name))
        marks = [traits.get((pair.patient, mark), []) for mark in pair.marks]
        path = paths.samples / f"{fingerprint(f'{pair.as_json()}{marks}'.encode())}.npy"
        try:
            if not path.with_suffix(".json").exists():
                _write_sample(pair, marks, path).write(path.with_suffix(".json"))
        except UnusableError as error:
            log.warning("%s is left out: %s", name, error)
            return None
        return Sample.read(path.with_suffix(".json"))

    names = [case.name for case in PairCohort.read(paths.index).cases if case.was_read]
    log.info("Reading %d images", len(names))
    with ThreadPoolExecutor(threads) as pool:
        made = SampleList(samples=list(filter(None, pool.map(sample_of, names))))
    current = {Path(each.path).stem for each in made.samples} | {paths.sample_list.stem}
    for file in paths.samples.glob("[!.]*"):
        if file.name.partition(".")[0] not in current:
            file.unlink()
    made.write(paths.sample_list)
    return made


def read_traits(masses: Path | None, columns: Sequence[str]) -> Traits:
    """Read the auxiliary columns. A cell may join several values by hyphens, as CBIS-DDSM's do."""
    if not (masses and columns):
        return {}
    rows = read_table(masses, ("patient", *columns), ())
    return {
        (mass.patient, mass.mark): [
            f"{column}={value}" for column in columns for value in row[column].split("-") if value
        ]
        for mass, row in zip(read_mass_table(masses), rows, strict=True)
    }


def common_traits(samples: Sequence[Sample]) -> list[str]:
    """Return the sorted auxiliary values that enough lesions have for them to be learnt."""
    counts = Counter(
        trait for sample in samples for lesion in sample.lesions for trait in lesion.traits
    )
    return sorted(trait for trait, count in counts.items() if count >= MIN_LESIONS_PER_TRAIT)


def _write_sample(pair: Pair, traits: Sequence[list[str]], path: Path) -> Sample:
    image = checked(read_mammogram(pair.recent), pair.recent)
    breast = find_breast(image, CHANNEL_MM, oblique=pair.view == "MLO")
    channels = channels_of(breast.pixels, breast)
    lesions, planes = [], np.zeros((4, *channels.shape[:2]), bool)
    for drawn, names in zip(pair.marks, traits, strict=True):
        for mark in read_marks(pair.model_copy(update={"marks": (drawn,)}), image.pixels.shape):
            lesion = _circle(mark, breast)._replace(traits=names)
            covered = breast.on_grid(mark.mask(image.pixels.shape)) > 0.5
            inside = covered[: channels.shape[0], : channels.shape[1]]
            if not (isinstance(drawn, MaskMark | OutlineMark) and inside.any()):
                lesions.append(lesion)
                continue
            core = filters.morph(inside, cv2.MORPH_OPEN, THIN_PX)
            if not core.any() and lesion.radius < 2 * THIN_PX:
                core = inside
            both = np.stack([core, filters.morph(inside, cv2.MORPH_DILATE, MARGIN_PX)])
            planes |= np.concatenate([both, both & lesion.suspicious])
            lesions += _pieces(core, lesion) or [lesion._replace(outlined=True, is_mass=False)]
    with replacing(path) as draft:
        np.save(draft, channels)
    if planes.any():
        with replacing(_outlines_file(path)) as draft:
            np.save(
                draft, filters.blur(255.0 * np.dstack(list(planes)), 3).round().astype(np.uint8)
            )
    return Sample(
        patient=pair.patient,
        path=str(path),
        pixels=fingerprint(image.pixels.tobytes()),
        hashes=perceptual_hashes(breast),
        lesions=[_rounded(lesion) for lesion in lesions],
        breast_label=pair.breast_label,
    )


def _circle(mark: Mark, breast: Breast) -> Lesion:
    origin, axes = breast.delivered_points(np.zeros(2)), breast.delivered_points(np.eye(2))
    x, y = np.linalg.solve((axes - origin).T, (mark.x, mark.y) - origin).tolist()
    radius = mark.diameter_px / 2 * breast.image.pixel_mm / CHANNEL_MM
    return Lesion(x, y, radius, mark.label == "suspicious")


def _pieces(core: Mask, whole: Lesion) -> list[Lesion]:
    """Return a lesion for each connected part of an outline's core."""
    count, numbers, boxes, centres = cv2.connectedComponentsWithStats(core.view(np.uint8))
    depth, pieces = filters.distance_inside(core), []
    for number in range(1, count):
        (x, y), radius = centres[number], np.sqrt(boxes[number, cv2.CC_STAT_AREA] / np.pi)
        is_round = depth[numbers == number].max() > MIN_MASS_ROUNDNESS * radius
        is_mass = bool(is_round and radius < MAX_MASS_RADIUS_PX)
        pieces.append(whole._replace(x=x, y=y, radius=radius, outlined=True, is_mass=is_mass))
    return pieces


def _rounded(lesion: Lesion) -> Lesion:
    """Round the lengths, so that another machine's arithmetic gives the same digest."""
    x, y, radius = (round(float(length), 1) for length in lesion[:3])
    return lesion._replace(x=x, y=y, radius=radius)


def _outlines_file(channels: Path) -> Path:
    return channels.with_suffix(".outlines.npy")
