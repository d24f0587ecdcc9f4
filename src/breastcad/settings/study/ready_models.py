"""The tables from which the target `ready_models` builds the mammography model."""

from pydantic import PositiveInt

from breastcad.settings.base import InputFile, InputFolder, SettingsGroup


class MammographySource(SettingsGroup):
    pairs: InputFile
    masses: InputFile
    hold_out: PositiveInt
    """No network trains on one woman in this many, by the CRC-32 of her ID."""
    auxiliary: tuple[str, ...] = ()


class ReadyMammography(SettingsGroup):
    sources: dict[str, MammographySource] = {}
    """The collections to learn from, by name. Each has `pairs`, `masses`, `hold_out` and
    optionally `auxiliary`, as in `mammography`. The rounds are fitted on the women held out."""
    reference: dict[str, MammographySource] = {}
    """Collections like those, whose women held out set the thresholds and the percentiles."""
    first_steps: PositiveInt = 6000
    """Batches on the first source alone, from ImageNet's weights."""
    start_from: InputFolder | None = None
    """Instead of those: a network that has been trained on the first source's training women."""
    steps: PositiveInt = 2600
    """Batches that then fine-tune each detector on all the sources."""
    classifier_steps: PositiveInt = 1200
    """The same for each classifier."""
    coarse_steps: PositiveInt = 16000
    """Batches that train the coarse detector on all the sources, from ImageNet's weights."""
    change_examples: PositiveInt = 50000
    """The simulated pairs of visits on which the change network is trained."""
