"""This module caches a pair's registrations, so that a search with another model reuses them."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from breastcad import __version__
from breastcad.cohort.case import fingerprint
from breastcad.io.records import Record
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.registration.anatomical import field_of, register

FILE = "registration.json"


class _StoredWeights(Record, frozen=True):
    weights: dict[str, list[list[float]]] = {}


@dataclass(frozen=True)
class Registrations:
    """This cache maps a digest of both breasts and the package version to a transform's weights.

    `stored` holds the entries that were read from the file, and `used` those to be written to it.
    """

    stored: dict[str, list[list[float]]] = field(default_factory=dict)
    used: dict[str, list[list[float]]] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return the cache in a pair's folder, or an empty one if it is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):  # Without a cache, register again.
            return cls(_StoredWeights.read(folder / FILE).weights)
        return cls()

    def write(self, folder: Path) -> None:
        if self.used:
            _StoredWeights(weights=self.used).write(folder / FILE)

    def between(self, recent: Breast, prior: Breast) -> FloatImage:
        """Return the (x, y) in the prior of each working pixel, registering only if not cached."""
        planes = [each for b in (recent, prior) for each in (b.pixels, b.mask, b.from_muscle)]
        content = b"".join(plane.tobytes() for plane in planes)
        key = fingerprint(f"{__version__} {recent.pixel_mm}".encode() + content)
        self.used[key] = self.stored.get(key) or register(recent, prior).tolist()
        return field_of(np.array(self.used[key]), recent, prior)
