"""This module decides which of a woman's views can be scored when a mark has no usable image."""

from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple, Self

from breastcad.cohort.case import Note
from breastcad.grouping import grouped
from breastcad.mammography.index.manifest import Label, Laterality, ViewKey


class LostMark(NamedTuple):
    """A LostMark is a mass that a radiologist marked on a view that is absent or excluded."""

    key: ViewKey
    label: Label
    whole_breast: bool = False
    """This is true for the label of a whole breast with no image. The key's view is ignored."""

    @classmethod
    def of_breast(cls, patient: str, laterality: Laterality, label: Label) -> Self:
        return cls(ViewKey(patient, laterality, "CC"), label, whole_breast=True)

    @property
    def patient(self) -> str:
        return self.key.patient


def unscorable(kept: Mapping[ViewKey, Label | None], lost: Iterable[LostMark]) -> Iterator[Note]:
    """Yield a note for each view that must not count as read, because a mark was lost.

    `kept` maps each usable view to its worst label. If a woman's remaining marks understate her
    diagnosis, all her views are affected. Otherwise only an unmarked view of the same breast is,
    since it may show the mass.
    """
    views = grouped(kept, attrgetter("patient"))
    for patient, marks in grouped(lost, attrgetter("patient")).items():
        labels = {kept[key] for key in views.get(patient, ())}
        for key in views.get(patient, ()):
            for mark in marks:
                understated = labels.isdisjoint({mark.label, "suspicious"})
                if understated or (mark.key.laterality == key.laterality and not kept[key]):
                    yield Note(patient, _reason(mark), key.name)
                    break


def _reason(mark: LostMark) -> str:
    if mark.whole_breast:
        return (
            f"Her {mark.key.laterality} breast has a {mark.label} lesion and no usable image, so "
            "this view is left out of training and scoring: it would understate her diagnosis. "
            "Add that breast's images, or fix its row."
        )
    return (
        f"Her {mark.label} mass in the {mark.key.laterality} {mark.key.view} view cannot be used, "
        "so this view is left out of training and scoring: it would count as normal. "
        "Fix that view's image or mark."
    )
