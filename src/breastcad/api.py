"""This module is the Python interface: it predicts, reads a run's tables, and scores findings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple, TextIO

import pandas as pd
from pydicom import Dataset
from pydicom.misc import is_dicom
from threadpoolctl import threadpool_limits

from breastcad.cohort.paths import (
    BRANCHES,
    UNPUBLISHED,
    EvaluationPaths,
    ExternalPaths,
    MammographyPaths,
    Modality,
    MriPaths,
)
from breastcad.errors import InputError
from breastcad.evaluation.matching import HitRule
from breastcad.external.in_memory import Image, Mammogram, Scan, lay_out
from breastcad.external.inputs import (
    check_output_folder,
    given_section,
    input_settings,
    modality_of_reference,
)
from breastcad.external.prediction import Prediction, predict_in
from breastcad.external.request import PredictionRequest
from breastcad.external.scoring import ScoredTables, open_reference, score_tables
from breastcad.io.locks import locked
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.settings.run import check

__all__ = [
    "InputError",
    "Mammogram",
    "Prediction",
    "RunTables",
    "Scan",
    "ScoredTables",
    "evaluate",
    "predict",
    "read_run",
]

AnyPath = str | PathLike[str]
Findings = pd.DataFrame | AnyPath

_ONE_AT_A_TIME = Lock()
"""The loaded networks are shared between calls, and each can run in one thread at a time."""


def predict(
    images: Image | Iterable[Image],
    *,
    model: AnyPath | None = None,
    threshold: float | None = None,
    modality: Modality | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Prediction:
    """Find lesions, and return the tables that `breastcad predict` would write.

    The model stays loaded for the next call. Calls from several threads take turns.

    Args:
        images: A folder or a table, as the command takes them. Or a list of DICOM files and
            pydicom data sets, of `Mammogram`s, or of `Scan`s.
        model: A run's results or models folder. By default, the ready model is used.
        threshold: The score, from 0 to 1, from which a finding counts, in place of the model's.
        modality: `mri` or `mammography`, where the images hold both.
        settings: Input settings, laid out as `config.yaml`, such as `{"mri": {"roles": path}}`.

    Raises:
        InputError: If an argument is not valid, or holds no scan or mammogram. An image that
            cannot be read is no error, and is listed in the result's `exclusions`.

    Example:
        >>> import numpy as np
        >>> found = predict([Mammogram(np.zeros((900, 700)), 0.2, laterality="L", view="CC")])
        >>> found.exclusions["reason"].item()
        'recent-1.tif is blank: all its pixels are alike. Replace it.'
    """
    _check_options(modality, settings)
    # The matrices are small, so further BLAS threads would only spin.
    with (
        _ONE_AT_A_TIME,
        threadpool_limits(1, "blas"),
        TemporaryDirectory(prefix="breastcad-") as name,
    ):
        if isinstance(images, str | PathLike) and not _is_dicom(Path(images)):
            source, known = Path(images), None
        else:
            source, known = lay_out(_listed(images), Path(name, "images"))
        run = Path(model) if model else None
        request = PredictionRequest(source, run, None, modality or known, threshold, settings or {})
        return predict_in(Path(name), request)


def _listed(images: Any) -> list[Image]:
    """Return one image or several as a list. A string, data set or array is one image."""
    is_one = isinstance(images, str | Dataset) or hasattr(images, "shape")
    return list(images) if isinstance(images, Iterable) and not is_one else [images]


def _is_dicom(path: Path) -> bool:
    return path.is_file() and is_dicom(path)


def _check_options(modality: object = None, settings: object = None) -> None:
    if modality is not None and modality not in list(BRANCHES):
        raise InputError(f"The modality {modality!r} is not valid. Give {' or '.join(BRANCHES)}.")
    if not isinstance(settings or {}, Mapping):
        raise InputError(f"settings is {settings!r}. Give a dictionary, laid out as config.yaml.")


class RunTables(NamedTuple):
    """A RunTables holds a run's CSV files as data frames. Without marks, `lesions` is empty."""

    findings: pd.DataFrame
    lesions: pd.DataFrame
    cases: pd.DataFrame


def read_run(
    folder: AnyPath, modality: Modality | None = None, experiment: str | None = None
) -> RunTables:
    """Return the findings, lesions and cases of a finished study or prediction.

    Args:
        folder: A study's folder, its `results` folder, or the output folder of a prediction.
        modality: `mri` or `mammography`. It is needed only if the study has both.
        experiment: The name of an MRI experiment. It is needed only if the study has several.
    """
    _check_options(modality)
    results = Path(folder, "results") if Path(folder, "results").is_dir() else Path(folder)
    if (results / UNPUBLISHED.folder.name).exists():
        raise InputError(f"The prediction in {folder} has not finished. Run its command again.")
    found: dict[str, EvaluationPaths] = {}
    for name in [modality] if modality else BRANCHES:
        branch = type(BRANCHES[name])(results / name)
        paths = branch.predicted if branch.predicted.findings.exists() else branch
        if paths.findings.exists():
            found[name] = paths
        if isinstance(branch, MriPaths):
            for each in branch.experiments():
                if experiment in (None, each.folder.name) and each.findings.exists():
                    found[f"mri, experiment {each.folder.name}"] = each
    if not found:
        raise InputError(f"{folder} holds no such findings. Name a finished study or prediction.")
    if len(found) > 1:
        raise InputError(f"{folder} holds {'; '.join(found)}. Give the modality or experiment.")
    (paths,) = found.values()
    is_scored = paths.lesions.exists() and paths.lesions.stat().st_size
    lesions = read_frame(paths.lesions) if is_scored else pd.DataFrame()
    if isinstance(paths, MammographyPaths) and not paths.cases.exists():  # A study in format 1.
        cases = read_frame(paths.pairs).query("status == 'read'")
    else:
        cases = read_frame(paths.cases)
    return RunTables(read_frame(paths.findings), lesions, cases)


def evaluate(
    findings: Findings | Sequence[Findings] | Mapping[str, Findings],
    images: AnyPath,
    marks: AnyPath,
    *,
    hit: str = "centre",
    threshold: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    progress: TextIO | None = None,
) -> ScoredTables:
    """Score any tool's findings against the marks, as `breastcad evaluate` does.

    Args:
        findings: A table of findings, as a data frame or a path. Several tables, in a list or by
            name, are also compared in pairs.
        images: The folder or the table of the images that were searched.
        marks: The radiologists' boxes, masks or masses.
        hit: `centre` if a finding's centre must lie inside the mark, or else the least
            intersection over union, such as `iou:0.1`.
        threshold: The score from which a finding counts, in place of a column `above_threshold`.
        settings: Input settings, laid out as `config.yaml`, such as `{"mri": {"unmarked": ...}}`.
        out: A new or empty folder, in which to write the command's tables and report.
        progress: A stream on which to show the progress of indexing.
    """
    rule, named = HitRule.parse(hit), _named(findings)
    if not named:
        raise InputError("No table of findings is given. Give at least one.")
    _check_options(settings=settings)
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"The threshold {threshold} is not valid. Give a score.")
    files = [Path(table) for table in named.values() if not isinstance(table, pd.DataFrame)]
    for path in (*files, Path(images), Path(marks)):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    modality, given = modality_of_reference(Path(images), Path(marks)), dict(settings or {})
    section = given_section(given, modality) | input_settings(modality, Path(images), Path(marks))
    run = check({"seed": given.get("seed", 0), modality: section})
    paths = _output_paths(Path(out), Path(images), [*files, Path(marks)]) if out else None
    with TemporaryDirectory() as scratch, locked(paths.folder) if paths else nullcontext():
        cache = paths.cache if paths else Path(scratch)
        cache.mkdir(exist_ok=True)
        reference = open_reference(modality, run, cache / modality, progress)
        tables = {
            name: _as_file(table, Path(scratch, f"table-{number}.csv"))
            for number, (name, table) in enumerate(named.items(), start=1)
        }
        scored = score_tables(reference, tables, rule, threshold, run.seed)
        if paths:
            _publish(scored, run.seed, paths)
    return scored


def _publish(scored: ScoredTables, seed: int, paths: ExternalPaths) -> None:
    """Write the results in the folder's cache, and then put them all in the old ones' place."""
    from breastcad.external.page import write_evaluation_page  # It loads Matplotlib.

    with TemporaryDirectory(dir=paths.cache) as name:
        scored.write(draft := ExternalPaths(Path(name)))
        write_evaluation_page(scored, seed, draft.page)
        new = sorted(draft.folder.iterdir(), key=lambda file: file == draft.page)
        for file in paths.page, paths.comparison, *new:
            (paths.folder / file.name).unlink(missing_ok=True)
        for file in new:
            file.rename(paths.folder / file.name)


def _named(findings: Findings | Sequence[Findings] | Mapping[str, Findings]) -> dict[str, Findings]:
    """Return the tables by name. A file's name is the shortest end of its path that is unique."""
    if isinstance(findings, Mapping):
        return dict(findings)
    tables = [findings] if isinstance(findings, pd.DataFrame | str | PathLike) else list(findings)
    parts = [
        (f"table {number}",)
        if isinstance(table, pd.DataFrame)
        else Path(table).absolute().with_suffix("").parts
        for number, table in enumerate(tables, start=1)
    ]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        names = ["/".join(path[-depth:]) for path in parts]
        if len(set(names)) == len(tables):
            break
    else:
        names = [f"{path[-1]} {number}" for number, path in enumerate(parts, start=1)]
    return dict(zip(names, tables, strict=True))


def _as_file(table: Findings, path: Path) -> Path:
    if not isinstance(table, pd.DataFrame):
        return Path(table)
    write_frame(path, table)
    return path


def _output_paths(out: Path, images: Path, inputs: Sequence[Path]) -> ExternalPaths:
    """Return the paths in `out`, which must be new, empty, or left by an earlier evaluation."""
    paths = ExternalPaths(out)
    check_output_folder(out, images)
    holds_input = any(path.resolve().parent == out.resolve() for path in inputs)
    if holds_input or (out.exists() and any(out.iterdir()) and not paths.cache.is_dir()):
        raise InputError(f"{out} is not empty. Name a new or empty folder.")
    return paths
