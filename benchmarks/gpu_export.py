"""Write the compiled training step of each preset as HLO, for `gpu_time.py` on a GPU.

    python -m benchmarks.gpu_export FOLDER config:16 paper:8

The number is one GPU's share of the batch. The step is the forward and backward pass that training
compiles, in bfloat16. The weights' update and the exchange between GPUs lie outside it.
"""

import sys
from functools import partial
from pathlib import Path

import tensorflow as tf
import tf_keras as keras
from tensorflow.compiler.xla.service.hlo_pb2 import HloModuleProto

from breastcad.detector.network import build_network
from breastcad.detector.training.losses import batch_loss
from breastcad.learning.step import gradient_function
from harness.detectors import mri_settings


def step_hlo(detector, images):
    step = gradient_function(
        build_network(detector, xla=True), partial(batch_loss, detector), xla=True
    )
    batch = tf.zeros((images, detector.input_px, detector.input_px, 3), tf.uint8)
    marks = tf.zeros((images, 1, 4)), tf.zeros((images, 4))
    return step.experimental_get_compiler_ir((batch, *marks))("hlo_serialized")


def without_copies(hlo):
    """StableHLO, which JAX reads, has no `copy`. A reshape to the same shape stands in."""
    module = HloModuleProto.FromString(hlo)
    for computation in module.computations:
        for instruction in computation.instructions:
            if instruction.opcode == "copy":
                instruction.opcode = "reshape"
    return module.SerializeToString()


if __name__ == "__main__":
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    for case in sys.argv[2:]:
        preset, share = case.split(":")
        hlo = step_hlo(mri_settings(preset).detector, int(share))
        Path(sys.argv[1], f"{preset}-{share}.hlo").write_bytes(without_copies(hlo))
