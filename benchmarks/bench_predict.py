"""Prediction with the ready models, by the command and from Python, beside release 0.2.0."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.inputs import WHOLE_STUDIES, duke_copies, real_pairs
from benchmarks.measure import Cost, Row, measure
from breastcad.mammography.study.network.samples import is_held_out
from harness.support import (
    BIN,
    RELEASES,
    ROOT,
    configure,
    phantom_study,
    released_command,
    unpack_release,
)

FILMS, EXAMS, SCANS = 60, 10, 6
WARM = """
import resource, sys
from breastcad import api
cpu = lambda: sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
api.predict(sys.argv[1])
before = cpu()
api.predict(sys.argv[2])
print(cpu() - before)
"""
"""Prints the CPU seconds of a second call, on other images than the first."""


class Rivals:
    """This release's command and the last one's."""

    def __init__(self, scratch: Path) -> None:
        release = unpack_release(scratch / "release", RELEASES[2])
        subprocess.run([sys.executable, "-m", "compileall", "-q", release / "src"], check=True)
        self.scratch, self.commands = scratch, ([BIN / "breastcad"], released_command(release))

    def predict(self, which: int, *arguments: Path) -> Cost:
        shutil.rmtree(out := self.scratch / "predicted", ignore_errors=True)
        return measure([*self.commands[which], "predict", *arguments, "--out", out, "--cores", 2])

    def row(self, work: str, images: Path) -> Row:
        ours, then = (self.predict(which, images) for which in (0, 1))
        met = ours.cpu_s <= then.cpu_s and ours.peak_mb <= then.peak_mb
        return Row(f"`predict`, {work}", "real", str(ours), f"0.2.0: {then}", "no more", met)

    def warm_row(self, work: str, first: Path, images: Path, share: float) -> Row:
        ours = float(subprocess.check_output([sys.executable, "-c", WARM, first, images]))
        then = self.predict(1, images)
        return Row(
            f"`api.predict`, warm: {work}",
            "real",
            f"{ours:.3g} CPU s: {ours / then.cpu_s:.0%}",
            f"The command of 0.2.0: {then}",
            f"{share:.0%}",
            ours <= share * then.cpu_s,
        )


def rows(scratch: Path) -> Iterator[Row]:
    rivals, films = Rivals(scratch), real_pairs("cbis")
    films = films[films["patient"].map(lambda name: is_held_out(name, 8))]
    yield rivals.row(f"{FILMS} CBIS-DDSM films", _table(films[:FILMS], scratch / "films.csv"))
    exams = pd.concat(_exam().assign(patient=f"woman-{number}") for number in range(EXAMS))
    work = f"{EXAMS} full-size four-view exams with priors"
    yield rivals.row(work, _table(exams, scratch / "exams.csv"))
    scans = duke_copies(scratch, SCANS // len(WHOLE_STUDIES))["images"]
    yield rivals.row(f"{SCANS} scans", scans)
    first, lone = _table(films[:1], scratch / "first.csv"), _exam().assign(prior="")
    work = "a full-size four-view exam with no prior"
    yield rivals.warm_row(work, first, _table(lone, scratch / "exam.csv"), 0.25)
    yield rivals.warm_row("a scan", *(scans / "copy-0" / name for name in WHOLE_STUDIES), 0.5)
    yield _own_model(rivals, scans)


def _exam() -> pd.DataFrame:
    """Return four full-size pairs, which stand for one woman's views."""
    views = {"laterality": list("RRLL"), "view": ["MLO", "CC"] * 2}
    return real_pairs("temporal")[:4].assign(patient="one", **views)


def _table(pairs: pd.DataFrame, path: Path) -> Path:
    pairs.to_csv(path, index=False)
    return path


def _own_model(rivals: Rivals, scans: Path) -> Row:
    """Each release predicts with a model of two folds that it has trained on phantoms."""
    settings, costs = phantom_study(rivals.scratch / "phantoms", patients=4, women=0)["mri"], []
    for which, source in enumerate([ROOT, rivals.scratch / "release"]):
        study = configure(rivals.scratch / f"study-{which}", mri=settings)
        preset = ["--configfile", source / "config/small.yaml", "--directory", study]
        measure([*rivals.commands[which], "run", "results/models/mri", *preset])
        costs.append(rivals.predict(which, study, scans))
    ours, then = costs
    work = f"`predict`, {SCANS} scans, with a study's own model of `small.yaml`"
    share = ours.cpu_s / then.cpu_s
    return Row(work, "real", f"{ours}: {share:.0%}", f"0.2.0: {then}", "half", share <= 0.5)
