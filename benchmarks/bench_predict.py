"""`breastcad predict` with the ready models, from the command to the pages and the DICOM."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import WHOLE_STUDIES, duke_copies, plain_five_phases, real_pairs
from benchmarks.measure import Cost, Row, measure
from breastcad.mammography.study.network.samples import is_held_out
from tests.support import BIN, RELEASE, configure, phantom_study, released_command, unpack_release

FILMS, SCANS = 60, 6


def rows(scratch: Path) -> Iterator[Row]:
    yield _films(scratch)
    yield _exam(scratch)
    yield from _scans(scratch)


def _predict(images: Path, scratch: Path) -> Cost:
    out = scratch / f"predicted-{images.stem}"
    return measure([BIN / "breastcad", "predict", images, "--out", out, "--cores", 2])


def _films(scratch: Path) -> Row:
    pairs, table = real_pairs("cbis"), scratch / "films.csv"
    pairs[pairs["patient"].map(lambda name: is_held_out(name, 8))][:FILMS].to_csv(
        table, index=False
    )
    ours, released = _predict(table, scratch), released_command(unpack_release(scratch / "release"))
    # The release has no ready model. Speed does not depend on what one has learnt.
    study = phantom_study(scratch / "phantoms", patients=0, women=5)["mammography"]
    measure([*released, "run", "--directory", configure(scratch / "study", mammography=study)])
    places = [scratch / "study", table, "--out", scratch / "then"]
    then = measure([*released, "predict", *places, "--cores", 2])
    return Row(
        f"`predict`, {FILMS} CBIS-DDSM films",
        "real",
        f"{ours}: {ours.cpu_s / then.cpu_s:.0%}",
        f"{RELEASE}, with no network: {then}",
        "half",
        ours.cpu_s <= then.cpu_s / 2,
    )


def _exam(scratch: Path) -> Row:
    """The four full-size pairs stand for one woman's views."""
    pairs = real_pairs("temporal")[:4].assign(patient="one", laterality=list("RRLL"))
    pairs.assign(view=["MLO", "CC"] * 2).to_csv(scratch / "exam.csv", index=False)
    cost = _predict(scratch / "exam.csv", scratch)
    work = "`predict`, one four-view exam with priors"
    return Row(work, "real", str(cost), target="12 s", met=cost.wall_s <= 12)


def _scans(scratch: Path) -> Iterator[Row]:
    images = duke_copies(scratch, SCANS // len(WHOLE_STUDIES))["images"]
    ours, plain = _predict(images, scratch) / SCANS, plain_five_phases(images, scratch)
    yield Row(
        f"`predict`, a scan of {SCANS}",
        "real",
        str(ours),
        f"Plain preparation of five phases: {plain}",
        "less than that; under 2 GB",
        ours.cpu_s < plain.cpu_s and ours.peak_mb < 2000,
    )
    one = _predict(images / "copy-0" / WHOLE_STUDIES[1], scratch)
    work = "`predict`, one scan of three phases"
    yield Row(work, "real", str(one), target="15 s", met=one.wall_s <= 15)
