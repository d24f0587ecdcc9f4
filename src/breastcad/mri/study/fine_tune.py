"""Fine-tuning: which of an earlier run's detectors a fold may start from."""

from collections.abc import Sequence
from pathlib import Path

from breastcad.cohort.paths import MRI, MriPaths
from breastcad.errors import InputError
from breastcad.models.card import CARD, ModelCard
from breastcad.models.model import Model
from breastcad.models.ready import SHIPPED
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.study.training_data import FoldPatients
from breastcad.settings.training import READY

PUBLIC_PATIENTS = "training_patients.txt"
"""Only a detector that was trained on public data names its patients."""


def saved_detectors(model: Path) -> list[Path]:
    """The folds' folders in a saved model. The user may have deleted some."""
    if not (folders := sorted(card.parent for card in model.glob(f"fold-*/{CARD}"))):
        raise InputError(f"{model} holds no MRI detector. Name a finished run's results or models.")
    return folders


def earlier_detectors(run: Path) -> list[Path]:
    """The saved detectors of a `results` folder, or of its `models` folder."""
    run = SHIPPED if run == READY else run
    models = run / "models" if (run / "models").is_dir() else run
    if models.resolve() == MRI.model.parent.resolve():
        raise InputError(f"mri.training.start_from: this run would overwrite {run}. Name a copy.")
    return saved_detectors(models / "mri")


def open_detector(folder: Path) -> Model:
    """With the IDs that it saw, if the run that made it is around it: they catch another visit."""
    if (folder / PUBLIC_PATIENTS).exists():
        return Model.open(folder, set((folder / PUBLIC_PATIENTS).read_text().split()))
    seen = ModelCard.read(folder).seen
    run = MriPaths(folder.parents[2] / MriPaths.modality)
    same = (fold.patients for fold in run.folds() if fold.folder.name == folder.name)
    folds = [FoldPatients.read(path) for path in same if path.exists()]
    return Model.open(
        folder, {p for fold in folds if fold.seen == seen for p in fold.seen_patients}
    )


def continued(fold: FoldPatients, cohort: ScanCohort, detectors: Sequence[Path]) -> FoldPatients:
    """The fold, started from a detector that saw no test patient and the fewest tuning ones."""
    cases = [case for patient in fold.detect for case in cohort.by_patient[patient]]

    def overlap(model: Model) -> tuple[int, int]:
        seen = model.seen(cases)
        return len(seen.intersection(fold.test)), len(seen)

    best = min(map(open_detector, detectors), key=overlap)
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
