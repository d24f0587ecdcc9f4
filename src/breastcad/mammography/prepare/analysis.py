"""This module finds and measures the regions of a registered pair, by each of three methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import or_

from breastcad.mammography.prepare.candidates.blobs import ConvergenceMaps
from breastcad.mammography.prepare.candidates.change import IntervalChange
from breastcad.mammography.prepare.candidates.contrast_change import classify_change
from breastcad.mammography.prepare.candidates.regions import Region, threshold_regions
from breastcad.mammography.prepare.candidates.search import (
    Candidates,
    network_candidates,
    with_blobs,
)
from breastcad.mammography.prepare.features.mass import MassSigns
from breastcad.mammography.prepare.features.network import network_features, prior_features
from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.network.card import network_folder
from breastcad.mammography.prepare.network.channels import channels_of
from breastcad.mammography.prepare.network.scoring import ScoredImage, load_network
from breastcad.mammography.prepare.subtraction import RegisteredPair, without_prior
from breastcad.settings.subtraction import Method, Subtraction

Measured = list[tuple[Region, dict[str, float]]]


@dataclass(frozen=True)
class Analysis:
    """An Analysis of one pair computes each step when a method first needs it, and only once."""

    pair: RegisteredPair
    settings: Subtraction

    def measure(self, method: Method) -> Measured:
        """Return the method's regions, each with its features.

        `subtraction` uses both images, and `recent_only` ignores the prior. `temporal_analysis`
        takes the regions of `recent_only`, and subtracts their features in the registered prior.
        """
        if method == "subtraction":
            return self._measured
        alone = self._alone._measured
        if method == "recent_only":
            return alone
        prior = Analysis(without_prior(self.pair.breast, self.pair.prior), self.settings)
        earlier = prior._features([region for region, _ in alone])
        return [
            (region, {name: now[name] - then[name] for name in now})
            for (region, now), then in zip(alone, earlier, strict=True)
        ]

    def contrast_change(self, region: Region, _: Mapping[str, float]) -> IntervalChange:
        """Return how a region has changed, from its contrast in the prior. It gives no size."""
        return IntervalChange(classify_change(region, self._recent, self._temporal[0]), None)

    @cached_property
    def _alone(self) -> "Analysis":
        return Analysis(without_prior(self.pair.breast, self.pair.recent), self.settings)

    @cached_property
    def _measured(self) -> Measured:
        return list(zip(self._regions, self._features(self._regions), strict=True))

    @cached_property
    def _regions(self) -> list[Region]:
        breast, settings = self.pair.breast, self.settings.segmentation
        searched, count = breast.mask & (breast.depth > settings.skin_mm), settings.most_regions
        if settings.method == "otsu":
            return threshold_regions(self.pair.subtraction, searched, settings)
        found: Candidates = {}
        if self._scored:
            found = network_candidates(self._scored, self.pair.recent, breast, searched, count)
        if settings.method != "network":
            found = with_blobs(found, self._recent, self._temporal[1], searched, count)
        return list(found.values())

    def _features(self, regions: list[Region]) -> list[dict[str, float]]:
        settings, groups = self.settings.features, []
        if self.settings.paper_features:
            from breastcad.mammography.prepare.features.paper import paper_features

            image = self.pair.subtraction if settings.image == "subtraction" else self.pair.recent
            groups.append([paper_features(image, region, settings) for region in regions])
        if settings.extra:
            signs = MassSigns(self._recent, self._temporal if settings.temporal else None)
            groups.append(signs.measure(regions))
        if self._scored:
            mm = self.pair.breast.pixel_mm
            groups.append([network_features(each, mm, self._scored) for each in regions])
            if settings.temporal:
                groups.append([prior_features(each, mm, self._scored_prior) for each in regions])
        return [reduce(or_, parts) for parts in zip(*groups, strict=True)]

    @cached_property
    def _recent(self) -> ConvergenceMaps:
        return ConvergenceMaps.of(self.pair.recent, self.pair.breast)

    @cached_property
    def _temporal(self) -> tuple[ConvergenceMaps, ConvergenceMaps]:
        """Return the convergence maps of the registered prior, and of the difference."""
        maps_of = partial(ConvergenceMaps.of, breast=self.pair.breast)
        return maps_of(self.pair.prior), maps_of(self.pair.difference)

    @cached_property
    def _scored(self) -> ScoredImage | None:
        return self._score(self.pair.recent)

    @cached_property
    def _scored_prior(self) -> ScoredImage | None:
        return None if self.pair.field is None else self._score(self.pair.prior)

    def _score(self, image: FloatImage) -> ScoredImage | None:
        if folder := network_folder(self.settings):
            return ScoredImage(load_network(folder), channels_of(image, self.pair.breast))
        return None
