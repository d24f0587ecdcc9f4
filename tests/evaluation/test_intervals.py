import numpy as np
import pytest
from scipy import stats

from breastcad.evaluation.froc import MISSED, CaseScores, Froc
from breastcad.evaluation.intervals import RESAMPLES, Metric, compare, estimate


def mean_of(values):
    return lambda weights: np.average(values, weights=weights)


def named(count):
    return [f"P{number:03}" for number in range(count)]


def test_interval_is_scipys_percentile_bootstrap():
    values = np.random.default_rng(0).exponential(size=200)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=0)
    ours = estimate(mean_of(values), named(200), seed=0)
    assert ours.value == pytest.approx(values.mean())
    assert ours[1:] == pytest.approx(theirs.confidence_interval, abs=theirs.standard_error / 3)


def test_repeating_a_patients_observations_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=30)
    once = estimate(mean_of(values), named(30), seed=0)
    assert estimate(mean_of(np.tile(values, 50)), named(30) * 50, seed=0) == pytest.approx(once)


def test_only_the_seed_decides_the_resamples():
    values, patients = np.arange(20.0), named(20)
    first = estimate(mean_of(values), patients, seed=1)
    assert estimate(mean_of(values[::-1]), patients[::-1], seed=1) == pytest.approx(first)
    assert estimate(mean_of(values), patients, seed=2) != first


def test_one_patient_gives_a_value_and_no_interval():
    statistic = mean_of([1.0, 3.0])
    np.testing.assert_equal(tuple(estimate(statistic, "AA", seed=0)), (2, np.nan, np.nan))
    assert np.isnan(compare(statistic, statistic, "AA", seed=0).p)


def test_resamples_without_the_only_case_are_left_out():
    assert estimate(lambda weights: 0.5 if weights[0] else np.nan, named(5), seed=0) == (0.5,) * 3


def test_p_value_is_near_the_paired_t_tests():
    random = np.random.default_rng(1)
    first = random.normal(scale=10, size=300)
    second = first + random.normal(size=300)
    ours = compare(mean_of(first), mean_of(second), named(300), seed=0)
    theirs = stats.ttest_rel(first, second)
    assert ours.p == pytest.approx(theirs.pvalue, abs=0.05)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=0.02)


def test_p_value_is_one_for_equals_and_never_zero():
    values = np.arange(20.0)
    assert compare(mean_of(values), mean_of(values), named(20), seed=0).p == 1
    assert compare(mean_of(values + 1), mean_of(values), named(20), seed=0).p == 2 / (RESAMPLES + 1)


def test_a_perfect_share_gets_the_exact_binomial_interval():
    exact = stats.binomtest(12, 12).proportion_ci()
    assert estimate(mean_of(np.ones(12)), named(12), seed=0) == pytest.approx((1, *exact))


@pytest.mark.parametrize(("score", "found"), [(0.9, 8), (MISSED, 0)])
def test_patients_who_all_agree_get_the_exact_binomial_interval(score, found):
    ill = [CaseScores(f"ill {n}", np.array([score]), np.empty(0)) for n in range(8)]
    well = [CaseScores(f"well {n}", np.empty(0), np.empty(0)) for n in range(5)]
    _, *interval = Froc(ill + well).metric(rate=1).estimate(seed=0)
    assert interval == pytest.approx(list(stats.binomtest(found, 8).proportion_ci()))


def test_a_few_resamples_that_differ_do_not_narrow_it():
    clear = [CaseScores(f"clear {n}", np.array([0.9]), np.empty(0)) for n in range(7)]
    doubtful = CaseScores("doubtful", np.array([0.5]), np.array([0.6]))
    value, low, _ = Froc([*clear, doubtful]).metric(rate=0.125).estimate(seed=0)
    assert value == 1
    assert low <= stats.binomtest(8, 8).proportion_ci().low + 1e-9


@pytest.mark.parametrize(("each", "low", "high"), [(0, 0, 3.689), (1, 4.795, 18.39)])
def test_a_count_on_which_all_agree_gets_the_poisson_interval(each, low, high):
    """The bounds are those of the published tables, for 0 and for 10 events."""
    rate = Metric(mean_of(np.full(10, each)), named(10), is_rate=True)
    assert rate.estimate(seed=0) == pytest.approx((each, low / 10, high / 10), abs=1e-3)
