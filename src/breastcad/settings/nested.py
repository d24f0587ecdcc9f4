"""This module merges and flattens settings that are held as nested mappings."""

from collections.abc import Mapping
from typing import Any

from breastcad.settings.base import SettingsGroup


def merged(base: Mapping[str, Any] | SettingsGroup, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `overrides` applied. Sections that both have are merged key by key."""
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping | SettingsGroup)
        result[key] = merged(result[key], value) if nested else value
    return result


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as one flat mapping, under dotted keys such as `training.steps`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": each for inner, each in flattened(value).items()}
        else:
            flat[key] = value
    return flat
