"""This module makes the chest network's training slices from a few real scans.

Breasts of other shapes and densities are painted onto each, and its fat signal, coil sensitivity
and field of view are varied (domain randomisation; Billot et al. 2023). Every number is part of the
training recipe of the shipped weights.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from breastcad.detector.training.augmentation import log_uniform
from breastcad.mri.ready.whole_scans import WholeScan
from breastcad.mri.tissue.chest import PIXEL_MM, normalised
from breastcad.mri.unet.windows import Plane, smooth_noise, smoothed, stacked

SIDE_PX = 96
NEIGHBOURS = np.ones((3, 3), np.uint8)
ROWS, COLUMNS = np.indices((SIDE_PX, SIDE_PX), np.float32)


class Chests:
    """Chests is a sampler of randomised training slices for the chest network."""

    def __init__(self, scans: Sequence[WholeScan]) -> None:
        self.scans = scans

    def batch(self, size: int, random: Generator) -> tuple[Plane, ...]:
        """Draw `size` slices, and return their inputs, targets and loss weights.

        The targets and weights are at half resolution, with one channel each for chest and body.
        """
        return stacked(self._draw(random) for _ in range(size))

    def _draw(self, random: Generator) -> tuple[Plane, Plane, Plane]:
        image, chest_mm, body = self._warped(random)
        level = float(image[(chest_mm > 0) & (chest_mm < 12)].mean()) if chest_mm.max() > 0 else 0.1
        if random.random() < 0.2:
            image = _with_drawn_chest(image, chest_mm, level, random)
        image, body = _with_other_breasts(image, chest_mm, body, level, random)
        # The coil's sensitivity falls towards the back, and varies from place to place.
        shading = 0.25 * smooth_noise(4, SIDE_PX, random)
        image = image * np.exp(shading - random.uniform(-0.008, 0.02) * chest_mm.clip(0, 90))
        image = (image - random.uniform(0, 0.35) * level * (random.random() < 0.6)).clip(0)
        noise = log_uniform((0.01, 0.2), random) * level * random.standard_normal(image.shape)
        field = _field_of_view(chest_mm, random)
        image = field * normalised(_float32(field * np.abs(image + noise)))
        image = log_uniform((0.7, 1.4), random) * image ** log_uniform((0.7, 1.5), random)
        # Far from the coil the body is too dark for its outline to be known.
        is_dark = ((chest_mm > 0).any(axis=1).argmax() + 5 < ROWS) & (body < 0.5)
        targets, weights = (
            cv2.resize(_float32(planes), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            for planes in (
                np.dstack([(0.5 + chest_mm / 6).clip(0, 1), body]),
                np.dstack([field, 0.5 * field * ~is_dark]),
            )
        )
        return _float32(image[..., None]), targets, weights

    def _warped(self, random: Generator) -> tuple[Plane, Plane, Plane]:
        """Return a random slice's signal, `chest_mm` and body mask, all randomly warped alike."""
        scan = self.scans[int(random.integers(len(self.scans)))]
        index = random.integers(len(scan.signal))
        planes = np.dstack([scan.signal[index], scan.chest_mm[index], scan.body[index]])
        step = PIXEL_MM / scan.voxel_mm[1]
        planes = smoothed(planes, 0.35 * step)
        front = (planes[..., 1] > 0).any(axis=1).argmax()
        x = (COLUMNS - SIDE_PX / 2 + random.normal(0, 18)) * log_uniform((0.7, 1.2), random)
        y = (ROWS - random.uniform(20, 75)) * log_uniform((0.75, 1.3), random)
        x, y = x * random.choice([-1, 1]), y + random.normal(0, 0.08) * x
        x, y = (step * (each + 2 * smooth_noise(5, SIDE_PX, random)) for each in (x, y))
        places = _float32(x + planes.shape[1] / 2), _float32(y + front)
        image, chest_mm, body = cv2.split(
            cv2.remap(planes, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        )
        return image, chest_mm, body


def _float32(values: Plane) -> Plane:
    return values.astype(np.float32)


def _ellipse(centre: Plane, radii: Plane) -> Plane:
    """Return each pixel's distance from the centre, where 1 is on the ellipse."""
    return np.asarray(np.hypot((ROWS - centre[0]) / radii[0], (COLUMNS - centre[1]) / radii[1]))


def _with_drawn_chest(image: Plane, chest_mm: Plane, level: float, random: Generator) -> Plane:
    """Replace the chest with a plain band of muscle around dark lungs and a few organs."""
    wall_mm = random.uniform(8, 30)
    drawn = level * np.where(
        chest_mm < wall_mm, log_uniform((0.7, 1.5), random), random.uniform(0, 0.4)
    )
    for _ in range(random.integers(5)):
        organ = _ellipse(random.uniform(20, SIDE_PX, 2), random.uniform(3, 18, 2)) < 1
        drawn[organ & (chest_mm > wall_mm - 4)] = level * log_uniform((0.6, 3.5), random)
    return np.where(chest_mm > 0, smoothed(_float32(drawn), 0.5), image)


def _with_other_breasts(
    image: Plane, chest_mm: Plane, body: Plane, level: float, random: Generator
) -> tuple[Plane, Plane]:
    """Return the image and the body mask with synthetic breasts, fat, gland and lumps."""
    outside = (-chest_mm / 4).clip(0, 1)
    surface = np.argwhere((np.abs(chest_mm) < 3) & (np.gradient(chest_mm, axis=0) > 1.5))
    if not len(surface):
        return image, body
    tissue = body > 0.5
    centres = [
        surface[random.integers(len(surface))] - (random.uniform(0, 22), 0) for _ in range(2)
    ]
    radii = random.uniform((12, 13), (34, 28), (2, 2))
    rough = 1 + 0.06 * smooth_noise(6, SIDE_PX, random)
    breasts = np.minimum(*map(_ellipse, centres, radii)) * rough
    if random.random() < 0.7:
        tissue |= (breasts < 1) | (chest_mm > -random.uniform(0, 25))
        fat = level * random.uniform(0.5, 0.9) * (1 + 0.12 * smooth_noise(40, SIDE_PX, random))
        skin = level * log_uniform((0.5, 2), random)
        inner = cv2.erode(tissue.view(np.uint8), NEIGHBOURS) > 0
        painted = np.where(inner, fat, np.where(tissue, skin, image))
        image = image + (-chest_mm / 6).clip(0, 1) * (smoothed(_float32(painted), 0.5) - image)
    inner = outside * smoothed(_float32(cv2.erode(tissue.view(np.uint8), NEIGHBOURS)), 0.5)
    # One slice in ten simulates a scan without fat suppression.
    image = image * (
        1 + inner * (log_uniform((0.25, 1.2) if random.random() < 0.9 else (2, 4), random) - 1)
    )
    texture = smooth_noise(random.integers(12, 45), SIDE_PX, random)
    gland = (2 * (texture + 5 * (random.uniform(0.2, 1) - breasts))).clip(0, 1)
    gland *= inner * ((-chest_mm - random.uniform(0, 10)) / 4).clip(0, 1)
    image = image + gland * (level * log_uniform((0.9, 3), random) * (1 + 0.1 * texture) - image)
    for centre in centres[: random.integers(3)]:
        # The lump stands for a cancer, a cyst or an implant, and may lie against the muscle.
        shape = _ellipse(
            centre + random.normal(0, 6, 2),
            log_uniform((2, 17), random) * random.uniform(0.8, 1.2, 2),
        )
        lump = inner * (6 * (1 - shape + 0.1 * texture)).clip(0, 1)
        image = image + lump * (
            level * log_uniform((0.3, 4.5), random) * (1 + 0.1 * texture) - image
        )
    return image, tissue.astype(np.float32)


def _field_of_view(chest_mm: Plane, random: Generator) -> Plane:
    """Return the mask of a random field of view, which often ends just behind the breasts.

    It is also often narrowed from left to right, as that of a sagittal scan is.
    """
    field = np.ones((SIDE_PX, SIDE_PX), np.float32)
    front = (chest_mm > 0).any(axis=1).argmax()
    if random.random() < 0.6:
        field[max(front + random.integers(-3, 35), 20) :] = 0
    if random.random() < 0.45:
        width = random.integers(30, 65)
        left = random.integers(SIDE_PX - width)
        field[:, :left] = field[:, left + width :] = 0
    return field
