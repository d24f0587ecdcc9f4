"""This module runs one pair's job, which turns its images into pictures, regions and features."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from breastcad.cohort.case import fingerprint
from breastcad.errors import UnusableError
from breastcad.io.files import write_if_changed
from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.manifest import ImageSource, Pair
from breastcad.mammography.prepare import outputs as pair_files
from breastcad.mammography.prepare.analysis import Analysis
from breastcad.mammography.prepare.breast import ANATOMY_MM, Breast, find_breast
from breastcad.mammography.prepare.candidates.change import VisitComparer
from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.features.table import ChangeJudge, write_features
from breastcad.mammography.prepare.loading.images import (
    DisplayedMammogram,
    checked,
    read_mammogram,
    read_pair,
)
from breastcad.mammography.prepare.loading.marks import Mark
from breastcad.mammography.prepare.marking import attach_marks
from breastcad.mammography.prepare.network.card import network_folder, read_network_card
from breastcad.mammography.prepare.network.hashes import any_match, perceptual_hashes
from breastcad.mammography.prepare.outcome import (
    FEATURE_FILES,
    OUTCOME,
    REGION_COLUMNS,
    Outcome,
)
from breastcad.mammography.prepare.registration import anatomical as registration
from breastcad.mammography.prepare.registration.known import Registrations
from breastcad.mammography.prepare.subtraction import RegisteredPair, compare, contrast_ratio
from breastcad.settings.subtraction import Subtraction

POOR_QUALITY = 0.3
"""A registration below this quality is flagged. Two different women reach about 0.2 to 0.27."""
UPSIDE_DOWN_QUALITY = 0.25
"""Below this quality the prior is tried upside down. Such a prior reaches about 0.1 to 0.2."""
MIN_FLIP_IMPROVEMENT = 0.1
"""The prior is kept upside down only if that raises the quality by this much."""
MIN_SHARE_IN_PRIOR = 0.7
"""A prior that shows less than this share of the recent breast's tissue is flagged."""

log = logging.getLogger(__name__)


def subtract_pair(
    pair: Pair, settings: Subtraction, folder: Path, seen: Sequence[str] | None = None
) -> Outcome:
    """Process a pair, replacing `folder`. An unusable pair leaves its reason and empty tables.

    `seen` has the perceptual hashes of the images that must not be scored. By default they are
    those that the settings' network was trained on.
    """
    registrations = Registrations.read(folder)
    shutil.rmtree(folder, ignore_errors=True)
    outcome = _PairJob(settings, folder, registrations, seen, pictures=True).run(pair)
    registrations.write(folder)
    return outcome


def search_pair(
    pair: Pair, settings: Subtraction, folder: Path, prepared: Path | None = None
) -> Outcome:
    """Write a pair's tables and outlines, and no picture.

    If `subtract_pair` has filled the folder `prepared`, its registration is not repeated.
    """
    registrations = Registrations.read(prepared or folder)
    return _PairJob(settings, folder, registrations, None, pictures=False).run(pair)


def without_its_prior(pair: Pair) -> Pair:
    return pair.model_copy(update={"prior": None, "prior_kind": "none"})


@dataclass(frozen=True)
class _PairJob:
    settings: Subtraction
    folder: Path
    registrations: Registrations
    seen: Sequence[str] | None
    pictures: bool

    def run(self, pair: Pair) -> Outcome:
        try:
            outcome = self._process_or_drop_stand_in(pair)
        except UnusableError as error:
            log.info("Unusable: %s", error)
            outcome = Outcome(reason=str(error))
            for method in self.settings.methods:
                write_rows(self.folder / FEATURE_FILES[method], REGION_COLUMNS, [])
        outcome.write(self.folder / OUTCOME)
        return outcome

    def _process_or_drop_stand_in(self, pair: Pair) -> Outcome:
        """Process the pair. If the other breast stands in and is unusable, go on without it."""
        try:
            return self._process(pair)
        except UnusableError:
            if pair.prior_kind != "other_breast" or not (fault := _fault_of_prior(pair)):
                raise
        outcome = self._process(without_its_prior(pair))
        flags = [*outcome.flags, f"The other breast cannot stand in: {fault}"]
        return outcome.model_copy(update={"flags": flags})

    def _process(self, pair: Pair) -> Outcome:
        settings, registrations = self.settings, self.registrations
        recent, prior = read_pair(pair)
        working_mm = settings.pixel_mm or recent.pixel_mm
        breast = _breast(recent, pair.recent, working_mm, pair)
        earlier = _breast(prior, pair.prior, working_mm, pair) if prior and pair.prior else None
        # The other breast is registered only if a picture shows it, or a finding depends on it.
        is_compared = self.pictures or settings.uses_prior or pair.prior_kind == "earlier_visit"
        comparison = compare(breast, earlier if is_compared else None, settings, registrations)
        if earlier and (
            flipped := _flipped_prior(pair, comparison, earlier, settings, registrations)
        ):
            earlier, comparison = flipped
        regions = self._write_regions(pair, comparison, earlier)
        if self.pictures:
            pair_files.write_recent(self.folder, comparison, regions)
        quality = None
        if earlier and comparison.field is not None:
            if self.pictures:
                pair_files.write_prior(self.folder, breast, earlier, comparison.field)
            quality = registration.quality(breast, earlier, comparison.field)
        log.info("%d regions; registration quality %s", len(regions), quality)
        hashes = [text for each in (breast, earlier) if each for text in perceptual_hashes(each)]
        outcome = Outcome(
            hashes=hashes,
            trained_on=self._has_seen(hashes),
            shape=recent.pixels.shape,
            pixel_mm=recent.pixel_mm,
            prior_kind=pair.prior_kind,
            quality=quality,
            flags=[
                *(warning for each in (breast, earlier) if each for warning in each.image.warnings),
                *_flags(pair, comparison, quality, settings),
            ],
            fingerprints=[
                fingerprint(image.pixels.tobytes()) for image in (recent, prior) if image
            ],
            regions=len(regions),
            breast=pair_files.simplified(
                breast.delivered_points(Region(0, 0, breast.mask).boundary)
            ),
        )
        if not (pair.was_read or pair.marks):
            return outcome
        return attach_marks(
            pair, outcome, self.folder, self.folder, partial(_contrast_ratios, comparison)
        )

    def _write_regions(
        self, pair: Pair, comparison: RegisteredPair, earlier: Breast | None
    ) -> list[Region]:
        settings, breast, field = self.settings, comparison.breast, comparison.field
        analysis = Analysis(comparison, settings)
        change_of: ChangeJudge | None = None
        if earlier and field is not None and pair.prior_kind == "earlier_visit":
            change_of = analysis.contrast_change
            if settings.change != "contrast":
                change_of = VisitComparer(breast, earlier, field, settings).compare
        for method in settings.methods:
            path = self.folder / FEATURE_FILES[method]
            write_features(path, analysis.measure(method), comparison, change_of, pair)
        regions = [region for region, _ in analysis.measure("subtraction")]
        outlines = {
            number: pair_files.simplified(breast.delivered_points(region.boundary))
            for number, region in enumerate(regions, start=1)
        }
        write_if_changed(self.folder / "outlines.json", json.dumps(outlines))
        return regions

    def _has_seen(self, hashes: list[str]) -> bool:
        if self.seen is None and (network := network_folder(self.settings)):
            return any_match(hashes, read_network_card(network).seen)
        return any_match(hashes, self.seen or [])


def _fault_of_prior(pair: Pair) -> UnusableError | None:
    try:
        if pair.prior:
            _breast(checked(read_mammogram(pair.prior), pair.prior), pair.prior, ANATOMY_MM, pair)
    except UnusableError as error:
        return error
    return None


def _flipped_prior(
    pair: Pair,
    comparison: RegisteredPair,
    prior: Breast,
    settings: Subtraction,
    registrations: Registrations,
) -> tuple[Breast, RegisteredPair] | None:
    """Return the prior turned upside down and its comparison, if it matches only that way."""
    breast, field = comparison.breast, comparison.field
    if field is None or pair.prior_kind != "earlier_visit" or not settings.pixel_mm:
        return None
    if (quality := registration.quality(breast, prior, field)) >= UPSIDE_DOWN_QUALITY:
        return None
    stated = prior.image.orientation
    warning = "The prior matches only when it is turned upside down, so it was turned."
    image = replace(
        prior.image,
        orientation=stated._replace(upside_down=not stated.upside_down),
        warnings=(*prior.image.warnings, warning),
    )
    turned = find_breast(image, prior.pixel_mm, oblique=pair.view == "MLO")
    again = compare(breast, turned, settings, registrations)
    needed = max(quality + MIN_FLIP_IMPROVEMENT, UPSIDE_DOWN_QUALITY)
    if again.field is None or registration.quality(breast, turned, again.field) < needed:
        return None
    return turned, again


def _breast(
    image: DisplayedMammogram, source: ImageSource, working_mm: float, pair: Pair
) -> Breast:
    try:
        return find_breast(image, working_mm, oblique=pair.view == "MLO")
    except UnusableError as error:
        raise UnusableError(f"{source.name} {error}") from error


def _flags(
    pair: Pair, comparison: RegisteredPair, quality: float | None, settings: Subtraction
) -> list[str]:
    if quality is None:
        if settings.segmentation.method == "network":
            return []  # The network needs no prior, and the lack of one raises no score.
        return ["With no prior and no other breast, every region counts as asymmetric."]
    if pair.prior_kind == "other_breast":
        return []  # Its pattern is not expected to match.
    flags = []
    if quality < POOR_QUALITY:
        flags.append(
            f"The registration is poor: the tissue patterns agree by {quality:.2f}, "
            f"under {POOR_QUALITY}. Check that the prior shows the same breast and view."
        )
    tissue = comparison.breast.tissue
    if (share := comparison.in_prior[tissue].mean()) < MIN_SHARE_IN_PRIOR:
        flags.append(
            f"The prior shows only {share:.0%} of the breast, so change is not judged in the rest. "
            "Name a fuller prior in the table of pairings, if she has one."
        )
    return flags


def _contrast_ratios(comparison: RegisteredPair, mark: Mark) -> tuple[float | None, float | None]:
    breast = comparison.breast
    covered = breast.on_grid(mark.mask(breast.image.pixels.shape))
    mass = covered > covered.max() / 2
    return (
        contrast_ratio(comparison.recent, mass, breast),
        contrast_ratio(comparison.subtraction, mass, breast),
    )
