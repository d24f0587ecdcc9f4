"""This module measures signs of a mass that the paper lacks. None depends on the grey scale."""

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.candidates.blobs import ConvergenceMaps
from breastcad.mammography.prepare.candidates.regions import RAYS, Region
from breastcad.mammography.prepare.filters import TINY, FloatImage, Points

CORE = np.linspace(0.3, 0.8, 6)
"""A region's core lies at these fractions of the way from its centre to its outline."""
STAR_MM = np.arange(3, 20, 0.4)
"""Spicules are looked for at these distances from a region's centre."""
STAR_RAYS = filters.directions(192)
SECTORS = 8
PEERS = 8
"""A region's convergence is compared with the mean of this many of the image's best."""
TEMPORAL = ("convergence_prior", "convergence_change", "contrast_change")


class MassSigns:
    """MassSigns measures regions in the recent image.

    If `temporal` gives the maps of the prior and of the difference, it measures those too.
    """

    def __init__(
        self, recent: ConvergenceMaps, temporal: tuple[ConvergenceMaps, ConvergenceMaps] | None
    ) -> None:
        self.recent, self.omitted = recent, () if temporal else TEMPORAL
        self.prior, self.difference = temporal or (recent, recent)
        breast, self.pixel_mm = recent.breast, recent.breast.pixel_mm
        self.fine, middle, coarse, wide = (
            filters.blur(recent.flat, mm / self.pixel_mm) for mm in (0.2, 0.4, 0.8, 8)
        )
        self.detail = self.fine - coarse
        self.gradients = filters.unit_gradients(coarse, breast.mask)
        self.lines = _bright_lines(middle)
        self.pattern_sd = filters.robust_sd((coarse - wide)[breast.tissue][::19])

    def measure(self, regions: list[Region]) -> list[dict[str, float]]:
        """Return each region's features, two of which compare it with the others in its image.

        rank  −ln of its place by convergence
        lead  its convergence minus the mean of the best eight
        """
        groups = (self._convergence, self._contrast, self._spicules)
        rows = [
            {name: value for group in groups for name, value in group(region).items()}
            | _place(region, self.recent.breast)
            for region in regions
        ]
        best = np.sort([row["convergence"] for row in rows])[::-1]
        for row in rows:
            row["rank"] = -np.log1p((best > row["convergence"]).sum())
            row["lead"] = row["convergence"] - best[:PEERS].mean()
        return [
            {
                f"mass_{name}": float(value)
                for name, value in row.items()
                if name not in self.omitted
            }
            for row in rows
        ]

    def _convergence(self, region: Region) -> dict[str, float]:
        """Return convergence indices: mean cosines between gradients and the way to the centre.

        convergence          at its best, near the region's centre and size
        convergence_prior    the same in the prior
        convergence_change   the same in the subtraction
        convergence_fine     of gradients 0.8 mm wide, times √radius: how far it is beyond chance
        convergence_weakest  of those gradients, in the second weakest of eight sectors
        """
        inwards, _ = self._gradients_about(region, np.linspace(0.4, 1.4, 12))
        place = region.centre, region.radius, region.radius / 2
        return {
            "convergence": self.recent.peak(*place),
            "convergence_prior": self.prior.peak(*place),
            "convergence_change": self.difference.peak(*place),
            "convergence_fine": inwards.mean() * np.sqrt(region.radius * self.pixel_mm),
            "convergence_weakest": _weak_sector(inwards),
        }

    def _contrast(self, region: Region) -> dict[str, float]:
        """Return features of the contrast c: the core's mean minus that of the tissue around it.

        contrast           asinh(2c / the SD of the whole breast's pattern)
        contrast_change    the same in the subtraction
        contrast_to_noise  asinh(c / the SD of the fine detail around the region)
        isolation          tanh(c across its faintest diameter / c); a ridge has none
        margin             tanh(the share of c that is lost between 0.9 and 1.1 of the outline)
        """
        contrasts = region.contrasts(self.recent.flat, CORE)
        change = region.contrasts(self.difference.flat, CORE).mean()
        across_outline = region.spokes(np.array([0.9, 1.1]))
        inside, outside = filters.sample(self.fine, across_outline).mean(axis=0)
        noise = filters.sample(self.detail, region.spokes(np.linspace(1.3, 2, 8))).std() + TINY
        scale = abs(contrasts).mean() + TINY
        return {
            "contrast": np.arcsinh(2 * contrasts.mean() / self.pattern_sd),
            "contrast_change": np.arcsinh(2 * change / self.pattern_sd),
            "contrast_to_noise": np.arcsinh(contrasts.mean() / noise),
            "isolation": np.tanh(contrasts.reshape(2, -1).mean(axis=0).min() / scale),
            "margin": np.tanh((inside - outside) / scale),
        }

    def _spicules(self, region: Region) -> dict[str, float]:
        """Return features of the angle θ between a line and the radius. A spicule has cos 2θ = 1.

        spiculation  the mean cos 2θ of the edges just outside the region, times √radius
        star         that of bright lines within 20 mm, in the second weakest of eight sectors
        """
        inwards, sideways = self._gradients_about(region, np.linspace(1.1, 2.6, 12))
        places = region.centre + STAR_MM[:, None] / self.pixel_mm * STAR_RAYS[:, None]
        cosine, sine = (filters.sample(part, places) for part in self.lines)
        x, y = STAR_RAYS.T[..., None]
        radial = (sideways**2 - inwards**2).mean()
        return {
            "spiculation": radial * np.sqrt(region.radius * self.pixel_mm),
            "star": _weak_sector(cosine * (x * x - y * y) + sine * 2 * x * y),
        }

    def _gradients_about(self, region: Region, radii: Points) -> tuple[FloatImage, FloatImage]:
        """Return the inward and the tangential parts of the unit gradients on circles.

        The circles lie about the region's centre, and `radii` are in multiples of its radius.
        """
        places = region.centre + region.radius * radii[:, None] * RAYS[:, None]
        along_x, along_y = (filters.sample(part, places) for part in self.gradients)
        x, y = RAYS.T[..., None]
        return -(along_x * x + along_y * y), along_x * y - along_y * x


def _bright_lines(image: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Return the cosine and sine of twice the direction of each bright line, from the Hessian."""
    along_x, along_y = filters.gradient(image)
    (xx, xy), (_, yy) = filters.gradient(along_x), filters.gradient(along_y)
    bright = (xx + yy < 0) / (np.sqrt((xx - yy) ** 2 + 4 * xy**2) + TINY / 10)
    return (xx - yy) * bright, 2 * xy * bright


def _weak_sector(on_rays: FloatImage) -> float:
    return float(np.sort(on_rays.reshape(SECTORS, -1).mean(axis=1))[1])


def _place(region: Region, breast: Breast) -> dict[str, float]:
    """Return the features of the region's size, roundness and position.

    size       ln of its diameter in mm
    roundness  −SD / mean of the distance from its centre to its outline
    depth      ln(2 + mm below the skin), up to ln 30
    clear      mm in front of the muscle or the chest wall, up to 10
    forward    its share of the way from the chest wall to the nipple
    enclosed   the share of it and its surroundings that lies on the breast
    """
    behind, ahead = np.flatnonzero(breast.mask.any(axis=0))[[0, -1]]
    return {
        "size": np.log(2 * region.radius * breast.pixel_mm),
        "roundness": -region.reach.std() / region.reach.mean(),
        "depth": np.log(np.clip(2 + region.at_centre(breast.depth), 2, 30)),
        "clear": np.clip(region.at_centre(breast.from_muscle), -3, 10),
        "forward": (region.centre[0] - behind) / (ahead - behind),
        "enclosed": breast.shows(region.spokes(np.linspace(0.1, 2, 20))).mean(),
    }
