"""This module writes `results/mammography/check.html`, which shows each image with its prior."""

from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.prepare.cohort import gather
from breastcad.mammography.report.views import TERMS, PairView
from breastcad.report.check import write_check

LEGEND = (
    "The recent image is on the left, and its prior on the right. Registration is the correlation "
    "of their tissue patterns, 1 at best. A row in the table mammography.pairings overrules a pair "
    "that is wrong."
)


def write_page(paths: MammographyPaths) -> None:
    """Write the page from the index and the pairs' outcomes. It needs no `cohort.json`."""
    cohort = gather(paths)
    write_check(paths, TERMS, cohort, (PairView(paths, pair) for pair in cohort.cases), LEGEND)
