"""This module builds the report chapter of a saved mammography model on new patients."""

from breastcad.cohort.paths import MammographyPaths, ReportPaths
from breastcad.mammography.report import methods
from breastcad.mammography.report.results import measured_features, read_results
from breastcad.models.ready import ready_models
from breastcad.report.document import Chapter
from breastcad.report.predictions import model_card, operating_threshold, prediction_chapter
from breastcad.settings.run import Settings

NOT_EVALUATED = (
    "The model is not evaluated on images like these. A study scores the method on its own "
    "patients, and other equipment can change the result. To evaluate it, predict with --marks."
)
READY = (
    "This is the ready model. It learnt from digitised film and from two sources of digital "
    "images, and missed about one cancer in four among women who were set aside. Its scores do not "
    "use the prior. To evaluate it on your images, predict with --marks."
)


def chapter(paths: MammographyPaths, run: Settings, report: ReportPaths) -> Chapter:
    """Return the chapter of a finished prediction, from the tables that it wrote."""
    card = model_card(run)
    masses, threshold = run.mammography.masses, operating_threshold(run, card.threshold)
    results = read_results(paths, paths.predicted, threshold, report, masses is not None, masses)
    text = methods.prediction(run.mammography, measured_features(paths, results.findings))
    caveat = READY if run.predict_with in ready_models().values() else NOT_EVALUATED
    return prediction_chapter(results, card, run.seed, caveat, text)
