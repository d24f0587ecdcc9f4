"""This module computes the metrics on whole scans, overall and by subgroup.

Their confidence intervals take the patient as the unit.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breastcad.evaluation.evaluation import Metrics, metrics_table, sensitivity_at
from breastcad.evaluation.froc import RATES, Froc
from breastcad.evaluation.intervals import Estimate, Metric, estimate
from breastcad.evaluation.patients import groups_of, mean_of, ratio
from breastcad.mri.study.findings import SCAN, ScanEvaluation

TOP_RANKS = (1, 3)
SIZE_BANDS = {"up to 10 mm": 10, "10 to 20 mm": 20, "20 to 50 mm": 50, "over 50 mm": np.inf}
"""Each band has its upper limit in mm. The limits are those of tumour stages T1b, T1c and T2."""


def scan_metrics(evaluation: ScanEvaluation) -> Metrics:
    """Return the metrics that both modalities have, and the hit rates of the top-ranked findings.

    Where lesions have masks, the mean Dice coefficient of the found lesions is added.
    """
    shared = evaluation.metrics()
    results = {name: shared[name] for name in map(sensitivity_at, RATES)}
    results |= {f"top_{rank}": _top(evaluation, rank) for rank in TOP_RANKS} | shared
    if "dice" in evaluation.lesions:
        outlined = evaluation.lesions.dropna(subset="dice").query("found")
        results["dice"] = Metric(mean_of(outlined["dice"]), list(outlined["patient"]))
    return results


def metrics(evaluation: ScanEvaluation, excluded: int, seed: int) -> pd.DataFrame:
    """Return the rows of `metrics.csv`."""
    return described(evaluation, scan_metrics(evaluation), excluded, seed)


def described(
    evaluation: ScanEvaluation, results: Metrics, excluded: int, seed: int
) -> pd.DataFrame:
    """Return a row for each metric, with its interval and the numbers of patients and lesions.

    `excluded` is the number of patients who were left out, which every row repeats.
    """
    patients = evaluation.cases["patient"].nunique()
    return metrics_table(results, seed).assign(
        patients=patients, lesions=len(evaluation.lesions), excluded=excluded
    )


def mean_sensitivity(froc: Froc) -> float:
    """Return the mean sensitivity over the false-positive rates in `RATES`.

    It summarises the FROC curve, and varies less than any one point on it.
    """
    return float(np.mean([froc.sensitivity(rate) for rate in RATES]))


def subgroups(evaluation: ScanEvaluation, groups: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the sensitivity and false findings per scan of each subgroup, at the threshold.

    The subgroups are by lesion size, by scanner and by each column of `groups`, which is indexed by
    patient.
    """
    return pd.DataFrame(
        {
            "characteristic": characteristic,
            "group": group,
            "patients": members["patient"].nunique(),
            "lesions": members["lesions"].sum(),
            **dict(zip(("sensitivity", "low", "high"), _sensitivity(members, seed), strict=True)),
            "false_per_case": members["false_findings"].mean(),
        }
        for characteristic, rows, labels in _divisions(evaluation, groups)
        for group, members in rows.groupby(labels)
    )


def _sensitivity(rows: pd.DataFrame, seed: int) -> Estimate:
    return estimate(ratio(rows["found"], rows["lesions"]), rows["patient"], seed)


def _divisions(
    evaluation: ScanEvaluation, groups: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, "pd.Series[str]"]]:
    """Yield each characteristic's name, the table that it divides, and each row's group."""
    lesions = evaluation.lesions.assign(lesions=1, false_findings=np.nan)
    sizes = pd.cut(
        lesions["size_mm"].astype(float), [0, *SIZE_BANDS.values()], labels=[*SIZE_BANDS]
    )
    yield "lesion size", lesions, sizes
    cases = evaluation.cases
    yield "scanner", cases, cases["scanner"]
    for column, labels in groups_of(groups, cases["patient"]).set_axis(cases.index).items():
        yield str(column), cases, labels


def _top(evaluation: ScanEvaluation, rank: int) -> Metric:
    """Return the share of scans with a lesion in which one of the top `rank` findings is a hit."""
    best = evaluation.lesions.groupby(SCAN, as_index=False)["best_rank"].min()
    return Metric(mean_of(best["best_rank"].astype(float) <= rank), list(best["patient"]))
