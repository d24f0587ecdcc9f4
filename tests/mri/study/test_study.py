"""From made-up detections to the comparison and the saved model."""

import json
import shutil
from unittest.mock import patch

import pytest

from breastcad.cohort.folds import Fold, write_splits
from breastcad.cohort.paths import FoldPaths, fold_name
from breastcad.detector.records import SUMMARY, Summary
from breastcad.errors import InputError
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.models.card import ModelCard
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.study import prediction
from breastcad.mri.study.comparison import compare_experiments
from breastcad.mri.study.experiment import score_experiment
from breastcad.mri.study.fine_tune import earlier_detectors, with_starting_detector
from breastcad.mri.study.fold_scores import score_fold
from breastcad.mri.study.model import save_model
from breastcad.mri.study.training_data import fold_patients
from breastcad.settings.mri import Mri, Scoring
from tests.mri.study.made_up import DEEP, LESION, LINKING, boxes, detections, scan, write_cohort

SCANS = {name: scan(name) for name in ("Ada", "Bea", "Cleo", "Dot", "Eve", "Fay", "Unlisted")}
ADAS_UID = "1.2.840.99.1"
SCANS["Ada"] = scan("Ada", study=ADAS_UID)
FOLDS = {
    1: Fold(train=["Dot", "Fay"], validation=["Eve"], test=["Ada", "Bea", "Cleo"]),
    2: Fold(train=["Ada", "Cleo"], validation=["Bea"], test=["Dot", "Eve", "Fay"]),
}
SCORING = Scoring(linking=LINKING, raise_threshold=False, extent="box")
THRESHOLDS = {1: 0.4, 2: 0.48}
FINDS = {
    "plain": {1: ["Eve", "Ada"], 2: ["Dot", "Eve", "Fay"]},
    "wide": {1: ["Ada", "Bea", "Cleo"], 2: ["Bea", "Dot"]},
}
"""In each fold, the experiment that finds the validation patient finds fewer test patients."""


def run_fold(paths, folder, number, finds):
    patients = fold_patients(ScanCohort.read(paths.cohort), FOLDS[number])
    patients.write(folder / "patients.json")
    rows = [boxes(SCANS[name], LESION.slices, 0.9) for name in finds]
    for name in patients.detect:
        false_scores = (0.6, THRESHOLDS[number]) if name in patients.tuning else (0.5, 0.45, 0.1)
        for n, score in enumerate(false_scores):
            rows.append(boxes(SCANS[name], LESION.slices, score, (0, 20 * n, 16, 20 * n + 16)))
    write_frame(FoldPaths(folder).detections, detections(*rows))
    for name, text in {
        "model/history.csv": "seconds\n900\n1800\n",
        "model/weights": folder.parent.name,
        f"records/{SUMMARY}": Summary(images=10, most_boxes=1, digest="").model_dump_json(),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    with patch("breastcad.mri.study.measuring.measure_findings"):  # These have no pixels.
        score_fold(paths, FoldPaths(folder), number, SCORING, seed=0)


def run_study(results):
    paths = write_cohort(results / "mri", SCANS.values(), excluded=2)
    experiments = [results / "mri/experiments" / name for name in FINDS]
    for folder in experiments:
        write_splits(folder / "splits.csv", FOLDS)
        for number, finds in FINDS[folder.name].items():
            run_fold(paths, folder / fold_name(number), number, finds)
    score_experiment(paths.experiment("plain"), None, 0)
    compare_experiments(paths, dict.fromkeys(FINDS, True), None, rate=1, seed=0)
    settings = Mri(
        scoring=SCORING, experiments={name: {"training": {"start_from": results}} for name in FINDS}
    )
    save_model(paths, {name: settings.method(name) for name in FINDS}, paths.model)


@pytest.fixture(scope="module")
def results(once):
    return once("made-up-study", run_study)


def test_validation_patients_alone_set_the_threshold(results):
    text = (results / "mri/experiments/plain/fold-01/metrics.json").read_text()
    scores = json.loads(text, parse_constant=pytest.fail)

    assert scores["tuned_on"] == "validation"
    assert scores["threshold"] == pytest.approx(0.4 * DEEP)
    assert scores["test"]["false_per_case_at_threshold"] == 2
    assert scores["test"]["patient_specificity"] is None
    assert scores["paper"]["training_hours"] == 0.5


def test_an_experiment_pools_its_test_patients_and_counts_those_left_out(results):
    folder = results / "mri/experiments/plain"
    lesions = read_frame(folder / "lesions.csv")
    top = read_frame(folder / "metrics.csv").set_index("metric").loc["top_1"]

    assert lesions.fold.tolist() == [1, 1, 1, 2, 2, 2]
    assert lesions.patient[lesions.best_score.isna()].tolist() == ["Bea", "Cleo"]
    assert (top.value, top.patients, top.excluded) == (pytest.approx(4 / 6), 6, 2 + 1)


def test_each_folds_winner_is_chosen_without_its_test_patients(results):
    table = read_frame(results / "mri/comparison.csv")

    assert table.experiment.tolist() == ["plain", "wide", "winner of plain, wide"]
    assert table.folds_won[:2].tolist() == [1, 1]
    assert table.sensitivity.tolist() == pytest.approx([4 / 6, 4 / 6, 2 / 6])
    assert table.difference[1:].tolist() == pytest.approx([0, -2 / 6])
    assert table.difference_low[1] < 0 < table.difference_high[1]
    assert table.difference_high[2] == 0  # Paired: it finds nobody whom `plain` misses.


def test_the_model_holds_the_winners_and_no_id_or_path(results):
    model = results / "models/mri"
    texts = [path.read_text() for path in model.rglob("*") if path.is_file()]

    assert [path.read_text() for path in sorted(model.glob("*/weights"))] == ["plain", "wide"]
    assert ModelCard.read(model).training_patients == 4
    assert "not evaluated" in (model / "README.txt").read_text()
    assert not [word for word in (*SCANS, str(results)) if word in "".join(texts)]


def test_without_validation_patients_training_patients_tune_and_it_says_so(results):
    patients = fold_patients(
        ScanCohort.read(results / "mri/cohort.json"), Fold(["Ada"], [], ["Bea"])
    )
    assert (patients.tuned_on, patients.tuning) == ("training", ["Ada"])


def fine_tune(run, folder, scans, **pixels):
    cohort = ScanCohort.read(write_cohort(folder, [scan("New"), *scans], pixels=pixels).cohort)
    fold = fold_patients(cohort, Fold(["New"], [], [own.patient for own in scans]))
    return with_starting_detector(fold, cohort, earlier_detectors(run))


def test_fine_tuning_starts_from_the_detector_that_never_saw_the_test_patients(results, tmp_path):
    fold = fine_tune(results, tmp_path, [SCANS["Dot"]])

    assert fold.start_from == str(results / "models/mri/fold-02")
    assert fold.seen_patients == ["Ada", "Bea", "Cleo", "New"]
    assert set(fold.seen) > set(ModelCard.read(results / "models/mri/fold-02").seen)


@pytest.mark.parametrize(
    ("other", "pixels", "models_alone"),
    [
        (scan("Renamed", study=ADAS_UID), {"Renamed": "rescaled"}, True),
        (scan("Renamed"), {"Renamed": ADAS_UID}, True),
        (scan("Ada", study="a year later"), {}, False),
    ],
    ids=["by UID", "by pixels", "by ID"],
)
def test_fine_tuning_is_refused_if_every_detector_saw_a_test_patient(
    results, tmp_path, other, pixels, models_alone
):
    run = shutil.copytree(results / "models", tmp_path / "shared") if models_alone else results
    with pytest.raises(InputError, match=r"start_from: each .* test patients"):
        fine_tune(run, tmp_path, [SCANS["Dot"], other], **pixels)


def test_one_folds_detector_alone_predicts_that_folds_findings(results, tmp_path, monkeypatch):
    model, fold = tmp_path / "model", results / "mri/experiments/wide/fold-02"
    shutil.copytree(results / "models/mri", model, ignore=shutil.ignore_patterns("fold-01"))
    cohort = write_cohort(tmp_path, [scan("Dot", [], marked=False)])
    monkeypatch.setattr(
        prediction, "detect_scans", lambda *_: read_frame(FoldPaths(fold).detections)
    )
    monkeypatch.setattr("breastcad.mri.study.measuring.measure_findings", lambda *_: None)
    prediction.predict(model, cohort, ["Dot", "Unreadable"], tmp_path)

    tested = read_frame(fold / "findings.csv").query("patient == 'Dot'").loc[:, :"above_threshold"]
    assert read_frame(tmp_path / "findings.csv")[tested.columns].equals(tested)
    assert tested.above_threshold.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("seen", "pixels"),
    [(scan("Renamed"), {"Renamed": "study of Dot"}), (scan("Dot", study="a year later"), {})],
    ids=["the same study", "another visit"],
)
def test_a_patient_seen_in_training_is_not_scored(results, tmp_path, monkeypatch, seen, pixels):
    paths = write_cohort(tmp_path, [seen], pixels=pixels)
    monkeypatch.setattr(prediction, "apply_marks", lambda *_: ScanCohort.read(paths.cohort))
    with pytest.raises(
        InputError, match=f"1 of these patients in training, such as {seen.patient}"
    ):
        prediction.mark_cohort(results / "models/mri", paths, Mri())
