"""This module builds the optimizer, and the training step over all devices."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import tensorflow as tf
import tf_keras as keras

from breastcad.settings.training import NetworkTraining

MOMENTUM = 0.9
CLIP_NORM = 10.0

Loss = Callable[[Callable[..., Any], Any], tf.Tensor]
"""A Loss maps the network and one device's share of a batch to the mean loss of that share.

The network comes with its `training` argument bound, and its outputs may be in bfloat16.
"""
OptimizerName = Literal["adam", "momentum"]


def build_optimizer(name: OptimizerName, settings: NetworkTraining, steps: int) -> Any:
    """Return an optimizer whose learning rate has a linear warm-up and a cosine decay over `steps`.

    It is one of Keras's `legacy` optimizers, which update a variable in one kernel and not in many.
    """
    warmup_steps = int(settings.warmup * steps)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=settings.learning_rate, warmup_steps=warmup_steps
    )
    legacy = keras.optimizers.legacy
    optimizer = legacy.Adam(rate) if name == "adam" else legacy.SGD(rate, MOMENTUM)
    # Reading these makes the optimizer's scalar variables, which a traced step cannot initialise.
    _ = optimizer.iterations, optimizer.learning_rate
    return optimizer


def gradient_function(network: keras.Model, loss: Loss, xla: bool) -> Any:
    """Return a function that computes one device's loss and clipped gradients for a batch.

    It has no all-reduce, so XLA can compile it. The gradients are divided by the number of devices,
    because the optimizer sums them.
    """

    def compute(batch: Any) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            value = loss(partial(network, training=True), batch)
        gradients = tape.gradient(value, network.trainable_variables)
        gradients, norm = tf.clip_by_global_norm(gradients, CLIP_NORM)
        if (replicas := network.distribute_strategy.num_replicas_in_sync) > 1:
            gradients = [None if part is None else part / replicas for part in gradients]
        # A gradient that is not finite ruins the weights, so it must show in the loss.
        return tf.where(tf.math.is_finite(norm), value, norm), gradients

    return tf.function(compute, autograph=False, jit_compile=True) if xla else compute


def step_function(network: keras.Model, gradients: Any, optimizer: Any, weight_decay: float) -> Any:
    """Return a function that trains on an iterator's next batch, and gives its loss.

    The weight decay is decoupled (Loshchilov and Hutter, ICLR 2019), and acts on kernels alone.
    """
    strategy, variables = network.distribute_strategy, network.trainable_variables
    kernels = [variable for variable in variables if variable.shape.rank > 1]

    def on_each_device(batch: Any) -> tf.Tensor:
        loss, scaled_gradients = gradients(batch)
        optimizer.apply_gradients(zip(scaled_gradients, variables, strict=True))
        return loss

    def shrink(kernel: tf.Variable, factor: tf.Tensor) -> Any:
        return kernel.assign(kernel * factor, read_value=False)

    def step(batches: Iterator[Any]) -> tf.Tensor:
        if weight_decay:
            factor = 1 - weight_decay * optimizer.learning_rate(optimizer.iterations)
            for kernel in kernels:
                strategy.extended.update(kernel, partial(shrink, factor=factor))
        return strategy.reduce("mean", strategy.run(on_each_device, (next(batches),)), axis=None)

    return tf.function(step, autograph=False)
