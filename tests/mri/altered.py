"""A run as bare arrays with an affine matrix, to alter and to save in any container."""

from dataclasses import dataclass, replace

import nibabel
import nrrd
import numpy as np
import SimpleITK as sitk

from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.measure.scan import measure_scan
from tests.mri.archives import DYNAMIC, prepare
from tests.mri.volume_files import box_mask, itk_image

TO_RAS = np.diag([-1.0, -1, 1, 1])
SPACES = {"left-posterior-superior": np.eye(4), "RAS": TO_RAS, "LAS": np.diag([1.0, -1, 1, 1])}


@dataclass(frozen=True)
class Run:
    phases: np.ndarray
    """As [x, y, z, phase]."""
    mask: np.ndarray
    affine: np.ndarray
    """From the indices to DICOM's millimetres."""

    @classmethod
    def of_images(cls, images, mask):
        *phases, mask = (sitk.DICOMOrient(each, "LPS") for each in (*images, mask))
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(mask.GetDirection(), (3, 3)) * mask.GetSpacing()
        affine[:3, 3] = mask.GetOrigin()
        arrays = [sitk.GetArrayFromImage(each).T for each in (*phases, mask)]
        return cls(np.stack(arrays[:-1], axis=-1), arrays[-1], affine)

    @classmethod
    def of(cls, study):
        images = [itk_image(study.series[name]) for name in DYNAMIC]
        mask = box_mask(images[0].GetSize()[::-1], *study.boxes)
        return cls.of_images(images, itk_image(study.series["pre"], mask))

    def with_arrays(self, change):
        """The voxels are moved, and the header is not told."""
        return replace(self, phases=change(self.phases), mask=change(self.mask))

    def with_values(self, change):
        return replace(self, phases=change(self.phases.astype(np.float32)))

    def with_affine(self, affine):
        return replace(self, affine=np.asarray(affine, float))

    def scaled(self, *factors):
        return self.with_affine(self.affine @ np.diag([*np.broadcast_to(factors, 3), 1]))

    def without_origin(self):
        return self.with_affine(np.c_[self.affine[:, :3], [0, 0, 0, 1]])

    def cropped(self, *window):
        shift = np.eye(4)
        shift[: len(window), 3] = [part.start or 0 for part in window]
        return self.with_arrays(lambda array: array[window]).with_affine(self.affine @ shift)

    def reordered(self, axes, flipped):
        """The same voxels in the same places, stored in another order."""
        order = np.c_[axes, [-1 if axis in flipped else 1 for axis in range(3)]]
        back = nibabel.orientations.inv_ornt_aff(order, self.mask.shape)
        moved = self.with_arrays(lambda array: nibabel.apply_orientation(array, order))
        return moved.with_affine(self.affine @ back)

    def prepared(self, folder, write=None, suffix=".nii", split=False, write_mask=None, **settings):
        """The outcome, with each volume saved by `write(array, affine, path)`."""
        write = write or nifti()
        for name in ("images", "masks"):
            (folder / name).mkdir(parents=True)
        each = enumerate(np.moveaxis(self.phases, -1, 0))
        volumes = {f"P_{n:04}": array for n, array in each} if split else {"P": self.phases}
        for name, array in volumes.items():
            write(array, self.affine, folder / f"images/{name}{suffix}")
        (write_mask or nifti())(self.mask, self.affine, folder / "masks/P.nii")
        return prepare(folder, boxes=None, masks=folder / "masks", **settings)


def nifti(kind=nibabel.Nifti1Image, change=None, units=("mm", 1), shape=lambda array: array):
    """A writer of NIfTI. `change` alters the image before it is saved."""

    def write(array, affine, path):
        unit, mm = units
        image = kind(shape(array), np.diag([1 / mm] * 3 + [1]) @ TO_RAS @ affine)
        image.header.set_xyzt_units(unit)
        if change:
            change(image)
        image.to_filename(path)

    return write


def as_nrrd(space="left-posterior-superior", time_first=False, units=("mm", 1), **fields):
    """A writer of NRRD. In a space with time, the fourth axis has a direction of its own."""

    def write(array, affine, path):
        initials = "".join(word[0] for word in space.split("-")).upper()
        into = SPACES.get(space, SPACES.get(initials[:3], np.eye(4)))
        *directions, origin = ((into @ affine)[:3] / units[1]).T
        kinds, volumes = ["domain"] * 3, np.full(3, np.nan)
        if space.endswith("time"):
            *directions, origin = (np.append(each, 0) for each in (*directions, origin))
            volumes = np.array([0, 0, 0, 60.0])
        if array.ndim > 3:
            at = 0 if time_first else 3
            array = np.moveaxis(array, 3, at)
            directions.insert(at, volumes)
            kinds.insert(at, "time")
        header = {"space": space, "space directions": directions, "space origin": origin}
        header |= {"kinds": kinds, "space units": [units[0]] * len(origin), **fields}
        nrrd.write(str(path), array, header, compression_level=1)

    return write


def said(outcome):
    """All that the user is told of the study."""
    flags = [flag.message for scan in outcome.prepared.scans for flag in scan.flags]
    return " ".join([*outcome.prepared.exclusions, *flags])


def lesion_mm(outcome):
    (lesion,) = outcome.scan.lesions
    return outcome.scan.to_mm(lesion.centre)


def kinetics(outcome):
    scan, folder = outcome.scan, outcome.folder
    boxes = [scan.grid.carry(lesion, scan.delivered) for lesion in scan.lesions]
    measured = measure_scan(scan, DynamicRun.read(folder / "phases-0.json"), folder, boxes)
    return measured.findings[0].kinetics


def same_images(outcome, expected, levels=1):
    ours, theirs = outcome.volume, expected.volume
    return ours.shape == theirs.shape and np.mean(np.abs(ours - theirs) > levels) < 1e-3
