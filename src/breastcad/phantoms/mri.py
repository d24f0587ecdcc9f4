"""This module generates seeded MRI studies with known lesions, with Siemens or GE headers."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from breastcad.cohort.phantom_label import UID_ROOT
from breastcad.geometry.grids import DukeBox, Grid
from breastcad.io.folder_names import folder_name
from breastcad.io.result_tables import write_rows
from breastcad.phantoms.mri_anatomy import TissueSignal, make_anatomy

Vendor = Literal["siemens", "ge"]

SHAPE = (24, 128, 128)
NOISE = 0.04
"""This is the noise's standard deviation, as a fraction of the glandular tissue's signal."""
UPTAKE = {"pre": 0.0, "post1": 1.0, "post2": 0.9}
T1_SLICE_STEP = 4
LESIONS = (1, 1, 1, 1, 0, 1, 2, 1, 1, 0)
"""The patients of a cohort have these numbers of lesions, in rotation."""
BOX_COLUMNS = ["Patient ID", *(name.replace("_", " ").title() for name in DukeBox._fields)]

SERIES: dict[Vendor, dict[str, tuple[int, str]]] = {
    "siemens": {
        "t1": (2, "ax t1 tse"),
        "pre": (4, "ax dyn pre"),
        "post1": (5, "ax dyn 1st pass"),
        "post2": (8, "ax dyn 2nd pass"),
    },
    "ge": {
        "t1": (3, "ax t1"),
        "pre": (600, "ax 3d dyn"),
        "post1": (601, "Ph1/ax 3d dyn"),
        "post2": (602, "Ph2/ax 3d dyn"),
    },
}
TIMES = {"t1": "090000", "pre": "091000", "post1": "091300", "post2": "091500"}


@dataclass
class PhantomStudy:
    """A PhantomStudy is an MRI study in memory, which a test may alter before it is written."""

    patient: str
    series: dict[str, list[Dataset]]
    """This maps t1, pre, post1 and post2 to their images, in the order of InstanceNumber."""
    boxes: list[DukeBox]

    def write(self, folder: Path) -> None:
        """Write each series as DICOM files, in a subfolder of its name."""
        for name, images in self.series.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            for count, image in enumerate(images, start=1):
                image.save_as(folder / name / f"1-{count}.dcm", enforce_file_format=True)


def make_study(
    patient: str,
    seed: int,
    vendor: Vendor = "siemens",
    *,
    head_first: bool = True,
    lesions: int = 1,
    shape: tuple[int, int, int] = SHAPE,
) -> PhantomStudy:
    """Return a synthetic study. Its anatomy depends only on `seed`, `lesions` and `shape`.

    GE images are rotated by 180° in plane, as those of GE's scanners are. With `head_first`, the
    slices are numbered from the head down. `shape` is the number of slices, rows and columns.
    """
    random = np.random.default_rng(seed)
    anatomy = make_anatomy(random, shape, lesions)
    gain = random.uniform(150, 700)
    flipped = (0,) * head_first + (1, 2) * (vendor == "ge")
    grid = anatomy.grid.flipped(flipped)
    signals = {role: anatomy.suppressed + share * anatomy.uptake for role, share in UPTAKE.items()}
    series = {}
    for name, signal in {"t1": anatomy.unsuppressed, **signals}.items():
        pixels = np.flip(_acquire(signal, gain, random), flipped)
        tags = _study_tags(patient, seed, vendor) | _series_tags(vendor, name)
        series[name] = _images(pixels, grid, tags, T1_SLICE_STEP if name == "t1" else 1)
    boxes = [DukeBox.of(anatomy.grid.carry(box, grid), shape) for box in anatomy.lesions]
    return PhantomStudy(patient, series, boxes)


def write_studies(folder: Path, studies: Iterable[PhantomStudy]) -> None:
    """Write `folder/images` and `folder/boxes.csv`."""
    rows = []
    for count, study in enumerate(studies, start=1):
        study.write(folder / "images" / folder_name(study.patient) / f"study-{count}")
        rows += [dict(zip(BOX_COLUMNS, (study.patient, *box), strict=True)) for box in study.boxes]
    write_rows(folder / "boxes.csv", BOX_COLUMNS, rows)


def write_cohort(
    folder: Path, patients: int, seed: int, shape: tuple[int, int, int] = SHAPE
) -> None:
    """Write a cohort that mixes both vendors and both slice directions, by `write_studies`.

    Every fifth patient has no lesion, and no row in `boxes.csv`.
    """
    seeds = np.random.default_rng(seed).integers(2**62, size=patients).tolist()
    studies = (
        make_study(
            f"Phantom_{index + 1:03}",
            patient_seed,
            "ge" if index % 2 else "siemens",
            head_first=index % 3 != 2,
            lesions=LESIONS[index % len(LESIONS)],
            shape=shape,
        )
        for index, patient_seed in enumerate(seeds)
    )
    write_studies(folder, studies)


def _acquire(signal: TissueSignal, gain: float, random: np.random.Generator) -> NDArray[np.uint16]:
    """Return a noisy magnitude image, whose coil sensitivity falls from the breasts to the back."""
    coil = np.linspace(1.15, 0.7, signal.shape[1], dtype=np.float32)[:, None]
    noise = NOISE * random.standard_normal(signal.shape, np.float32)
    return np.asarray(np.abs(signal * coil + noise) * gain, np.uint16)


def _study_tags(patient: str, seed: int, vendor: Vendor) -> dict[str, Any]:
    study = generate_uid(UID_ROOT, [patient, str(seed)])
    return {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": MRImageStorage,
        "Modality": "MR",
        "PatientID": patient,
        "PatientName": "Phantom^Philippa",
        "PatientBirthDate": "19610203",
        "PatientSex": "F",
        "StudyInstanceUID": study,
        "FrameOfReferenceUID": generate_uid(entropy_srcs=[study]),
        "StudyDate": "20200101",
        "StudyTime": TIMES["t1"],
        "StudyID": "1",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "Manufacturer": {"siemens": "SIEMENS", "ge": "GE MEDICAL SYSTEMS"}[vendor],
        "ManufacturerModelName": {"siemens": "Avanto", "ge": "Signa HDxt"}[vendor],
        "ImageType": ["ORIGINAL", "PRIMARY", {"siemens": "M", "ge": "OTHER"}[vendor]],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": int(vendor == "ge"),
    }


def _series_tags(vendor: Vendor, name: str) -> dict[str, Any]:
    number, description = SERIES[vendor][name]
    dynamic = name != "t1"
    return {
        "SeriesNumber": number,
        "SeriesDescription": description,
        "AcquisitionTime": TIMES[name],
        "ScanOptions": ["FAST_GEMS", "SAT_GEMS"] * (vendor == "ge") + ["PFP", "FS"] * dynamic,
        "ScanningSequence": "GR" if dynamic else "SE",
        "MRAcquisitionType": "3D" if dynamic else "2D",
        "RepetitionTime": 4.5 if dynamic else 600,
        "EchoTime": 1.5 if dynamic else 12,
        "FlipAngle": 10 if dynamic else 90,
        "ContrastBolusAgent": "" if (vendor, name) == ("siemens", "pre") else "Gadolinium",
    }


def _images(
    pixels: NDArray[np.uint16], grid: Grid, tags: dict[str, Any], step: int
) -> list[Dataset]:
    thickness, row_mm, column_mm = grid.voxel_mm
    across, down = np.divide(grid.steps_mm[2], column_mm), np.divide(grid.steps_mm[1], row_mm)
    uid = generate_uid(entropy_srcs=[tags["StudyInstanceUID"], str(tags["SeriesNumber"])])
    shared = tags | {
        "SeriesInstanceUID": uid,
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "PixelSpacing": [round(row_mm, 6), round(column_mm, 6)],
        "SliceThickness": round(thickness * step, 6),
        "ImageOrientationPatient": [*across, *down],
    }
    images = []
    for number, index in enumerate(range(0, len(pixels), step), start=1):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        for keyword, value in shared.items():
            setattr(image, keyword, value)
        image.SOPInstanceUID = generate_uid(entropy_srcs=[uid, str(number)])
        image.InstanceNumber = number
        image.ImagePositionPatient = [round(mm, 6) for mm in grid.to_mm((index + 0.5, 0.5, 0.5))]
        image.PixelData = pixels[index].tobytes()
        images.append(image)
    return images
