"""Gives Keras layers the weights of timm's PyTorch modules."""

from collections.abc import Mapping
from typing import Any

import tf_keras as keras

Tensors = Mapping[str, Any]
"""The arrays of a `model.safetensors`, by name."""

VARIABLES = {
    "kernel": ("weight", (2, 3, 1, 0)),
    "depthwise_kernel": ("weight", (2, 3, 0, 1)),
    "bias": ("bias", None),
    "gamma": ("weight", None),
    "beta": ("bias", None),
    "moving_mean": ("running_mean", None),
    "moving_variance": ("running_var", None),
}
"""For each of Keras's variables, PyTorch's name and the order in which to take its axes."""


def load_module(layer: keras.layers.Layer, tensors: Tensors, module: str) -> None:
    """Load a built convolution, depthwise convolution or batch normalisation from `module`."""
    for variable in layer.weights:
        name, axes = VARIABLES[variable.name.rpartition("/")[2].partition(":")[0]]
        variable.assign(tensors[f"{module}.{name}"].transpose(axes))
