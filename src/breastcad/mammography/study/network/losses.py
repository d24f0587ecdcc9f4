"""This module defines the detector's and the classifier's losses, each as a mean over a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from breastcad.mammography.prepare.network.maps import Map
from breastcad.mammography.study.network.architecture import CLASSIFIER_SCORES
from breastcad.mammography.study.network.crops import CropTargets
from breastcad.mammography.study.network.windows import Targets

NEGATIVE, SUSPICIOUS, SIZE, TRAITS, WHOLE_CANCER, OUTLINE = 0.3, 0.5, 0.5, 2.0, 0.3, 3.0
"""These are the weights of the loss terms. The terms for a mass's centre and for a cancer's
clearest part have a weight of 1."""

cross_entropy, softplus = tf.nn.sigmoid_cross_entropy_with_logits, tf.nn.softplus


@dataclass(frozen=True)
class Losses:
    """Terms that the samples cannot teach are omitted, so that those outputs keep their meaning.

    For example, marks that are all suspicious would teach that every mass is malignant.
    """

    masses: bool
    """This is true if any mass is marked."""
    malignancy: bool
    """This is true if both benign and suspicious masses are marked."""
    cancers: bool
    """This is true if any breast has a cancer."""

    def detector(self, network: Callable[[Any], Any], batch: tuple[Any, Targets]) -> Any:
        maps, targets = network(batch[0]), batch[1]
        outline = targets.lesion_weight * cross_entropy(targets.lesion, maps[..., Map.LESION])
        of_marks = self._of_masses(maps, targets) + OUTLINE * tf.reduce_mean(outline)
        of_cancers = _of_cancers(maps[..., Map.CANCER], targets)
        return float(self.masses) * of_marks + float(self.cancers) * of_cancers

    def classifier(self, network: Callable[[Any], Any], batch: tuple[Any, CropTargets]) -> Any:
        logits, targets = network(batch[0]), batch[1]
        of_masses = float(self.malignancy) * cross_entropy(targets.suspicious, logits[:, 1])
        of_masses += _of_traits(logits[:, CLASSIFIER_SCORES:], targets)
        return tf.reduce_mean(cross_entropy(targets.mass, logits[:, 0]) + targets.mass * of_masses)

    def _of_masses(self, maps: Any, targets: Targets) -> Any:
        suspicious = cross_entropy(targets.suspicious, maps[..., Map.SUSPICIOUS])
        at_masses = (
            softplus(-maps[..., Map.MASS])
            + SUSPICIOUS * float(self.malignancy) * suspicious
            + SIZE * abs(targets.size - maps[..., Map.SIZE])
            + _of_traits(maps[..., len(Map) :], targets)
        )
        elsewhere = targets.no_mass * _focal(maps[..., Map.MASS])
        return tf.reduce_mean(tf.reduce_sum(targets.centre * at_masses + elsewhere, (1, 2)))


def _of_cancers(logits: Any, targets: Targets) -> Any:
    """Return the multiple-instance loss of the cancer map.

    The logits of a bag of cells are averaged with their softmax as weights. Each cell of a marked
    cancer also counts a little, and cells without cancer have a focal loss.
    """
    logits, marked, unlocated, clear = (
        tf.reshape(each, (tf.shape(each)[0], -1))
        for each in (logits, targets.cancer, targets.unlocated, targets.no_cancer)
    )
    bag = tf.maximum(marked, unlocated)
    pooled = tf.reduce_sum(tf.nn.softmax(logits - 1e4 * (1 - bag)) * logits, 1)
    shares = tf.math.divide_no_nan(marked, tf.reduce_sum(marked, 1, keepdims=True))
    by_cell = WHOLE_CANCER * shares * softplus(-logits) + clear * _focal(logits)
    return tf.reduce_mean(tf.reduce_max(bag, 1) * softplus(-pooled) + tf.reduce_sum(by_cell, 1))


def _of_traits(logits: Any, targets: Targets | CropTargets) -> Any:
    if not targets.traits.shape[-1]:
        return 0.0
    return TRAITS * targets.has_traits * tf.reduce_mean(cross_entropy(targets.traits, logits), -1)


def _focal(logits: Any) -> Any:
    """Return the focal loss of negative cells (Lin et al., ICCV 2017)."""
    return NEGATIVE * tf.sigmoid(logits) ** 2 * softplus(logits)
