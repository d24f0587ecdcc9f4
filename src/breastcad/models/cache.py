"""This module caches results that take hours, and makes one again only if its plan changes.

A plan lists all that determines a result. Snakemake deletes a job's declared output before the job
starts, and goes by file times, so the result is never declared. Two jobs take its place:

A quick local job calls `CachedResult.validate`. That writes the plan and, if the cached result was
made from an equivalent plan, the stamp file too.

The long job declares only that stamp file, and so runs only if it is missing. It calls
`CachedResult.make`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from breastcad.cohort.paths import CachePaths, Modality
from breastcad.io.files import (
    content_digest,
    draft_of,
    put_in_place,
    replacing_folder,
    write_if_changed,
)
from breastcad.io.locks import holding
from breastcad.io.records import Record
from breastcad.models.migration import FORMAT, migrated
from breastcad.settings.nested import flattened, merged
from breastcad.settings.run import branch_defaults

MADE_FROM = "made_from.json"


class Plan(Record, frozen=True):
    """A Plan holds all that determines a result, and no path, file time or release number."""

    format: int = FORMAT
    modality: Modality
    settings: dict[str, Any] | None
    """These are keyed as in the branch's section, or None if an earlier release recorded none."""
    seed: int | None
    data: dict[str, str] = {}
    """This maps the name of each kind of input, as messages word it, to a digest of that input."""

    def changes_since(self, earlier: "Plan") -> list[str]:
        """Return a phrase for each difference from `earlier`, or [] if the two are equivalent.

        A setting that `earlier` lacks takes the default of its format. A seed or a digest that
        either plan lacks is not compared.
        """
        changes = []
        if earlier.settings is not None and self.settings is not None:
            defaults = branch_defaults(self.modality)
            recorded = migrated(earlier.settings, earlier.format, self.modality)
            before = flattened(merged(defaults, recorded))
            changes += [
                f"{self.modality}.{key} changed from {before.get(key)} to {value}"
                for key, value in flattened(self.settings).items()
                if before.get(key) != value
            ]
        if None not in (earlier.seed, self.seed) and earlier.seed != self.seed:
            changes.append(f"seed changed from {earlier.seed} to {self.seed}")
        known = self.data.keys() & earlier.data.keys()
        return changes + [
            f"its {name} changed" for name in sorted(known) if self.data[name] != earlier.data[name]
        ]


@dataclass(frozen=True)
class CachedResult:
    """A CachedResult is one cached result: a folder that also records the plan it was made from."""

    paths: CachePaths

    def made_from(self) -> Plan | None:
        """Return the plan from which the result was made, or None if there is no result."""
        return _plan_in(self.paths.folder)

    def validate(self, plan: Plan) -> list[str] | None:
        """Write the plan, and also the stamp file if the result is up to date.

        Return what has changed since the result was made, or None if there is no result.
        """
        self.paths.stamp_file.unlink(missing_ok=True)
        plan.write(self.paths.plan)
        # While another job holds the lock, the long job must follow, to wait for it.
        with suppress(Timeout), self._locked(blocking=False):
            if (earlier := self.made_from()) and not plan.changes_since(earlier):
                self.adopt(plan)
                return []
        return plan.changes_since(earlier) if (earlier := self.made_from()) else None

    def make(self, maker: Callable[[Plan, Path], None]) -> None:
        """Make the result from the written plan, unless it is up to date and not forced.

        `maker` takes the plan and a draft folder to fill. The draft replaces the result only once
        it is complete. The stamp file is then written, unless the plan has changed meanwhile.
        """
        with self._locked(blocking=True):
            plan = Plan.read(self.paths.plan)
            if self.made_from() != plan or self.paths.forced.exists():
                with replacing_folder(self.paths.folder) as draft:
                    maker(plan, draft)
                    plan.write(draft / MADE_FROM)
                self.force(False)
            if Plan.read(self.paths.plan) == plan:
                self.adopt(plan)

    def adopt(self, plan: Plan) -> None:
        """Record that the existing result was made from `plan`, and write the stamp file."""
        plan.write(self.paths.folder / MADE_FROM)
        write_if_changed(self.paths.stamp_file, content_digest(self.paths.folder))

    def is_up_to_date(self) -> bool:
        """Return whether the result was made from the latest plan, and has its stamp file."""
        written = self.paths.plan.exists() and self.paths.stamp_file.exists()
        return written and self.made_from() == Plan.read(self.paths.plan)

    def force(self, forced: bool) -> None:
        """Set whether `make` must run even though the plan is unchanged, as with `--forceall`."""
        if forced and self.made_from():
            self.paths.forced.parent.mkdir(exist_ok=True)
            self.paths.forced.touch()
        else:
            self.paths.forced.unlink(missing_ok=True)

    @contextmanager
    def _locked(self, blocking: bool) -> Iterator[None]:
        """Hold the result's lock, across all nodes. The lock of a killed process is released."""
        with holding(self.paths.lock, wait=blocking):
            # A draft with a plan is complete: its job was killed just before moving it into place.
            if _plan_in(draft := draft_of(self.paths.folder)):
                put_in_place(draft, self.paths.folder)
            yield


def _plan_in(folder: Path) -> Plan | None:
    path = folder / MADE_FROM
    return Plan.read(path) if path.exists() else None
