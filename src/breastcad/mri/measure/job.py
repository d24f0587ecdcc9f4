"""This module measures and locates every finding in a table of findings."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.geometry.grids import Box
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.measure.measurements import COLUMNS, ScanMeasurements, measurements_path
from breastcad.mri.measure.overlap import with_dice
from breastcad.mri.measure.places import best_image, delivered_box, place_columns
from breastcad.mri.measure.scan import measure_scan
from breastcad.mri.measure.tissue import Location, ScanTissue
from breastcad.mri.prepare.scan import RUN_FILE, read_scans
from breastcad.settings.mri import Extent

BACKGROUND = {side: f"{side}_background_percent" for side in ("left", "right")}


def measure_findings(paths: MriPaths, target: EvaluationPaths, extent: Extent = "outline") -> None:
    """Add measurements to the tables of `target`, and store the outlines and curves beside them.

    If `extent` is "outline", each finding takes its outline's bounding box. Its centre may then
    move, so the caller must match it to the marks again.
    """
    findings = read_frame(target.findings).astype({"lesion": "Int64"})
    cases = read_frame(target.cases, ["findings", "lesions", "found", "false_findings"])
    records: list[Any] = findings.to_dict("records")
    rows_of, backgrounds = findings.groupby(["patient", "study"]).indices, {}
    target.measurements.mkdir(parents=True, exist_ok=True)
    for patient in cases.loc[cases["findings"] != "", "patient"].unique():
        folder = paths.patient(patient)
        for index, scan in enumerate(read_scans(paths, [patient])):
            rows = [records[at] for at in rows_of.get((patient, scan.study), ())]
            tissue, run = ScanTissue(paths, scan), DynamicRun.read(folder / RUN_FILE.format(index))
            counted = []
            if rows:
                result = measure_scan(scan, run, folder, list(map(delivered_box, rows)))
                path = measurements_path(target, scan)
                path.parent.mkdir(exist_ok=True)
                result.write(path)
                counted = list(_complete(rows, result, tissue, extent))
            if run.has_kinetics:
                backgrounds[patient, scan.study] = tissue.background_percent(counted)
    columns = list(dict.fromkeys([*findings.columns, *Location._fields]))
    table = pd.DataFrame(records, columns=columns)
    write_frame(target.findings, table.astype({"lesion": "Int64", "clock": "Int64"}))
    of_cases = [
        backgrounds.get(key, {}) for key in zip(cases["patient"], cases["study"], strict=True)
    ]
    by_side = {
        name: pd.Series([each.get(side) for each in of_cases], dtype=float)
        for side, name in BACKGROUND.items()
    }
    write_frame(target.cases, cases.assign(**by_side))
    lesions = read_frame(target.lesions).astype({"best_rank": "Int64"})
    write_frame(target.lesions, with_dice(lesions, paths, target))


def _complete(
    rows: list[dict[str, Any]], result: ScanMeasurements, tissue: ScanTissue, extent: Extent
) -> Iterator[Box]:
    """Fill in a scan's rows, and yield the prepared box of each finding above the threshold."""
    scan = tissue.scan
    for row, measured in zip(rows, result.findings, strict=True):
        outlined = measured.bounds(result.shape) if extent == "outline" else None
        box = scan.delivered.carry(outlined or delivered_box(row), scan.grid)
        if outlined:
            image = best_image(scan, row["image"], box)
            row |= place_columns(scan, box)
            row |= {"image": image.name, "slice": scan.slice_at(image.slice, box)}
        row |= dict(zip(COLUMNS, (measured.volume_mm3, *measured.kinetics), strict=True))
        row |= tissue.locate(box)._asdict()
        if row["above_threshold"]:
            yield box
