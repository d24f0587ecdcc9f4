"""The methods text says every setting that changes a result."""

from copy import deepcopy
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
import yaml

from breastcad.errors import InputError
from breastcad.mammography.report import methods as mammography
from breastcad.models.ready import SHIPPED
from breastcad.mri.report import methods as mri
from breastcad.report.methods import statistics
from breastcad.settings.base import SettingsGroup
from breastcad.settings.nested import merged
from breastcad.settings.run import Settings, check
from harness.support import ROOT

NO_METHOD = {
    # They name the input, which the text describes by its counts.
    *"predict_with mri.images mri.boxes mri.roles mri.patients mri.patient_columns".split(),
    *"mri.scans mri.masks predict_threshold".split(),
    *"mammography.images mammography.pairs mammography.masses mammography.pairings".split(),
    *"mammography.patients mammography.patient_columns mammography.overlay_colours".split(),
    "mammography.subtraction.network",
    # They say where and how a job runs.
    *"mammography.jobs mri.training.checkpoint_seconds mri.training.require_gpus".split(),
    *"mri.training.weights_folder accept_departures".split(),
    *"mammography.training.checkpoint_seconds mammography.training.require_gpus".split(),
    "mammography.training.weights_folder",
    # A study does not read it.
    "mammography.training.hold_out",
    # It is no part of a study.
    "ready_models",
    # The text gives the counts that it led to.
    "mri.split.validation",
    # It chooses other settings' values, and the text gives those.
    "defaults",
}
FEATURES = ["area", "entropy", "mass_size", "mass_margin", "mass_rank"]
PAPER = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
VALUES = {
    "mri.experiments": [{"a": {}, "b": {"folds": 3}}],
    "mri.training.start_from": [ROOT],
    "mammography.training.start_from": [SHIPPED / "mammography"],
    "mammography.training.auxiliary": [["shape"]],
    "mammography.folds": [3],
    "mammography.subtraction.methods": [["subtraction", "recent_only"]],
    **{f"{branch}.split.table": [ROOT / "README.md"] for branch in ("mri", "mammography")},
    **{f"mammography.classification.round_{n}.features": [["area"]] for n in (1, 2)},
}
"""Other values, where none follows from a setting's type."""


def text(config):
    run = check(config)
    paragraphs = [*mri.study(run.mri), *mammography.study(run.mammography, FEATURES)]
    return " ".join([*paragraphs, statistics("scan", run.seed)])


@cache
def contexts():
    """Settings under which most others have an effect."""
    paper = merged(PAPER, {"mri": {"experiments": None}})
    rivals = [*paper["mammography"]["classification"]["rivals"], "logistic", "extra_trees"]
    every_classifier = {"mammography": {"classification": {"rivals": rivals}}}
    adapting = {
        "mri": {"training": {"start_from": ROOT}},
        "mammography": {"training": {"start_from": SHIPPED / "mammography", "steps": 10}},
    }
    training = {"mammography": {"training": {"steps": 10}}}
    configs = {}, merged(paper, every_classifier), adapting, training
    return [check(config).model_dump(mode="json") for config in configs]


def settings_in(group, above=()):
    for name, field in group.model_fields.items():
        keys = (*above, name)
        if ".".join(keys) in NO_METHOD:
            continue
        if isinstance(field.default, SettingsGroup):
            yield from settings_in(type(field.default), keys)
        else:
            yield pytest.param(keys, field.annotation, id=".".join(keys))


def choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    nested = get_origin(annotation) in (Union, UnionType, Annotated, tuple)
    return [choice for part in get_args(annotation) if nested for choice in choices(part)]


def others(value, annotation):
    """Values near `value`, of which the settings' check will accept some."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, list):
        changed = others(value[-1] if value else None, annotation)
        return [[*value[:-1], last] for last in changed]
    if isinstance(value, int | float):
        return [value + 1, value - 1, 2 * value, value / 2, value + 0.25]
    return [choice for choice in choices(annotation) if choice != value] or [0.25, 3]


@pytest.mark.parametrize(("keys", "annotation"), list(settings_in(Settings)))
def test_a_change_to_a_setting_changes_the_text(keys, annotation):
    for context in contexts():
        now = reduce(dict.__getitem__, keys, context)
        for value in VALUES.get(".".join(keys)) or others(now, annotation):
            changed = deepcopy(context)
            reduce(dict.__getitem__, keys[:-1], changed)[keys[-1]] = value
            try:
                if text(changed) != text(context):
                    return
            except InputError:
                continue
    pytest.fail(
        f"Word {'.'.join(keys)} in its branch's report/methods.py, or list it in NO_METHOD."
    )


def test_the_coarse_detector_is_named_only_where_the_network_has_one():
    ready, _, adapted, new = (mammography.study(check(c).mammography, FEATURES) for c in contexts())
    assert "ResNet-18" in ready[0]
    assert "ResNet-18" in adapted[0]
    assert "ResNet-18" not in new[0]


def test_the_papers_methods_are_named_only_where_they_ran():
    default, paper = text({}), text(PAPER)
    for words in (
        *["Inception-ResNet-V2", "162 epochs", "from scratch", "90° rotations", "6.07 %"],
        *["CLAHE (clip limit 0.01)", "Demons", "Otsu", "reduced to 13", "leave-one-patient-out"],
    ):
        assert words in paper
        assert words not in default


def test_the_features_are_those_that_a_round_used():
    assert "2 of the 5 features (mass_size, mass_margin)" in text({})
