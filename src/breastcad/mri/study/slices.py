"""Which slices of the training patients the detector learns from."""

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
    """The middle of a tumour's slices: towards its ends it fills little of its box."""
    kept = min(len(tumour), ceil(len(tumour) * a * log(b)))
    first = (len(tumour) - kept) // 2
    return tumour[first : first + kept]


def with_unboxed_cancer(table: PatientTable) -> list[str]:
    """The patients who, by the patient table, have cancer that their box may leave out."""
    return sorted(
        patient
        for patient, facts in table.facts.items()
        if any(MORE_CANCER.search(name) and YES.fullmatch(cell) for name, cell in facts.items())
    )


def fully_marked(table: PatientTable) -> list[str]:
    """The patients who, by the patient table, have no further cancer in the marked breast."""
    answers = {
        patient: [cell for name, cell in facts.items() if SAME_BREAST.search(name)]
        for patient, facts in table.facts.items()
    }
    clear = {
        patient for patient, cells in answers.items() if cells and all(map(NO.fullmatch, cells))
    }
    return sorted(clear.difference(with_unboxed_cancer(table)))


def unread_tissue(scan: PreparedScan, has_more_cancer: bool) -> Rectangle | None:
    """Where unboxed cancer may lie: the marked breast from the midline out, or else anywhere."""
    _, rows, columns = scan.grid.shape
    if has_more_cancer:
        return 0, 0, rows, columns
    sides = {scan.side(lesion.centre) for lesion in scan.lesions}
    marked = [x for x in range(columns) if scan.side((0, rows / 2, x + 0.5)) in sides]
    return (0, marked[0], rows, marked[-1] + 1) if marked else None


def training_images(
    scans: Sequence[PreparedScan], settings: Funnel, unboxed: Collection[str], seed: int
) -> Iterator[tuple[PreparedScan, SliceImage]]:
    """The images of each lesion's central slices, and lesion-free ones from all who have any."""
    central = [_central_slices(scan, settings) for scan in scans]
    free = [[] if s.patient in unboxed else _free_slices(s, settings.margin_mm) for s in scans]
    wanted = round(settings.lesion_free * sum(map(len, central)))
    each = ceil(wanted / max(1, sum(map(bool, free))))
    for scan, tumour, candidates in zip(scans, central, free, strict=True):
        chosen = tumour | _sample(candidates, each, Random(f"{seed} {scan.patient}"))
        yield from ((scan, image) for image in scan.images if image.slice in chosen)


def _central_slices(scan: PreparedScan, settings: Funnel) -> set[int]:
    # The funnel rounds towards a tumour's start, which the paper counts by InstanceNumber.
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
    """Slices at even steps from a random start, so that they cover the chest from end to end."""
    count, offset = min(count, len(slices)), random.random()
    return {slices[int((step + offset) * len(slices) / count)] for step in range(count)}
