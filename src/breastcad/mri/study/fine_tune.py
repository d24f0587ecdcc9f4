"""This module finds and opens saved detectors, and chooses the one that a fold may fine-tune."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from breastcad.cohort.paths import MRI, MriPaths
from breastcad.errors import InputError
from breastcad.learning.lite import checksum, read_verified
from breastcad.models.card import CARD, ModelCard
from breastcad.models.model import Model
from breastcad.models.ready import SHIPPED, ready_model
from breastcad.models.study_record import StudyRecord
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.study.training_data import FoldPatients
from breastcad.settings.mri import Mri
from breastcad.settings.training import READY

PUBLIC_PATIENTS = "training_patients.txt"
"""This file lists a detector's training patients. Only one trained on public data has it."""
NETWORK_FILES = ("*.tflite", "saved_model.pb", "variables/[!.]*")
FORMAT_2_READY = SHIPPED / "format-2/mri"
"""This folder is for the ready detector of format 2, whose studies kept no copy of their own."""
SHAPING_KEYS = (
    "architecture",
    "backbone",
    "max_level",
    "pyramid_channels",
    "anchor_scales",
    "head_convolutions",
    "head_units",
)
"""These settings fix the shapes of a detector's weights, so fine-tuning cannot change them."""


def saved_detectors(model: Path) -> list[Path]:
    """List the folds' folders in a saved model. The user may have deleted some."""
    if not (folders := sorted(card.parent for card in model.glob(f"fold-*/{CARD}"))):
        raise InputError(f"{model} holds no MRI detector. Name a finished run's results or models.")
    return folders


def mean_threshold(model: Path) -> float:
    """Return the threshold of a model's merged findings: the mean of its remaining folds'."""
    from statistics import mean  # Building the DAG imports this module, and need not wait for it.

    return mean(ModelCard.read(fold).threshold for fold in saved_detectors(model))


def network_checksums(detector: Path) -> dict[str, str]:
    """Return the SHA-256 of each network file in a detector's folder, by relative path."""
    files = sorted(file for pattern in NETWORK_FILES for file in detector.glob(pattern))
    return {str(file.relative_to(detector)): checksum(read_verified(file, None)) for file in files}


def verified(detector: Model) -> Model:
    """Return the detector, or raise an InputError if its files do not match its card's checksums.

    Cards of formats 1 and 2 list no checksums, and always pass.
    """
    listed = detector.card.networks
    if listed and (differing := listed.items() ^ network_checksums(detector.folder).items()):
        raise InputError(
            f"{detector.folder / min(differing)[0]} is damaged or missing: it does not match "
            f"the checksums in {CARD}. Copy the model again."
        )
    return detector


def ready_to_fine_tune(latest: bool) -> Path:
    """Return the folder of the model that `start_from: ready` names.

    This is the ready model that the study began with or, with `latest`, that of this release.
    """
    is_older = not latest and MRI.study.exists() and StudyRecord.read(MRI.study).format <= 2
    return FORMAT_2_READY if is_older and FORMAT_2_READY.is_dir() else ready_model(MRI, latest)


def ready_network(settings: Mri, given: Mapping[str, Any], latest: bool) -> dict[str, Any]:
    """Return overrides for the `mri` settings that describe the ready detector's network.

    They go to the top level or to each experiment, wherever `start_from` is `ready`. `given` is the
    `mri` section as the user wrote it. Its values take precedence, but one that would change the
    shapes of the weights raises an InputError.
    """

    def completed(section: Mapping[str, Any], name: str) -> dict[str, Any]:
        ready = ModelCard.read(ready_to_fine_tune(latest)).settings["detector"]
        chosen = section.get("detector") or {}
        if key := next((k for k in SHAPING_KEYS if chosen.get(k, ready[k]) != ready[k]), None):
            raise InputError(
                f"{name}.detector.{key}: {chosen[key]} does not fit the ready detector, which "
                f"start_from names. Delete {name}.detector from your settings, and from an older "
                "copy of config/ready.yaml: the ready detector brings its chosen."
            )
        return {"detector": ready | chosen}

    if settings.training.start_from == READY:
        return completed(given, "mri")
    experiments = {
        name: completed(given["experiments"][name], f"mri.experiments.{name}")
        for name, experiment in settings.experiments.items()
        if experiment.training.start_from == READY
    }
    return {"experiments": experiments} if experiments else {}


def earlier_detectors(run: Path, latest: bool = False) -> list[Path]:
    """List the saved detectors of a `results` folder, of its `models` folder, or of `ready`."""
    if run == READY:
        return saved_detectors(ready_to_fine_tune(latest))
    models = run / "models" if (run / "models").is_dir() else run
    if models.resolve() == MRI.model.parent.resolve():
        raise InputError(f"mri.training.start_from: this run would overwrite {run}. Name a copy.")
    return saved_detectors(models / "mri")


def open_detector(folder: Path) -> Model:
    """Open a saved detector, with the IDs of the patients whom it saw if they can be found.

    The IDs come from its `PUBLIC_PATIENTS` file, or from the results folder that holds it. They
    identify another visit of a seen patient, which the fingerprints on the card do not.
    """
    if (folder / PUBLIC_PATIENTS).exists():
        return Model.open(folder, set((folder / PUBLIC_PATIENTS).read_text().split()))
    seen = ModelCard.read(folder).seen
    run = MriPaths(folder.parent.parent.parent / MriPaths.modality)
    same = (fold.patients for fold in run.folds() if fold.folder.name == folder.name)
    folds = [FoldPatients.read(path) for path in same if path.exists()]
    return Model.open(
        folder, {p for fold in folds if fold.seen == seen for p in fold.seen_patients}
    )


def with_starting_detector(
    fold: FoldPatients, cohort: ScanCohort, detectors: Sequence[Path]
) -> FoldPatients:
    """Return `fold`, set to fine-tune one of `detectors` and to count what that one saw as seen.

    The chosen detector saw none of the fold's test patients, and the fewest of its tuning patients.
    If every detector saw a test patient, an InputError is raised.
    """
    cases = [case for patient in fold.detect for case in cohort.by_patient[patient]]

    def overlap(model: Model) -> tuple[int, int]:
        seen = model.seen(cases)
        return len(seen.intersection(fold.test)), len(seen)

    best = verified(min(map(open_detector, detectors), key=overlap))
    if leaked := sorted(best.seen(cases).intersection(fold.test)):
        raise InputError(
            "mri.training.start_from: each of its detectors was trained on some of this fold's "
            f"test patients, such as {leaked[0]}. Set mri.split.table to that run's splits.csv, "
            "or test on patients whom it never saw."
        )
    return fold.model_copy(
        update={
            "start_from": str(best.folder),
            "seen_patients": sorted({*fold.seen_patients, *best.patients}),
            "seen": sorted({*fold.seen, *best.card.seen}),
        }
    )
