import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import yaml

from breastcad.cohort.case import Case
from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.errors import InputError
from breastcad.geometry.nifti import write_labels
from breastcad.learning.lite import LiteNetwork
from breastcad.models.card import ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.ready import recipe
from breastcad.mri.ready.chests import Chests
from breastcad.mri.ready.collages import Collages
from breastcad.mri.ready.crops import training_cancers
from breastcad.mri.ready.whole_scans import CHEST_WALLS, read_whole_scans
from breastcad.mri.study.fine_tune import FORMAT_2_READY, earlier_detectors, open_detector, verified
from breastcad.mri.tissue.chest import CHEST_NETWORK, SIGNATURE
from breastcad.mri.unet.training import WEIGHTS, starting_network
from breastcad.phantoms.mri_anatomy import make_anatomy
from breastcad.settings.mri import Mri
from breastcad.settings.run import ReadyMri
from harness.support import ROOT, configure, snakemake


@pytest.fixture
def table(tmp_path):
    """Two slices of two cancers: a disc that enhances, 32 px wide, in a box that is too loose."""
    image = np.full((100, 100, 3), 40, np.uint8)
    cv2.circle(image, (50, 50), 16, (200, 200, 40), -1)
    cv2.imwrite(str(tmp_path / "crop.png"), image)
    box = {"top": 20, "left": 20, "bottom": 80, "right": 80, "image": "crop.png"}
    rows = {"patient": [*"aabb"], "collection": ["I-SPY2"] * 2 + ["Duke"] * 2, "z_mm": [0, 4] * 2}
    pd.DataFrame(rows | box).to_csv(tmp_path / "crops.csv")
    return tmp_path / "crops.csv"


@pytest.fixture(scope="module")
def whole_scans(tmp_path_factory):
    """A phantom under the name of each outlined scan."""
    folder = tmp_path_factory.mktemp("scans")
    made = make_anatomy(np.random.default_rng(0), (8, 100, 100), lesions=0)
    grid = made.grid._replace(corner_mm=(-170, -110, -50))
    for name in pd.read_csv(CHEST_WALLS)["scan"].unique():
        write_labels(np.uint16(100 * made.suppressed), grid, folder / f"{name}_pre.nii")
    return folder


def test_no_duke_patient_is_trained_on(table):
    assert [cancer.patient for cancer in training_cancers(table)] == ["a"]


def test_a_missing_crop_or_scan_is_named(table):
    table.with_name("crop.png").unlink()
    with pytest.raises(InputError, match=r"crop\.png is missing"):
        training_cancers(table)
    with pytest.raises(InputError, match="lacks the scan lisbon-03"):
        read_whole_scans(table.parent)


def test_a_window_s_targets_lie_on_its_cancers(table, whole_scans):
    collages = Collages(training_cancers(table), read_whole_scans(whole_scans)[:1])
    images, targets, weights = collages.batch(60, np.random.default_rng(0))
    assert np.isfinite(images).all()
    gain, background = images[:, ::2, ::2, 1], images[:, ::2, ::2, 4]
    assert 0.4 < targets.any(axis=(1, 2)).mean() < 0.9
    assert np.mean((gain > background)[targets == 1]) > 0.95
    assert np.median(gain[targets == 1]) > 10 * np.median(gain[(targets == 0) & (weights > 0)])


def test_the_chest_lies_behind_its_outline(whole_scans):
    """On the third outline of lisbon-03, the wall passes the midline at y = 60 mm."""
    scan = read_whole_scans(whole_scans)[0]
    rows_mm = -110 + 3.4 * (np.arange(100) + 0.5)
    assert np.interp(0, scan.chest_mm[4, :70, 50], rows_mm[:70]) == pytest.approx(59, abs=4)
    images, targets, _ = Chests([scan]).batch(20, np.random.default_rng(0))
    assert np.isfinite(images).all()
    assert targets[:, -1, :, 0].mean() > 0.5 > 10 * targets[:, 0, :, 0].mean()


def test_the_shipped_model_is_the_recipes_and_is_small(tmp_path):
    model = ready_models()["mri"]
    shutil.copytree(model, tmp_path, dirs_exist_ok=True)
    patients = [str(number) for number in range(ModelCard.read(model).training_patients)]
    training = recipe.TRAINING.model_copy(update={"steps": ReadyMri().steps})
    recipe.describe(tmp_path, patients, training)
    for folder in ("", "fold-01"):
        ours, shipped = (ModelCard.read(each / folder) for each in (tmp_path, model))
        assert ours.model_dump(exclude={"version"}) == shipped.model_dump(exclude={"version"})
    assert sum(path.stat().st_size for path in model.rglob("*")) < 5e6


def test_the_preset_fine_tunes_the_ready_detector_and_knows_its_patients():
    settings = Mri(**yaml.safe_load((ROOT / "config/ready.yaml").read_text())["mri"])
    (folder,) = earlier_detectors(settings.training.start_from)
    names = ["ACRIN-6698-102212", "ISPY2_102212", "Breast_MRI_015"]
    cases = [Case(patient=name, name="1.2", was_read=True, lesions=1) for name in names]
    assert open_detector(folder).seen(cases) == set(names[:2])


def test_the_copy_for_litert_gives_the_saved_weights_map():
    folder = ready_models()["mri"] / "fold-01"
    images = np.zeros((1, 48, 64, 5), np.float32)
    images[..., 0], images[:, 20:32, 20:32, :4] = 0.1, (0.25, 0.4, 0.3, 0.3)
    found = LiteNetwork.open(folder / LITE_DETECTOR, None).run(SIGNATURE, images=images)["logits"]
    assert found[0, 13, 13] > 0 > found[0, 13, 25]
    np.testing.assert_allclose(found, starting_network(folder)(images), atol=0.03)


def test_format_2_s_detector_is_not_fine_tuned_as_a_unet():
    with pytest.raises(InputError, match="is not a U-Net"):
        starting_network(FORMAT_2_READY / "fold-01")


@pytest.mark.parametrize("name", [LITE_DETECTOR, WEIGHTS])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"other")])
def test_a_damaged_or_missing_network_is_named(tmp_path, name, damage):
    folder = shutil.copytree(ready_models()["mri"] / "fold-01", tmp_path / "fold-01")
    verified(open_detector(folder))
    damage(folder / name)
    with pytest.raises(InputError, match=f"{name} is damaged or missing"):
        verified(open_detector(folder))


@pytest.mark.slow
def test_the_target_builds_a_folder_like_the_shipped_one(table, whole_scans, tmp_path_factory):
    def files(model):
        return {path.relative_to(model) for path in model.rglob("?*.*") if path.suffix != ".md"}

    run = configure(tmp_path_factory.mktemp("run"))
    assert "names no table" in snakemake(run, "ready_models", check=False).output
    configure(
        run,
        ready_models={"mri": {"crops": table, "scans": whole_scans, "steps": 2, "chest_steps": 1}},
    )
    assert snakemake(run, "ready_models").rules["mri_ready_model"] == 1
    built = run / "results/ready_models/mri"
    assert files(built) == files(ready_models()["mri"])
    card = verified(open_detector(built / "fold-01")).card
    assert (card.training_patients, card.settings["training"]["steps"]) == (1, 2)
    assert LITE_DETECTOR in card.networks
    assert SIGNATURE in LiteNetwork.open(built.with_name(CHEST_NETWORK.name), None).signatures
    assert snakemake(run, "ready_models").jobs == []
