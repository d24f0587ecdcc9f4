"""The real mammograms by source, and images of other kinds, for the check of an image's subject."""

import io
import tarfile

import cv2
import numpy as np
import pydicom

from breastcad.mammography.prepare.loading.appearance import Appearance
from harness.support import DATA

SOURCES = ("cbis", "mias", "temporal", "cdd", "mcbd")
SCANS = ("duke/Breast_MRI_001.tar.xz", "mri-scans/UCSF-BR-06.tar.xz")
SLICE_STEP = 12


def mammograms(source):
    for path in sorted((DATA / source / "images").iterdir()):
        yield path, cv2.imread(path, cv2.IMREAD_GRAYSCALE)


def mri_slices():
    """Axial and sagittal slices, as 8-bit pictures."""
    for name in SCANS:
        with tarfile.open(DATA / name, "r|xz") as archive:
            for number, member in enumerate(member for member in archive if member.isfile()):
                if number % SLICE_STEP == 0:
                    pixels = pydicom.pixel_array(io.BytesIO(archive.extractfile(member).read()))
                    yield np.uint8(255 * (pixels / np.quantile(pixels, 0.998)).clip(0, 1))


def strength(pixels):
    """The strongest sign of another subject. An image is refused above 1."""
    return max(Appearance.of(pixels).signs.values())


def refused_when_left_out(strengths, others):
    """How many of each source are refused by a limit that was set without that source.

    The limit lies midway between the other sources' mammograms and the `others`, which are not
    mammograms.
    """
    refused = {}
    for source, own in strengths.items():
        highest = max(max(values) for name, values in strengths.items() if name != source)
        refused[source] = sum(value > (highest + min(others)) / 2 for value in own)
    return refused
