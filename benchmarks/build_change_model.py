"""Train the small network that judges `change`, on simulated visits.

    python -m benchmarks.build_change_model WORK

The examples are kept in WORK, and the network is WORK/change.tflite.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.change_examples import example
from breastcad.io.files import replacing
from breastcad.mammography.prepare.candidates.change import CHANGE_WEIGHTS, OUTCOMES

PARTS, EXAMPLES_PER_PART = 25, 2500
"""The first part is not trained on."""
EPOCHS, BATCH = 16, 64
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
CONVOLUTIONS = ((32, 4, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (96, 3, 2))
"""The channels, kernel size and stride of each."""
UNITS = 64
SYMMETRIES = 8


def examples(work: Path, part: int) -> list[np.ndarray]:
    if not (path := work / f"examples-{part}.npz").exists():
        random = np.random.default_rng(part)
        columns = zip(*(example(random) for _ in range(EXAMPLES_PER_PART)), strict=True)
        with replacing(path) as draft:
            np.savez(draft, *map(np.array, columns))
    return list(np.load(path).values())


def build(work: Path) -> None:
    cv2.setNumThreads(1)
    unseen, *parts = (examples(work, part) for part in range(PARTS))
    judge = train(*map(np.concatenate, zip(*parts, strict=True)))
    called = [judge(views.astype(np.float32), row) for views, row in zip(*unseen[:2], strict=True)]
    right = np.argmax([each["probabilities"] for each in called], axis=1) == unseen[2]
    for number, outcome in enumerate(OUTCOMES):
        print(f"{outcome}: {right[unseen[2] == number].mean():.0%} of new simulated examples")
    (work / CHANGE_WEIGHTS.name).write_bytes(export(judge))


def train(views, features, outcomes):
    """A function from one example to its probabilities, averaged over the square's symmetries."""
    import tensorflow as tf
    import tf_keras as keras

    keras.utils.set_random_seed(0)
    network, steps = _network(views, features), EPOCHS * len(views) // BATCH
    rate = keras.optimizers.schedules.CosineDecay(
        LEARNING_RATE / 20, steps - steps // 20, 0.01, None, LEARNING_RATE, steps // 20
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.AdamW(rate, WEIGHT_DECAY, jit_compile=False), loss)

    def turned(images, symmetry):
        images = tf.transpose(images, (0, 2, 1, 3)) if symmetry & 4 else images
        axes = [axis for axis in (1, 2) if symmetry & axis]
        return tf.reverse(images, axes) if axes else images  # LiteRT crashes on no axes.

    def batches():
        random = np.random.default_rng(0)
        for step in range(steps):
            rows = random.integers(len(views), size=BATCH)
            images = turned(views[rows].astype(np.float32), step % SYMMETRIES)
            yield (images, features[rows]), outcomes[rows]

    network.fit(batches(), epochs=EPOCHS, steps_per_epoch=steps // EPOCHS, verbose=2)

    def judge(views, features):
        images = tf.concat([turned(views[None], each) for each in range(SYMMETRIES)], 0)
        logits = network([images, tf.stack([features] * SYMMETRIES)])
        return {"probabilities": tf.reduce_mean(tf.nn.softmax(logits), 0)}

    inputs = {"views": views, "features": features}
    return tf.function(judge, [tf.TensorSpec(x.shape[1:], name=name) for name, x in inputs.items()])


def _network(views, features):
    import tf_keras as keras
    from tf_keras import layers

    inputs = [keras.Input(each.shape[1:]) for each in (views, features)]
    x = inputs[0]
    for convolution in CONVOLUTIONS:
        x = layers.Conv2D(*convolution, padding="same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    scaled = layers.Normalization(mean=features.mean(0), variance=features.var(0))(inputs[1])
    parts = [layers.Dense(UNITS, "relu")(each) for each in (layers.Flatten()(x), scaled)]
    x = layers.Dense(UNITS, "relu")(layers.Concatenate()(parts))
    return keras.Model(inputs, layers.Dense(len(OUTCOMES))(x))


def export(judge) -> bytes:
    import tensorflow as tf

    function, module = judge.get_concrete_function(), tf.Module()
    module.judge, module.weights = judge, list(function.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16]
    return converter.convert()


if __name__ == "__main__":
    build(Path(sys.argv[1]))
