"""This module builds the report of a saved MRI model's predictions on new patients."""

from breastcad.cohort.paths import MriPaths, ReportPaths
from breastcad.models.ready import ready_models
from breastcad.mri.report import methods
from breastcad.mri.report.results import read_results
from breastcad.mri.study.fine_tune import mean_threshold
from breastcad.report.document import Chapter
from breastcad.report.predictions import model_card, operating_threshold, prediction_chapter
from breastcad.settings.run import Settings

NOT_EVALUATED = (
    "The detector is not evaluated on scans like these. A study scores each fold's detector alone, "
    "on its own patients. To evaluate this model, predict with --marks."
)
READY = (
    "This is the ready detector, which has had little testing. It learnt from crops of I-SPY "
    "cancers and eight whole scans, and from no benign lesion. Its threshold was set on two whole "
    "scans. To evaluate it on yours, predict with --marks."
)


def chapter(paths: MriPaths, run: Settings, report: ReportPaths) -> Chapter:
    """Build the MRI chapter of a prediction's report, at the threshold that the run used."""
    assert run.predict_with, "only a prediction has a model"
    card = model_card(run)
    threshold = operating_threshold(run, mean_threshold(run.predict_with))
    results = read_results(paths, paths.predicted, threshold, report, run.mri.boxes)
    caveat = READY if run.predict_with in ready_models().values() else NOT_EVALUATED
    return prediction_chapter(results, card, run.seed, caveat, methods.prediction(run.mri))
