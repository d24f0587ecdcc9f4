"""This module reads and writes a saved model's card, `results/models/<modality>/model.json`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from breastcad import __version__
from breastcad.cohort.paths import Modality
from breastcad.cohort.phantom_label import TRAINED_ON_PHANTOMS
from breastcad.errors import InputError
from breastcad.io.files import write_if_changed
from breastcad.models.migration import FORMAT, migrated

CARD = "model.json"


class ModelCard(BaseModel, frozen=True):
    """A ModelCard holds all that `predict` needs beside the weights, but no ID and no path."""

    format: int = FORMAT
    version: str = __version__
    modality: Modality
    settings: dict[str, Any]
    """These are the modality's settings that define the method, keyed as in `config.yaml`."""
    threshold: float
    """A finding counts if its score is at least this."""
    suspicion_threshold: float | None = None
    """A mammography finding also counts if its suspicion is at least this, whatever its score."""
    reference_suspicions: list[float] = []
    """This lists the highest suspicion of each cancer-free reference woman, for percentiles."""
    training_patients: int
    phantoms: bool = False
    """This says whether any training patient was a generated phantom."""
    seen: list[str]
    """These are the sorted fingerprints of the studies and images used in training or tuning."""
    networks: dict[str, str] = {}
    """This maps each network file, by its path within the card's folder, to its SHA-256."""

    @property
    def cautions(self) -> list[str]:
        """Return the warnings that every report of the model's findings must show."""
        return [TRAINED_ON_PHANTOMS] if self.phantoms else []

    def write(self, folder: Path) -> None:
        write_if_changed(folder / CARD, self.model_dump_json(indent=2))

    @classmethod
    def read(cls, folder: Path) -> "ModelCard":
        """Read the card in `folder`, and migrate its settings if it has an earlier format."""
        try:
            card = json.loads((folder / CARD).read_bytes())
            if card["format"] > FORMAT:
                raise InputError(
                    f"{folder} is in model format {card['format']}, and this release reads up to "
                    f"{FORMAT}. Upgrade breastcad."
                )
            settings = migrated(card["settings"], card["format"], card["modality"])
            return cls.model_validate(card | {"settings": settings})
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder / CARD} is missing or damaged. Copy it again.") from error
