"""Prepared scans and detections, written down without any image or detector."""

from math import exp

import pandas as pd

from breastcad.cohort.case import Note, fingerprint
from breastcad.cohort.paths import MriPaths
from breastcad.geometry.grids import Box, Grid
from breastcad.mri.prepare.scan import Prepared, PreparedScan, ScanCohort, SliceImage
from breastcad.settings.detector import Linking

LESION = Box((10, 100, 300), (19, 120, 320))
SLICES = 40
DEEP = 1 - exp(-18 / 8)
"""What the lesion's nine slices of 2 mm earn of their boxes' score."""
LINKING = Linking(depth_mm=8, max_elongation=1.25, max_findings=None)


def scan(patient, lesions=(LESION,), study=None, series=(2,), numbered_downwards=False, **facts):
    """40 slices of 2 mm with pixels of 1 mm, whose middle is at (0, 0, 40)."""
    shape, rows, columns = (SLICES, 448, 448), (0, 1, 0), (1, 0, 0)
    grid = Grid(shape, (-224, -224, 0), ((0, 0, 2), rows, columns))
    downwards = Grid(shape, (-224, -224, 2 * SLICES), ((0, 0, -2), rows, columns))
    images = [
        SliceImage(f"{number}-{index}.png", number, index, "post1", "", "", None)
        for number in series
        for index in range(SLICES)
    ]
    usual = {"scanner": "Acme", "marked": True, "date": "", "motion_mm": 0}
    return PreparedScan(
        patient=patient,
        study=study or f"study of {patient}",
        grid=grid,
        delivered=downwards if numbered_downwards else grid,
        images=images,
        lesions=list(lesions),
        flags=[],
        **usual | facts,
    )


def boxes(of, slices, score, edges=LESION.rectangle, series=2):
    """The same box on each of `slices` of the scan `of`."""
    return [
        (of.patient, of.study, f"{series}-{index}.png", series, index, *edges, score)
        for index in slices
    ]


def detections(*rows):
    names = ["patient", "study", "image", "series_number", "slice"]
    names += ["top", "left", "bottom", "right", "score"]
    return pd.DataFrame([row for own in rows for row in own], columns=names)


def write_cohort(folder, scans, excluded=0, pixels=None):
    """One scan a patient. `pixels` names the study that a patient's images copy, if any."""
    paths, cases = MriPaths(folder), []
    for made in scans:
        shown = fingerprint(f"pixels of {(pixels or {}).get(made.patient, made.study)}".encode())
        made = made.model_copy(update={"fingerprints": [shown]})
        prepared = Prepared(patient=made.patient, series=[], scans=[made], exclusions=[], digest="")
        prepared.write(paths.record(made.patient))
        cases.append(made.case)
    exclusions = [Note(f"Unusable {number}", "It is blank.") for number in range(excluded)]
    ScanCohort(cases=cases, exclusions=exclusions).write(paths.cohort)
    return paths
