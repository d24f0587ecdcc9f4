"""This module loads the weights of timm's PyTorch modules into Keras layers."""

from collections.abc import Mapping
from typing import Any

import tf_keras as keras

Tensors = Mapping[str, Any]
"""Tensors maps names to the arrays of a `model.safetensors` file."""

VARIABLES = {
    "kernel": ("weight", (2, 3, 1, 0)),
    "depthwise_kernel": ("weight", (2, 3, 0, 1)),
    "bias": ("bias", None),
    "gamma": ("weight", None),
    "beta": ("bias", None),
    "moving_mean": ("running_mean", None),
    "moving_variance": ("running_var", None),
}
"""This maps each Keras variable to its name in PyTorch and the transposition that it needs."""


def load_module(layer: keras.layers.Layer, tensors: Tensors, module: str) -> None:
    """Load a built convolution, depthwise convolution or batch normalisation from `module`."""
    for variable in layer.weights:
        name, axes = VARIABLES[variable.name.rpartition("/")[2].partition(":")[0]]
        variable.assign(tensors[f"{module}.{name}"].transpose(axes))
