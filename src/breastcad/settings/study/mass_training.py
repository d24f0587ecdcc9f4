"""How a mammography run trains or fine-tunes the mass network."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from breastcad.settings.training import NetworkTraining

FINE_TUNING_RATE = 0.2
"""Trained weights are changed at this share of the learning rate."""


class MassTraining(NetworkTraining):
    steps: PositiveInt | None = None
    """Batches for each detector and classifier: about 6000 from ImageNet's weights, and 600 to
    fine-tune. With null, a study trains no network."""
    classifier_steps: PositiveInt | None = None
    """Batches for each classifier, if they are to differ from `steps`."""
    batch_size: PositiveInt = 16
    """Windows or crops a step, over all GPUs together."""
    learning_rate: PositiveFloat = 0.002
    """The peak, from which the rate falls to zero along a cosine. Fine-tuning takes a fifth."""
    members: PositiveInt = 2
    """How many detectors and classifiers are averaged. Fine-tuning keeps the number it finds."""
    start_weight: NonNegativeInt = 20
    """Fine-tuned weights are averaged with those that they started from, which count as this many
    women. So a few women change the network little."""
    validation: float = Field(0.2, gt=0, lt=1)
    """The share of a fold's training women whom its network does not see. Its scores of them fit
    the rounds and set the threshold."""
    auxiliary: tuple[str, ...] = ()
    """Further columns of the table of masses to learn, such as `shape` and `margins`. A cell may
    join several values with hyphens."""
    hold_out: PositiveInt | None = None
    """For the target `mammography_network` alone: leave out one woman in this many, by the CRC-32
    of her ID."""
