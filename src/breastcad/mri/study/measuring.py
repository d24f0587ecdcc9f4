"""Measures judged findings, and judges them again where their outlines have moved them."""

from collections.abc import Iterable
from dataclasses import replace

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.mri.measure.job import measure_findings
from breastcad.mri.measure.overlap import with_dice
from breastcad.mri.prepare.scan import PreparedScan
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.settings.mri import Extent


def write_measured(
    judged: ScanEvaluation,
    paths: MriPaths,
    scans: Iterable[PreparedScan],
    target: EvaluationPaths,
    extent: Extent,
) -> ScanEvaluation:
    """Write the measured tables to `target`, and return the evaluation that they hold."""
    judged.write(target)
    measure_findings(paths, target, extent)
    if extent == "box":
        return judged
    matched = ScanEvaluation.read(target).matched_again(scans)
    replace(matched, lesions=with_dice(matched.lesions, paths, target)).write(target)
    return matched
