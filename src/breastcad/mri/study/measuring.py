"""This module measures findings, and matches them to the marks again by their outlines."""

from collections.abc import Iterable
from dataclasses import replace

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.mri.measure.job import measure_findings
from breastcad.mri.measure.overlap import with_dice
from breastcad.mri.prepare.scan import PreparedScan
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.settings.mri import Extent


def write_measured(
    unmeasured: ScanEvaluation,
    paths: MriPaths,
    scans: Iterable[PreparedScan],
    target: EvaluationPaths,
    extent: Extent,
) -> ScanEvaluation:
    """Measure the findings, write their tables to `target`, and return the evaluation.

    If `extent` is `outline`, a finding takes the centre of its segmentation, so the findings are
    matched to the marks again. Lesions that have masks also get a Dice coefficient.
    """
    unmeasured.write(target)
    measure_findings(paths, target, extent)
    matched = ScanEvaluation.read(target)
    if extent == "outline":
        matched = matched.matched_again(scans)
    replace(matched, lesions=with_dice(matched.lesions, paths, target)).write(target)
    return matched
