import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import yaml

from breastcad.cohort.case import Case
from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.lite import LiteDetector
from breastcad.errors import InputError
from breastcad.learning.lite import LiteNetwork
from breastcad.models.card import ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.ready import recipe
from breastcad.mri.ready.collages import Collages
from breastcad.mri.ready.crops import training_crops
from breastcad.mri.study.fine_tune import earlier_detectors, open_detector, verified
from breastcad.settings.mri import Mri
from tests.support import ROOT, configure, snakemake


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
    assert card.settings["detector"] == recipe.DETECTOR.plain()
    assert card.settings["training"] == Mri(training=recipe.TRAINING).method("default")["training"]
    assert card.threshold == ModelCard.read(model / "fold-01").threshold == recipe.THRESHOLD
    assert sum(path.stat().st_size for path in model.rglob("*")) < 15e6


def test_the_preset_fine_tunes_the_ready_detector_and_knows_its_patients():
    settings = Mri(**yaml.safe_load((ROOT / "config/ready.yaml").read_text())["mri"])
    (folder,) = earlier_detectors(settings.training.start_from)
    names = ["ACRIN-6698-102212", "ISPY2_102212", "Breast_MRI_015"]
    cases = [Case(patient=name, name="1.2", was_read=True, lesions=1) for name in names]
    assert open_detector(folder).seen(cases) == set(names[:2])


def test_the_copy_for_litert_gives_the_saved_models_boxes(table):
    from breastcad.detector.loading import load

    folder = ready_models()["mri"] / "fold-01"
    lite = LiteNetwork.open(folder / LITE_DETECTOR, ModelCard.read(folder).networks[LITE_DETECTOR])
    collages, side = Collages(training_crops(table)), recipe.DETECTOR.input_px
    drawn = (collages.draw(np.random.default_rng(seed))[0] for seed in range(4))
    images = np.stack([cv2.resize(image, (side, side)) for image in drawn])
    expected, found = load(folder).detect(images), LiteDetector(lite).detect(images)
    assert found["scores"].max() > 0.5
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-4)
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=0.01)


@pytest.mark.parametrize("name", [LITE_DETECTOR, "saved_model.pb", "variables/variables.index"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"other")])
def test_a_damaged_or_missing_network_is_named(tmp_path, name, damage):
    folder = shutil.copytree(ready_models()["mri"] / "fold-01", tmp_path / "fold-01")
    verified(open_detector(folder))
    damage(folder / name)
    with pytest.raises(InputError, match=f"{name} is damaged or missing"):
        verified(open_detector(folder))


@pytest.mark.slow
def test_the_target_builds_a_folder_like_the_shipped_one(table, tmp_path_factory):
    def files(model):
        return {path.relative_to(model) for path in model.rglob("?*.*") if path.suffix != ".md"}

    run = configure(tmp_path_factory.mktemp("run"))
    assert "names no table" in snakemake(run, "ready_models", check=False).output
    configure(run, ready_models={"mri": {"crops": table, "steps": 2}})
    assert snakemake(run, "ready_models").rules["mri_ready_model"] == 1
    built = run / "results/ready_models/mri"
    assert files(built) == files(ready_models()["mri"])
    card = verified(open_detector(built / "fold-01")).card
    assert (card.training_patients, card.settings["training"]["steps"]) == (1, 2)
    assert LITE_DETECTOR in card.networks
    assert snakemake(run, "ready_models").jobs == []
