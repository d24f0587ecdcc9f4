"""This module makes TensorFlow use the CUDA of NVIDIA's wheels, and not the node's own toolkit."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

LIBRARIES = (
    "cuda_runtime/lib/libcudart.so.*",
    "nvjitlink/lib/libnvJitLink.so.*",
    "cuda_nvrtc/lib/libnvrtc*.so.*",
    "cublas/lib/libcublasLt.so.*",
    "cublas/lib/libcublas.so.*",
    "cusparse/lib/libcusparse.so.*",
    "cusolver/lib/libcusolver.so.*",
    "cufft/lib/libcufft.so.*",
    "cudnn/lib/libcudnn.so.*",
    "cudnn/lib/libcudnn_graph.so.*",
    "cudnn/lib/libcudnn_ops.so.*",
    "cudnn/lib/libcudnn_*.so.*",
    "nccl/lib/libnccl.so.*",
)
"""The libraries are loaded in this order, in which each comes after those that it links to."""
DATA_FLAG = "--xla_gpu_cuda_data_dir"


def prefer_wheels() -> None:
    """Point XLA and the dynamic linker at NVIDIA's wheels, if they are installed.

    Call this before TensorFlow is imported.
    """
    folders = (Path(entry, "nvidia") for entry in sys.path)
    wheels = next((folder for folder in folders if (folder / "cuda_nvcc").is_dir()), None)
    if wheels is None:
        return
    # XLA looks for ptxas and libdevice here, and only then on PATH and in /usr/local/cuda.
    flags = os.environ.get("XLA_FLAGS", "")
    if DATA_FLAG not in flags:
        os.environ["XLA_FLAGS"] = f'{flags} {DATA_FLAG}="{wheels / "cuda_nvcc"}"'.strip()
    # LD_LIBRARY_PATH, which `module load cuda` sets, overrules TensorFlow's path to the wheels.
    # A library that is loaded already overrules both.
    if os.environ.get("LD_LIBRARY_PATH"):
        for library in (path for pattern in LIBRARIES for path in sorted(wheels.glob(pattern))):
            with suppress(OSError):  # TensorFlow reports any that it needs and cannot load.
                ctypes.CDLL(str(library))
