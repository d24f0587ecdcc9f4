"""A run with nothing to do, at the size of Duke's collection and at ten times that.

Such a run opens no image. So a small study is run, and then given more folds and patients by
copying, with an archive and PNGs of empty files.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Cost, Row, measure
from breastcad.cohort.case import Case
from breastcad.cohort.paths import MriPaths
from breastcad.io.files import list_contents
from breastcad.mri.index.manifest import PatientIndex
from breastcad.mri.prepare.cohort import write_cohort
from breastcad.mri.prepare.scan import Prepared
from harness import studies
from harness.support import BIN, breastcad, run, snakemake, snakemake_command

PATIENTS, FOLDS, SERIES, SLICES = 922, 10, 5, 168
STUDY = "01-01-1990-NA-MRI BREAST BILATERAL WWO-78209"
WITHOUT_PAUSES = """
import snakemake.cli, snakemake.executors.touch
snakemake.executors.touch.Executor.SLEEPING_TIME = 0
snakemake.cli.main()
"""


def rows(scratch: Path) -> Iterator[Row]:
    snakemake(small := studies.write_mri(scratch / "small"), "mri", cores=2)
    usual = idle_run(enlarged(small, scratch / "usual", PATIENTS, SLICES))
    work = f"A run with nothing to do: {PATIENTS} patients, {PATIENTS * SERIES * SLICES:,} files"
    yield Row(work, "empty files", str(usual), target="10 s", met=usual.wall_s < 10)
    few, many = (
        idle_run(enlarged(small, scratch / str(patients), patients, SLICES // 10))
        for patients in (PATIENTS, 10 * PATIENTS)
    )
    yield Row(
        f"The same for {10 * PATIENTS:,} patients, with a tenth of the slices",
        "empty files",
        str(many),
        f"{PATIENTS} such patients: {few}",
        "at most tenfold",
        many.cpu_s <= 10 * few.cpu_s and many.peak_mb <= 10 * few.peak_mb,
    )


def idle_run(work: Path) -> Cost:
    if "Everything is up to date" not in (said := breastcad("run", "mri", cwd=work).output):
        raise RuntimeError(f"The run had something to do: {said}")
    return measure([BIN / "breastcad", "run", "mri", "--directory", work])


def enlarged(small: Path, work: Path, patients: int, slices: int) -> Path:
    paths = MriPaths(shutil.copytree(small, work, symlinks=True) / "results/mri")
    index, first = PatientIndex.read(paths.index), Prepared.read(paths.record("P0"))
    cases = list(index.cases)
    for number in range(len(cases), patients):
        cases.append(Case(patient=f"P{number}", name=f"1.{number}", was_read=True, lesions=1))
        _add_patient(work, paths, first, f"P{number}", slices)
    index.model_copy(update={"cases": cases}).write(paths.index)
    write_cohort(paths)
    experiment = paths.experiment("default")
    for number in range(3, FOLDS + 1):
        shutil.copytree(experiment.fold(1).folder, experiment.fold(number).folder)
    touch = snakemake_command(studies.change(work, mri={"folds": FOLDS}), "mri", "--touch", "-F")
    run([sys.executable, "-c", WITHOUT_PAUSES, *touch[1:]])
    return work


def _add_patient(work: Path, paths: MriPaths, like: Prepared, name: str, slices: int) -> None:
    folder = shutil.copytree(paths.patient(like.patient), paths.patient(name), copy_function=_empty)
    (scan,) = like.scans
    images = [scan.images[0]._replace(name=f"{number}.png") for number in range(slices)]
    for image in images:
        os.mknod(folder / "images" / image.name)
    own = {"patient": name, "study": f"1.{name[1:]}", "images": images, "fingerprints": [name]}
    like.model_copy(update={"patient": name, "scans": [scan.model_copy(update=own)]}).write(
        paths.record(name)
    )
    list_contents(folder)
    shutil.copy(paths.manifest(like.patient), paths.manifest(name))
    for series in range(SERIES):
        (source := work / f"archive/images/{name}/{STUDY}/{series}-ax dyn").mkdir(parents=True)
        for number in range(slices):
            os.mknod(source / f"1-{number:03}.dcm")


def _empty(source: str, target: str) -> None:
    os.mknod(target)
