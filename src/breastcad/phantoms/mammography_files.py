"""This module writes a phantom mammogram as two vendors' DICOM, and as an annotated screenshot."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid

from breastcad.cohort.phantom_label import UID_ROOT
from breastcad.mammography.index.manifest import ViewKey
from breastcad.phantoms.mammography_breast import PhantomMass

PATIENT_NAME = "Phantom^Philippa"
BIRTH_DATE = "19640229"
VIEW_CODES = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}
ORIENTATIONS = {"LCC": "A\\R", "RCC": "P\\L", "LMLO": "A\\FR", "RMLO": "P\\FL"}
INKS = {"benign": (0, 255, 0), "suspicious": (0, 0, 255)}
"""These are the outlines' colours, as blue, green and red."""
OVERLAY_ROWS = 832


class VendorStyle(NamedTuple):
    """A VendorStyle says how an imaginary vendor encodes its mammograms."""

    name: str
    bits: int
    inverted: bool
    """If this is true, the vendor writes MONOCHROME1, states the view by its code alone, and gives
    the pixel size only as ImagerPixelSpacing."""
    pixel_scale: float
    """The cohort's pixel size is multiplied by this factor."""


VENDORS = (
    VendorStyle("Phantom Direct", 12, False, 1),
    VendorStyle("Phantom Inverse", 14, True, 1.125),
)


def mammogram(
    image: NDArray[Any], pixel_mm: float, key: ViewKey, day: str, vendor: VendorStyle, seed: int = 0
) -> Dataset:
    """Return a DICOM mammogram of `image`, whose brightness is from 0 to 1. `day` is YYYYMMDD."""
    header, top = _visit(key.patient, day, seed), 2**vendor.bits - 1
    for level in ("Series", "SOP"):
        source = [header.StudyInstanceUID, key.name, level]
        setattr(header, f"{level}InstanceUID", uid.generate_uid(entropy_srcs=source))
    header.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    header.Modality, header.Manufacturer = "MG", vendor.name
    header.ImageType, header.PresentationIntentType = ["DERIVED", "PRIMARY"], "FOR PRESENTATION"
    header.SeriesNumber = header.InstanceNumber = 1
    header.ImageLaterality = key.laterality
    header.PatientOrientation = ORIENTATIONS[key.laterality + key.view]
    header.ViewCodeSequence = [code := Dataset()]
    code.CodingSchemeDesignator = "SCT"
    code.CodeValue, code.CodeMeaning = VIEW_CODES[key.view]
    header.ImagerPixelSpacing = [f"{pixel_mm:.6g}"] * 2
    if not vendor.inverted:
        header.ViewPosition, header.PixelSpacing = key.view, header.ImagerPixelSpacing
    header.WindowCenter, header.WindowWidth = (top + 1) // 2, top + 1
    header.PresentationLUTShape = "INVERSE" if vendor.inverted else "IDENTITY"
    stored = np.rint(top * (1 - image if vendor.inverted else image))
    header.set_pixel_data(
        stored.astype(np.uint8 if vendor.bits == 8 else np.uint16),
        "MONOCHROME1" if vendor.inverted else "MONOCHROME2",
        vendor.bits,
        generate_instance_uid=False,
    )
    return header


def _visit(patient: str, day: str, seed: int) -> Dataset:
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    header.SpecificCharacterSet = "ISO_IR 192"
    header.PatientID, header.PatientName, header.PatientSex = patient, PATIENT_NAME, "F"
    header.PatientBirthDate = BIRTH_DATE
    header.StudyInstanceUID = uid.generate_uid(UID_ROOT, [f"{seed} {patient} {day}"])
    header.StudyDate, header.StudyTime = day, "093000"
    header.StudyID = header.AccessionNumber = header.ReferringPhysicianName = ""
    return header


def save(header: Dataset, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return path


def write_overlay(path: Path, image: NDArray[Any], masses: Iterable[PhantomMass]) -> None:
    """Write a JPEG that imitates a viewer's screenshot, with a circle around each mass.

    It is resized to `OVERLAY_ROWS` rows. Its scale bars and text have the same green as the
    outlines of benign masses.
    """
    rows, scale = OVERLAY_ROWS, OVERLAY_ROWS / image.shape[0]
    columns = round(image.shape[1] * scale)
    grey = cv2.resize(np.rint(255 * image).astype(np.uint8), (columns, rows))
    screen, green = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), INKS["benign"]
    for start in range(rows // 3, rows * 2 // 3, 30):
        comb = np.array([(42, start), (32, start), (32, start + 30), (42, start + 30)])
        cv2.polylines(screen, [comb, comb[:, ::-1] + (-100, rows - 60)], False, green)
    for line, words in enumerate(["Zoom: 100%", "WL: 2048 WW: 4096", "10 cm"]):
        cv2.putText(screen, words, (8, rows - 90 + 20 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.5, green)
    for mass in masses:
        x, y = (round((at + 0.5) * scale - 0.5) for at in (mass.x, mass.y))
        cv2.circle(screen, (x, y), round(mass.radius * scale), INKS[mass.label], 2, cv2.LINE_AA)
    path.write_bytes(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
