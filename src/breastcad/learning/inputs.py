"""This module builds the stream of batches that a network is trained on."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import tensorflow as tf

from breastcad.learning.pool import InputPool, Sampler, SeededSampler

as_written: Callable[[Callable[..., Any]], Any] = tf.autograph.experimental.do_not_convert
"""This decorator turns off AutoGraph for a function, since rewriting takes longer than tracing."""


class BatchRequest(NamedTuple):
    """A BatchRequest describes the stream of batches that the trainer needs."""

    seed: int
    first_step: int
    """This is the number of steps that have been taken already."""
    size: int
    """This is the number of examples in a step, over all devices."""
    share: int
    """This is the number of examples in a step on one device."""
    processes: int
    """This many worker processes may prepare the batches."""
    cleanup: ExitStack
    """This stack is closed once the trainer has taken its last batch from the stream."""


Batches = Callable[[BatchRequest], tf.data.Dataset]
"""A Batches function returns an endless stream, with one device's share in each element.

For a job to resume exactly, a step's examples must depend on the seed and the step alone.
"""


def sampled(sampler: Sampler) -> Batches:
    """Return a `Batches` function that draws each step's batch from a sampler.

    The sampler must be picklable, and the shapes of its arrays must not vary.
    """

    def batches(request: BatchRequest) -> tf.data.Dataset:
        draw = SeededSampler(sampler, request.size, request.seed)
        example = draw(request.first_step)
        columns = tf.nest.flatten(example)
        pooled: Callable[[int], Any] = draw
        if request.processes:
            pooled = request.cleanup.enter_context(closing(InputPool(draw, request.processes)))

        @as_written
        def batch_at(step: tf.Tensor) -> Any:
            made = tf.numpy_function(
                lambda number: tf.nest.flatten(pooled(int(number))),
                [step],
                [tf.as_dtype(column.dtype) for column in columns],
                stateful=False,
            )
            shaped = map(tf.ensure_shape, tf.nest.flatten(made), (c.shape for c in columns))
            return tf.nest.pack_sequence_as(example, list(shaped))

        steps = tf.data.Dataset.counter(request.first_step)
        whole = steps.map(batch_at, num_parallel_calls=request.processes or None)
        shares = whole.rebatch(request.share, drop_remainder=True)
        return with_threads_for(request.processes, shares)

    return batches


def with_threads_for(processes: int, stream: tf.data.Dataset) -> tf.data.Dataset:
    """Give the stream a private thread pool, if it waits on worker `processes`.

    The waiting threads would otherwise be taken from the pool that runs the training step.
    """
    options = tf.data.Options()
    if processes:
        options.threading.private_threadpool_size = processes + 1
    return stream.with_options(options)
