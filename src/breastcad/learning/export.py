"""From TensorFlow functions to one file in LiteRT's format, which `lite` runs."""

from collections.abc import Callable, Mapping, Sequence
from tempfile import TemporaryDirectory

import tensorflow as tf

Signature = tuple[Callable[..., Mapping[str, tf.Tensor]], Sequence[tf.TensorSpec]]
"""A function that returns named tensors, and its named inputs. A side may be None."""


def export(signatures: Mapping[str, Signature], float16: bool = True) -> bytes:
    """Convert the functions with the weights that they use, to built-in operators alone.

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
