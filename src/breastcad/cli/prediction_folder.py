"""This module manages the output folder of `breastcad predict`: its lock and its results.

While the workflow runs, the pages and DICOM results lie in `results/unpublished`, where its rules
write them. They move to the top of the folder once it has succeeded. So the results at the top
always belong to the last command that changed the folder, however that command ended.
"""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from breastcad.cli.launcher import Launch
from breastcad.cohort.paths import BRANCHES, RESULTS, UNPUBLISHED, BranchPaths, Modality
from breastcad.io.files import write_if_changed
from breastcad.io.locks import LOCK, locked

TABLES = ("findings.csv", "cases.csv", "patients.csv", "metrics.csv", "froc.csv")
NOTES = ("excluded.csv", "warnings.csv")
PUBLISHED = (*TABLES, *NOTES, "dicom", "volumes", "report", "report.html")
"""These results are moved to the top of the folder, in this order."""
WITHDRAWN = "Its earlier results are out of date, and were taken out of {} until a run succeeds."


@dataclass(frozen=True)
class PredictionFolder:
    """A PredictionFolder is the folder that `breastcad predict --out` names."""

    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def is_empty(self) -> bool:
        return not self.path.exists() or all(
            each.name.startswith(LOCK) for each in self.path.iterdir()
        )

    def branch(self, modality: Modality) -> BranchPaths:
        return type(BRANCHES[modality])(self.path / BRANCHES[modality].folder)

    def run(self, launch: Launch, modality: Modality, settings: Callable[[], str]) -> int:
        """Run the prediction in the folder, and return the exit status.

        `settings` returns the text of `config.yaml`, or raises `InputError` if the folder must not
        be used. It is called again once the lock is held. If a run starts no job and does not bring
        the report up to date, the folder is put back as it was.
        """
        text = settings()
        if launch.is_dry:
            return self._dry_run(launch, text)
        with locked(self.path):
            text, was_empty, was_published = settings(), self.is_empty, not self._staging.exists()
            before = None if was_empty else self.config.read_text("utf-8")
            self._withdraw()
            write_if_changed(self.config, text)
            is_done = False
            try:
                is_done = launch.execute(self.path)
            finally:
                if is_done and "report" in launch.rules:
                    self._stage_tables(modality)
                    self._publish()
                elif not launch.started_jobs:
                    self._restore(before, was_published)
                elif was_published and not was_empty:
                    print(WITHDRAWN.format(self.path), file=sys.stderr)
            return launch.summarise(self.path) if is_done else 1

    @property
    def _staging(self) -> Path:
        return self.path / UNPUBLISHED.folder

    def _withdraw(self) -> None:
        """Move the published results back into the staging folder, where the rules expect them."""
        self._staging.mkdir(parents=True, exist_ok=True)
        (self._staging / ".keep").touch()  # Snakemake would remove the folder if it were empty.
        for name in reversed(PUBLISHED):
            _move(self.path / name, self._staging / name)

    def _stage_tables(self, modality: Modality) -> None:
        """Copy the tables for publishing, so that a user's edits to one affect no later result."""
        paths = self.branch(modality)
        sources = [paths.predicted.folder / name for name in TABLES]
        sources += [paths.cohort_with_marks.with_name(name) for name in NOTES]
        for source in sources:
            (self._staging / source.name).unlink(missing_ok=True)
            if source.exists() and source.stat().st_size:
                shutil.copyfile(source, self._staging / source.name)

    def _publish(self) -> None:
        for name in PUBLISHED:
            _move(self._staging / name, self.path / name)
        shutil.rmtree(self._staging)

    def _restore(self, settings: str | None, was_published: bool) -> None:
        """Put the folder back as it was. If there were no earlier `settings`, empty it."""
        if settings is None:
            for each in list(self.path.iterdir()):
                if not each.name.startswith(LOCK):
                    _remove(each)
            return
        write_if_changed(self.config, settings)
        if was_published:
            self._publish()

    def _dry_run(self, launch: Launch, settings: str) -> int:
        """Do a dry run in a temporary folder of symlinks, since even a dry run writes files."""
        with TemporaryDirectory(prefix="breastcad-") as name:
            copy = PredictionFolder(Path(name))
            copy._staging.mkdir(parents=True)
            links = {
                copy.path / RESULTS / each.name: each
                for each in self.path.glob(f"{RESULTS}/*")
                if each != self._staging
            }
            for folder in self._staging, self.path:
                found = (folder / each for each in PUBLISHED if (folder / each).exists())
                links |= {copy._staging / each.name: each for each in found}
            for link, target in links.items():
                link.symlink_to(target.absolute())
            write_if_changed(copy.config, settings)
            return launch.run(copy.path)


def _move(source: Path, target: Path) -> None:
    if source.exists():
        _remove(target)
        source.rename(target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
