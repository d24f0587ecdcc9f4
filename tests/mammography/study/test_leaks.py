"""Nothing that is fitted or chosen may see the patients that it is tested on."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from breastcad.classification import training
from breastcad.classification.selection import fit_projection
from breastcad.classification.training import balance
from breastcad.mammography.study.rounds.cross_validation import cross_validate
from breastcad.mammography.study.trials import main_trial
from breastcad.settings.study.split import Split
from harness.synthetic import random_study, results_of, study_settings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CHANCE = 4
"""Standard errors. Folds share training patients, so AUCs vary more than the formula says."""


@pytest.fixture(scope="module")
def noise():
    return random_study(patients=80, regions=10, masses=4, features=1000, signal=0, benign_every=5)


def errors_above_chance(study, **changes):
    """Each classifier's AUC in each round, in standard errors of the Mann-Whitney statistic."""
    trees = {"importance": 100, "random_forest": 20, "adaboost": 10, "gradient_boosting": 20}
    changes |= {"rival_selections": (), "compare_smote": False, "trees": trees}
    settings = study_settings("paper", "small", **changes)
    results, errors = results_of(study, settings), {1: {}, 2: {}}
    for round_ in errors:
        for name in [*settings.classification.rivals, settings.classification.classifier]:
            judged = results.scored_regions(main_trial(settings, round_), name)
            sizes = np.bincount(judged.labels)
            error = np.sqrt((sizes.sum() + 1) / (12 * sizes.prod()))
            errors[round_][name] = (roc_auc_score(judged.labels, judged.scores) - 0.5) / error
    return errors


def test_every_classifier_is_at_chance_without_signal(noise):
    for errors in errors_above_chance(noise).values():
        assert len(errors) == 10
        assert np.abs(list(errors.values())).max() < CHANCE, errors


def test_leaving_one_out_is_not_above_chance_without_signal():
    """Pooled, it may fall below: holding a positive out moves the positives' mean away from it."""
    study = random_study(patients=28, masses=4, features=200, signal=0)
    quick = {"classifier": "lda", "rivals": ["knn", "svm"], "selection": "t_test"}
    for errors in errors_above_chance(study, folds="leave-one-patient-out", **quick).values():
        assert max(errors.values()) < CHANCE, errors


@pytest.mark.parametrize("step", ["selection", "smote"])
def test_the_check_fails_when_a_step_is_moved_outside_the_folds(noise, step, monkeypatch):
    everyone = {}

    def project(features, labels, recipe):
        round_ = 1 if recipe.round == recipe.settings.round_1 else 2
        examples = noise.examples("subtraction", round_, recipe.settings)
        whole = examples.features[examples.counted], examples.labels[examples.counted]
        projection = fit_projection(*(whole if step == "selection" else (features, labels)), recipe)
        everyone.update(rows=projection.apply(whole[0]), labels=whole[1])
        return projection

    def balance_everyone(rows, labels, recipe):
        made = (part[len(everyone["rows"]) :] for part in balance(**everyone, plan=recipe))
        return tuple(np.concatenate(parts) for parts in zip((rows, labels), made, strict=True))

    monkeypatch.setattr(training, "fit_projection", project)
    if step == "smote":
        monkeypatch.setattr(training, "balance", balance_everyone)
    for errors in errors_above_chance(noise).values():
        assert max(errors.values()) > CHANCE, errors


@pytest.mark.parametrize("folds", [3, "leave-one-patient-out"])
def test_a_patient_has_no_say_in_her_own_model_or_threshold(folds):
    study = random_study(patients=8, signal=1)
    regions = study.regions["subtraction"].copy()
    regions.loc[1:11, "f0":] += 3
    settings = study_settings(folds=folds, classifier="lda", selection="t_test")
    before, after = (
        list(cross_validate(own, settings, seed=0))
        for own in (study, replace(study, regions={"subtraction": regions}))
    )
    for first, second in zip(before, after, strict=True):
        same = first.scores["lda"][0] == second.scores["lda"][0]
        assert same == (0 in first.regions)
        if same:
            assert (first.thresholds, first.chosen) == (second.thresholds, second.chosen)


@pytest.mark.parametrize("folds", [5, "leave-one-patient-out"])
def test_ids_that_share_an_image_share_a_fold(folds):
    study = random_study(patients=8)
    study.images["fingerprints"] = [["a"], ["b"], ["c"], ["a", "b"], ["d"], ["e"], ["f"], ["g"]]
    for round_ in (1, 2):
        made = main_trial(study_settings(folds=folds), round_).folds(study.women(), Split(), seed=0)
        tested = [fold.test for fold in made.values()]
        assert sum(map(len, tested)) == 8
        assert any({"P000", "P001", "P003"} <= set(fold) for fold in tested)


def test_a_holdout_scores_its_test_patients_alone_and_never_learns_from_them():
    settings, study = study_settings(split={"holdout": "1/4"}), random_study(patients=24)
    tables = results_of(study, settings).tables()
    tested = set(tables["tables/splits"]["patient"])
    assert len(tested) == 6
    assert set(tables["findings"]["patient"]) == tested
    assert set(tables["metrics"]["validation"]) == {"hold-out"}

    regions, changed = study.regions["subtraction"], min(tested)
    regions.loc[study.patients_of(regions) == changed, "f0"] += 100
    again = results_of(study, settings).tables()["findings"]
    others = again["patient"] != changed
    assert again[others].equals(tables["findings"].loc[again.index[others]])


def test_the_users_splits_decide_who_trains_and_who_is_tested(tmp_path):
    sets = {**dict.fromkeys(range(8), "train"), 8: "test", 9: "test"}
    rows = "".join(f"P{number:03},{name}\n" for number, name in sets.items())
    (tmp_path / "splits.csv").write_text(f"patient,set\n{rows}")
    settings, study = study_settings(split={"table": tmp_path / "splits.csv"}), random_study()
    findings = results_of(study, settings).tables()["findings"]
    assert set(findings["patient"]) == {"P008", "P009"}

    regions = study.regions["subtraction"]
    regions.loc[study.patients_of(regions) == "P010", "f0"] += 100
    assert results_of(study, settings).tables()["findings"].equals(findings)
