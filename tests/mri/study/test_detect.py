"""The weights that a detector's boxes take from the tissue in which they lie."""

import numpy as np
import pytest

from breastcad.detector.inference import Detections
from breastcad.geometry.nifti import write_labels
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.mri.study.architectures import unet
from breastcad.mri.study.detect import detect_scans
from breastcad.mri.tissue.sites import Site
from breastcad.settings.detector import Detector
from tests.mri.study.made_up import LESION, scan, write_cohort


def test_lesions_with_one_rectangle_at_two_depths_each_have_their_own_weight(tmp_path, monkeypatch):
    """A score counts in full in the breast, and a quarter as much in the chest wall."""
    made = scan("P", mask="mask.nii.gz", nipples=[None])
    paths, labels = write_cohort(tmp_path, [made]), np.full((40, 4, 4), Site.BREAST, np.uint8)
    labels[15:] = Site.CHEST_WALL
    write_labels(labels, made.grid, paths.patient("P") / made.mask)
    in_breast, in_wall = [5, 6, 7], [30, 31]

    def search(_):
        for image in made.images:
            count = int(image.slice in in_breast + in_wall)
            yield Detections(np.tile(LESION.rectangle, (count, 1)), np.full(count, 0.8))

    monkeypatch.setattr(unet, "open_search", lambda *_: search)
    monkeypatch.setattr(ScanTissue, "phases", np.zeros((*made.grid.shape, 2), np.uint8))
    found = detect_scans(tmp_path, Detector(architecture="unet"), paths, ["P"])
    assert found["slice"].tolist() == in_breast + in_wall
    assert found["score"].tolist() == pytest.approx([0.8, 0.8, 0.8, 0.2, 0.2])
