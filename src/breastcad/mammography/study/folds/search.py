"""This module runs a trained network on the women whom it did not train on."""

import logging
import shutil
from pathlib import Path

from breastcad.cohort.paths import MammographyPaths, MassNetworkPaths
from breastcad.io.files import replacing_folder
from breastcad.mammography.index.manifest import Pair, PairCohort
from breastcad.mammography.prepare.job import search_pair
from breastcad.mammography.study.folds.plans import NetworkPatients
from breastcad.settings.subtraction import Subtraction

log = logging.getLogger(__name__)


def search_held_out(
    paths: MammographyPaths, network: MassNetworkPaths, settings: Subtraction
) -> None:
    """Write the regions that a trained network finds in each pair that it has not seen."""
    patients = set(NetworkPatients.read(network.patients).held_out)
    cases = [c for c in PairCohort.read(paths.cohort).cases if c.was_read and c.patient in patients]
    with_network = settings.model_copy(update={"network": network.network})
    with replacing_folder(network.pairs) as folder:
        for number, case in enumerate(cases, start=1):
            log.info("Searching pair %d of %d", number, len(cases))
            pair = Pair.read(paths.manifest(case.name))
            search_pair(pair, with_network, folder / case.name, paths.prepared / case.name)


def keep_outlines(paths: MammographyPaths, folders: dict[str, Path]) -> None:
    """Copy each tested pair's outlines from its folder in `folders` to where the report looks."""
    shutil.rmtree(paths.tested_outlines, ignore_errors=True)
    for pair, folder in folders.items():
        paths.tested_outlines.mkdir(exist_ok=True)
        shutil.copyfile(folder / "outlines.json", paths.tested_outlines / f"{pair}.json")
