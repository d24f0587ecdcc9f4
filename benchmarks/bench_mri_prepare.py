"""From a DICOM archive to prepared patients, beside the plain way and dcm2niix."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import FIVE_PHASES, WHOLE_STUDIES, duke_copies, plain_five_phases
from benchmarks.measure import Cost, Row, measure
from breastcad.phantoms.mri import make_study
from harness.support import (
    BIN,
    RELEASE,
    ROOT,
    configure,
    released_command,
    snakemake_command,
    unpack_release,
)

COPIES = 5
PATIENTS = COPIES * len(WHOLE_STUDIES)
MAX_MB = 1000


def rows(scratch: Path) -> Iterator[Row]:
    yield from _preparation(scratch)
    yield _indexing(scratch)


def _preparation(scratch: Path) -> Iterator[Row]:
    settings = duke_copies(scratch, COPIES)
    plain, release = plain_five_phases(settings["images"], scratch), unpack_release(scratch / "old")

    def prepare(command: list[object], name: str, *options: object) -> Cost:
        place = ["--directory", configure(scratch / name, mri=settings), "--cores", 1]
        return measure([*command, "run", "mri_prepare", *place, *options])

    ours = prepare([BIN / "breastcad"], "default") / PATIENTS
    yield Row(
        f"`mri_prepare`, a patient of {PATIENTS}",
        "real",
        f"{ours}: {ours.cpu_s / plain.cpu_s:.0%} of plain",
        f"Plain, five phases: {plain}. dcm2niix: {_dcm2niix(settings['images'], scratch)}",
        "a third; under 1 GB",
        ours.cpu_s <= plain.cpu_s / 3 and ours.peak_mb < MAX_MB,
    )
    paper = prepare([BIN / "breastcad"], "paper", "--configfile", ROOT / "config/paper.yaml")
    then = prepare(released_command(release), "then", "--configfile", release / "config/paper.yaml")
    slices = len(list((scratch / "paper").glob("results/mri/patients/*/images/*.png")))
    ours_ms, plain_ms = 1000 * paper.cpu_s / slices, 1000 * plain.cpu_s / FIVE_PHASES
    yield Row(
        "The same with paper.yaml",
        "real",
        f"{paper / PATIENTS}; {ours_ms:.1f} CPU ms a slice",
        f"{RELEASE}: {then / PATIENTS}. Plain: {plain_ms:.1f} CPU ms a slice",
        f"no slower than {RELEASE}",
        paper.cpu_s <= then.cpu_s,
    )


def _dcm2niix(images: Path, scratch: Path) -> str:
    if not shutil.which("dcm2niix"):
        return "not installed"
    (out := scratch / "nifti").mkdir()
    return f"{measure(['dcm2niix', '-z', 'n', '-o', out, images]) / PATIENTS}, uncompressed"


def _indexing(scratch: Path) -> Row:
    """Archives of 10,000 and 100,000 tiny files, copied from one phantom of 500."""
    make_study("P-0000", 0, shape=(154, 8, 8)).write(scratch / "one")
    files = [path.read_bytes() for path in (scratch / "one").rglob("*.dcm")]
    costs = {}
    for patients in (20, 200):
        folder = configure(scratch / f"index-{patients}", mri={"images": "images"})
        for patient in range(patients):
            (own := folder / f"images/{patient}").mkdir(parents=True)
            for count, file in enumerate(files):
                (own / f"{count}.dcm").write_bytes(file.replace(b"P-0000", b"P-%04d" % patient))
        command = snakemake_command(folder, "results/mri/index/index.json")
        costs[patients * len(files)] = measure(command)
    (few, small), (many, large) = costs.items()
    return Row(
        f"Indexing {many:,} files",
        "phantom",
        str(large),
        f"{few:,} files: {small}",
        "under 1 GB; time in step with the files",
        large.peak_mb < MAX_MB and large.cpu_s / many < 1.2 * small.cpu_s / few,
    )
