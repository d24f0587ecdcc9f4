import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import yaml

from breastcad.cohort.case import Case
from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.lite import LiteDetector
from breastcad.errors import InputError
from breastcad.models.card import ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.ready import recipe
from breastcad.mri.ready.collages import Collages
from breastcad.mri.ready.crops import training_crops
from breastcad.mri.study.fine_tune import earlier_detectors, open_detector
from breastcad.settings.mri import Mri
from tests.support import ROOT


@pytest.fixture
def table(tmp_path):
    """Two crops of a disc that enhances, 32 px wide, in a box that is much too loose."""
    image = np.full((100, 100, 3), 40, np.uint8)
    cv2.circle(image, (50, 50), 16, (200, 200, 40), -1)
    cv2.imwrite(str(tmp_path / "crop.png"), image)
    box = {"top": 20, "left": 20, "bottom": 80, "right": 80}
    rows = {"patient": ["a", "b"], "collection": ["I-SPY2", "Duke"], "image": "crop.png", "z_mm": 0}
    pd.DataFrame(rows | box).to_csv(tmp_path / "crops.csv")
    return tmp_path / "crops.csv"


def test_no_duke_patient_is_trained_on(table):
    assert [crop.patient for crop in training_crops(table)] == ["a"]


def test_a_missing_crop_is_named(table):
    table.with_name("crop.png").unlink()
    with pytest.raises(InputError, match=r"crop\.png is missing"):
        training_crops(table)


@pytest.mark.parametrize("seed", range(5))
def test_a_collages_boxes_fit_its_cancers(table, seed):
    image, boxes = Collages(training_crops(table)).draw(np.random.default_rng(seed))
    assert boxes
    for top, left, bottom, right in np.round(boxes).astype(int):
        # A disc fills 79 % of its square, and a dark core takes up to a third of that.
        assert 0.4 < np.mean(image[top:bottom, left:right, 2] > 80) < 0.9


def test_the_shipped_model_is_the_recipes_and_is_small():
    model = ready_models()["mri"]
    card = ModelCard.read(model)
    assert card.settings == Mri(detector=recipe.DETECTOR, training=recipe.TRAINING).method(
        "default"
    )
    assert card.threshold == ModelCard.read(model / "fold-01").threshold == recipe.THRESHOLD
    assert sum(path.stat().st_size for path in model.rglob("*")) < 15e6


def test_the_preset_fine_tunes_the_ready_detector_and_knows_its_patients():
    settings = Mri(**yaml.safe_load((ROOT / "config/ready.yaml").read_text())["mri"])
    assert settings.detector == recipe.DETECTOR
    (folder,) = earlier_detectors(settings.training.start_from)
    names = ["ACRIN-6698-102212", "ISPY2_102212", "Breast_MRI_015"]
    cases = [Case(patient=name, name="1.2", was_read=True, lesions=1) for name in names]
    assert open_detector(folder).seen(cases) == set(names[:2])


@pytest.mark.parametrize("converted", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_copy_for_litert_gives_the_saved_models_boxes(table, tmp_path, converted):
    from breastcad.detector.loading import load

    folder = shutil.copytree(ready_models()["mri"] / "fold-01", tmp_path / "fold")
    if converted:
        from breastcad.detector.conversion import write_lite_copy

        (folder / LITE_DETECTOR).unlink()
        write_lite_copy(folder, recipe.DETECTOR)
    collages, side = Collages(training_crops(table)), recipe.DETECTOR.input_px
    drawn = (collages.draw(np.random.default_rng(seed))[0] for seed in range(4))
    images = np.stack([cv2.resize(image, (side, side)) for image in drawn])
    expected, found = load(folder).detect(images), LiteDetector(folder).detect(images)
    assert found["scores"].max() > 0.5
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-4)
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=0.01)


def test_a_damaged_copy_for_litert_is_named(tmp_path):
    whole = (ready_models()["mri"] / "fold-01" / LITE_DETECTOR).read_bytes()
    (tmp_path / LITE_DETECTOR).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="is damaged"):
        LiteDetector(tmp_path)
