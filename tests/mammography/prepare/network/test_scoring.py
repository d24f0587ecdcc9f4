import shutil
import sys

import numpy as np
import pytest

from breastcad.errors import InputError
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.network.card import NETWORK_CARD, NETWORK_WEIGHTS
from breastcad.mammography.prepare.network.channels import channels_of
from breastcad.mammography.prepare.network.maps import Detection, ScoreMaps
from breastcad.mammography.prepare.network.scoring import load_network
from breastcad.models.ready import SHIPPED
from harness.real_pairs import phantom
from harness.support import run

READY = SHIPPED / "mammography"


def test_a_peak_between_two_cells_is_one_detection_between_them():
    values = np.full((12, 12, 3), (-20, 1.5, np.log(2)), np.float32)
    values[5, 6:8, 0], values[5, 9, 0], values[11, 2, 0] = 3, 2, 1
    first, second = ScoreMaps(values, pixel_mm=0.55).detections()
    assert first == pytest.approx((20.075, 13.475, 16, 3, 1.5))
    assert second.logit == 1  # The peak of 2 lies inside the first one's radius.


@pytest.mark.parametrize(("gain", "pixel_mm"), [(1, 0.2), (0.4, 0.5)])
def test_the_ready_network_finds_a_phantom_mass_whatever_the_grey_scale(gain, pixel_mm):
    visits, (mass,) = phantom("new", laterality="L")
    breast = find_breast(DisplayedMammogram(visits.recent, visits.pixel_mm), pixel_mm, oblique=True)
    best = load_network(READY).score(channels_of(gain * breast.pixels, breast)).detections()[0]
    truth = (np.array([mass.x, mass.y]) + 0.5) * visits.pixel_mm
    assert np.hypot(*(truth - best[:2])) < 3
    assert 2 * best.radius == pytest.approx(16, rel=0.35)


def test_the_classifier_tells_a_phantom_mass_from_the_same_place_without_it():
    scores, (_, (mass,)) = [], phantom("new", laterality="L")
    for changes in (["new"], []):
        visits, _ = phantom(*changes, laterality="L")
        breast = find_breast(DisplayedMammogram(visits.recent, visits.pixel_mm), 0.4, oblique=True)
        x, y = (np.array([mass.x, mass.y]) + 0.5) * visits.pixel_mm
        undecided = Detection(x, y, radius=8, logit=0, suspicious=0)
        channels = channels_of(breast.pixels, breast)
        scores.append(load_network(READY).classified(channels, undecided).logit)
    assert scores[0] > 0 > scores[1]


@pytest.mark.parametrize("name", [NETWORK_CARD, NETWORK_WEIGHTS])
def test_a_file_that_was_cut_short_is_named(tmp_path, name):
    folder = shutil.copytree(READY, tmp_path / "copy")
    (folder / name).write_bytes((READY / name).read_bytes()[:100])
    with pytest.raises(InputError, match=f"{name} is (missing or )?damaged"):
        load_network(folder)


def test_the_ready_model_is_small_and_the_pair_job_loads_no_heavy_library():
    assert sum(path.stat().st_size for path in READY.iterdir()) < 15e6
    code = (
        "import sys; from breastcad.mammography.prepare import job, analysis; "
        "from breastcad.models.ready import SHIPPED; "
        "analysis.load_network(SHIPPED / 'mammography'); print(*sys.modules)"
    )
    loaded = set(run([sys.executable, "-c", code]).output.split())
    assert "ai_edge_litert" in loaded
    assert not {"tensorflow", "skimage", "sklearn"} & loaded
