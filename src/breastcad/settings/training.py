"""This module defines the settings that apply to the training of any convolutional network."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from breastcad.settings.base import InputFolder, SettingsGroup

WEIGHTS_FILE = "model.safetensors"
READY = Path("ready")
"""As `start_from`, this names the models in the package. A run's folder is always absolute."""


def _ready_or_folder(given: Any, folder: ValidatorFunctionWrapHandler) -> Any:
    return READY if given in (str(READY), READY) else folder(given)


StartingModel = Annotated[InputFolder, WrapValidator(_ready_or_folder)]


class NetworkTraining(SettingsGroup):
    """Each branch's `training` section extends this one, and may change its defaults."""

    steps: PositiveInt | None = None
    """Batches to train on."""
    batch_size: PositiveInt = 64
    """Images a step, over all GPUs together."""
    learning_rate: PositiveFloat = 0.0004
    """The peak, from which the rate falls to zero along a cosine."""
    warmup: float = Field(0.03, ge=0, lt=1)
    """The share of the steps over which the rate rises to its peak."""
    pretrained: bool = True
    """Start the backbone from ImageNet weights, which are fetched from the Hugging Face hub."""
    weights_folder: InputFolder | None = None
    """Instead of the hub: a folder with the backbone's `model.safetensors`, as timm publishes."""
    start_from: StartingModel | None = None
    """The model to fine-tune: an earlier run's `results` or `models` folder, or `ready`."""
    mixed_precision: bool = True
    """On GPUs that support it (A100 and later), compute in bfloat16, with weights in float32."""
    xla: bool = True
    """On GPUs, compile each one's forward and backward pass."""
    require_gpus: bool = True
    """Stop a job that asked the scheduler for GPUs and finds none. If false, it uses CPUs."""
    checkpoint_seconds: PositiveInt = 600
    """The time between checkpoints. Changing it re-runs nothing."""

    def method(self) -> dict[str, Any]:
        """Return the settings that shape the model, without those of where and how its job runs."""
        aside = {"checkpoint_seconds", "require_gpus", "start_from", "weights_folder"}
        return self.model_dump(mode="json", exclude=aside)

    @property
    def starts_from_imagenet(self) -> bool:
        return self.pretrained and self.start_from is None
