"""What the ready MRI detector finds in scans that it never learnt from, through `predict`."""

import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.interpolate import interp1d

from benchmarks.measure import Row, measure
from breastcad.cohort.paths import MriPaths
from breastcad.geometry.fields import warp
from breastcad.geometry.grids import Box, DukeBox
from breastcad.geometry.nifti import read_labels, write_labels
from breastcad.geometry.resampling import resize
from breastcad.io.result_tables import read_frame
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.prepare.scan import RUN_FILE, PreparedScan, read_scans
from breastcad.mri.prepare.volumes import in_memory, read_volume
from breastcad.mri.ready.crops import DUKE, PIXEL_MM, Cancer, read_cancers
from breastcad.mri.tissue.sites import Site
from breastcad.phantoms.mri import BOX_COLUMNS
from harness.support import BIN, DATA, unpack_duke

OTHERS = ("lisbon-01", "UCSF-BR-06")
HOSTS = {"Breast_MRI_153": "duke", "Breast_MRI_001": "duke", "lisbon-01": "lisbon-01"}
BACKGROUND = 1.1
FADE_MM, MAX_SIZE_MM = 4, 35
CANCERS_A_SCAN, APART_MM, DEEP_MM = 6, 50, 18
"""Cancers are added this far from one another and the host's findings, and this far inside."""


class Host(NamedTuple):
    scan: PreparedScan
    phases: np.ndarray
    """[slice, row, column, phase] on the prepared grid, with the motion corrected."""
    breast: np.ndarray
    places: np.ndarray
    """The voxels at which a cancer may be added, shuffled."""


def rows(scratch: Path) -> Iterator[Row]:
    marks = ["--marks", DATA / "duke/Annotation_Boxes.csv"]
    cost = _predict(unpack_duke(scratch / "in/duke"), scratch / "duke", *marks)
    for name in OTHERS:
        with tarfile.open(DATA / f"mri-scans/{name}.tar.xz") as archive:
            archive.extractall(scratch / "in" / name, filter="data")
        _predict(scratch / "in" / name, scratch / name)
    paths = {name: MriPaths(scratch / name / "results/mri") for name in ("duke", *OTHERS)}
    findings = pd.concat(read_frame(each.predicted.findings) for each in paths.values())
    for patient, ranked in findings.groupby("patient"):
        shown = ranked.head(ranked["above_threshold"].sum() + 1).itertuples()
        listed = "; ".join(
            f"{row.score:.2f}, {row.side} {row.site}, {row.size_mm:.0f} mm"
            + (", marked" if row.hit is True else "")
            for row in shown
        )
        counted = ranked["above_threshold"].sum()
        yield Row(f"{patient}: the {counted} findings that count, and the next", "real", listed)
    yield Row("`breastcad predict`, ready detector, both Duke scans", "real", str(cost))

    cancers = _small_duke_cancers(DATA / "mri-crops/crops.csv")
    for patient, run in HOSTS.items():
        own = findings[findings["patient"] == patient]
        host = _host(paths[run], patient, own)
        added = _added(host, cancers, scratch / "blended")
        second_false = own.loc[own["hit"] != True, "score"].iloc[1]  # noqa: E712
        yield Row(
            f"{len(cancers)} Duke cancers of up to {MAX_SIZE_MM} mm, blended into {patient}",
            "real, lesions added",
            f"{(added['best_score'] > second_false).sum()} found at one false finding a scan, "
            f"{added['found'].sum()} at the shipped threshold",
        )
        yield Row(
            f"{patient}, whose gland enhances by a further {BACKGROUND:.0%}",
            "real, background added",
            _with_background(host, scratch / "background"),
        )


def _predict(images: Path, out: Path, *options: object) -> object:
    return measure([BIN / "breastcad", "predict", images, "--out", out, *options])


def _small_duke_cancers(table: Path) -> list[Cancer]:
    depths = pd.read_csv(table).groupby("patient")["depth_in_lesion"].agg(np.ptp)

    def size_mm(cancer: Cancer) -> float:
        sides = PIXEL_MM * (cancer.boxes[:, 2:] - cancer.boxes[:, :2])
        return float(max(sides.max(), np.ptp(cancer.z_mm) / depths[cancer.patient]))

    return [c for c in read_cancers(table) if c.collection == DUKE and size_mm(c) <= MAX_SIZE_MM]


def _host(paths: MriPaths, patient: str, findings: pd.DataFrame) -> Host:
    (scan,), folder = read_scans(paths, [patient]), paths.patient(patient)
    run = DynamicRun.read(folder / RUN_FILE.format(0))
    pre, post = (in_memory(*read_volume(phase)) for phase in (run.pre, run.posts[0]))
    pre = warp(pre, np.load(folder / str(scan.displacements)), scan.voxel_mm)
    breast = read_labels(folder / str(scan.mask)) == Site.BREAST
    scale = np.divide(scan.grid.shape, breast.shape)
    depth_mm = ndimage.distance_transform_edt(breast, scale * scan.voxel_mm)
    places = ((np.argwhere(depth_mm > DEEP_MM) + 0.5) * scale).astype(int)
    ends_mm = np.minimum(places, np.subtract(scan.grid.shape, places)) * scan.voxel_mm
    places = places[(ends_mm > 42).all(axis=1)]  # A crop reaches 40 mm from its centre.
    for centre in findings.head(2)[["x_mm", "y_mm", "z_mm"]].to_numpy():
        places = _away_from(places, scan.grid.from_mm(centre), scan)
    return Host(
        scan, np.stack([pre, post], -1), depth_mm > 9, np.random.default_rng(0).permutation(places)
    )


def _away_from(places: np.ndarray, place: object, scan: PreparedScan) -> np.ndarray:
    return places[np.linalg.norm((places - place) * scan.voxel_mm, axis=1) > APART_MM]


def _added(host: Host, cancers: list[Cancer], folder: Path) -> pd.DataFrame:
    """Return the table of lesions for copies of the host that hold each cancer once."""
    shutil.rmtree(folder, ignore_errors=True)
    left, boxes = list(cancers), []
    while left:
        name, phases = f"with-{len(left)}", host.phases.copy()
        places = np.roll(host.places, len(left), axis=0)
        for _ in range(CANCERS_A_SCAN):
            if left and len(places):
                boxes.append((name, *_blend(left.pop(), phases, places[0], host)))
                places = _away_from(places, places[0], host.scan)
        _write(phases, host.scan, folder / "images", name)
    pd.DataFrame(boxes, columns=BOX_COLUMNS).to_csv(folder / "boxes.csv", index=False)
    _predict(folder / "images", folder / "out", "--marks", folder / "boxes.csv")
    return read_frame(folder / "out/results/mri/predicted/lesions.csv")


def _write(phases: np.ndarray, scan: PreparedScan, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, phase in enumerate(np.moveaxis(phases, -1, 0).clip(0).astype(np.uint16)):
        write_labels(phase, scan.grid, folder / f"{name}_000{number}.nii")


def _with_background(host: Host, folder: Path) -> str:
    """What is brighter than the fat around it enhances, in patches of about 5 mm."""
    shutil.rmtree(folder, ignore_errors=True)
    pre, post = np.moveaxis(host.phases, -1, 0)
    cells = tuple((np.multiply(pre.shape, host.scan.voxel_mm) / 5).astype(int))
    fat = resize(ndimage.median_filter(resize(pre, cells), 5), pre.shape)
    gland = ((pre / (fat + 1) - 1.05) / 0.3).clip(0, 1) * resize(np.float32(host.breast), pre.shape)
    patches = 1 + 0.3 * resize(np.random.default_rng(0).standard_normal(cells, "f4"), pre.shape)
    _write(
        np.stack([pre, post + BACKGROUND * gland * patches * pre], -1),
        host.scan,
        folder / "in",
        "a",
    )
    _predict(folder / "in", folder / "out")
    counted = read_frame(folder / "out/findings.csv").query("above_threshold").itertuples()
    listed = [
        f"{row.score:.2f}, {row.side} {row.site}, {row.volume_mm3 / 1000:.1f} mL" for row in counted
    ]
    return "; ".join(listed) or "no finding counts"


def _blend(cancer: Cancer, phases: np.ndarray, place: np.ndarray, host: Host) -> DukeBox:
    """The crops' white is the host's brightest voxel, and both phases fade in around the box."""
    voxel_mm = np.array(host.scan.voxel_mm)
    between = interp1d(cancer.z_mm, cancer.phases[..., :2], axis=0)
    zoom, ends = PIXEL_MM / voxel_mm[1], int(FADE_MM / voxel_mm[0])
    planes = [
        cv2.resize(between(z_mm), None, fx=zoom, fy=zoom)
        for z_mm in np.arange(cancer.z_mm[0], cancer.z_mm[-1], voxel_mm[0])
    ]
    patch = host.phases.max() * np.pad(planes, ((ends, ends), (0, 0), (0, 0), (0, 0)), "edge")
    first, last = np.c_[(ends, ends + len(planes)), cancer.boxes[0].reshape(2, 2) * zoom]
    voxels = np.moveaxis(np.indices(patch.shape[:3]), 0, -1) + 0.5
    inside_mm = np.minimum(voxels - first, last - voxels) * voxel_mm
    weights = (1 + inside_mm / FADE_MM).clip(0, 1).prod(axis=-1, keepdims=True)
    corner = place - np.array(patch.shape[:3]) // 2
    window = tuple(map(slice, corner, corner + patch.shape[:3]))
    phases[window] += weights * (patch - phases[window])
    return DukeBox.of(Box(corner + first, corner + last), phases.shape[:3])
