"""The smallest studies that train, the changes that users make to them, and their results."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import yaml

from breastcad.phantoms import mammography, mri
from breastcad.settings.nested import merged
from harness.support import ROOT, configure, snakemake, snakemake_command

EXPERIMENT = "results/mri/experiments/default"
LONG_RULES = ("mri_train", "mri_detect", "mammography_train", "mammography_classify")
SMALL = yaml.safe_load((ROOT / "config/small.yaml").read_text())


def write_mri(folder, patients=4, **settings):
    """Two folds of one step, with relative paths. Every patient has a box."""
    studies = [mri.make_study(f"P{n}", seed=n, shape=(8, 64, 64)) for n in range(patients)]
    mri.write_studies(folder / "archive", studies)
    given = {"images": "archive/images", "boxes": "archive/boxes.csv", "folds": 2}
    tiny = {"detector": {"input_px": 64}, "training": {"steps": 1, "batch_size": 2}}
    return change(folder, mri=merged(merged(SMALL["mri"], given | tiny), settings))


def write_mammography(folder, **settings):
    """Five women's CC views."""
    mammography.write_cohort(folder / "films", 5, seed=1, pixel_mm=0.8)
    for film in (folder / "films/images").rglob("*MLO*"):
        film.unlink()
    masses = (folder / "films/masses.csv").read_text().splitlines(keepends=True)
    (folder / "films/masses.csv").write_text("".join(row for row in masses if "MLO" not in row))
    given = {"images": "films/images", "masses": "films/masses.csv", "folds": 2}
    return change(folder, mammography=given | settings)


def change(folder, **settings):
    config = folder / "config.yaml"
    before = yaml.safe_load(config.read_text()) if config.exists() else {}
    return configure(folder, **merged(before, settings))


def long_jobs(folder, *arguments):
    """Run the workflow, and give the jobs of those rules that a cluster would be asked for."""
    return [job for job in snakemake(folder, *arguments).jobs if job[0] in LONG_RULES]


def fold_testing(folder, patient):
    rows = (folder / EXPERIMENT / "splits.csv").read_text().splitlines()
    (number,) = [row.split(",")[0] for row in rows if row.endswith(f",{patient},test")]
    return f"{number:0>2}"


def rewrite_with_an_old_date(path, text):
    """As `cp -p` and `rsync -a` put a corrected table in place."""
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


def move_box(folder, patient):
    """Make her box one pixel wider."""
    table = folder / "archive/boxes.csv"
    rows = [row.split(",") for row in table.read_text().splitlines()]
    for row in rows:
        row[4] = str(int(row[4]) + 1) if row[0] == patient else row[4]
    rewrite_with_an_old_date(table, "".join(",".join(row) + "\n" for row in rows))


def add_unusable_patient(folder):
    study = mri.make_study("Unusable", seed=9, shape=(8, 64, 64))
    del study.series["pre"]
    mri.write_studies(folder / "other", [study])
    shutil.copytree(folder / "other/images", folder / "archive/images", dirs_exist_ok=True)


def move_archive(folder):
    images = folder / yaml.safe_load((folder / "config.yaml").read_text())["mri"]["images"]
    moved = images.rename(images.with_name(f"{images.name}-moved"))
    images.symlink_to(moved.name)
    change(folder, mri={"images": str(moved.relative_to(folder))})


HARMLESS = {
    "a .DS_Store": lambda folder: (folder / "archive/images/.DS_Store").write_text("Bud1"),
    "the boxes saved again": lambda folder: (folder / "archive/boxes.csv").touch(),
    "a used file touched": lambda folder: min(folder.glob("archive/images/P0/*/pre/*")).touch(),
    "the archive moved": move_archive,
    "an unusable patient": add_unusable_patient,
    "no .snakemake": lambda folder: shutil.rmtree(folder / ".snakemake"),
}


def start(folder, *arguments, until):
    """A run in a process group of its own, once `until()` holds or the run has ended."""
    command = snakemake_command(folder, *arguments)
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and not until():
        time.sleep(0.02)
    return process


def kill(process, with_jobs):
    """Returns the jobs' processes."""
    jobs = []
    if process.poll() is None:
        jobs = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if with_jobs else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    return jobs


def is_training(folder):
    return any((folder / EXPERIMENT).glob("fold-*/.draft-model"))


def models(folder):
    """Each fold's weights, as the file that holds them: a fold trained again has another."""
    files = sorted((folder / EXPERIMENT).glob("fold-*/model/variables/variables.index"))
    return {file.parents[2].name: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


def tables(folder):
    names = "splits cases lesions findings metrics froc".split()
    return {name: (folder / EXPERIMENT / f"{name}.csv").read_text() for name in names}
