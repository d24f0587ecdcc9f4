"""What the U-Net reads back from a fold's records."""

import numpy as np

from breastcad.cohort.folds import Fold
from breastcad.detector import records
from breastcad.geometry.grids import Box
from breastcad.io.png import encode_png
from breastcad.mri.prepare.scan import image_path
from breastcad.mri.study.training_data import read_training_images, write_fold_records
from breastcad.settings.mri import Funnel
from tests.mri.study.made_up import scan, write_cohort


def test_each_training_image_comes_back_with_its_own_ignored_region(tmp_path, monkeypatch):
    """The midline is at column 224 of 448, and the patient's left lies beyond it."""
    expected = {
        "007": (0, 224, 448, 448),
        "right": (0, 0, 448, 224),
        "bilateral": (0, 0, 448, 448),
        "unifocal": None,
    }
    on_the_right = [Box((10, 100, 50), (19, 120, 70))]
    scans = [scan(name, on_the_right) if name == "right" else scan(name) for name in expected]
    paths, png = write_cohort(tmp_path, scans), encode_png(np.zeros((448, 448, 3), np.uint8))
    for made in scans:
        (paths.patient(made.patient) / "images").mkdir()
        for image in made.images:
            image_path(paths, made, image).write_bytes(png)
    monkeypatch.setattr(records, "IMAGES_PER_FILE", 7)
    fold, folder = Fold(list(expected), [], []), tmp_path / "records"
    write_fold_records(paths, fold, Funnel(), ["bilateral"], 0, folder, ["unifocal"])
    assert len(list(folder.glob("*.tfrecord"))) > 1
    found = {(image.patient, image.ignored) for image in read_training_images(folder)}
    assert found == set(expected.items())
