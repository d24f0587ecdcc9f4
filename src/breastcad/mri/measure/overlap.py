"""This module measures how well the findings' outlines overlap the user's masks."""

import numpy as np
import pandas as pd

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.geometry.nifti import read_labels
from breastcad.mri.measure.measurements import read_measurements
from breastcad.mri.prepare.scan import read_marked_scans


def with_dice(lesions: pd.DataFrame, paths: MriPaths, measured: EvaluationPaths) -> pd.DataFrame:
    """Return the table of lesions with a column `dice`, if any of its scans has masks.

    It is the Dice coefficient of a lesion's mask and the outline of its best-ranked hit, or NaN for
    a lesion that was missed or has no mask.
    """
    dice = {}
    for scan in read_marked_scans(paths, lesions["patient"].unique()):
        rows = lesions[(lesions["patient"] == scan.patient) & (lesions["study"] == scan.study)]
        if not scan.labels or rows.empty:
            continue
        labels = read_labels(paths.patient(scan.patient) / scan.labels).ravel()
        findings = read_measurements(measured, scan).findings
        for row, lesion, rank in zip(rows.index, rows["lesion"], rows["best_rank"], strict=True):
            dice[row] = np.nan
            if pd.notna(rank) and (marked := np.count_nonzero(labels == lesion)):
                best = findings[int(rank) - 1]
                runs = [labels[start : start + length] for start, length in best.runs]
                shared = sum(np.count_nonzero(run == lesion) for run in runs)
                dice[row] = round(2 * shared / (marked + sum(map(len, runs))), 4)
    return lesions.assign(dice=pd.Series(dice, dtype=float)) if dice else lesions
