import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from breastcad.cohort.folds import make_folds, stratified
from breastcad.settings.study.split import Split


@given(st.dictionaries(st.text(), st.integers(0, 2), min_size=1), st.integers(2, 13))
def test_folds_hold_each_patient_once_and_share_each_stratum_evenly(strata, count):
    people = stratified({(patient,): stratum for patient, stratum in strata.items()}, seed=0)
    tests = [fold.test for fold in make_folds(people, count, Split()).values()]
    assert sorted(patient for test in tests for patient in test) == sorted(strata)
    assert all(tests)
    for stratum in range(3):
        assert np.ptp([sum(strata[patient] == stratum for patient in test) for test in tests]) <= 1
