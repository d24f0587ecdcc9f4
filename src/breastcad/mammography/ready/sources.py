"""This module indexes the public collections from which the ready model is built."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError
from breastcad.io.folder_names import folder_name
from breastcad.mammography.index.build import write_index
from breastcad.mammography.index.manifest import Pair, PairCohort
from breastcad.mammography.prepare.cohort import write_cohort
from breastcad.mammography.prepare.job import search_pair, without_its_prior
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.network.samples import (
    Sample,
    is_held_out,
    read_traits,
    write_samples,
)
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.study.ready_models import MammographySource
from breastcad.settings.subtraction import Subtraction


@dataclass(frozen=True)
class IndexedSource:
    """An IndexedSource is one collection, which is indexed in `folder` when it is first used."""

    source: MammographySource
    folder: Path

    @cached_property
    def paths(self) -> MammographyPaths:
        paths = MammographyPaths(self.folder)
        write_index(MammographyInput(pairs=self.source.pairs, masses=self.source.masses), paths)
        return paths

    def training_pairs(self) -> list[Pair]:
        """Return the pairs that a radiologist read, except those of the held-out women."""
        cases = PairCohort.read(self.paths.index).cases
        names = (c.name for c in cases if c.was_read and not self._is_held_out(c.patient))
        return [Pair.read(self.paths.manifest(name)) for name in names]

    def training_samples(self) -> list[Sample]:
        """Write the mass network's samples, and return all but those of the held-out women."""
        traits = read_traits(self.source.masses, self.source.auxiliary)
        samples = write_samples(self.paths, traits).samples
        return [sample for sample in samples if not self._is_held_out(sample.patient)]

    def held_out_regions(self, settings: Subtraction) -> RegionDataset:
        """Detect and return the regions of the women on whom no network was trained.

        No score needs a prior, so none is used. The index on disk is cut down to these women.
        """
        index = PairCohort.read(self.paths.index)
        cases = [case for case in index.cases if self._is_held_out(case.patient)]
        index.model_copy(update={"cases": cases}).write(self.paths.index)
        for case in cases:
            pair = without_its_prior(Pair.read(self.paths.manifest(case.name)))
            search_pair(pair, settings, self.paths.prepared / case.name)
        write_cohort(self.paths, settings.plain())
        return RegionDataset.read(self.paths, ["subtraction"])

    def _is_held_out(self, patient: str) -> bool:
        return is_held_out(patient, self.source.hold_out)


def indexed(sources: dict[str, MammographySource], work: Path) -> list[IndexedSource]:
    """Return the sources in order, each with its own folder under `work`.

    Their women are pooled by ID, so InputError is raised if two sources share one.
    """
    every = {name: IndexedSource(each, work / folder_name(name)) for name, each in sources.items()}
    owners: dict[str, str] = {}
    for name, source in every.items():
        for case in PairCohort.read(source.paths.index).cases:
            if (owner := owners.setdefault(case.patient, name)) != name:
                raise InputError(
                    f"ready_models.mammography: {owner} and {name} both have a patient "
                    f"{case.patient}. Give each collection's IDs a prefix of its own."
                )
    return list(every.values())
