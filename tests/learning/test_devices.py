import pytest
import tensorflow as tf

from breastcad.errors import InputError
from breastcad.learning.devices import Gpu, find_gpus


@pytest.fixture
def visible(monkeypatch):
    """A node with a GPU that TensorFlow cannot use and one that it can. Lists those left on."""
    capabilities, shown = {"RTX 5090": (12, 0), "A100": (8, 0)}, []
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: list(capabilities))
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda gpus, _: shown.extend(gpus))
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", lambda *_: None)
    monkeypatch.setattr(
        tf.config.experimental,
        "get_device_details",
        lambda gpu: {"device_name": gpu, "compute_capability": capabilities[gpu]},
    )
    return shown


def test_a_job_that_was_given_an_unusable_gpu_names_it(visible):
    with pytest.raises(InputError, match="cannot use the RTX 5090"):
        find_gpus(asked=2)


def test_a_machines_own_unusable_gpu_is_left_out(visible):
    assert find_gpus(asked=0) == [Gpu("GPU:0", "A100", (8, 0))]
    assert visible == ["A100"]
