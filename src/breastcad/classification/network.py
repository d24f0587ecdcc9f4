"""This module builds and trains the multilayer perceptron of the classifier `network`.

A job traces the training loop once for each architecture, and reuses it in all its folds.
"""

from functools import cache
from math import ceil
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from breastcad.classification.arrays import Floats, Labels
from breastcad.classification.recipe import FitPlan
from breastcad.classification.scorers import DenseLayers
from breastcad.settings.classification import Network

ADAM = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7}
"""These are Keras's defaults for Adam."""
MOMENTUM = 0.9
"""This is the momentum of batch normalisation. At Keras's default of 0.99, the moving averages
would not converge in a short training."""

# A GPU would gain little here, would round differently, and may be training a detector.
tf.config.set_visible_devices([], "GPU")


def build_network(inputs: int, normalise: bool, settings: Network, seed: int) -> Any:
    """Return an untrained Keras model from `inputs` features to the logits of the two classes.

    With `normalise`, every hidden layer but the first has batch normalisation.
    """
    keras.utils.set_random_seed(seed)
    rates = iter(np.linspace(*settings.dropout, len(settings.widths) // 2))
    layers = [keras.Input((inputs,))]
    for depth, width in enumerate(settings.widths, start=1):
        layers.append(keras.layers.Dense(width))
        if depth == 1:
            layers.append(keras.layers.GaussianNoise(settings.noise))
        elif normalise:
            layers.append(keras.layers.BatchNormalization(momentum=MOMENTUM))
        layers.append(keras.layers.ReLU())
        if depth % 2 == 0:
            layers.append(keras.layers.Dropout(float(next(rates))))
    return keras.Sequential([*layers, keras.layers.Dense(2)])


def fit_network(rows: Floats, labels: Labels, plan: FitPlan) -> DenseLayers:
    """Train the network on `rows`, of shape (regions, inputs), and return its weights."""
    settings = plan.settings.network
    trainer = _trainer(rows.shape[1], plan.round.batch_normalisation, settings, plan.seed)
    trainer.restart()
    shuffle = np.random.default_rng(plan.seed).permutation
    for _ in range(settings.epochs):
        # The last batch is filled from the first, so that none is too small to normalise.
        order = np.resize(shuffle(len(rows)), (ceil(len(rows) / settings.batch), settings.batch))
        rate = np.array(plan.round.learning_rate, np.float32)
        trainer.epoch(rows[order].astype(np.float32), labels[order].astype(np.int32), rate)
    return as_layers(trainer.model)


def as_layers(model: Any) -> DenseLayers:
    """Convert a Keras model to dense layers that compute the same log-odds at inference.

    Each batch normalisation is folded into the layer before it.
    """
    weights, biases = [], []
    for layer in model.layers:
        values = [value.astype(float) for value in layer.get_weights()]
        if isinstance(layer, keras.layers.Dense):
            weights.append(values[0])
            biases.append(values[1])
        elif isinstance(layer, keras.layers.BatchNormalization):
            scale, shift, mean, variance = values
            scale /= np.sqrt(variance + layer.epsilon)
            weights[-1], biases[-1] = weights[-1] * scale, (biases[-1] - mean) * scale + shift
    weights[-1], biases[-1] = np.diff(weights[-1]), np.diff(biases[-1])
    return DenseLayers(weights=weights, biases=biases)


class _Trainer:
    """A _Trainer minimises cross-entropy with Adam, as Keras's `fit` does.

    For speed, one graph call runs a whole epoch, and one fused kernel updates each weight tensor.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._weights = [weight.value for weight in model.trainable_variables]
        self._moments = [[tf.Variable(tf.zeros_like(w)) for _ in range(2)] for w in self._weights]
        self._step = tf.Variable(0.0)
        # The model's variables include the state of its dropout and noise.
        state = tf.nest.flatten([model.variables, self._moments, self._step])
        self._start = [(variable, variable.numpy()) for variable in state]
        batches = tf.TensorSpec((None, *model.input_shape)), tf.TensorSpec((None, None), tf.int32)
        self.epoch = tf.function(self._epoch, input_signature=[*batches, tf.TensorSpec(())])

    def restart(self) -> None:
        for variable, value in self._start:
            variable.assign(value)

    def _epoch(self, rows: Any, labels: Any, rate: Any) -> None:
        for batch in tf.range(len(rows)):
            with tf.GradientTape() as tape:
                logits = self.model(rows[batch], training=True)
                losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels[batch], logits)
                loss = tf.reduce_mean(losses)
            self._update(tape.gradient(loss, self._weights), rate)

    def _update(self, gradients: list[Any], rate: Any) -> None:
        step = self._step.assign_add(1)
        powers = {f"{beta}_power": ADAM[beta] ** step for beta in ("beta1", "beta2")}
        for weight, (m, v), gradient in zip(self._weights, self._moments, gradients, strict=True):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=m.handle, v=v.handle, grad=gradient, lr=rate, **ADAM, **powers
            )


@cache
def _trainer(inputs: int, normalise: bool, settings: Network, seed: int) -> _Trainer:
    return _Trainer(build_network(inputs, normalise, settings, seed))
