"""This module chains both rounds to call each region, and to decide whether each mark was found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from breastcad.classification.scorers import EVEN_ODDS
from breastcad.evaluation.evaluation import Evaluation
from breastcad.mammography.index.manifest import SIDE_NAMES
from breastcad.mammography.prepare.outcome import REGION_COLUMNS
from breastcad.mammography.prepare.views import number_masses
from breastcad.mammography.study.dataset import IMAGE_COLUMNS, RegionDataset
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.location import locate
from breastcad.settings.subtraction import Method

FINDING_COLUMNS = (
    "patient laterality view x y diameter_mm mass_score suspicious_score above_threshold call "
    "change prior_kind pair study region result mark label rank mass prior_diameter_mm "
    "suspicion quadrant clock from_nipple_mm"
).split()
LESION_COLUMNS = (
    "patient laterality view x y diameter_mm label prior_kind pair mark region mass_score "
    "suspicious_score found call"
).split()
NOT_SEGMENTED = "not segmented"
"""This is the call of a mark in which no candidate region lies."""
NO_MARK = "no mark"
DUPLICATE = "duplicate"


@dataclass(frozen=True)
class PairEvaluation(Evaluation):
    """A PairEvaluation holds the findings in some images, with the radiologists' marks if any."""

    CASE: ClassVar[list[str]] = ["pair"]
    SCORE = BEST_SCORE = "mass_score"
    LESION = "mark"

    excluded: int = 0

    @classmethod
    def of(
        cls,
        study: RegionDataset,
        method: Method,
        mass: PooledScores,
        suspicious: PooledScores,
        merge_duplicates: bool = True,
        suspicion: PooledScores | None = None,
    ) -> Self:
        """Chain the rounds. A finding counts if either `mass` or `suspicion` calls it.

        `mass` and `suspicious` are the scores of rounds 1 and 2, in the order of the method's
        regions. `suspicion` is how likely each region is to be a cancer. By default it is the
        product of both rounds' scores, and calls no region.
        """
        if suspicion is None:
            suspicion = PooledScores(mass.values * suspicious.values, np.zeros_like(mass.called))
        findings = _findings(study, method, mass, suspicious, suspicion, merge_duplicates)
        return cls(study.images.reset_index(), _lesions(study, findings), findings, study.excluded)

    @property
    def cancers(self) -> pd.DataFrame:
        return self.lesions[self.lesions["label"] == "suspicious"]

    @property
    def cancer_score(self) -> str:
        """This is `suspicion`, or `mass_score` if any finding lacks a suspicion.

        It is lacking if round 2 had only one class, or if another tool's findings have none.
        """
        return self.SCORE if self.findings["suspicion"].isna().any() else "suspicion"

    def at_operating_point(self, counts: "pd.Series[bool]") -> Self:
        """Return the evaluation in which only the findings with a true `counts` are positive."""
        malignant = self.findings["suspicious_score"]
        calls = np.select(
            [~counts, malignant.isna(), malignant >= EVEN_ODDS],
            ["normal", "mass", "suspicious"],
            "benign",
        )
        findings = self.findings.assign(above_threshold=counts, call=calls)
        missed = self.lesions["call"].where(self.lesions["call"] == NOT_SEGMENTED, "normal")
        lesions = with_calls(self.lesions.assign(call=missed), findings)
        return replace(self, lesions=lesions, findings=findings)

    def by_image(self) -> pd.DataFrame:
        """Return a row for each image with its counts and top scores, even if it has no finding.

        A count is empty where its round gave no score: 0 would say that nothing is there.
        """
        found, call = self.findings, self.findings["call"]
        suspicious = (call == "suspicious").astype("Int64")
        each = pd.DataFrame(
            {
                "candidates": 1,
                "findings": found["above_threshold"].astype("Int64").mask(call == ""),
                "suspicious_findings": suspicious.mask(call.isin(["", "mass"])),
                "top_mass_score": found["mass_score"],
                "top_suspicion": found["suspicion"],
            }
        ).groupby(found["pair"])
        counts = each[["candidates", "findings", "suspicious_findings"]].sum(skipna=False)
        tops = each[["top_mass_score", "top_suspicion"]].max()
        images = self.cases.set_index("pair")
        parts = (part.reindex(images.index, fill_value=0) for part in (counts, tops))
        return pd.concat(
            [images[IMAGE_COLUMNS], *parts, images.filter(["warnings"])], axis=1
        ).reset_index()

    def patients(self, reference: Sequence[float] = ()) -> pd.DataFrame:
        """Return a row for each woman, with her highest scores and those of each searched breast.

        `reference` holds the suspicions of the model's reference women without cancer. `percentile`
        is the percentage of them that are lower than hers, and is empty without a reference.
        """
        names = {"top_mass_score": "score", "top_suspicion": "suspicion"}
        images = self.by_image().rename(columns=names)
        counted = self.findings[self.findings["above_threshold"]]
        table = images.groupby("patient")[list(names.values())].max()
        for laterality, side in SIDE_NAMES.items():
            breast = images[images["laterality"] == laterality].groupby("patient")
            table = table.join(breast[list(names.values())].max().add_prefix(f"{side}_"))
        masses = counted.groupby("patient")["mass"].nunique()
        lower = np.searchsorted(np.sort(reference), table["suspicion"].to_numpy(float))
        percentile = (100 * lower / (len(reference) or np.nan)).round(1)
        return table.assign(
            masses=masses.reindex(table.index, fill_value=0),
            percentile=np.where(table["suspicion"].isna(), np.nan, percentile),
        ).reset_index()


def _findings(
    study: RegionDataset,
    method: Method,
    mass: PooledScores,
    suspicious: PooledScores,
    suspicion: PooledScores,
    merge_duplicates: bool,
) -> pd.DataFrame:
    duplicate = study.duplicates(method, np.arange(len(mass.values)), mass.values)
    counts = mass.called | suspicion.called
    calls = {
        "": np.isnan(mass.values),
        "normal": ~counts,
        DUPLICATE: duplicate,
        "mass": np.isnan(suspicious.values),
        "suspicious": suspicious.called,
    }
    table = study.regions[method][["pair", *REGION_COLUMNS]]
    table = table.join(study.images[IMAGE_COLUMNS], on="pair").assign(
        mass_score=mass.values,
        suspicious_score=suspicious.values,
        suspicion=suspicion.values,
        above_threshold=counts & ~duplicate,
        call=np.select(list(calls.values()), list(calls), "benign"),
        mark=table["mark"].astype("Int64"),
    )
    if merge_duplicates:
        table = table[~duplicate]
    table = table.sort_values(["pair", "mass_score"], ascending=[True, False], kind="stable")
    # Findings that count come first, so that their numbers have no gaps.
    counted_first = table.sort_values("above_threshold", ascending=False, kind="stable")
    table["rank"] = counted_first.groupby("pair").cumcount() + 1
    table["mass"] = number_masses(table, study.images)
    results = {
        "": table["label"] == "",
        NO_MARK: table["mark"].isna(),
        "repeat": table.duplicated(["pair", "mark"]),
    }
    table["result"] = np.select(list(results.values()), list(results), "hit")
    return table.drop(columns="from_nipple_mm").join(locate(table))[FINDING_COLUMNS]


def _lesions(study: RegionDataset, findings: pd.DataFrame) -> pd.DataFrame:
    """Return each mark, with the best-scored region inside it."""
    hits = findings[findings["result"] == "hit"].drop(columns=["x", "y", "diameter_mm", "label"])
    table = study.marks.join(study.images[IMAGE_COLUMNS], on="pair").astype({"mark": "Int64"})
    table = table.merge(hits.drop(columns=IMAGE_COLUMNS), how="left", on=["pair", "mark"])
    return with_calls(table.astype({"region": "Int64"}), findings)[LESION_COLUMNS]


def with_calls(lesions: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    """Return the marks with `found` and their final `call`.

    A mark is found if any finding in it counts, and then takes the call of the first such one.
    Otherwise it keeps the `call` that it has, or becomes `NOT_SEGMENTED` if it has none.
    """
    keys = ["pair", "mark"]
    counted = findings[findings["above_threshold"] & findings["mark"].notna()]
    calls = counted.drop_duplicates(keys).set_index(keys)["call"]
    call = calls.reindex(pd.MultiIndex.from_frame(lesions[keys])).set_axis(lesions.index)
    return lesions.assign(
        found=call.notna(), call=call.fillna(lesions["call"]).fillna(NOT_SEGMENTED)
    )
