"""Real inputs of a benchmark's size, and the plain cost that MRI's rows are set against."""

from pathlib import Path

import pandas as pd
import pydicom
from pydicom.uid import generate_uid

from benchmarks.measure import Cost, measure_call
from benchmarks.plain_mri import prepare_plainly
from harness.support import DATA, unpack_duke

WHOLE_STUDIES = ("Breast_MRI_001", "Breast_MRI_153")
UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
FIVE_PHASES = 800
"""In slices. The two whole studies have that many with fat suppression."""


def duke_copies(scratch: Path, copies: int) -> dict[str, Path]:
    """The settings for the two whole studies, each under several IDs, with their real boxes."""
    for path in unpack_duke(scratch / "duke").rglob("*.dcm"):
        image = pydicom.dcmread(path)
        patient, uids = image.PatientID, {keyword: image[keyword].value for keyword in UIDS}
        for copy in range(copies if patient in WHOLE_STUDIES else 0):
            image.PatientID = f"{patient}-{copy}"
            for keyword, uid in uids.items():
                image[keyword].value = generate_uid(entropy_srcs=[uid, str(copy)])
            folder = scratch / f"images/copy-{copy}" / patient / str(image.SeriesNumber)
            folder.mkdir(parents=True, exist_ok=True)
            image.save_as(folder / path.name)
    table = (DATA / "duke/Annotation_Boxes.csv").read_text().splitlines()
    real = [line for line in table if line.startswith(WHOLE_STUDIES)]
    table += [line.replace(",", f"-{copy},", 1) for line in real for copy in range(copies)]
    (scratch / "boxes.csv").write_text("\n".join(table))
    return {"images": scratch / "images", "boxes": scratch / "boxes.csv"}


def plain_five_phases(images: Path, scratch: Path) -> Cost:
    """Of the plain preparation, on one copy of the two studies."""
    cost = measure_call(prepare_plainly, images / "copy-0", scratch / "plain")
    if (slices := len(list((scratch / "plain").rglob("*.png")))) != FIVE_PHASES:
        raise RuntimeError(f"The plain preparation wrote {slices} slices.")
    return cost


def real_pairs(name: str) -> pd.DataFrame:
    """A set's table of pairs, with paths that hold from any folder."""
    pairs = pd.read_csv(DATA / name / "pairs.csv", dtype=str)
    return pairs.assign(
        **{visit: f"{DATA / name}/" + pairs[visit] for visit in ("recent", "prior")}
    )
