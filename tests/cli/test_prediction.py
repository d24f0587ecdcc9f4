import pytest

from breastcad.cli.main import main
from breastcad.external.request import PredictionRequest
from breastcad.models.card import ModelCard


@pytest.fixture
def predict(tmp_path, capsys):
    """The message with which an empty folder is refused, given each model's settings."""

    def refusal(**models):
        for modality, settings in models.items():
            card = ModelCard(
                modality=modality, settings=settings, threshold=0.5, training_patients=1, seen=[]
            )
            card.write(tmp_path / "models" / modality)
        (tmp_path / "images").mkdir()
        paths = [str(tmp_path / name) for name in ("models", "images", "out")]
        assert main(["predict", *paths[:2], "--out", paths[2]]) == 1
        return capsys.readouterr().err

    return refusal


def test_a_folder_without_images_is_not_a_matter_of_modality(predict):
    message = predict(mri={}, mammography={})
    assert "No MRI or mammogram was recognised" in message
    assert "--modality" not in message


def test_a_model_cannot_name_a_file_to_read(predict):
    assert "model.json names a file" in predict(mri={"roles": __file__})


@pytest.mark.parametrize(
    ("images", "marks", "keys"),
    [
        ("volumes", "boxes.csv", {"images", "boxes"}),
        ("volumes", "masks.csv", {"images", "masks"}),
        ("scans.csv", "volumes", {"scans", "masks"}),
        ("scans.csv", "volumes/P_0000.nii.gz", {"scans", "masks"}),
    ],
)
def test_volumes_and_masks_go_to_the_mri_model(tmp_path, images, marks, keys):
    for modality in ("mri", "mammography"):
        card = ModelCard(modality=modality, settings={}, threshold=1, training_patients=1, seen=[])
        card.write(tmp_path / "models" / modality)
    (tmp_path / "volumes").mkdir()
    (tmp_path / "volumes/P_0000.nii.gz").touch()
    for name, column in {"boxes": "start_row", "masks": "mask", "scans": "pre"}.items():
        (tmp_path / f"{name}.csv").write_text(f"patient,{column}\nP,1\n")
    request = PredictionRequest(tmp_path / images, tmp_path / "models", tmp_path / marks)
    assert keys <= request.settings()[1]["mri"].keys()
