"""This module prepares one patient: it writes her images, annotations and record."""

import hashlib
import logging
from collections.abc import Mapping
from math import hypot
from pathlib import Path

import numpy as np

from breastcad.cohort.case import fingerprint
from breastcad.cohort.paths import MriPaths
from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid
from breastcad.io.files import valid_utf8
from breastcad.io.png import encode_png, pixels_digest
from breastcad.io.result_tables import write_rows
from breastcad.mri.index.manifest import (
    Manifest,
    Phase,
    PhaseRole,
    SeriesRole,
    Stack,
    StudyManifest,
    Visit,
)
from breastcad.mri.index.roles import assign_roles
from breastcad.mri.index.run import whole_run
from breastcad.mri.prepare.checks.anatomy import why_no_side
from breastcad.mri.prepare.checks.intensities import Intensities
from breastcad.mri.prepare.checks.phases import checked_phases
from breastcad.mri.prepare.checks.quality import quality_flags
from breastcad.mri.prepare.marks.lesions import with_marks
from breastcad.mri.prepare.render import render, to_8_bits
from breastcad.mri.prepare.scan import (
    DEPTHS_FILE,
    ENHANCEMENT_FILE,
    LABELS_FILE,
    RUN_FILE,
    Flag,
    Prepared,
    PreparedScan,
    SliceImage,
    UnreadStudy,
    slice_number,
)
from breastcad.mri.prepare.sketches import Sketches
from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.voc import annotation
from breastcad.mri.prepare.volumes import read_onto, source_fingerprints
from breastcad.settings.mri_preparation import Preparation

log = logging.getLogger(__name__)

PROJECTION_FILE, MASK_FILE, MOTION_FILE = "projection-{}.png", "mask-{}.nii.gz", "motion-{}.npy"
SCAN_FILES = (
    PROJECTION_FILE,
    MASK_FILE,
    MOTION_FILE,
    LABELS_FILE,
    RUN_FILE,
    DEPTHS_FILE,
    ENHANCEMENT_FILE,
)
"""Each scan has these files in the patient's folder, named by its index."""


def prepare_patient(manifest_path: Path, settings: Preparation, folder: Path) -> Prepared:
    """Prepare each study in a patient's manifest into her `folder`, and return her record.

    A study that cannot be used is listed in the record's exclusions, and raises no error.
    """
    manifest = Manifest.read(manifest_path)
    for name in ("images", "annotations"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    _remove(folder, [name.format("*") for name in SCAN_FILES])
    scans: list[PreparedScan] = []
    series: list[SeriesRole] = []
    unread: list[UnreadStudy] = []
    for intensities in map(Intensities, manifest.studies):
        study = intensities.study
        pixels = None if study.problem else Sketches()
        suppressed = settings.fat_suppression == "required"
        roles, problem = assign_roles(study.stacks, dict(study.overrides), suppressed, pixels)
        series += [_series_row(study, stack, role) for stack, role in roles.items()]
        try:
            if study.problem or problem:
                raise UnusableError(study.problem or problem)
            scans.append(
                _prepare(manifest.patient, intensities, roles, settings, folder, len(scans))
            )
        except UnusableError as error:
            which = f"study {Visit(study.date, study.uid)}: " if len(manifest.studies) > 1 else ""
            unread.append(_unread(study, valid_utf8(f"{which}{error}{study.damage}")))
            files = [name.format(len(scans)) for name in SCAN_FILES]
            _remove(folder, [f"images/{_prefix(len(scans))}*", *files])
    for scan in scans:
        _annotate(scan, 3 if settings.channels == "enhancement" else 1, folder / "annotations")
    write_rows(folder / "series.csv", SeriesRole._fields, (row._asdict() for row in series))
    recipe = manifest_path.read_bytes() + settings.model_dump_json().encode()
    prepared = Prepared(
        patient=manifest.patient,
        series=series,
        scans=scans,
        exclusions=[study.reason for study in unread],
        unread=unread,
        digest=hashlib.sha256(recipe).hexdigest(),
    )
    prepared.write(folder / MriPaths.record_name)
    log.info("%d scan(s) prepared. Excluded: %s", len(scans), prepared.exclusions or "none")
    return prepared


def _series_row(study: StudyManifest, stack: Stack, role: PhaseRole) -> SeriesRole:
    number, description = stack.header.number, stack.header.description
    return SeriesRole(number, description, role.name, role.reason, stack.slices, study.uid)


def _unread(study: StudyManifest, reason: str) -> UnreadStudy:
    images = (stack.header for stack in study.stacks if stack.header.modality == "MR")
    image = next((image for image in images if image.sop_uid and image.study), None)
    scanner, source = (image.scanner, image.file.path) if image else ("", "")
    return UnreadStudy(study.uid, scanner, reason, source)


def _prepare(
    patient: str,
    intensities: Intensities,
    roles: Mapping[Stack, PhaseRole],
    settings: Preparation,
    folder: Path,
    index: int,
) -> PreparedScan:
    """Write the images and other files of one study, which becomes the patient's scan `index`."""
    study, run = intensities.study, whole_run(roles)
    first = run.posts[0]
    header = next(stack.header for stack, role in roles.items() if role.name == first.role)
    files = {name: folder / name.format(index) for name in SCAN_FILES}
    masked, corrected = settings.mask != "none", settings.motion == "correct"
    has_given_roles = any(role.phase is not None for _, role in study.overrides)
    (run, pre, post, grid, uptake, body), doubts = checked_phases(
        run, intensities, None if has_given_roles else header.body_part, whole=corrected
    )
    warnings = [*(Flag(role.warning) for role in roles.values() if role.warning), *doubts]
    images, motion_mm = [], hypot(*uptake.shift_mm(grid))
    if masked or corrected:
        # SciPy and SimpleITK are slow to import, and the paper's preparation needs neither.
        from breastcad.mri.prepare.alignment import Alignment

        alignment = Alignment(post, uptake, grid, first.grid, settings.mask == "anatomy")
    if masked:
        alignment.write_mask(files[MASK_FILE])
    if corrected:
        pre, displacements = alignment.correct(pre)
        np.save(files[MOTION_FILE], displacements)
        uptake = Uptake(pre, post)
    files[PROJECTION_FILE].write_bytes(
        encode_png(to_8_bits(uptake.projection, uptake.white_enhancement))
    )
    depths = (uptake.post - uptake.pre).argmax(axis=0)
    np.save(files[DEPTHS_FILE], depths.astype(np.uint16))
    np.save(files[ENHANCEMENT_FILE], uptake.enhancement())
    for phase in [first] if settings.channels == "enhancement" else run.posts:
        if phase.role != first.role:
            post = read_onto(phase, grid, elsewhere=pre)
            motion_mm = max(motion_mm, hypot(*Uptake(pre, post).shift_mm(grid)))
            if corrected:
                post, _ = alignment.correct(post)
        for at, pixels in enumerate(render(pre, post, uptake, settings)):
            image = _image(phase, first.grid, grid, at, _prefix(index))
            images.append(image._replace(digest=pixels_digest(pixels)))
            (folder / "images" / image.name).write_bytes(encode_png(pixels))
    warnings += quality_flags(run, uptake, motion_mm)
    midline_mm = alignment.midline_mm() if masked else None
    if no_side := why_no_side(body, run.posts[0], grid, midline_mm is not None):
        warnings.append(Flag(no_side))
    run.write(files[RUN_FILE])
    # Models of format 1 recognise a study only by the bytes of this image.
    middle = (folder / "images" / images[len(images) // 2].name).read_bytes()
    scan = PreparedScan(
        patient=patient,
        study=study.uid,
        date=study.date,
        scanner=header.scanner,
        grid=grid,
        delivered=first.grid,
        images=images,
        lesions=[],
        marked=False,
        motion_mm=round(motion_mm, 1),
        flags=warnings,
        mask=files[MASK_FILE].name if masked else None,
        displacements=files[MOTION_FILE].name if corrected else None,
        midline_mm=None if no_side else midline_mm or 0.0,
        nipples=alignment.nipples if masked else [],
        fingerprints=[*source_fingerprints(first), fingerprint(middle)],
    )
    return with_marks(scan, study, folder, index, files[LABELS_FILE])


def _prefix(index: int) -> str:
    return f"study{index + 1}-"


def _remove(folder: Path, patterns: list[str]) -> None:
    for pattern in patterns:
        for file in list(folder.glob(pattern)):
            file.unlink()


def _image(phase: Phase, delivered: Grid, grid: Grid, index: int, prefix: str) -> SliceImage:
    """Describe the image of the slice `index` of the prepared `grid`.

    The image is named by the slice number that tables use, and refers to the nearest source slice.
    """
    file, sop_uid, frame, *_ = phase.source_near(grid.slice_centre_mm(index))
    name = f"{prefix}{phase.role}-{slice_number(index, grid, delivered):03}.png"
    return SliceImage(name, phase.series_number, index, phase.role, file.path, sop_uid, frame)


def _annotate(scan: PreparedScan, depth: int, folder: Path) -> None:
    for image in scan.images:
        if boxes := scan.lesions_on(image.slice):
            xml = annotation(image.name, scan.grid.shape, depth, boxes)
            (folder / image.name).with_suffix(".xml").write_bytes(xml)
