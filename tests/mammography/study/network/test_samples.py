import numpy as np
import pytest

from breastcad.mammography.prepare.network.maps import STRIDE
from breastcad.mammography.study.network.crops import CropSampler
from breastcad.mammography.study.network.mining import Hotspot, Hotspots
from breastcad.mammography.study.network.windows import WindowSampler


def batch(samples, hotspots=None):
    sampler = WindowSampler(samples, [], 96, 0.55, hotspots or Hotspots(), wide_share=0.45)
    windows, targets = sampler.batch(60, np.random.default_rng(0))
    return windows[:, ::STRIDE, ::STRIDE, 2], targets


def test_each_kind_of_mark_is_kept_and_a_damaged_image_is_left_out(samples):
    assert [(s.patient, s.kind) for s in samples] == [
        ("P0", "circles"),
        ("P1", "circles"),
        ("P3", "outlines"),
        ("P4", "label"),
    ]
    assert list(samples[1].lesions[0].traits) == ["shape=ROUND", "shape=OVAL"]
    for sample in samples[:3]:
        assert sample.lesions[0].radius * 0.4 == pytest.approx(8, rel=0.15)  # The phantom's, in mm.


@pytest.mark.parametrize("women", [slice(0, 2), slice(2, 3)])
def test_the_targets_lie_on_the_mass_however_a_window_is_turned(samples, women):
    contrast, targets = batch(samples[women])
    weights = targets.centre.sum(axis=(1, 2))
    shown = weights > 0
    assert shown.sum() > 20
    assert set(weights[shown].astype(float).round(3)) == {0.5, 1}
    assert ((contrast * targets.centre).sum(axis=(1, 2))[shown] / weights[shown]).min() > 0.25
    assert (targets.no_mass * targets.centre).sum(axis=(1, 2)).max() < 0.1
    assert contrast[targets.lesion > 0.9].mean() > 1


def test_only_a_suspicious_mark_is_a_cancer_and_its_cells_are_no_negatives(samples):
    (_, benign), (contrast, malignant) = batch(samples[:2]), batch(samples[2:3])
    assert (benign.cancer.max(), benign.no_cancer.min()) == (0, 1)
    assert contrast[malignant.cancer > 0].mean() > 1
    assert malignant.no_cancer[malignant.cancer > 0].max() < 0.1


def test_a_breast_with_an_unlocated_cancer_gives_bags_at_its_suspects_and_no_negatives(samples):
    in_the_air = Hotspots(suspects=[Hotspot(0, -900, -900, 20, 0.5)])
    contrast, targets = batch(samples[3:], in_the_air)
    assert not contrast.any()
    assert targets.unlocated.all()
    assert not np.any([targets.no_cancer, targets.no_mass, targets.lesion_weight])


def test_a_crop_is_centred_on_its_mass_and_labelled_so(samples):
    (mass,) = samples[1].lesions
    in_the_air = Hotspot(0, -200, mass.y, mass.radius, probability=0.5)
    sampler = CropSampler(samples[1:2], ["shape=OVAL", "shape=LOBED"], [in_the_air])
    crops, targets = sampler.batch(40, np.random.default_rng(0))
    centres, is_mass = crops[:, 44:52, 44:52, 2].mean(axis=(1, 2)), targets.mass == 1
    assert is_mass.sum() == 20
    assert centres[is_mass].min() > 0.5
    assert 0 < np.count_nonzero(centres[~is_mass]) < 12, "a few lie anywhere in the breast"
    assert targets.traits.tolist() == [[each, 0] for each in targets.mass]
