import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breastcad.evaluation.froc import MISSED, RATES, CaseScores, Froc
from breastcad.evaluation.matching import NONE, Matches


def case(patient, lesions=(), false=()):
    return CaseScores(patient, np.array(lesions, dtype=float), np.array(false, dtype=float))


def matched(patient, scores, hits):
    """Return a case's scores, where `hits[finding, lesion]` says which hits which."""
    order = np.argsort(np.negative(scores), kind="stable")
    ranked, best = np.array(scores)[order], Matches.greedy(hits[order]).finding_of
    lesions = [MISSED if finding == NONE else ranked[finding] for finding in best]
    return case(patient, lesions, np.array(scores)[~hits.any(axis=1)])


ON_PAPER = Froc(
    [
        case("a", [0.9], [0.8, 0.2]),
        case("b", [0.7, MISSED], [0.5]),
        case("c", [0.5]),
        case("d", [], [0.6]),
    ]
)

SCORES = st.lists(st.integers(1, 9).map(lambda tenths: tenths / 10), max_size=4)
COHORTS = st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=6).map(
    lambda drawn: [case(str(n), [MISSED, *found], false) for n, (found, false) in enumerate(drawn)]
)


def test_the_curve_worked_on_paper():
    assert ON_PAPER.curve().to_numpy().tolist() == [
        [0.9, 0.00, 0.25],
        [0.8, 0.25, 0.25],
        [0.7, 0.25, 0.50],
        [0.6, 0.50, 0.50],
        [0.5, 0.75, 0.75],
        [0.2, 1.00, 0.75],
    ]


@pytest.mark.parametrize(("rate", "expected"), [(0.1, 0.25), (0.25, 0.5), (0.7, 0.5), (8, 0.75)])
def test_a_hit_tied_with_a_false_finding_counts_only_with_it(rate, expected):
    assert ON_PAPER.sensitivity(rate) == expected


def test_a_repeat_is_neither_hit_nor_false_and_a_finding_claims_one_lesion():
    hits = np.array([[1, 0, 0], [1, 0, 0], [0, 0, 0], [0, 1, 1]], dtype=bool)
    judged = matched("a", [0.4, 0.9, 0.6, 0.5], hits)

    assert judged.lesion_scores.tolist() == [0.9, 0.5, MISSED]
    assert judged.false_scores.tolist() == [0.6]


def test_sensitivity_is_undefined_without_lesions():
    assert np.isnan(Froc([case("a", false=[0.5])]).sensitivity(1))


@given(COHORTS, st.sampled_from(RATES))
def test_the_threshold_keeps_to_the_rate_and_gives_the_sensitivity(cases, rate):
    froc = Froc(cases)
    threshold = froc.threshold(rate)
    lesions = np.concatenate([own.lesion_scores for own in cases])

    assert sum(np.sum(own.false_scores >= threshold) for own in cases) <= rate * len(cases)
    assert np.mean(lesions >= threshold) == pytest.approx(froc.sensitivity(rate))


@given(COHORTS, st.sampled_from(RATES))
def test_a_weight_counts_a_case_that_many_times(cases, rate):
    weights = (np.arange(len(cases)) + 2) % 3
    repeated = [own for own, times in zip(cases, weights, strict=True) for _ in range(times)]
    assert Froc(cases).sensitivity(rate, weights * 1.0) == Froc(repeated).sensitivity(rate)


def test_the_interval_is_the_binomials_however_many_scans_a_patient_has():
    cases = [case(f"p{n}", [0.9 if n < 80 else MISSED]) for n in range(100)]
    estimate = Froc(cases * 4).metric(1).estimate(seed=0)
    assert estimate == pytest.approx((0.8, 0.8 - 1.96 * 0.04, 0.8 + 1.96 * 0.04), abs=0.015)


def test_a_large_cohort_s_resample_agrees_with_its_cases_repeated():
    rng = np.random.default_rng(0)
    cases = [CaseScores(str(n), rng.random(1), rng.random(rng.integers(30))) for n in range(400)]
    weights = rng.integers(3, size=400)
    repeated = [case for case, count in zip(cases, weights, strict=True) for _ in range(count)]
    curve = Froc(repeated).curve()
    for rate in (0.125, 2, 8, 40):
        expected = curve["sensitivity"][curve["false_per_case"] <= rate].max()
        assert Froc(cases).sensitivity(rate, weights.astype(float)) == expected


def test_the_curve_matches_picai_evals_own_matching_and_counting():
    from picai_eval import evaluate

    random = np.random.default_rng(0)
    cases, truths, maps = [], [], []
    for patient in range(20):
        # Eight places in a row, with gaps. A mark covers two of them, so findings can repeat.
        scores = (random.integers(1, 32, 8) / 32) * (random.random(8) < 0.5)
        marked = np.flatnonzero(random.random(4) < 0.4)
        found, truth = np.zeros((2, 1, 1, 16))
        found[..., ::2] = scores
        for mark in marked:
            truth[..., 4 * mark : 4 * mark + 3] = 1
        places = np.flatnonzero(scores)
        hits = places[:, None] // 2 == marked
        # Of two findings on one mark picai_eval takes either, so they are given one score.
        for mark in marked:
            on_mark = found[0, 0, 4 * mark : 4 * mark + 3]
            on_mark[on_mark > 0] = on_mark.max()
        cases.append(matched(str(patient), scores[places], hits))
        truths.append(truth)
        maps.append(found)
    theirs = evaluate(maps, truths, num_parallel_calls=1)
    curve = Froc(cases).curve()

    # Its last point is one at infinity.
    assert curve.false_per_case.tolist() == pytest.approx(theirs.lesion_FPR[:-1])
    assert curve.sensitivity.tolist() == pytest.approx(theirs.lesion_TPR[:-1])
    for rate in RATES:
        assert Froc(cases).sensitivity(rate) == pytest.approx(theirs.lesion_TPR_at_FPR(rate))


@pytest.mark.parametrize(
    ("lesions", "expected"), [([0.9, 0.6, 0.05], 0.5), ([0.9, 0.25], 0.2), ([0.05], 0.2), ([], 0.2)]
)
def test_a_threshold_is_raised_past_false_findings_that_gain_no_lesion(lesions, expected):
    froc = Froc([CaseScores("a", np.array(lesions), np.array([0.7, 0.5, 0.3, 0.2]))])
    threshold = froc.raised(froc.threshold(rate=3))
    assert threshold == np.nextafter(expected, 1)
