import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from breastcad.classification.updating import LinearModel, Update

NAMES = ["old", "new", "noise"]
START = LinearModel({"old": 2.0}, -1.0)


def update(weights, regions, seed=0, **options):
    random = np.random.default_rng(seed)
    features = random.normal(1, (1, 2, 3), (regions, 3))
    labels = random.random(regions) < expit(features @ weights - 1)
    return Update(START, NAMES, features, labels, **{"penalty": 10} | options)


def women(regions):
    return np.arange(regions) // 10


def test_with_no_penalty_it_is_scikit_learns_fit():
    given = update((1, 0.5, 0), 2000, penalty=1e-6)
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(given.features, given.labels)
    scores = given.fitted().as_fitted(NAMES).score(given.features, "logistic")
    np.testing.assert_allclose(scores, expected.predict_proba(given.features)[:, 1], atol=0.002)


@pytest.mark.parametrize("slope", [2, 0.7])
def test_a_start_that_ranks_well_is_kept_even_if_it_is_miscalibrated(slope):
    kept = [update((slope, 0, 0), 300, seed).if_better(women(300)) == START for seed in range(20)]
    assert sum(kept) >= 19


def test_a_feature_that_clearly_helps_is_taken_up_unless_the_women_are_few():
    assert update((2, 1, 0), 1000).if_better(women(1000)).weights["new"] == pytest.approx(
        1, abs=0.3
    )
    assert update((2, 1, 0), 12).if_better(women(12)) == START


def test_a_rising_feature_gets_no_negative_weight():
    assert update((2, -1, 0), 1000).fitted().weights["new"] < -0.5
    assert update((2, -1, 0), 1000, never_lowered=["new"]).fitted().weights["new"] == 0


def test_a_fitted_classifier_gives_back_its_weights():
    model = LinearModel.of(START.as_fitted(NAMES), NAMES)
    assert (model.weights, model.bias) == ({"old": 2.0}, -1.0)
