"""This module keeps `study.json`: a study's original defaults, and the patients it trained on."""

from collections.abc import Collection, Mapping
from typing import Any

from breastcad.cohort.paths import BranchPaths
from breastcad.errors import InputError
from breastcad.io.locks import holding
from breastcad.io.records import Record
from breastcad.models.migration import FORMAT, defaults_of
from breastcad.models.ready import keep_ready_model
from breastcad.settings.nested import merged
from breastcad.settings.run import branch_defaults

IDS_SHOWN = 20


class StudyRecord(Record, frozen=True):
    """A StudyRecord is the content of one branch's `study.json`."""

    format: int = FORMAT
    defaults: dict[str, Any] = {}
    """These are the branch's defaults in the release that began the study. Format 1 kept none."""
    patients: list[str]


def is_format_1(paths: BranchPaths) -> bool:
    """Return whether the branch has format-1 results that no later release has migrated."""
    return not paths.study.exists() and any(
        any(paths.folder.glob(pattern)) for pattern in paths.format_1_results
    )


def earlier_defaults(paths: BranchPaths, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the study's original defaults, where they differ from the current ones.

    `config` is the branch's section of the settings. A key is left out if `config` gives it a value
    other than the current default.
    """
    if paths.study.exists():
        study = StudyRecord.read(paths.study)
        began_with = merged(defaults_of(study.format, paths.modality), study.defaults)
    else:
        began_with = defaults_of(1, paths.modality) if is_format_1(paths) else {}
    return _differences(began_with, branch_defaults(paths.modality), config)


def record_study(paths: BranchPaths, patients: Collection[str], latest_defaults: bool) -> None:
    """Record that training on `patients` is about to begin, and copy in the ready model.

    A study that has begun keeps its defaults and its ready model, unless `latest_defaults` is set.
    """
    with holding(paths.study_lock):
        study = StudyRecord(defaults=branch_defaults(paths.modality), patients=[])
        if paths.study.exists() and not latest_defaults:
            study = StudyRecord.read(paths.study)
        keep_ready_model(paths, latest_defaults)
        study.model_copy(update={"patients": sorted(patients)}).write(paths.study)


def refuse_vanished(paths: BranchPaths, present: Collection[str], accepted: bool) -> None:
    """Raise `InputError` if patients of the study are not `present`, as after a bad mount.

    Call it before removing anything. If their loss is `accepted`, drop them from the record
    instead.
    """
    if not paths.study.exists():
        return
    study = StudyRecord.read(paths.study)
    gone = sorted(set(study.patients).difference(present))
    if gone and not accepted:
        more = f" and {len(gone) - IDS_SHOWN} more" if len(gone) > IDS_SHOWN else ""
        raise InputError(
            f"The images of {len(gone)} of the {len(study.patients)} patients on whom the "
            f"{paths.modality} study was trained are missing or no longer usable: "
            f"{', '.join(gone[:IDS_SHOWN])}{more}. Nothing has been removed. Check that the whole "
            "archive is mounted, and run again. If they have left the study, run once with "
            "`--config accept_departures=true`, which trains again without them."
        )
    staying = [patient for patient in study.patients if patient not in gone]
    study.model_copy(update={"patients": staying}).write(paths.study)


def _differences(
    earlier: Mapping[str, Any], today: Mapping[str, Any], config: Mapping[str, Any]
) -> dict[str, Any]:
    different = {}
    for key in [key for key in earlier if key in today and earlier[key] != today[key]]:
        values = earlier[key], today[key], config.get(key, today[key])
        if all(isinstance(value, Mapping) for value in values):
            if inner := _differences(*values):
                different[key] = inner
        elif values[2] == today[key]:
            different[key] = earlier[key]
    return different
