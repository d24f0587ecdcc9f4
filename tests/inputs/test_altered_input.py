"""Input altered at random gives the clean result, or a message that names the cause.

Each test draws changes that keep the header true, and in most cases one that makes it false. A
fault that no pixel can show is not drawn: a mirror image, or another woman's possible size.
"""

import re
from itertools import permutations

import cv2
import nibabel
import numpy as np
import pytest

from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import Pair, ViewKey
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import read_pair
from breastcad.phantoms.mammography_files import VENDORS, mammogram, save
from tests.mammography.archives import RECENT, altered, rows, source
from tests.mri.altered import Run, as_nrrd, kinetics, lesion_mm, nifti, said
from tests.mri.archives import phantom

EACH = {"axis": (0, 1, 2), "keepdims": True}


def any_of(rng, choices):
    return choices[rng.integers(len(choices))]


def wrong_factor(rng, smaller, larger):
    return float(np.exp(rng.uniform(*np.log(any_of(rng, [smaller, larger])))))


def mri_fault(run, rng, kind):
    """The altered run, and a pattern for the cause."""
    match kind:
        case 0:
            return run.scaled(wrong_factor(rng, (0.001, 0.55), (1.8, 1000))), "voxel size"
        case 1:
            return run.with_affine(np.diag([*rng.choice([-1, 1], 3), 1])), "lost its geometry"
        case 2:
            return run.without_origin(), "origin"
        case 3:
            across = any_of(rng, [1, -1])
            return run.with_arrays(lambda array: array[::across, ::-1]), "orientation"
        case 4:
            turns = any_of(rng, [1, 3])
            return run.with_arrays(lambda array: np.rot90(array, turns)), "orientation"
        case 5:
            shift = rng.uniform(-3, 3)
            return run.with_values(lambda v: v + np.float32(shift) * v.std()), "intensities"
        case 6:
            power = rng.uniform(1, 4)
            return run.with_values(
                lambda v: v / np.mean(v**power, **EACH) ** (1 / power)
            ), "normalised"
    return run, "^never"


@pytest.mark.parametrize("seed", range(32))
def test_an_altered_scan(tmp_path, seed):
    rng = np.random.default_rng(seed)
    run = Run.of(phantom(seed=seed))
    clean = run.prepared(tmp_path / "clean")
    run = run.cropped(slice(rng.integers(3), None), slice(0, rng.integers(44, 65)))
    gain = np.float32(10 ** rng.uniform(-4, 2))
    run, cause = mri_fault(run.with_values(lambda v: v * gain), rng, seed % 8)
    run = run.reordered(
        any_of(rng, [*permutations(range(3))]), np.flatnonzero(rng.integers(2, size=3))
    )
    space = any_of(rng, ["RAS", "LAS", "left-posterior-superior", "right-anterior-superior-time"])
    write, suffix = any_of(
        rng,
        [
            (nifti(), ".nii.gz"),
            (nifti(nibabel.Nifti2Image, units=("micron", 0.001)), ".nii"),
            (as_nrrd(space, time_first=rng.integers(2)), ".nrrd"),
            (as_nrrd(space, units=("cm", 10), encoding="raw"), ".nrrd"),
        ],
    )
    outcome = run.prepared(tmp_path / "altered", write, suffix, split=rng.integers(2))
    if re.search(cause, said(outcome)):
        return
    assert said(outcome) == said(clean)
    assert lesion_mm(outcome) == pytest.approx(lesion_mm(clean), abs=0.1)
    assert [*kinetics(outcome)] == pytest.approx([*kinetics(clean)], rel=0.1, abs=3)


def mammogram_fault(image, pixel_mm, rng, kind):
    """The altered image from 0 to 1, its stated pixel size, and a pattern for the cause."""
    match kind:
        case 0:
            return image, pixel_mm * wrong_factor(rng, (0.1, 0.25), (3.5, 10)), "pixel size"
        case 1:
            return np.rot90(image, any_of(rng, [1, 3])), pixel_mm, "rotated"
        case 2:
            return 1 - image, pixel_mm, "negative"
        case 3:
            thickness = (image / 0.1).clip(0, 1)
            return np.exp(-rng.uniform(2, 3) * thickness - image), pixel_mm, "raw"
        case 4:
            return cv2.equalizeHist(np.uint8(255 * image)) / 255, pixel_mm, "equalised"
        case 5:
            return np.pad(image, rng.integers(60, 120), constant_values=1), pixel_mm, "^never"
    return image, pixel_mm, "^never"


def searched(image, pixel_mm, path, tags=None):
    """What the search would be given, and what the user is told."""
    image = np.ascontiguousarray(image)
    if path.suffix == ".dcm":
        vendor = VENDORS[len(image) % 2]
        header = mammogram(image, pixel_mm, ViewKey("w", "L", "MLO"), RECENT, vendor)
        save(altered(header, **tags), path)
    else:
        depth = np.uint8 if path.suffix == ".pgm" else np.uint16
        cv2.imwrite(path, np.rint(image * np.iinfo(depth).max).astype(depth))
    try:
        shown, _ = read_pair(
            Pair(patient="w", laterality="L", view="MLO", recent=source(path, pixel_mm))
        )
        breast = find_breast(shown, 0.8, oblique=False)
    except UnusableError as error:
        return None, str(error)
    tissue = breast.pixels[breast.mask]
    return (len(tissue), *np.quantile(tissue, [0.25, 0.5, 0.9]) / tissue.max()), " ".join(
        shown.warnings
    )


@pytest.mark.parametrize("seed", range(56))
def test_an_altered_mammogram(tmp_path, data, seed):
    rng = np.random.default_rng(seed)
    folder = data / ("cbis", "mias", "cdd", "mcbd")[seed % 4]
    row = any_of(rng, rows(folder / "pairs.csv"))
    image = cv2.imread(folder / row["recent"], cv2.IMREAD_GRAYSCALE) / 255
    clean, warnings = searched(image, pixel_mm := float(row["pixel_mm"]), tmp_path / "clean.png")
    assert clean, warnings
    zoom = rng.uniform(0.7, 1)
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA).clip(0, 1)
    image = np.pad(image[:, :: any_of(rng, [1, -1])], [(0, rng.integers(40)), (0, 0)])
    image, stated_mm, cause = mammogram_fault(image, pixel_mm / zoom, rng, seed % 7)
    tags = {"PatientOrientation": any_of(rng, [["A", "FR"], ["FR", "A"], None])}
    path = tmp_path / f"altered.{any_of(rng, ['dcm', 'png', 'tif', 'pgm'])}"
    result, told = searched(image, stated_mm, path, tags)
    if not re.search(cause, told):
        assert result == pytest.approx(clean, rel=0.1, abs=0.02), (row["recent"], told)
