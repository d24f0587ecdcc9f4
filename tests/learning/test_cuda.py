"""The wheels here are stand-ins: copies of one small system library, which need no GPU."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np

from harness.support import run

CODE = """
import ctypes, os, sys
sys.path.insert(0, sys.argv[1])
from breastcad.learning import exiting_at_once
with exiting_at_once():
    ctypes.CDLL(sys.argv[2])
    print(os.environ["XLA_FLAGS"], open("/proc/self/maps").read())
"""


def test_the_wheels_are_preferred_to_a_toolkit_on_the_library_path(tmp_path):
    (library,) = Path(np.__file__).parents[1].glob("numpy.libs/libquadmath*")
    wheels, toolkit = tmp_path / "my site/nvidia", tmp_path / "toolkit"
    for folder in (wheels / "cuda_nvcc", wheels / "cudnn/lib", toolkit):
        folder.mkdir(parents=True)
    shutil.copy(library, wheels / "cudnn/lib/libcudnn.so.9")
    shutil.copy(library, toolkit)  # Under the name by which it is asked for.
    node = os.environ | {"LD_LIBRARY_PATH": str(toolkit), "XLA_FLAGS": "--xla_dump_to=x"}
    output = run([sys.executable, "-c", CODE, str(wheels.parent), library.name], env=node).output
    assert f'--xla_dump_to=x --xla_gpu_cuda_data_dir="{wheels}/cuda_nvcc"' in output
    assert f"{wheels}/cudnn/lib/libcudnn.so.9" in output
    assert str(toolkit) not in output
