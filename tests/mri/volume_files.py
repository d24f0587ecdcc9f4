"""Scans and masks as NIfTI, NRRD and DICOM SEG, written by ITK and highdicom."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from highdicom import seg
from pydicom.sr.codedict import codes

from breastcad.dicom.outlines import describe_segment
from breastcad.dicom.sources import Uids, new_series
from harness.support import run
from tests.mri.archives import DYNAMIC


def dcm2niix(*arguments):
    if not shutil.which("dcm2niix"):
        pytest.skip("no dcm2niix: install it")
    run(["dcm2niix", *arguments])


def itk_image(images, voxels=None):
    """A series, or other `voxels` on it, with the slices in the order of their InstanceNumber."""
    first = images[0]
    if voxels is None:
        voxels = np.stack([image.pixel_array for image in images])
    step = np.subtract(images[-1].ImagePositionPatient, first.ImagePositionPatient)
    step_mm = np.linalg.norm(step) / (len(images) - 1)
    axes = [*np.reshape(first.ImageOrientationPatient, (2, 3)), step / np.linalg.norm(step)]
    image = sitk.GetImageFromArray(voxels)
    image.SetOrigin([float(mm) for mm in first.ImagePositionPatient])
    image.SetSpacing([*map(float, first.PixelSpacing[::-1]), step_mm])
    image.SetDirection(np.transpose(axes).ravel().tolist())
    return image


def save(image, path, axes=None):
    """`axes` names the direction in which each of the file's indices runs, such as RAS."""
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(sitk.DICOMOrient(image, axes) if axes else image, path, useCompression=True)
    return path


def save_phases(study, folder, name="P_000{}.nii.gz", axes=None):
    return [
        save(itk_image(study.series[phase]), folder / name.format(count), axes)
        for count, phase in enumerate(DYNAMIC)
    ]


def box_mask(shape, *boxes):
    """Each box holds its number."""
    voxels = np.zeros(shape, np.uint8)
    for number, box in enumerate(boxes, start=1):
        voxels[box.box().voxels] = number
    return voxels


def save_slicer(images, segments, path, axes=None):
    """Named masks as 3D Slicer saves segments that may overlap: cropped, one to a layer."""
    places = np.argwhere(np.any(list(segments.values()), axis=0))[:, ::-1]
    window = tuple(map(slice, places.min(axis=0).tolist(), (places.max(axis=0) + 1).tolist()))
    layers = [
        itk_image(images, (voxels > 0).view(np.uint8))[window] for voxels in segments.values()
    ]
    layers = [sitk.DICOMOrient(layer, axes) if axes else layer for layer in layers]
    image = sitk.Compose(layers) if len(layers) > 1 else layers[0]
    for layer, name in enumerate(segments):
        fields = {"ID": f"Segment_{layer + 1}", "Name": name, "LabelValue": 1, "Layer": layer}
        for key, value in fields.items():
            image.SetMetaData(f"Segment{layer}_{key}", str(value))
    return save(image, path)


def save_seg(images, segments, path, kind="BINARY"):
    """Named masks as a DICOM segmentation, without its empty frames."""
    described = [
        describe_segment(number, name, codes.SCT.Lesion, Uids())
        for number, name in enumerate(segments, start=1)
    ]
    planes = np.stack([voxels > 0 for voxels in segments.values()], axis=-1).view(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    seg.Segmentation(images, planes, kind, described, **new_series(300, "marks", Uids())).save_as(
        path
    )
    return path


MASK_FORMATS = {
    "P.nii.gz": lambda images, voxels, path: save(itk_image(images, voxels), path, "RAS"),
    "P.nrrd": lambda images, voxels, path: save(itk_image(images, voxels * 255), path, "ASL"),
    "P.seg.nrrd": lambda images, voxels, path: save_slicer(images, {"a": voxels}, path, "LPS"),
    "1-1.dcm": lambda images, voxels, path: save_seg(images, {"a": voxels}, path),
}
