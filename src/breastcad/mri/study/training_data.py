"""This module lists a fold's patients and writes its training images."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from breastcad.cohort.folds import Fold, spread
from breastcad.cohort.paths import MriPaths
from breastcad.detector.records import Example, Rectangle, read_ignored, write_records
from breastcad.io.records import Record
from breastcad.io.result_tables import read_rows, write_rows
from breastcad.mri.prepare.scan import ScanCohort, image_path, read_scans
from breastcad.mri.study.slices import ignored_region, training_images
from breastcad.settings.mri import Funnel

MAX_TRAINING_PATIENTS_TO_TUNE = 20

IMAGE_LIST = "images.csv"

TuningSet = Literal["validation", "training"]


class TrainingImage(NamedTuple):
    """A TrainingImage names one of a fold's training images, with the region that is ignored."""

    patient: str
    image: str
    ignored: Rectangle | None


class _ListedImage(NamedTuple):
    patient: str
    image: str


class FoldPatients(Record, frozen=True):
    """FoldPatients gives the role of each patient in a fold, and is stored as `patients.json`."""

    train: list[str]
    test: list[str]
    tuning: list[str]
    """The threshold and a sweep's winner are chosen on these patients."""
    tuned_on: TuningSet
    detect: list[str]
    """The trained detector is run on these: the test patients and the tuning patients."""
    excluded: int
    """This is the number of patients whom preparation or the splits left out."""
    start_from: str | None
    """This is the folder of the detector to fine-tune, if there is one."""
    seen_patients: list[str]
    """These were used in training or tuning, by this fold or by the detector it fine-tunes."""
    seen: list[str]
    """These are the fingerprints of the studies that were used in that way."""


def write_fold_records(
    paths: MriPaths,
    fold: Fold,
    funnel: Funnel,
    unboxed: Collection[str],
    seed: int,
    folder: Path,
    fully_marked: Collection[str] = (),
) -> None:
    """Write the TFRecords of the fold's training patients, and `images.csv`, which lists them.

    `unboxed` names the patients who may have cancer outside their boxes. `fully_marked` names those
    who are known to have none, so that all their unmarked tissue is trained on as normal.
    """
    examples, rows = [], []
    scans = list(read_scans(paths, fold.train))
    ignored = {
        (scan.patient, scan.study): ignored_region(scan, scan.patient in unboxed)
        for scan in scans
        if not (funnel.all_marked or scan.patient in fully_marked)
    }
    for scan, image in training_images(scans, funnel, set(unboxed), seed):
        boxes = [lesion.rectangle for lesion in scan.lesions_on(image.slice)]
        png = image_path(paths, scan, image)
        region = ignored.get((scan.patient, scan.study))
        examples.append(Example(png, boxes, scan.field_mm, region, image.digest))
        rows.append(
            {
                "patient": scan.patient,
                "image": image.name,
                "boxes": len(boxes),
                "ignored": f"columns {region[1]} to {region[3] - 1}" if region else "",
            }
        )
    write_records(examples, folder)
    write_rows(folder / IMAGE_LIST, ["patient", "image", "boxes", "ignored"], rows)


def read_training_images(folder: Path) -> list[TrainingImage]:
    """Return the images that `write_fold_records` wrote to `folder`, in the order of its list."""
    listed = zip(read_rows(folder / IMAGE_LIST, _ListedImage), read_ignored(folder), strict=True)
    return [TrainingImage(row.patient, row.image, ignored) for row, ignored in listed]


def fold_patients(cohort: ScanCohort, fold: Fold) -> FoldPatients:
    """Return the roles of a fold's patients, with no detector to fine-tune.

    A fold without validation patients is tuned on a sample of its training patients.
    """
    tuning = fold.validation or spread(fold.train, MAX_TRAINING_PATIENTS_TO_TUNE)
    seen = sorted(fold.train + fold.validation)
    cases = [case for patient in seen for case in cohort.by_patient[patient]]
    return FoldPatients(
        train=fold.train,
        test=fold.test,
        tuning=tuning,
        tuned_on="validation" if fold.validation else "training",
        detect=fold.test + tuning,
        excluded=len(cohort.found) - sum(map(len, fold)),
        start_from=None,
        seen_patients=seen,
        seen=sorted({mark for case in cases for mark in case.fingerprints}),
    )
