"""This module joins the pairs' outcomes and features into the tables that a study works on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from breastcad.classification.arrays import Floats, Labels
from breastcad.cohort.folds import Person, people_of
from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError
from breastcad.io.result_tables import read_frame
from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.prepare.features.gains import with_gain_features
from breastcad.mammography.prepare.outcome import (
    FEATURE_FILES,
    OUTCOME,
    REGION_COLUMNS,
    MarkOutcome,
    Outcome,
)
from breastcad.mammography.prepare.views import Rows, with_view_features
from breastcad.mammography.study.round_numbers import DETECTION
from breastcad.settings.classification import Classification
from breastcad.settings.subtraction import Method

IMAGE_COLUMNS = ["patient", "laterality", "view", "study", "prior_kind"]
MARK_COLUMNS = [name for name in MarkOutcome.model_fields if name != "outline"]
NETWORK_FEATURES = ("network_", "views_")
"""Features with these prefixes need the mass network. They are skipped in a run without it, so that
the default settings still work."""
OPTIONAL_FEATURES = ("network_cancer*", "gain_*")
"""These default patterns may match nothing, since not every network or preparation gives them."""
NOBODY_TO_SCORE = (
    "No woman has usable images that were read and that the mass network has not seen, so "
    "nothing can be scored. excluded.csv and warnings.csv in results/mammography say why."
)


Diagnosis = IntEnum("Diagnosis", ["normal", "benign", "suspicious"])
"""The diagnoses are in order of increasing severity."""


@dataclass(frozen=True)
class Examples:
    """Examples hold one round's features (regions, features) and labels, for every region."""

    names: list[str]
    features: Floats
    labels: Labels
    counted: Labels
    """This is true for the regions on which the round is trained and evaluated."""
    patients: "pd.Series[str]"


@dataclass(frozen=True)
class RegionDataset:
    """A RegionDataset holds a cohort's images, marks and candidate regions as tables."""

    images: pd.DataFrame
    """Each pair has a row, with `IndexedPair`'s fields, `pixel_mm`, `hashes` and `warnings`.

    The index is the pair's name. `breast_label` is the label of a lesion that no mark locates, or
    "" if there is none.
    """
    marks: pd.DataFrame
    """Each mark has a row, with `pair`, `mark` (its index in the pair) and `MARK_COLUMNS`."""
    regions: dict[Method, pd.DataFrame]
    """Each method has a table with a row per region, holding `pair` and the columns of
    features.csv. `label` is "" where the truth is unknown."""
    excluded: int = 0
    """This many patients were found but left out."""

    @classmethod
    def read(cls, paths: MammographyPaths, methods: Sequence[Method], unread: bool = False) -> Self:
        """Read the cohort's pairs. Those that no radiologist read are kept only with `unread`."""
        cohort = PairCohort.read(paths.cohort)
        entries = [entry for entry in cohort.cases if entry.was_read or unread]
        if not entries:
            raise InputError(NOBODY_TO_SCORE)
        folders = {entry.name: paths.record_with_marks(entry.name).parent for entry in entries}
        outcomes = {pair: Outcome.read(folder / OUTCOME) for pair, folder in folders.items()}
        images = pd.DataFrame(map(dict, entries)).set_index("name").rename_axis("pair")
        images["breast_label"] = [e.breast_label or "" if e.was_read else "" for e in entries]
        images["pixel_mm"] = [outcome.pixel_mm for outcome in outcomes.values()]
        images["warnings"] = [" ".join(cohort.warnings_about(e.patient, e.name)) for e in entries]
        images["hashes"] = [outcome.hashes for outcome in outcomes.values()]
        marks = [
            {"pair": pair, "mark": number, **dict(mark)}
            for pair, outcome in outcomes.items()
            for number, mark in enumerate(outcome.marks)
        ]
        return cls(
            images,
            pd.DataFrame(marks, columns=["pair", "mark", *MARK_COLUMNS]),
            {method: _read_regions(folders, method, images) for method in methods},
            cohort.excluded,
        )

    def among(self, patients: Collection[str]) -> Self:
        """Return the part of the data set that belongs to these patients."""
        return self._of(self.images[self.images["patient"].isin(list(patients))])

    def with_regions_from(self, folders: dict[str, Path]) -> Self:
        """Return the data set with the regions and perceptual hashes from another detection run.

        `folders` maps each pair to its folder from that run, which must hold a table for each
        method. Pairs that are not in `folders`, or that the run could not use, are dropped.
        """
        outcomes = {pair: Outcome.read(folder / OUTCOME) for pair, folder in folders.items()}
        usable = [pair for pair, outcome in outcomes.items() if not outcome.reason]
        hashes = pd.Series({pair: outcome.hashes for pair, outcome in outcomes.items()})
        images = self.images.loc[usable].assign(hashes=hashes[usable])
        folders = {pair: folders[pair] for pair in usable}
        regions = {method: _read_regions(folders, method, images) for method in self.regions}
        return replace(self, regions=regions)._of(images)

    def _of(self, images: pd.DataFrame) -> Self:
        def kept(table: pd.DataFrame) -> pd.DataFrame:
            return table[table["pair"].isin(images.index)].reset_index(drop=True)

        regions = {method: kept(table) for method, table in self.regions.items()}
        return replace(self, images=images, marks=kept(self.marks), regions=regions)

    @property
    def located(self) -> "pd.Series[bool]":
        """This says of each pair whether all its lesions are marked, so the rest is normal."""
        return self.images["breast_label"] == ""

    def diagnoses(self) -> dict[str, Diagnosis]:
        """Return each patient's most severe diagnosis, from her marks and her breasts' labels."""
        worst = dict.fromkeys(self.images["patient"], Diagnosis.normal)
        unlocated = self.images[~self.located]
        for patient, label in (
            *zip(self.patients_of(self.marks), self.marks["label"], strict=True),
            *zip(unlocated["patient"], unlocated["breast_label"], strict=True),
        ):
            worst[patient] = max(worst[patient], Diagnosis[label])
        return worst

    def women(self) -> dict[Person, Diagnosis]:
        """Return each woman's diagnosis. IDs that share an image or a study are one woman."""
        diagnoses = self.diagnoses()
        people = people_of(zip(self.images["patient"], self.images["fingerprints"], strict=True))
        return {ids: max(diagnoses[patient] for patient in ids) for ids in people}

    def patients_of(self, table: pd.DataFrame) -> "pd.Series[str]":
        """Return the patient of each row of a table that has the column `pair`."""
        return table["pair"].map(self.images["patient"])

    def fingerprints(self) -> set[str]:
        """Return the exact digests of all the images' pixels and studies."""
        return set().union(*self.images["fingerprints"])

    def hashes(self) -> set[str]:
        """Return the perceptual hashes of all the images, which also match an altered copy."""
        return set().union(*self.images["hashes"])

    def duplicates(self, method: Method, rows: Rows, scores: Floats) -> Labels:
        """Return a mask of the regions in `rows` that non-maximum suppression removes.

        `scores` has a value for each of `rows`. A region is a duplicate if it contains the centre
        of a higher-scoring region of the same image, or has its centre inside one. A duplicate
        suppresses no other region.
        """
        regions = self.regions[method][["pair", "x", "y", "diameter_mm"]].iloc[rows]
        pixel_mm = regions["pair"].map(self.images["pixel_mm"]).to_numpy(float)
        centres = (regions["x"] + 1j * regions["y"]).to_numpy(complex) * pixel_mm
        radii = regions["diameter_mm"].to_numpy(float) / 2
        duplicate = np.zeros(len(rows), bool)
        for indices in regions.groupby("pair").indices.values():
            order = np.asarray(indices)[np.argsort(-scores[indices], kind="stable")]
            distances = abs(np.subtract.outer(centres[order], centres[order]))
            nested = np.triu(distances < np.maximum.outer(radii[order], radii[order]), 1)
            for better in np.flatnonzero(nested.any(axis=1)):
                duplicate[order] |= nested[better] & ~duplicate[order[better]]
        return duplicate

    def examples(self, method: Method, round_: int, settings: Classification) -> Examples:
        """Return the features and labels of a method's regions for one round.

        Round 1 tells masses from normal tissue, and round 2 suspicious masses from benign ones. A
        mark is represented by the first region in it, since regions are listed with the strongest
        first. An image with a lesion that no mark locates gives no examples of normal tissue.
        """
        regions = self.regions[method]
        inside = regions["mark"].notna()
        first = inside & ~regions.duplicated(["pair", "mark"])
        if round_ == DETECTION:
            normal = ~inside & regions["pair"].map(self.located).astype(bool)
            labels, counted = inside, normal | (inside if settings.repeats_are_masses else first)
        else:
            labels, counted = regions["label"] == "suspicious", first
        columns = regions.columns.drop(["pair", *REGION_COLUMNS])
        names = _matching(list(columns), settings.round(round_).features) if len(regions) else []
        features, patients = regions[names].to_numpy(float), self.patients_of(regions)
        return Examples(names, features, labels.to_numpy(bool), counted.to_numpy(bool), patients)


def _read_regions(folders: dict[str, Path], method: Method, images: pd.DataFrame) -> pd.DataFrame:
    """Join the pairs' tables, and add the features that the other view and the prior give."""
    tables = {
        pair: read_frame(folder / FEATURE_FILES[method], ["change", "label"])
        for pair, folder in folders.items()
    }
    # A table with no rows has no types, and would turn every column into objects.
    filled = {pair: table for pair, table in tables.items() if len(table)} or tables
    # The copy gathers a hundred separate columns into one block, without which pandas is slow.
    regions = pd.concat(filled, names=["pair"]).copy().reset_index(0).reset_index(drop=True)
    regions = regions.reindex(columns=regions.columns.union(list(REGION_COLUMNS), sort=False))
    # An unmarked region is not known to be normal if its breast has a lesion that no mark locates.
    unknown = regions["mark"].isna() & (regions["pair"].map(images["breast_label"]) != "")
    regions = regions.assign(label=regions["label"].mask(unknown, ""))
    return with_gain_features(with_view_features(regions, images), images)


def _matching(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    if "network_mass" not in names:
        wanted = [each for each in wanted if not each.startswith(NETWORK_FEATURES)] or wanted
    matches = {
        pattern: [name for name in names if fnmatchcase(name, pattern)] for pattern in wanted
    }
    for pattern, matched in matches.items():
        if not matched and pattern not in OPTIONAL_FEATURES:
            raise InputError(
                f"mammography.classification names the feature {pattern!r}, which is no column "
                "of features.csv. Fix its spelling, or set subtraction.features.paper or .extra."
            )
    return list(dict.fromkeys(name for matched in matches.values() for name in matched))
