"""This module gives a study's jobs their settings, and the regions to train and test on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from breastcad.cohort.paths import MammographyPaths, fold_name
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.folds.plans import NetworkPatients, network_folds
from breastcad.mammography.study.folds.sources import job_settings, starting_model
from breastcad.mammography.study.held_out import HeldOutFold, read_folds
from breastcad.mammography.study.rounds.cross_validation import cross_validate
from breastcad.mammography.study.rounds.final_model import write_model
from breastcad.mammography.study.rounds.fitting import RoundFitter
from breastcad.mammography.study.rounds.start import StartingRounds, starting_rounds
from breastcad.mammography.study.tables import StudyTables
from breastcad.settings.mammography import Mammography


@dataclass(frozen=True)
class StudyRun:
    """A StudyRun reads a study's prepared pairs, and runs its folds, tables and final model.

    `settings` must name the networks' folders, as the result of `with_networks` does.
    """

    paths: MammographyPaths
    settings: Mammography
    seed: int

    @classmethod
    def of(cls, paths: MammographyPaths, config: Mapping[str, Any]) -> Self:
        """Return the run that a job's merged configuration describes."""
        return cls(paths, job_settings(paths, config), config["seed"])

    def cross_validate(self, job: int, jobs: int) -> Iterator[HeldOutFold]:
        """Yield the folds that fall to job number `job` (from 1) out of `jobs`."""
        of_fold = (lambda n: self._searched(fold_name(n))) if self.settings.training.steps else None
        return cross_validate(self.tested, self.settings, self.seed, job, jobs, self.start, of_fold)

    def tables(self) -> StudyTables:
        """Return the tables, once every job has written its folds."""
        jobs = self.settings.jobs
        folds = read_folds(self.paths.held_out(job, jobs) for job in range(1, jobs + 1))
        return StudyTables(self.tested, folds, self.settings, self.seed)

    def write_model(self, folder: Path) -> None:
        """Fit the final model and write it to `folder`, once every job has written its folds."""
        regions, network = self.tested, None
        if self.settings.training.steps:
            regions = self._searched(self.paths.FINAL)
            network = self.paths.network(self.paths.FINAL).network
        fitter = RoundFitter(regions, self.settings, self.seed, self.start)
        write_model(folder, self.tested, self.tables().evaluations["subtraction"], fitter, network)

    @cached_property
    def tested_folders(self) -> dict[str, Path]:
        """This maps each test pair to the folder of the regions that its fold's network found.

        It is empty if the folds train no networks.
        """
        if not self.settings.training.steps:
            return {}
        return {
            pair: self.paths.network(name).pairs / pair
            for name, fold in network_folds(self.prepared.women(), self.settings, self.seed).items()
            for pair in self.prepared.among(fold.test).images.index
        }

    @cached_property
    def prepared(self) -> RegionDataset:
        """This holds every woman who has a reading, with the regions that preparation found."""
        return RegionDataset.read(self.paths, self.settings.subtraction.methods)

    @cached_property
    def tested(self) -> RegionDataset:
        """This holds every woman, with the regions on which she is tested."""
        if not self.tested_folders:
            return self.prepared
        folders = {pair: self.paths.prepared / pair for pair in self.prepared.images.index}
        return self.prepared.with_regions_from(folders | self.tested_folders)

    @cached_property
    def start(self) -> StartingRounds | None:
        """These are the rounds to adapt, or None if the rounds are fitted from scratch."""
        if not self.settings.classification.adapts:
            return None
        regions = self.tested
        if self.tested_folders:
            regions = self.prepared.with_regions_from(self.tested_folders)
        return starting_rounds(starting_model(self.settings), regions)

    def _searched(self, name: str) -> RegionDataset:
        """Return the women whom a network did not train on, with the regions that it finds."""
        network = self.paths.network(name)
        pairs = self.prepared.among(NetworkPatients.read(network.patients).held_out).images.index
        return self.prepared.with_regions_from({pair: network.pairs / pair for pair in pairs})
