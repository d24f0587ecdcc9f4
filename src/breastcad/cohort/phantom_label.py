"""This module recognises phantoms (generated images) by UID, so that reports can flag them."""

UID_ROOT = "2.25.47078886748419530880510512821235689024."
"""Every phantom's StudyInstanceUID starts with this."""
TRAINED_ON_PHANTOMS = "The model was trained on phantoms, so it says little about real patients."


def is_phantom(study_uid: str) -> bool:
    return study_uid.startswith(UID_ROOT)
