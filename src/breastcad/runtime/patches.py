"""This module patches Snakemake's internals. Each patch says why no public interface serves.

`tests/runtime/test_patches.py` fails when the code of Snakemake that these rely on has changed.
"""

import atexit
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from breastcad.io.files import is_whole
from breastcad.runtime.format_1 import FORMAT_1_METADATA, STATE
from breastcad.runtime.locks import HOLDERS, LOCKS
from breastcad.runtime.workers import Workers


def _keep_metadata_in(folder: Path, dry_run: bool) -> None:
    """Keep Snakemake's record of each file's inputs and settings in `folder`, among the results.

    Any copy of the results then records what they were made from, and which were left half-written.
    Symlinks are used because only the database backend has a setting for its location, and SQLite
    needs locks that many clusters lack.
    """
    links = [STATE / "metadata", STATE / "incomplete"]
    for link in links:
        if link.is_symlink() and not link.exists():
            link.unlink()
    if not folder.exists():
        if dry_run:
            return
        folder.mkdir(parents=True)
        if not links[0].is_symlink() and any(links[0].glob("*")):
            shutil.move(links[0], folder / FORMAT_1_METADATA)
    STATE.mkdir(exist_ok=True)
    for link in links:
        (target := folder / link.name).mkdir(exist_ok=True)
        if link.resolve() != target.resolve():
            shutil.rmtree(link, ignore_errors=True)
            link.unlink(missing_ok=True)
            link.symlink_to(os.path.relpath(target.resolve(), STATE.resolve()))


class LongResult(Protocol):
    """A LongResult is expensive and cached. `models.cache.CachedResult` implements it."""

    def is_up_to_date(self) -> bool: ...
    def force(self, forced: bool) -> None: ...


@dataclass
class Reruns:
    """Reruns corrects Snakemake's reasons to run each job, whenever it works out which must run.

    Unpatched, Snakemake treats an output that it has no record of as up to date, does not notice a
    file that is missing from a folder, and lists no training in a dry run. It has no hook for a
    job's reasons. A digest in each model's path would serve for training, but users name those
    paths as targets.
    """

    metadata: Path
    """Snakemake's metadata is kept in this folder."""
    long_rules: Mapping[str, Callable[[Any], LongResult]]
    """This maps each rule with an expensive result to a function from wildcards to that result.

    Such a rule's first input is the result's plan, and its output is a stamp file.
    """
    forecasts: Mapping[str, Callable[[Any, bool], bool]]
    """This maps a long rule to a function that tells a dry run whether one of its jobs will run.

    The function takes the job's wildcards, and whether any job that its plan depends on will run.
    """
    listed_folders: Mapping[str, Callable[[Any], Iterable[Path]]]
    """This maps a rule to a function that returns the output folders of one of its jobs.

    The job lists each folder's contents, and runs again if a listed file is missing.
    """
    trusted_rules: Collection[str]
    """The outputs of these rules are accepted even if Snakemake has no record of making them."""
    _checked: set[str] = field(default_factory=set)

    def install(self, workflow: Any) -> None:
        """Patch `workflow`, so that the corrections apply to the DAG that it builds."""
        build = workflow._prepare_dag

        def prepare_dag(*arguments: Any, **options: Any) -> None:
            _keep_metadata_in(self.metadata, _runs_no_jobs(workflow))
            build(*arguments, **options)
            self._wrap(workflow.dag)
            _spare_other_runs(workflow.persistence)

        workflow._prepare_dag = prepare_dag

    def _wrap(self, dag: Any) -> None:
        update_needrun, postprocess = dag.update_needrun, dag.postprocess

        async def corrected(*arguments: Any, **options: Any) -> None:
            for job in _waiting(dag):
                # Snakemake would keep this reason after a checkpoint that changed nothing.
                dag.reason(job).updated_input_run.clear()
                if job.output and job.output[0] not in self._checked:
                    self._checked.add(job.output[0])
                    self._check(dag, job)
            await update_needrun(*arguments, **options)

        async def explained(*arguments: Any, check_initial: bool = False, **options: Any) -> None:
            if check_initial and dag.workflow.dryrun:
                await self._forecast(dag)
            await postprocess(*arguments, check_initial=check_initial, **options)

        dag.update_needrun, dag.postprocess = corrected, explained

    def _check(self, dag: Any, job: Any) -> None:
        """Force a job to run if its output is of unknown origin or has lost a file.

        For a long rule, force the job that writes the plan instead, if the plan is not carried out.
        """
        rule, output = job.rule.name, Path(job.output[0])
        if rule in self.long_rules:
            result = self.long_rules[rule](job.wildcards)
            # A stamp file is never half-written, even if the run that asked for it was killed.
            dag.forcefiles.difference_update(job.output)
            if not _runs_no_jobs(dag.workflow):
                result.force(job.rule in dag.forcerules)
            if Path(job.input[0]).exists() and not result.is_up_to_date():
                # A job that outlived its run may have finished since. The plan's job checks that.
                dag.forcefiles.add(job.input[0])
        elif dag.workflow.persistence.has_metadata(job):
            folders = self.listed_folders[rule](job) if rule in self.listed_folders else ()
            if not all(map(is_whole, folders)):
                dag.forcefiles.update(job.output)
        elif output.exists() and rule not in self.trusted_rules:
            dag.forcefiles.update(job.output)

    async def _forecast(self, dag: Any) -> None:
        """Add to a dry run each long job that is forecast to run, but that Snakemake omits."""
        jobs = [job for job in dag.jobs if job.rule.name in self.forecasts]
        unlisted = []
        for job in sorted(jobs, key=lambda job: job.output[0]):
            before = [step for plan in dag.dependencies[job] for step in dag.dependencies[plan]]
            will_run = self.forecasts[job.rule.name](job.wildcards, any(map(dag.needrun, before)))
            if will_run and not dag.needrun(job):
                unlisted.append(job.output[0])
        for stamp_file in unlisted:
            # Pretend that the stamp file is missing, since the plan's job would delete it.
            dag.workflow.iocache.exists_local[stamp_file] = False
        if unlisted:
            await dag.update_needrun()


def _waiting(dag: Any) -> list[Any]:
    running = {job for each in dag._running for job in (each.jobs if each.is_group() else [each])}
    return [job for job in dag.jobs if not dag.finished(job) and job not in running]


def _runs_no_jobs(workflow: Any) -> bool:
    """Return whether this is a dry run, or a command with no executor, such as `--rulegraph`."""
    return bool(workflow.dryrun or workflow.executor_plugin is None)


def _spare_other_runs(persistence: Any) -> None:
    """Make a run remove only its own locks as it ends. Snakemake removes those of every run."""
    from snakemake.persistence.file import FilePersistence

    if not isinstance(persistence, FilePersistence):
        return

    def unlock() -> None:
        for lock in persistence._lockfile.values():
            Path(lock).unlink(missing_ok=True)

    persistence.cleanup_locks, persistence.unlock = persistence.unlock, unlock


def remove_locks() -> None:
    """Do what `--unlock` does. That option is a run of its own, which a Snakefile cannot start."""
    shutil.rmtree(LOCKS, ignore_errors=True)
    shutil.rmtree(HOLDERS, ignore_errors=True)


def share_interpreters(rules: Collection[str]) -> None:
    """Run these rules' scripts in long-lived workers, unless a job has an environment of its own.

    Starting an interpreter takes longer than processing a mammogram. One job for a batch of cases
    would save that time too, but would lose each case's own log, progress and reasons to run again.
    A job with more than one thread also gets a new interpreter.
    """
    from snakemake.script import PythonScript

    workers, execute = Workers(), PythonScript.execute_script

    def execute_script(job: Any, fname: str, edit: bool = False) -> None:
        apart = job.conda_env, job.container_img, job.env_modules, job.shadow_dir, job.bench_record
        if job.rulename in rules and job.threads == 1 and not any(apart):
            workers.run(fname, job.resources.get("tmpdir"))
        else:
            execute(job, fname, edit)

    PythonScript.execute_script = execute_script
    atexit.register(workers.close)


def drop_default_rate_limit(workflow: Any) -> None:
    """Turn off the default limit of 100 jobs a second, which no option can. Keep any other limit.

    The limiter leaves a timer behind for each finished job, which wakes the scheduler once a
    second.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def resource_of(rule: Any, name: str) -> Any:
    """Return a rule's resource as the profile sets it, which Snakemake shows only to its jobs."""
    return rule.rule.resources.get(name).raw
