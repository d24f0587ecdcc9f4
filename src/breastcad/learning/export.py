"""This module converts TensorFlow functions to one LiteRT file, which the module `lite` runs."""

from collections.abc import Callable, Mapping, Sequence
from tempfile import TemporaryDirectory

import tensorflow as tf

Signature = tuple[Callable[..., Mapping[str, tf.Tensor]], Sequence[tf.TensorSpec]]
"""A Signature is a function that returns named tensors, and the named specs of its inputs.

A dimension of an input may be None.
"""


def export(signatures: Mapping[str, Signature], float16: bool = True) -> bytes:
    """Return a LiteRT file of the functions and their weights, which uses only built-in operators.

    With `float16` the weights are stored in half the space. The arithmetic stays in float32.
    """
    traced = {
        name: tf.function(function, inputs, autograph=False).get_concrete_function()
        for name, (function, inputs) in signatures.items()
    }
    # Saving a Keras model itself would trace each of its layers again.
    saved = tf.train.Checkpoint(weights=[v for each in traced.values() for v in each.variables])
    with TemporaryDirectory() as folder:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(saved, folder, traced, options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, list(traced))
        if float16:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16]
        return bytes(converter.convert())
