"""This module chooses the slices of the training patients that the detector learns from."""

import re
from collections.abc import Collection, Iterator, Sequence
from math import ceil, log
from random import Random

from breastcad.cohort.patient_table import PatientTable
from breastcad.detector.records import Rectangle
from breastcad.mri.prepare.scan import PreparedScan, SliceImage
from breastcad.settings.mri import Funnel

MORE_CANCER = re.compile(r"multifocal|multicentric|bilateral|contralateral|unboxed", re.IGNORECASE)
YES = re.compile(r"yes|y|true|x|1([.,]0)?", re.IGNORECASE)
NO = re.compile(r"no|n|false|0([.,]0)?", re.IGNORECASE)
SAME_BREAST = re.compile(r"multifocal|multicentric|unboxed", re.IGNORECASE)


def funnel(tumour: range, a: float, b: float) -> range:
    """Return the central ceil(n · a · ln b) of a tumour's n slices, or all if that is more.

    Towards its ends, a tumour fills little of its bounding box.
    """
    kept = min(len(tumour), ceil(len(tumour) * a * log(b)))
    first = (len(tumour) - kept) // 2
    return tumour[first : first + kept]


def with_unboxed_cancer(table: PatientTable) -> list[str]:
    """Return the patients who, by the patient table, may have cancer outside their boxes."""
    return sorted(
        patient
        for patient, facts in table.facts.items()
        if any(MORE_CANCER.search(name) and YES.fullmatch(cell) for name, cell in facts.items())
    )


def fully_marked(table: PatientTable) -> list[str]:
    """Return the patients who, by the patient table, have no other cancer in the marked breast.

    Those whom `with_unboxed_cancer` returns are left out.
    """
    answers = {
        patient: [cell for name, cell in facts.items() if SAME_BREAST.search(name)]
        for patient, facts in table.facts.items()
    }
    clear = {
        patient for patient, cells in answers.items() if cells and all(map(NO.fullmatch, cells))
    }
    return sorted(clear.difference(with_unboxed_cancer(table)))


def ignored_region(scan: PreparedScan, has_more_cancer: bool) -> Rectangle | None:
    """Return the region of a slice where unmarked cancer may lie, which the loss must ignore.

    It is the whole slice if `has_more_cancer`. Otherwise it is each side of the midline that has a
    lesion, or None if there is no lesion. The edges are in pixels of the prepared grid.
    """
    _, rows, columns = scan.grid.shape
    if has_more_cancer:
        return 0, 0, rows, columns
    sides = {scan.side(lesion.centre) for lesion in scan.lesions}
    marked = [x for x in range(columns) if scan.side((0, rows / 2, x + 0.5)) in sides]
    return (0, marked[0], rows, marked[-1] + 1) if marked else None


def training_images(
    scans: Sequence[PreparedScan], settings: Funnel, unboxed: Collection[str], seed: int
) -> Iterator[tuple[PreparedScan, SliceImage]]:
    """Yield the images of each lesion's central slices, and a sample of lesion-free slices.

    The lesion-free slices are shared evenly among the scans that have any. None is taken from the
    `unboxed` patients, who may have cancer outside their boxes.
    """
    central = [_central_slices(scan, settings) for scan in scans]
    free = [[] if s.patient in unboxed else _free_slices(s, settings.margin_mm) for s in scans]
    wanted = round(settings.lesion_free * sum(map(len, central)))
    each = ceil(wanted / max(1, sum(map(bool, free))))
    for scan, tumour, candidates in zip(scans, central, free, strict=True):
        chosen = tumour | _sample(candidates, each, Random(f"{seed} {scan.patient}"))
        yield from ((scan, image) for image in scan.images if image.slice in chosen)


def _central_slices(scan: PreparedScan, settings: Funnel) -> set[int]:
    # The funnel rounds towards a tumour's first slice, in InstanceNumber order as in the paper.
    step = 1 if scan.duke_slice(0) < scan.duke_slice(scan.grid.shape[0] - 1) else -1
    tumours = [lesion.slices[::step] for lesion in scan.lesions]
    if settings.enabled:
        tumours = [funnel(tumour, settings.a, settings.b) for tumour in tumours]
    return set().union(*tumours)


def _free_slices(scan: PreparedScan, margin_mm: float) -> list[int]:
    margin = ceil(margin_mm / scan.voxel_mm[0])
    near = [range(box.slices.start - margin, box.slices.stop + margin) for box in scan.lesions]
    return sorted(set(range(scan.grid.shape[0])).difference(*near))


def _sample(slices: list[int], count: int, random: Random) -> set[int]:
    """Choose evenly spaced slices from a random start, so that they cover the whole chest."""
    count, offset = min(count, len(slices)), random.random()
    return {slices[int((step + offset) * len(slices) / count)] for step in range(count)}
