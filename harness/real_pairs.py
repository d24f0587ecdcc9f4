"""The real prior and recent pairs, their landmarks, and masses added to them.

Everything here judges the pair job by the files that it writes.
"""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from breastcad.io.files import File
from breastcad.mammography.index.manifest import ImageSource, Pair
from breastcad.mammography.prepare.job import subtract_pair
from breastcad.phantoms.mammography_breast import PhantomBreast, PhantomLesion, draw_visits
from breastcad.settings.subtraction import Subtraction
from harness.support import DATA

MASS_GREY_LEVELS = 40
PHANTOM_MM = 0.5


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def read_grey(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


@dataclass(frozen=True)
class Visits:
    """Two images and, where known, landmarks as rows of recent x, y and prior x, y."""

    recent: np.ndarray
    prior: np.ndarray | None
    pixel_mm: float
    prior_pixel_mm: float
    view: str = "MLO"
    landmarks: np.ndarray | None = None

    def run(self, folder, settings=None, **manifest):
        """Run the pair job, whose results go to `folder / "pair"`."""
        folder.mkdir(parents=True, exist_ok=True)
        sources = {"recent": _save(folder / "recent.pgm", self.recent, self.pixel_mm)}
        if self.prior is not None:
            sources["prior"] = _save(folder / "prior.pgm", self.prior, self.prior_pixel_mm)
            manifest = {"prior_kind": "earlier_visit"} | manifest
        pair = Pair(patient="a", laterality="L", view=self.view, **sources, **manifest)
        subtract_pair(pair, settings or Subtraction(), folder / "pair")
        return folder / "pair"

    def in_prior(self, results, points):
        """Where the saved transform puts pixels of the recent image, in pixels of the prior."""
        transform = sitk.ReadTransform(str(results / "transform.h5"))
        moved = [transform.TransformPoint(np.multiply(p, self.pixel_mm).tolist()) for p in points]
        return np.array(moved) / self.prior_pixel_mm

    def errors(self, results):
        """Each landmark's distance from the radiologist's, in pixels of the recent image."""
        missed = self.in_prior(results, self.landmarks[:, :2]) - self.landmarks[:, 2:]
        return np.hypot(*missed.T) * self.prior_pixel_mm / self.pixel_mm

    def area_ratios(self, results):
        """ITK's Jacobian determinant of the saved transform, every fourth pixel of the breast."""
        breast = self.recent[::4, ::4] > 0
        field = sitk.TransformToDisplacementField(
            sitk.ReadTransform(str(results / "transform.h5")),
            size=breast.shape[::-1],
            outputSpacing=[4 * self.pixel_mm] * 2,
        )
        ratios = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(field))
        return ratios[1:-1, 1:-1][breast[1:-1, 1:-1]]

    def with_prior_mirrored(self):
        landmarks = self.landmarks * (1, 1, -1, 1) + (0, 0, self.prior.shape[1] - 1, 0)
        return replace(self, prior=self.prior[:, ::-1], landmarks=landmarks)

    def with_prior_rescaled(self, factor):
        prior = cv2.resize(self.prior, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        landmarks = (self.landmarks + 0.5) * (1, 1, factor, factor) - 0.5
        return replace(
            self, prior=prior, prior_pixel_mm=self.prior_pixel_mm / factor, landmarks=landmarks
        )


def slide_errors(visits, clean, folder, slide_mm, settings=None):
    """Move the prior's inner tissue against its skin, and see how far registration fails to follow.

    Gives the errors in mm on a grid of the tissue that moved by at least 80 % of `slide_mm`.
    """
    mm, shape = visits.prior_pixel_mm, visits.prior.shape
    small = cv2.resize(visits.prior, None, fx=mm, fy=mm, interpolation=cv2.INTER_AREA)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(np.pad(small > 0, 1)), 4)
    share = cv2.resize(np.float32(np.sin(np.pi / 2 * (depth / 35).clip(0, 1)) ** 2), shape[::-1])
    y, x = np.indices(shape, np.float32)
    slide = np.float32(slide_mm) / mm
    prior = cv2.remap(visits.prior, x - slide[0] * share, y - slide[1] * share, cv2.INTER_LINEAR)
    results = replace(visits, prior=prior).run(folder, settings)
    step = round(8 / visits.pixel_mm)
    points = np.argwhere(visits.recent[::step, ::step] > 0)[:, ::-1] * step
    before, after = visits.in_prior(clean, points), visits.in_prior(results, points)
    moved = ndimage.map_coordinates(share, after.T[::-1], order=1)
    return mm * np.hypot(*(after - moved[:, None] * slide - before).T)[moved > 0.8]


def _save(path: Path, pixels, pixel_mm):
    cv2.imwrite(str(path), pixels)
    return ImageSource(file=File.at(path), name=path.name, pixel_mm=pixel_mm)


def phantom(*changes, laterality="R", seed=0):
    breast, lesions = (
        PhantomBreast(99.7, 72.3, 0.3),
        [PhantomLesion("benign", c, 16, 0.5) for c in changes],
    )
    drawn = draw_visits(
        breast, lesions, laterality, "MLO", (PHANTOM_MM, 0.4), np.random.default_rng(seed)
    )
    images = (np.rint(255 * image.clip(0, 1)).astype(np.uint8) for image in drawn[:2])
    return Visits(*images, PHANTOM_MM, 0.4, landmarks=drawn.landmarks), drawn.masses


def real_pairs():
    """Each real pair, by its name."""
    folder = DATA / "temporal"
    marks = read_rows(folder / "landmarks.csv")
    for row in read_rows(folder / "pairs.csv"):
        key = [row[name] for name in ("patient", "laterality", "view")]
        landmarks = [
            [float(mark[name]) for name in ("recent_x", "recent_y", "prior_x", "prior_y")]
            for mark in marks
            if [mark["patient"], mark["laterality"], mark["view"]] == key
        ]
        images = (read_grey(folder / row[visit]) for visit in ("recent", "prior"))
        sizes = float(row["pixel_mm"]), float(row["prior_pixel_mm"] or row["pixel_mm"])
        yield "_".join(key), Visits(*images, *sizes, row["view"], np.array(landmarks))


def with_mass(image, pixel_mm, centre, diameter_mm):
    """The image with the shadow of a ball added."""
    thickness = np.sqrt((1 - _radii(image.shape, pixel_mm, centre, diameter_mm) ** 2).clip(0))
    return np.rint(image + MASS_GREY_LEVELS * thickness).clip(0, 255).astype(np.uint8)


def contrast(image, pixel_mm, centre, diameter_mm):
    """The mean of a disc less the mean of a ring around it."""
    radii = _radii(image.shape, pixel_mm, centre, diameter_mm)
    return image[radii < 0.9].mean() - image[(radii > 1.1) & (radii < 1.6)].mean()


def _radii(shape, pixel_mm, centre, diameter_mm):
    y, x = (np.asarray(axis, np.float32) for axis in np.ogrid[: shape[0], : shape[1]])
    return np.hypot(x - float(centre[0]), y - float(centre[1])) * (2 * pixel_mm / diameter_mm)


def places_for_masses(visits, count, seed):
    """Random pixels 45 mm apart, 24 mm inside the breast, and below its top third."""
    step = round(1 / visits.pixel_mm)
    depth = ndimage.distance_transform_edt(np.pad(visits.recent[::step, ::step] > 0, 1))[1:-1, 1:-1]
    depth[: len(depth) // 3] = 0
    free = np.argwhere(depth * step * visits.pixel_mm > 24)[:, ::-1] * step
    random = np.random.default_rng(seed)
    while True:
        places = random.choice(free, count)
        gaps = np.linalg.norm(places[:, None] - places, axis=-1)[np.triu_indices(count, 1)]
        if (gaps * visits.pixel_mm > 45).all():
            return places


def add_masses(visits, clean, places, diameters_mm, prior_share):
    """Masses in the recent image and, at `prior_share` of their size, in the prior.

    There they lie 2 mm from where the clean pair's transform puts them, since a real mass is
    registered no better than that.
    """
    recent, prior = visits.recent, visits.prior
    earlier = visits.in_prior(clean, places) + np.sqrt(2) / visits.prior_pixel_mm
    for place, then, diameter in zip(places, earlier, diameters_mm, strict=True):
        recent = with_mass(recent, visits.pixel_mm, place, diameter)
        if prior_share:
            prior = with_mass(prior, visits.prior_pixel_mm, then, diameter * prior_share)
    return replace(visits, recent=recent, prior=prior)


def contrast_kept(visits, clean, altered, results, place, diameter_mm):
    """The contrast that a mass adds to the subtraction, over that which it added to the image."""
    before, after = (read_grey(each / "subtraction.png").astype(int) for each in (clean, results))
    added = altered.recent.astype(int) - visits.recent
    where = visits.pixel_mm, place, diameter_mm
    return contrast(after - before, *where) / contrast(added, *where)


def region_on(visits, results, place, diameter_mm):
    """The first row of features.csv whose centre lies in the mass, or None."""
    for row in read_rows(results / "features.csv"):
        away = np.hypot(float(row["x"]) - place[0], float(row["y"]) - place[1])
        if away * visits.pixel_mm <= diameter_mm / 2:
            return row
    return None
