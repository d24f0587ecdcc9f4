"""This module completes settings from an earlier format, so that they give the same method."""

from collections.abc import Mapping
from typing import Any

from breastcad.cohort.paths import Modality
from breastcad.settings.nested import merged

FORMAT = 3
"""This is the current format of saved models and studies.

Raise it in any release that adds to `EARLIER_DEFAULTS`.
"""

EARLIER_DEFAULTS: dict[int, dict[Modality, dict[str, Any]]] = {
    1: {
        "mri": {
            "funnel": {"all_marked": True},
            "preparation": {"mask": "none", "motion": "none"},
            "detector": {"pixel_mm": None, "anchor_strides": 3.0},
            "training": {
                "augmentation": {
                    "brightness": 0.05,
                    "contrast": [0.35, 1.6],
                    "channel_gain": [0.65, 1.5],
                    "mottle": 0.6,
                }
            },
            "scoring": {
                "raise_threshold": False,
                "linking": {"depth_mm": 8.0, "max_elongation": 1.25, "max_findings": None},
            },
        },
        "mammography": {
            "subtraction": {
                "segmentation": {"method": "blobs"},
                "features": {"paper": True},
                "change": "contrast",
            },
            "classification": {
                "merge_duplicates": False,
                "round_1": {"features": ["mass_*"]},
                "round_2": {
                    "features": [
                        "mass_spiculation",
                        "mass_margin",
                        "mass_roundness",
                        "mass_size",
                        "mass_contrast",
                        "mass_contrast_change",
                    ]
                },
            },
        },
    },
    2: {
        "mri": {
            "preparation": {"mask": "breast"},
            "detector": {"architecture": "faster_rcnn"},
            "scoring": {"ready_weight": 0, "extent": "box"},
        },
        "mammography": {
            "subtraction": {
                "pixel_mm": 0.2,
                "segmentation": {"method": "network_and_blobs"},
                "change": "template",
            },
            "classification": {
                "adapt": False,
                "false_per_image": 1.0,
                "round_1": {"features": ["mass_*", "network_*", "views_mass"]},
                "round_2": {
                    "features": [
                        "network_suspicious",
                        "views_suspicious",
                        "mass_spiculation",
                        "mass_contrast_change",
                    ]
                },
            },
        },
    },
}
"""For each earlier format, these settings give its method where the next one's defaults do not.

Each is the old default of a setting that changed, or the neutral value of one that was added.
"""


def defaults_of(format_: int, modality: Modality) -> dict[str, Any]:
    """Return the settings to merge over the current defaults to get the defaults of `format_`."""
    defaults: dict[str, Any] = {}
    for earlier in reversed(range(format_, FORMAT)):
        defaults = merged(defaults, EARLIER_DEFAULTS[earlier][modality])
    return defaults


def migrated(settings: Mapping[str, Any], format_: int, modality: Modality) -> dict[str, Any]:
    """Return the sections of `settings`, with `format_`'s values for keys that they lack.

    Only the keys in `EARLIER_DEFAULTS` are filled in, and no section is added.
    """
    complete = merged(defaults_of(format_, modality), settings)
    return {section: complete[section] for section in settings}
