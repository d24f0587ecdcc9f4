"""This module opens a saved model, and refuses to score it on patients that it was trained on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from breastcad.cohort.case import Case
from breastcad.errors import InputError
from breastcad.models.card import ModelCard


@dataclass(frozen=True)
class Model:
    """A Model is a saved model's folder together with its card."""

    folder: Path
    """This folder holds the card, and the weights in their branch's format."""
    card: ModelCard
    patients: Collection[str] = ()
    """These are the IDs of the training patients, if the run that made the model is at hand.

    The model itself stores no IDs.
    """

    @classmethod
    def open(cls, folder: Path, patients: Collection[str] = ()) -> Self:
        return cls(folder, ModelCard.read(folder), patients)

    def seen(self, cases: Iterable[Case]) -> set[str]:
        """Return the patients of `cases` seen in training or tuning, by UID, pixels or ID."""
        known = set(self.card.seen)
        return {
            case.patient
            for case in cases
            if case.patient in self.patients or not known.isdisjoint(case.fingerprints)
        }

    def refuse_seen(self, cases: Iterable[Case]) -> None:
        """Refuse to score the model on cases with marks, if it was trained on any of them."""
        refuse_scoring(self.seen(case for case in cases if case.was_read))


def refuse_scoring(seen: Collection[str]) -> None:
    """Raise `InputError` if there is anyone in `seen`, the patients whom the model saw."""
    if seen:
        raise InputError(
            f"The model saw {len(seen)} of these patients in training, such as {min(seen)}, so "
            "its score would be optimistic. Remove them, or predict without marks."
        )
