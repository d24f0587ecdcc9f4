import pandas as pd
import pytest

from breastcad.errors import InputError
from breastcad.mammography.prepare.network.card import NETWORK_WEIGHTS
from breastcad.mammography.ready.sources import indexed
from breastcad.mammography.study.network.stored import stored_members
from breastcad.models.card import ModelCard
from breastcad.models.ready import SHIPPED
from breastcad.phantoms.mammography import write_cohort
from breastcad.settings.study.ready_models import MammographySource
from harness.support import breastcad, configure, snakemake


def source(folder, women, seed, hold_out):
    pairs = write_cohort(folder, women, seed=seed, pixel_mm=0.8)
    rows = [(*pair.key, pair.recent) for pair in pairs if pair.key.view == "CC"]
    table = pd.DataFrame(rows, columns=["patient", "laterality", "view", "recent"])
    masses = pd.read_csv(folder / "masses.csv").query("view != 'MLO'")
    for name, rows in ("pairs", table), ("masses", masses):
        rows.to_csv(folder / f"{name}.csv", index=False)
    return {"pairs": folder / "pairs.csv", "masses": folder / "masses.csv", "hold_out": hold_out}


def stages(folder):
    """Return the number of layers in each member of each stage."""
    members = stored_members((folder / NETWORK_WEIGHTS).read_bytes())
    return {stage: list(map(len, each)) for stage, each in members.items()}


def test_collections_that_share_an_id_are_refused_before_any_training(tmp_path):
    sources = {
        name: MammographySource(**source(tmp_path / name, 1, seed, hold_out=2))
        for seed, name in enumerate(["north", "south"])
    }
    with pytest.raises(InputError, match="north and south both have a patient"):
        indexed(sources, tmp_path / "work")


@pytest.mark.slow
def test_the_target_builds_every_shipped_file_and_the_model_predicts(tmp_path):
    recipe = {
        "sources": {"phantoms": source(tmp_path / "source", 12, seed=1, hold_out=2)},
        "reference": {"others": source(tmp_path / "reference", 3, seed=2, hold_out=1)},
        "first_steps": 2,  # The first step changes only a classifier's last layer.
        "steps": 1,
        "coarse_steps": 1,
        "classifier_steps": 1,
        "change_examples": 20,
    }
    snakemake(configure(tmp_path, ready_models={"mammography": recipe}), "ready_models")
    built = tmp_path / "results/ready_models"
    shipped = {file.name for file in (SHIPPED / "mammography").iterdir()} - {"README.md"}
    assert {file.name for file in (built / "mammography").glob("[!.]*")} == shipped
    assert (
        ModelCard.read(built / "mammography").settings
        == ModelCard.read(SHIPPED / "mammography").settings
    )
    assert stages(built / "mammography") == stages(SHIPPED / "mammography")
    assert set(pd.read_csv(built / "mammography.csv")["source"]) == {"phantoms", "others"}
    breastcad("predict", built, tmp_path / "reference/pairs.csv", "--out", tmp_path / "found")
    assert pd.read_csv(tmp_path / "found/patients.csv")["percentile"].between(0, 100).all()
