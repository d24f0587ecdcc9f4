"""This module writes the report's paragraphs on methods from the settings that were used."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from breastcad.classification.updating import MIN_STANDARD_ERRORS
from breastcad.mammography.prepare.network.card import network_folder, read_network_card
from breastcad.mammography.study.round_numbers import ROUNDS
from breastcad.report.methods import division, operating_point
from breastcad.report.words import counted, listed, share
from breastcad.settings.classification import Classification, Hyperparameters, Round, Selection
from breastcad.settings.mammography import Mammography
from breastcad.settings.study.mass_training import FINE_TUNING_RATE, MassTraining
from breastcad.settings.subtraction import (
    Enhancement,
    Registration,
    Segmentation,
    Subtraction,
)

CLASSIFIERS = {
    "lda": "LDA",
    "knn": "k-NN",
    "svm": "SVM",
    "naive_bayes": "naive Bayes",
    "random_forest": "random forest",
    "adaboost": "AdaBoost",
    "bagging": "bagging",
    "gradient_boosting": "gradient boosting",
    "voting": "voting",
    "network": "neural network",
    "extra_trees": "extra trees",
    "logistic": "logistic regression",
}
METHODS = {
    "subtraction": "temporal subtraction",
    "temporal_analysis": "temporal analysis",
    "recent_only": "the recent image alone",
}
SELECTIONS = {
    "none": "none",
    "t_test": "t-test",
    "k_best": "SelectKBest",
    "importance": "extra-trees importance",
    "pca": "PCA",
    "t_test_and_importance": "t-test and extra-trees importance",
}
VOTERS = CLASSIFIERS | {"qda": "QDA", "mlp": "multilayer perceptron"}
SCALINGS = {"standard": "standardised", "unit_rows": "scaled to unit length in each region"}
BLOBS = (
    "multi-scale gradient convergence (Kobatake and Hashimoto, 1999) in the recent image and in "
    "the subtraction"
)
DETECTORS = {
    "network": "a convolutional network",
    "blobs": BLOBS,
    "network_and_blobs": f"a convolutional network and by {BLOBS}",
}
CHANGE = {
    "template": "template matching over scale and shift, judged by a small convolutional network",
    "cautious": "template matching over scale and shift, judged by a small convolutional network, "
    "and was left uncertain unless one class was highly probable",
    "contrast": "the region's contrast in the registered prior",
}
NETWORK = "a detector and a classifier derived from EfficientNet-B0 (Tan and Le, 2019)"
COARSE_DETECTOR = "a coarse detector derived from ResNet-18 (He et al., 2016)"
SCORES = "Its scores, and those of the best-matching candidate in the other view, were features."
VIEWS = "Findings were matched between views by their distance from the nipple and their size."
JUDGING = (
    "A finding was a true positive if its centre lay inside a mark, and otherwise false. A mark "
    "that no candidate reached counted as missed."
)


def study(settings: Mammography, measured: Sequence[str]) -> list[str]:
    """Return a study's paragraphs on methods. `measured` names the features that it measured."""
    first, second = (
        listed(
            f"{each}-fold" if isinstance(each, int) else each for each in settings.schemes(number)
        )
        for number in ROUNDS
    )
    schemes = first if first == second else f"{first} in round 1 and {second} in round 2"
    folds = f"Cross-validation ({schemes}) was by patient, stratified by diagnosis."
    validation = (
        f"{division(settings.split, folds)} All scaling, selection and balancing were fitted on "
        f"training patients alone. {threshold(settings.classification)} {JUDGING}"
    )
    if rivals := list(_rivals(settings)):
        validation += f" Also scored on the same folds: {listed(rivals)}."
    network = _training(settings.training) if settings.training.steps else None
    preparation = _subtraction(settings.subtraction, network)
    return [preparation, _classification(settings, measured) + _adaptation(settings), validation]


def prediction(settings: Mammography, measured: Sequence[str]) -> list[str]:
    """Return a prediction's paragraphs on methods. `measured` names the measured features."""
    judging = [JUDGING] if settings.masses else []
    return [_subtraction(settings.subtraction), _classification(settings, measured), *judging]


def threshold(settings: Classification) -> str:
    """Return the sentences that say how the operating threshold was set."""
    text = operating_point(settings, "image", from_trained_model=True)
    if settings.rule.kind == "score":
        return text
    return f"{text} The scores that set it came from a cross-validation among training patients."


def _subtraction(settings: Subtraction, network: str | None = None) -> str:
    size = f"a pixel size of {settings.pixel_mm:g} mm" if settings.pixel_mm else "full resolution"
    steps = list(_enhancement(settings.enhancement))
    enhanced = f", and enhanced by {listed(steps)}" if steps else ""
    return (
        f"Images were processed at {size}{enhanced}. {_registration(settings.registration)} "
        f"{_candidates(settings.segmentation)} {network or _network(settings)}"
        f"{_features(settings)} Change since an earlier visit was classified by "
        f"{CHANGE[settings.change]}. {VIEWS}"
    )


def _enhancement(settings: Enhancement) -> Iterator[str]:
    if settings.clahe_clip:
        yield f"CLAHE (clip limit {settings.clahe_clip:g})"
    if settings.gamma != 1:
        yield f"gamma correction (γ = {settings.gamma:g})"
    if settings.remove_border:
        yield "border removal"


def _registration(settings: Registration) -> str:
    method = "by aligning the breast outlines, and then by multi-resolution deformable registration"
    if settings.method == "demons":
        method = (
            f"by the Demons algorithm (Thirion, 1998), with {listed(settings.demons_iterations)} "
            "iterations from the coarsest level to the finest and Gaussian smoothing of the field "
            f"(SD {settings.demons_smoothing_px:g} px)"
        )
    matched = "matched in intensity and " if settings.match_intensities else ""
    return (
        "The prior, or without one the mirrored contralateral breast, was registered to the recent "
        f"image {method}. It was then {matched}subtracted."
    )


def _candidates(settings: Segmentation) -> str:
    skin = f"The outer {settings.skin_mm:g} mm of the breast were not searched."
    if settings.method in DETECTORS:
        return (
            f"Up to {settings.most_regions} candidates per image were detected by "
            f"{DETECTORS[settings.method]}, and outlined by dynamic programming (Timp and "
            f"Karssemeijer, 2004). {skin}"
        )
    return (
        "Candidates were segmented from the subtraction by unsharp masking (k = "
        f"{settings.unsharp_amount:g}), Otsu's threshold, erosion by {settings.erode_px} px and "
        f"closing by {settings.close_px} px. {skin}"
    )


def _network(settings: Subtraction) -> str:
    if not (folder := network_folder(settings)):
        return ""
    card = read_network_card(folder)
    return (
        f"The network, {_stages(folder)}, had been trained on {counted(card.patients, 'patient')} "
        f"with {card.masses:,} marked lesions, none of whom was scored here. {SCORES} "
    )


def _stages(folder: Path | None) -> str:
    """Name the stages of the network in `folder`, or of a new network if that is None."""
    has_coarse = folder and read_network_card(folder).coarse_pixel_mm
    return f"{NETWORK} with {COARSE_DETECTOR}" if has_coarse else NETWORK


def _training(settings: MassTraining) -> str:
    rate = settings.learning_rate * (FINE_TUNING_RATE if settings.start_from else 1)
    weights = "ImageNet" if settings.pretrained else "random"
    start = f"trained from {weights} weights, as an ensemble of {settings.members}"
    if settings.start_from:
        start = (
            "fine-tuned from a trained one, with whose weights it was then averaged as if those "
            f"came from {counted(settings.start_weight, 'patient')}"
        )
    auxiliary = f" It also learnt {listed(settings.auxiliary)}." if settings.auxiliary else ""
    options = [("in bfloat16", settings.mixed_precision), ("compiled by XLA", settings.xla)]
    on_gpus = listed(text for text, is_on in options if is_on) or "in float32"
    return (
        f"In each fold a network, {_stages(settings.start_from)}, was {start}. "
        f"Adam took {settings.steps} steps for "
        f"each detector and {settings.classifier_steps or settings.steps} for each classifier, in "
        f"batches of {settings.batch_size}, at a learning rate that rose to {rate:g} over the "
        f"first {share(settings.warmup)} and then fell along a cosine. Any GPUs ran it {on_gpus}."
        f"{auxiliary} It did not see about {share(settings.validation)} of the training patients, "
        f"on whom the rounds were fitted. {SCORES} "
    )


def _adaptation(settings: Mammography) -> str:
    if not (settings.classification.adapts and settings.subtraction.segmentation.uses_network):
        return ""
    return (
        " Each round began from the starting model's weights, towards which the penalty pulled. "
        "It kept them unless the update improved the log-likelihood in a cross-validation among "
        f"the training patients by {MIN_STANDARD_ERRORS:g} standard errors."
    )


def _features(settings: Subtraction) -> str:
    features, sentences = settings.features, []
    if settings.paper_features:
        sentences.append(
            "Shape, intensity and grey-level co-occurrence features (offsets of "
            f"{listed(features.glcm_offsets_px)} px, {features.grey_levels} grey levels) were "
            f"measured on the {features.image} image."
        )
    if features.extra:
        sentences.append("Contrast, margin, spiculation and position were measured.")
    if features.temporal and (features.extra or settings.segmentation.uses_network):
        sentences.append("Further features compared each candidate with the registered prior.")
    return " ".join(sentences)


def _classification(settings: Mammography, measured: Sequence[str]) -> str:
    chosen = settings.classification
    used = {chosen.classifier, *chosen.rivals}
    duplicates = "removed" if chosen.merge_duplicates else "counted in the FROC, but not reported"
    sentences = [
        f"Two rounds of classification ({CLASSIFIERS[chosen.classifier]}) separated masses from "
        "normal tissue, and then suspicious masses from benign ones. Features were "
        f"{SCALINGS[chosen.scaling]}. Round 1 took "
        f"{'every candidate' if chosen.repeats_are_masses else 'the strongest candidate'} inside a "
        f"mark as a mass. A candidate nested with a higher-scoring one was {duplicates}."
    ]
    for number in ROUNDS:
        round_ = chosen.round(number)
        tunings = {"": round_.subtraction}
        if "temporal_analysis" in settings.subtraction.methods:
            tunings[", for temporal analysis"] = round_.temporal_analysis
        sentences.append(f"Round {number} used {_inputs(round_, chosen, measured)}.")
        for purpose, tuning in tunings.items():
            voters = set(tuning.voters) if "voting" in used else set()
            if details := list(_hyperparameters(used | voters, round_, tuning, chosen)):
                sentences.append(f"Its hyperparameters{purpose}: {'; '.join(details)}.")
    if "network" in used:
        network = chosen.network
        sentences.append(
            f"The neural network had hidden layers of {listed(network.widths)} units, dropout "
            f"from {network.dropout[0]:g} to {network.dropout[1]:g} and Gaussian noise of SD "
            f"{network.noise:g}. It was trained by Adam for {counted(network.epochs, 'epoch')}, in "
            f"batches of {network.batch}."
        )
    return " ".join(sentences)


def _inputs(round_: Round, settings: Classification, measured: Sequence[str]) -> str:
    names = [name for name in measured if any(fnmatchcase(name, each) for each in round_.features)]
    text = f"{len(names)} of the {counted(len(measured), 'feature')}"
    if len(names) < len(measured):
        text += f" ({', '.join(names)})"
    if settings.selection != "none":
        text += f", reduced to {round_.selected} by {_selection(settings.selection, settings)}"
    if round_.smote:
        neighbours = counted(settings.smote_neighbours, "neighbour")
        text += f", with the classes balanced by SMOTE (Chawla et al., 2002; {neighbours})"
    return text


def _selection(selection: Selection, settings: Classification) -> str:
    trees = counted(settings.trees.importance, "tree")
    details = {
        "importance": f" ({trees})",
        "t_test_and_importance": f" (p < {settings.significance:g}, among the "
        f"{settings.most_important} most important in {trees})",
    }
    return SELECTIONS[selection] + details.get(selection, "")


def _hyperparameters(
    used: Collection[str], round_: Round, tuning: Hyperparameters, settings: Classification
) -> Iterator[str]:
    normalised = "with" if round_.batch_normalisation else "without"
    details = {
        "logistic": f"an L2 penalty of {round_.penalty:g}",
        "knn": f"k = {tuning.neighbours}",
        "svm": f"a {tuning.kernel} kernel",
        "voting": f"a {tuning.voting} vote of {listed(VOTERS[name] for name in tuning.voters)}",
        "network": f"a learning rate of {round_.learning_rate:g}, {normalised} batch normalisation",
        **{name: counted(count, "tree") for name, count in settings.trees},
    }
    return (f"{CLASSIFIERS[name]}, {details[name]}" for name in details if name in used)


def _rivals(settings: Mammography) -> Iterator[str]:
    chosen = settings.classification
    yield from (CLASSIFIERS[name] for name in chosen.rivals)
    yield from (METHODS[name] for name in settings.subtraction.methods[1:])
    yield from (f"selection by {_selection(name, chosen)}" for name in chosen.rival_selections)
    if chosen.compare_smote:
        yield "each round both with and without SMOTE"
