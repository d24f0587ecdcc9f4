import json
import shutil
from base64 import b64encode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from breastcad.cohort.case import Case
from breastcad.errors import InputError
from breastcad.io.result_tables import write_rows
from breastcad.mammography.prepare.outcome import REGION_COLUMNS
from breastcad.mammography.study.model import ROUNDS_FILE, SavedRounds
from breastcad.mammography.study.prediction import open_model, predict, validate
from breastcad.mammography.study.rounds.final_model import write_model
from breastcad.mammography.study.rounds.fitting import RoundFitter
from breastcad.models.card import ModelCard
from harness.synthetic import random_study, results_of, study_settings


def trained(folder, study):
    settings = study_settings(rivals=["knn"], false_per_image=1.0)
    held_out = results_of(study, settings).evaluations["subtraction"]
    write_model(folder, study, held_out, RoundFitter(study, settings, seed=0))
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"), random_study(patients=40))


@pytest.fixture
def strangers():
    return random_study(patients=40, seed=1)


def test_new_patients_meet_the_rate_that_the_threshold_was_set_for(model, strangers):
    metrics = validate(predict(strangers, model), seed=0)["metrics"].set_index("metric")
    assert metrics.loc["false_per_case_at_threshold", "value"] == pytest.approx(1, abs=0.4)
    assert metrics.loc["suspicious_called_suspicious", "value"] > 0.9


def test_percentiles_of_new_women_without_cancer_are_about_uniform(model, strangers):
    reference = ModelCard.read(model).reference_suspicions
    women = predict(strangers, model).patients(reference).set_index("patient")
    marks = strangers.marks[strangers.marks["label"] == "suspicious"]
    ill = women.index.isin(strangers.patients_of(marks))
    assert len(reference) == (~ill).sum() == 10
    assert 20 < women["percentile"][~ill].mean() < 80
    assert (women["percentile"][ill] == 100).all()


def test_an_unread_woman_gets_findings_and_is_not_scored(model, strangers):
    strangers.images["was_read"] = strangers.images["patient"] != "P003"
    reading = predict(strangers, model)
    assert "P003" in set(reading.findings["patient"])
    assert set(validate(reading, seed=0)["metrics"]["patients"]) == {39}


@pytest.mark.parametrize("known_by", ["an image", "her ID"])
def test_one_patient_seen_in_training_is_enough_to_refuse_a_score(model, tmp_path, known_by):
    folder = shutil.copytree(model, tmp_path / "models/mammography")
    write_rows(
        tmp_path / "mammography/pairs.csv",
        ["patient", "status"],
        [{"patient": "P005", "status": "read"}],
    )
    seen = random_study().images["fingerprints"].iloc[0]
    patient, fingerprints = ("Renamed", seen) if known_by == "an image" else ("P005", ["later"])
    known = Case(patient=patient, name="a", was_read=True, lesions=0, fingerprints=fingerprints)
    stranger = Case(patient="New", name="b", was_read=True, lesions=0, fingerprints=["new"])
    with pytest.raises(InputError, match=f"1 of these patients .* {patient}"):
        open_model(folder).refuse_seen([stranger, known])
    open_model(folder).refuse_seen([stranger, known.model_copy(update={"was_read": False})])


def test_an_image_that_differs_a_little_from_one_seen_is_not_scored(model, strangers):
    [seen] = random_study().images["hashes"].iloc[0]
    strangers.images["hashes"].iloc[7].append(f"000{seen[3:]}")
    with pytest.raises(InputError, match=r"1 of these patients .* P007"):
        predict(strangers, model)
    strangers.images["was_read"] = False
    assert len(predict(strangers, model).findings)


def test_images_with_no_regions_are_answered(model, strangers):
    none = strangers.regions["subtraction"].head(0)[["pair", *REGION_COLUMNS]]
    reading = predict(replace(strangers, regions={"subtraction": none}), model)
    assert list(reading.by_image()["findings"]) == [0] * 40


def test_a_model_that_never_saw_a_mass_says_so(tmp_path, strangers):
    with pytest.raises(InputError, match="cannot find masses"):
        predict(strangers, trained(tmp_path, random_study(masses=0)))


def test_a_pickle_in_place_of_an_array_is_refused(model, tmp_path):
    saved, file = json.loads((model / ROUNDS_FILE).read_text()), BytesIO()
    np.save(file, np.array([{}], dtype=object))
    saved["mass"]["fitted"]["projection"]["axes"] = b64encode(file.getvalue()).decode()
    (tmp_path / ROUNDS_FILE).write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        SavedRounds.read(tmp_path)


def test_a_feature_that_was_not_measured_is_named(model, strangers):
    del strangers.regions["subtraction"]["f3"]
    with pytest.raises(InputError, match="needs the feature 'f3'"):
        predict(strangers, model)


def test_marks_that_are_of_none_of_the_women_are_refused(model, strangers):
    strangers.images["was_read"] = False
    with pytest.raises(InputError, match="nothing can be scored"):
        validate(predict(strangers, model), seed=0)
