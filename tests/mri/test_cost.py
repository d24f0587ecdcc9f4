import pytest

from breastcad.mri.cost import describe_cost, estimated_steps
from harness.detectors import mri_settings


def test_the_estimate_gives_the_papers_steps_for_its_cohort():
    paper = mri_settings("paper")
    assert estimated_steps(paper, paper, 922) == pytest.approx(200_000, rel=0.05)


def test_hours_are_summed_over_the_folds_and_gpus():
    small = mri_settings("small")  # Ten folds of 400 steps of 8.
    total, fold = describe_cost(small, 20, images_per_second=400 * 8 / 1800, gpus=4)
    assert total.endswith("5.0 hours, or 20.0 GPU hours")
    assert "10 × 0.50 hours" in fold
