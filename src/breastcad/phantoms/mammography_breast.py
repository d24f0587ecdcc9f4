"""This module draws one view of a synthetic breast at two visits, with masses and landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.index.manifest import Label, Laterality, View
from breastcad.phantoms.mammography_masses import add_mass

FIELD_MM = (190, 140)
"""These are the X-ray detector's height and width."""
LANDMARKS = 12
STRANDS = 60

PhantomChange = Literal["new", "grown", "stable"]
PRIOR_SIZE: dict[PhantomChange, float] = {"new": 0, "grown": 0.5, "stable": 1}

PhantomImage = NDArray[Any]


class PhantomLesion(NamedTuple):
    """A PhantomLesion holds the properties of a mass that are the same in every view."""

    label: Label
    change: PhantomChange
    diameter_mm: float
    depth: float
    """This runs from 0 at the chest wall to 1 at the nipple."""


class PhantomMass(NamedTuple):
    """A PhantomMass is a lesion's circle in one view, in pixels of the recent image."""

    label: Label
    change: PhantomChange
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class PhantomBreast:
    """A PhantomBreast is half an ellipse on the chest wall, which is at x = 0."""

    depth_mm: float
    half_height_mm: float
    density: float
    """This runs from 0, which is all fat, to 1."""

    def place(self, depth: Any, height: Any) -> Any:
        """Convert fractions of the depth and of the half height to millimetres, as x + iy."""
        return depth * self.depth_mm + 1j * (FIELD_MM[0] / 2 + height * self.half_height_mm)


class Visits(NamedTuple):
    """A Visits holds the recent and the prior image, and their ground truth in pixels.

    Brightness runs from 0 to 1. A left breast's chest wall is on the left, and a right one's on the
    right.
    """

    recent: PhantomImage
    prior: PhantomImage
    masses: list[PhantomMass]
    landmarks: PhantomImage
    """Each row locates one point of tissue, as recent x, recent y, prior x and prior y."""


def draw_visits(
    breast: PhantomBreast,
    lesions: Sequence[PhantomLesion],
    laterality: Laterality,
    view: View,
    pixel_mm: tuple[float, float],
    rng: np.random.Generator,
) -> Visits:
    """Draw one view of a breast at both visits.

    `pixel_mm` is the pixel size of the recent image, and then of the prior.
    """
    recent_mm, prior_mm = pixel_mm
    tissue, thickness = _tissue(breast, view, recent_mm, rng)
    recent, prior = tissue, tissue + 0.008 * thickness * _clouds(tissue.shape, rng)
    masses, side = [], rng.choice([-1, 1])
    for number, (label, change, diameter_mm, depth) in enumerate(lesions):
        centre = breast.place(depth, side * (-1) ** number * rng.uniform(0.2, 0.4)) / recent_mm
        size, looks = diameter_mm / recent_mm, (rng.uniform(0.2, 0.28), int(rng.integers(2**31)))
        recent = add_mass(recent, centre.real, centre.imag, size, label, *looks)
        if share := PRIOR_SIZE[change]:
            prior = add_mass(prior, centre.real, centre.imag, share * size, label, *looks)
        masses.append(PhantomMass(label, change, centre.real, centre.imag, size / 2))
    prior, landmarks = _repositioned(prior, breast, recent_mm, prior_mm, rng)
    prior = rng.uniform(0.85, 1.1) * prior.clip(0) ** rng.uniform(0.85, 1.2)
    if laterality == "R":
        last = np.array([recent.shape[1], prior.shape[1]]) - 1
        landmarks[:, ::2] = last - landmarks[:, ::2]
        masses = [mass._replace(x=float(last[0] - mass.x)) for mass in masses]
    recent, prior = (_exposed(image, laterality, view, rng) for image in (recent, prior))
    return Visits(recent, prior, masses, landmarks)


def _grid(pixel_mm: float) -> PhantomImage:
    rows, columns = (np.arange(round(mm / pixel_mm), dtype=np.float32) for mm in FIELD_MM)
    return (columns + 1j * rows[:, None]) * pixel_mm


def _clouds(shape: tuple[int, ...], rng: np.random.Generator) -> PhantomImage:
    """Return noise of unit SD whose power falls with frequency, as that of breast tissue does."""
    clouds = np.zeros(shape, np.float32)
    for cells in (12, 24, 48, 96, 192):
        coarse = rng.standard_normal((cells, cells * 3 // 4), np.float32) / cells**0.3
        clouds += cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(clouds / clouds.std())


def _tissue(
    breast: PhantomBreast, view: View, pixel_mm: float, rng: np.random.Generator
) -> tuple[PhantomImage, PhantomImage]:
    """Return the image without masses, and a map of the breast's thickness from 0 to 1."""
    grid = _grid(pixel_mm)
    depth, height = (
        grid.real / breast.depth_mm,
        (grid.imag - FIELD_MM[0] / 2) / breast.half_height_mm,
    )
    radius = np.hypot(depth, height * (1 + 0.12 * depth))
    muscle = np.zeros_like(depth)
    if view == "MLO":
        # The oblique view takes in the armpit, and the pectoral muscle that runs up to it.
        armpit = np.hypot(depth / 0.55, (height + 1.2) / 1.5)
        radius = (radius.clip(1e-3) ** -6 + armpit.clip(1e-3) ** -6 + 1e-9) ** (-1 / 6)
        muscle = (1 + np.tanh(40 * (rng.uniform(0.24, 0.3) * (0.1 - height) - depth))) / 2
    thickness = np.sqrt(np.clip((1 - radius) / 0.15, 0, 1))
    cone = np.exp(-(((depth - 0.55) / 0.4) ** 2) - (height / 0.6) ** 2)
    glands = cone * (1 + np.tanh(0.6 * _clouds(grid.shape, rng) + breast.density - 0.5)) / 2
    texture = 0.015 * _clouds(grid.shape, rng) + 0.05 * _strands(breast, grid.shape, pixel_mm, rng)
    inside = (0.12 + 0.25 * breast.density) * glands + texture
    return thickness * (0.33 + inside * (1 - 0.7 * muscle) + 0.27 * muscle), thickness


def _strands(
    breast: PhantomBreast, shape: tuple[int, ...], pixel_mm: float, rng: np.random.Generator
) -> PhantomImage:
    """Draw ducts, vessels and ligaments, as random walks towards the nipple."""
    strands = np.zeros(shape, np.uint8)
    for start in breast.place(rng.uniform(0, 0.6, STRANDS), rng.uniform(-0.9, 0.9, STRANDS)):
        heading = np.angle(breast.place(1, 0) - start) + rng.normal(0, 0.2, 16).cumsum()
        path = (start + 3 * np.exp(1j * heading).cumsum()) / pixel_mm
        points = np.column_stack([path.real, path.imag]).astype(np.int32)
        width = max(1, round(0.5 / pixel_mm))
        cv2.polylines(strands, [points], False, int(rng.integers(80, 256)), width, cv2.LINE_AA)
    return cv2.GaussianBlur(strands / np.float32(255), (0, 0), 0.3 / pixel_mm)


def _repositioned(
    image: PhantomImage,
    breast: PhantomBreast,
    recent_mm: float,
    prior_mm: float,
    rng: np.random.Generator,
) -> tuple[PhantomImage, PhantomImage]:
    """Return the image as another compression would deform it, and landmarks between the two."""
    middle, shift = breast.place(0, 0), rng.uniform(0, 4) + 1j * rng.uniform(-6, 6)
    turn = rng.uniform(0.96, 1.08) * np.exp(1j * rng.uniform(-0.05, 0.05))
    phases = rng.uniform(0, 2 * np.pi, 2)

    def to_recent(prior: PhantomImage) -> Any:
        bend = np.sin(prior.imag / 20 + phases[0]) + 1j * np.sin(prior.real / 20 + phases[1])
        return (middle + turn * (prior - middle) + shift + 2 * bend) / recent_mm

    where = to_recent(_grid(prior_mm))
    maps = (where.real.astype(np.float32), where.imag.astype(np.float32))
    moved = cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    points = breast.place(rng.uniform(0.15, 0.65, LANDMARKS), rng.uniform(-0.45, 0.45, LANDMARKS))
    return moved, np.column_stack([to_recent(points), points / prior_mm]).view(np.float64)


def _exposed(
    image: PhantomImage, laterality: Laterality, view: View, rng: np.random.Generator
) -> PhantomImage:
    """Add quantum noise, mirror a right breast, and draw the view label in the far top corner."""
    image = image + 0.012 * np.sqrt(image.clip(0)) * rng.standard_normal(image.shape, np.float32)
    rows, columns = image.shape
    label = np.zeros(image.shape, np.uint8)
    corner = (round(columns * (0.74 if laterality == "L" else 0.04)), round(rows * 0.08))
    weight = max(1, rows // 250)
    cv2.putText(label, laterality + view, corner, cv2.FONT_HERSHEY_SIMPLEX, rows / 700, 240, weight)
    facing = image if laterality == "L" else image[:, ::-1]
    return np.asarray(np.maximum(facing, label / 255).clip(0, 1))
