import re
from importlib.metadata import requires

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from harness.support import BIN, ROOT, run

PINS = (ROOT / "requirements.txt").read_text().splitlines()
PURE_PYTHON = ("connection-pool", "promise", "seqeval")
"""These have no wheels, and nothing to compile."""
GPU_PINS = (ROOT / "requirements-gpu.txt").read_text().splitlines()


def test_the_lock_holds_pins_and_no_address():
    assert [pin for pin in PINS + GPU_PINS if not re.fullmatch(r"[\w.-]+==[\w.]+", pin)] == []


def test_the_conda_environment_has_the_locks_pins():
    *_, pip = yaml.safe_load((ROOT / "envs/breastcad.yaml").read_text())["dependencies"]
    assert set(pip["pip"]) <= set(PINS), "run `make lock`"
    assert any(pin.startswith("tf-models-official==") for pin in pip["pip"])


def test_the_gpu_lock_has_all_that_tensorflow_asks_for_and_a_cudnn_for_the_v100():
    pinned = dict(pin.split("==") for pin in GPU_PINS)
    wanted = [Requirement(line) for line in requires("tensorflow") if "and-cuda" in line]
    assert set(pinned) == {each.name for each in wanted}
    assert all(pinned[each.name] in each.specifier for each in wanted)
    assert Version(pinned["nvidia-cudnn-cu12"]) < Version("9.11")


def test_the_locks_avoid_an_assembler_that_miscompiles_and_a_decoder_that_rhel_8_must_build():
    pinned = dict(pin.split("==") for pin in PINS + GPU_PINS)
    assert Version(pinned["nvidia-cuda-nvcc-cu12"]) >= Version("12.6.85")
    assert pinned["pylibjpeg-libjpeg"] != "2.5.0"


def test_the_gpu_environment_adds_those_pins():
    cpu, gpu = (
        yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"][-1]["pip"]
        for name in ("breastcad", "gpu")
    )
    assert gpu == cpu + GPU_PINS, "run `make lock`"


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
def test_the_locks_install_with_no_compiler_on_rhel_8(python):
    platform = ["--python-version", python, "--python-platform", "x86_64-manylinux_2_28"]
    wheels = ["--only-binary", ":all:", *(f"--no-binary={name}" for name in PURE_PYTHON)]
    pins = ["--constraint", "requirements.txt", "--constraint", "requirements-gpu.txt"]
    command = [BIN / "uv", "pip", "compile", "pyproject.toml", "--extra", "gpu", "--no-header"]
    resolved = run([*command, *platform, *wheels, *pins], cwd=ROOT).output
    assert {pin for pin in PINS if pin.startswith("tensorflow==")} < set(resolved.splitlines())
