"""No fold is trained twice for the same content, and no result outlives a change. Real jobs."""

import json
import random
import shutil

import psutil
import pytest

from breastcad.io.result_tables import read_frame
from harness import studies
from harness.studies import EXPERIMENT, HARMLESS, change, long_jobs, models
from harness.support import breastcad, run, snakemake, snakemake_command

pytestmark = pytest.mark.slow


def copied(once, name, write, tmp_path):
    """A finished study, moved to another folder together with its archive."""
    finished = once(name, lambda folder: snakemake(write(folder)))
    return shutil.copytree(finished, tmp_path / "study", symlinks=True)


@pytest.fixture
def mri(once, tmp_path):
    return copied(once, "tiny-mri", studies.write_mri, tmp_path)


@pytest.fixture
def mammography(once, tmp_path):
    return copied(once, "tiny-mammography", studies.write_mammography, tmp_path)


def test_harmless_changes_submit_nothing(mri):
    before = models(mri)
    for name, harmless in {"the study moved": lambda _: None, **HARMLESS}.items():
        harmless(mri)
        assert long_jobs(mri, "mri") == [], name
    assert models(mri) == before
    assert "Unusable" in (mri / "results/mri/excluded.csv").read_text()
    assert snakemake(mri, "mri").jobs == []


def test_a_half_mounted_archive_stops_the_run_until_it_is_back_or_the_loss_is_confirmed(mri):
    before = models(mri)
    (mri / "archive/images/P3").rename(mri / "aside")
    stopped = snakemake(mri, check=False)
    assert stopped.code
    assert "no longer usable: P3. Nothing has been removed" in stopped.output
    assert (mri / "results/mri/patients/P3/patient.json").exists()

    (mri / "aside").rename(mri / "archive/images/P3")
    assert long_jobs(mri, "mri") == []

    shutil.rmtree(mri / "archive/images/P3")
    confirmed = snakemake(mri, "mri_plan", "--config", "accept_departures=true")
    assert "trains again: its training images changed" in confirmed.output
    assert not (mri / "results/mri/patients/P3").exists()
    assert models(mri) == before
    snakemake(mri, "mri_plan")


def test_a_copy_without_snakemakes_folder_knows_its_settings_and_drops_a_spare_fold(mri):
    shutil.rmtree(mri / ".snakemake")
    change(mri, mri={"split": {"holdout": 0.25}, "training": {"steps": 2}})
    assert "steps changed from 1 to 2" in snakemake(mri, "--dry-run").output
    assert long_jobs(mri, "mri") == [
        (rule, "default", "01") for rule in ("mri_detect", "mri_train")
    ]
    assert [fold.name for fold in (mri / EXPERIMENT).glob("fold-*")] == ["fold-01"]
    assert not (mri / "results/report.html").exists()


def test_one_run_at_a_time_trains_a_fold_and_a_killed_runs_trainer_ends(mri):
    studies.write_mammography(change(mri, mri={"training": {"steps": 100_000}}))
    before = models(mri)
    target = f"{EXPERIMENT}/fold-01/model"
    first = studies.start(mri, target, until=lambda: studies.is_training(mri))
    try:
        snakemake(mri, "results/mammography/index/index.json")
        second = run(snakemake_command(mri, target), check=False, timeout=120)
        assert second.code
        assert "Directory cannot be locked" in second.output
    finally:
        orphans = studies.kill(first, with_jobs=False)
    _, alive = psutil.wait_procs(orphans, timeout=60)
    assert [job for job in alive if job.status() != psutil.STATUS_ZOMBIE] == []
    assert models(mri) == before

    assert long_jobs(change(mri, mri={"training": {"steps": 1}}), "mri") == []


@pytest.mark.parametrize("seed", [0])
def test_after_random_changes_and_kills_the_results_are_a_fresh_runs(mri, tmp_path, seed):
    """A box that moves by a pixel trains again only the fold that learns from her."""
    draw, expected = random.Random(seed), set()
    before = models(mri)
    steps = [*draw.sample(sorted(HARMLESS), 3), "box", "kill", "kill"]
    draw.shuffle(steps)
    for step in steps:
        if step == "box":
            patient = f"P{draw.randrange(4)}"
            expected = set(before) - {f"fold-{studies.fold_testing(mri, patient)}"}
            studies.move_box(mri, patient)
        elif step == "kill":
            polls = iter(range(draw.randrange(100, 600), -1, -1))
            doomed = studies.start(mri, "mri", until=lambda polls=polls: not next(polls))
            psutil.wait_procs(studies.kill(doomed, with_jobs=draw.random() < 0.5), timeout=5)
        else:
            HARMLESS[step](mri)
    snakemake(mri, "mri")
    assert {fold for fold, model in models(mri).items() if model != before[fold]} == expected

    fresh = shutil.copytree(mri, tmp_path / "fresh", ignore=lambda *_: ["results", ".snakemake"])
    snakemake(fresh, "mri")
    assert studies.tables(mri) == studies.tables(fresh)


def test_mammography_is_classified_again_only_for_other_marks(mammography):
    results, masses = mammography / "results/mammography", mammography / "films/masses.csv"
    (mammography / "films/images/.DS_Store").write_text("Bud1")
    shutil.rmtree(mammography / ".snakemake")
    assert long_jobs(mammography) == []

    outlines = min(results.glob("pairs/*/outlines.json"))
    outlines.unlink()
    (mammography / "results/report.html").unlink()
    (results / "index/headers.sqlite").write_bytes(b"SQLite format 3")
    (mammography / "films/images/.DS_Store").unlink()
    rules = snakemake(mammography).rules
    assert (rules["mammography_subtract_pair"], rules["mammography_classify"]) == (1, 0)
    assert outlines.exists()

    before = (results / "lesions.csv").read_text().count("suspicious")
    studies.rewrite_with_an_old_date(masses, masses.read_text().replace("suspicious", "benign"))
    assert long_jobs(mammography, "mammography") == [("mammography_classify", "1", "1")]
    assert (before > 0, "suspicious" in (results / "marks.csv").read_text()) == (True, False)
    assert not (mammography / "results/report.html").exists()


def test_a_prediction_follows_its_models_content(mammography, tmp_path):
    model = shutil.copytree(mammography / "results/models", tmp_path / "models")
    command = ["predict", model, mammography / "films/images", "--out", tmp_path / "out"]
    breastcad(*command)
    card = model / "mammography/model.json"
    studies.rewrite_with_an_old_date(
        card, json.dumps(json.loads(card.read_text()) | {"threshold": 2, "suspicion_threshold": 2})
    )
    assert read_frame(tmp_path / "out/findings.csv")["above_threshold"].any()
    breastcad(*command)
    assert not read_frame(tmp_path / "out/findings.csv")["above_threshold"].any()
