"""The card that describes a saved model: `results/models/<modality>/model.json`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from breastcad import __version__
from breastcad.cohort.paths import Modality
from breastcad.cohort.phantom_label import TRAINED_ON_PHANTOMS
from breastcad.errors import InputError
from breastcad.io.files import write_if_changed
from breastcad.models.migration import FORMAT, migrated

CARD = "model.json"


class ModelCard(BaseModel, frozen=True):
    """All that `predict` needs beside the weights. It holds no ID and no path."""

    format: int = FORMAT
    version: str = __version__
    modality: Modality
    settings: dict[str, Any]
    """The method's part of the modality's settings, under the keys of `config.yaml`."""
    threshold: float
    """The score from which a finding counts."""
    suspicion_threshold: float | None = None
    """The suspicion from which a mammography finding counts, whatever its score."""
    reference_suspicions: list[float] = []
    """The highest suspicion of each reference woman without cancer, which gives percentiles."""
    training_patients: int
    phantoms: bool = False
    """Whether any of those were generated."""
    seen: list[str]
    """The sorted `fingerprint` of each study and image that training or tuning saw."""
    networks: dict[str, str] = {}
    """The SHA-256 of each file in the card's folder that holds a network, by its relative path."""

    @property
    def cautions(self) -> list[str]:
        """What every report of its findings must say."""
        return [TRAINED_ON_PHANTOMS] if self.phantoms else []

    def write(self, folder: Path) -> None:
        write_if_changed(folder / CARD, self.model_dump_json(indent=2))

    @classmethod
    def read(cls, folder: Path) -> "ModelCard":
        try:
            card = json.loads((folder / CARD).read_bytes())
            if card["format"] > FORMAT:
                raise InputError(
                    f"{folder} is in model format {card['format']}, and this release reads up to "
                    f"{FORMAT}. Upgrade breastcad."
                )
            settings = migrated(card["settings"], card["format"], card["modality"])
            return cls.model_validate(card | {"settings": settings})
        except (OSError, json.JSONDecodeError, KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{folder / CARD} is missing or damaged. Copy it again.") from error
