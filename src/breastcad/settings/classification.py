"""This module defines the settings by which mammography regions are classified.

Round 1 tells masses from normal tissue, and round 2 tells suspicious masses from benign ones.
"""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from breastcad.settings.base import SettingsGroup
from breastcad.settings.study.operating_point import OperatingPoint, ThresholdRule

Single = Literal[
    "lda",
    "knn",
    "svm",
    "naive_bayes",
    "random_forest",
    "adaboost",
    "bagging",
    "gradient_boosting",
    "network",
    "extra_trees",
    "logistic",
]
Classifier = Literal[Single, "voting"]
Voter = Literal[Single, "qda", "mlp"]
Scaling = Literal["standard", "unit_rows"]
Selection = Literal["none", "t_test", "k_best", "importance", "pca", "t_test_and_importance"]
Proportion = Annotated[float, Field(ge=0, lt=1)]

DEFAULT_RULE = ThresholdRule("specificity", 0.7)
FALLBACK_RATE = 0.25
"""At about this many false findings per image, 70 % of healthy women with two images have none."""

NETWORK_SCORES = ("network_mass", "network_suspicious", "network_cancer*")
SIGNS = tuple(
    f"mass_{name}"
    for name in "convergence convergence_fine convergence_weakest contrast contrast_to_noise "
    "isolation margin spiculation star size roundness depth clear forward enclosed".split()
)
"""These features measure signs of a mass that depend on no prior and on no other region."""


class Hyperparameters(SettingsGroup):
    """These settings tune the classifiers `knn`, `svm` and `voting`."""

    neighbours: PositiveInt = 1
    """The k of `knn`."""
    kernel: Literal["linear", "polynomial"] = "linear"
    """The kernel of `svm`."""
    voters: tuple[Voter, ...] = Field(("knn", "random_forest", "gradient_boosting"), min_length=1)
    """The members of `voting`: any other classifier, `qda` or `mlp`."""
    voting: Literal["hard", "soft"] = "hard"
    """`hard` counts the members' decisions, and `soft` averages their scores."""


class Round(SettingsGroup):
    """A Round holds the features and the hyperparameters of one of the two rounds."""

    features: tuple[str, ...] = Field((*NETWORK_SCORES, "views_*", "gain_*", *SIGNS), min_length=1)
    """The columns of features.csv that this round may use, with `views_*` from the other view and
    `gain_*` from the prior. `*` stands for any text. Without the network, its features are
    skipped."""
    selected: PositiveInt = 14
    """How many features a selection keeps."""
    smote: bool = False
    """Balance the training regions with SMOTE."""
    penalty: PositiveFloat = 100.0
    """The weight of the L2 penalty of `logistic`: scikit-learn's 1 / C."""
    learning_rate: PositiveFloat = 0.001
    """Adam's learning rate, for `network`."""
    batch_normalisation: bool = True
    """Whether `network` normalises each hidden layer but the first."""
    subtraction: Hyperparameters = Hyperparameters()
    """The settings of `knn`, `svm` and `voting` for `subtraction` and `recent_only`."""
    temporal_analysis: Hyperparameters = Hyperparameters(
        neighbours=11, voters=("lda", "qda", "svm", "mlp", "gradient_boosting")
    )
    """The settings of `knn`, `svm` and `voting` for `temporal_analysis`."""


class Trees(SettingsGroup):
    """These settings give the number of trees in each ensemble."""

    extra_trees: PositiveInt = 300
    """The number of trees in `extra_trees`."""
    random_forest: PositiveInt = 100
    """The number of trees in `random_forest`."""
    adaboost: PositiveInt = 50
    """The number of trees in `adaboost`."""
    bagging: PositiveInt = 10
    """The number of trees in `bagging`."""
    gradient_boosting: PositiveInt = 100
    """The number of trees in `gradient_boosting`."""
    importance: PositiveInt = 100
    """The number of extra trees that rank the features for a selection."""


class Network(SettingsGroup):
    """These settings shape the classifier `network`, which is a multilayer perceptron."""

    widths: tuple[PositiveInt, ...] = Field((48, 96, 192, 384, 768, 768), min_length=1)
    """The units of each hidden layer."""
    dropout: tuple[Proportion, Proportion] = (0.2, 0.4)
    """The first and the last rate of dropout, which follows every second hidden layer."""
    noise: Proportion = 0.01
    """The SD of the Gaussian noise added to the first hidden layer in training."""
    batch: int = Field(128, ge=2)
    """Regions in a training step."""
    epochs: PositiveInt = 100
    """Passes over the training regions."""


class Classification(OperatingPoint):
    """These are the settings under `mammography.classification`."""

    classifier: Classifier = "logistic"
    """The classifier of findings.csv and of the saved model: `logistic`, `extra_trees`, `lda`,
    `knn`, `svm`, `naive_bayes`, `random_forest`, `adaboost`, `bagging`, `gradient_boosting`,
    `voting` or `network`. Choose it before you see the results, or its score is optimistic."""
    adapt: bool = True
    """Start `logistic` from the rounds of the model whose network is used, and change them only if
    the study's women show that to be better. If false, or with a selection or SMOTE, it is fitted
    from scratch."""
    rivals: tuple[Classifier, ...] = ()
    """Further classifiers to score on the same folds."""
    scaling: Scaling = "standard"
    """`standard` gives each feature mean 0 and SD 1 over the training regions. `unit_rows` gives
    each region's features an L2 norm of 1."""
    selection: Selection = "none"
    """How each fold narrows the features: `none`, `t_test`, `k_best`, `importance`, `pca` or
    `t_test_and_importance`."""
    rival_selections: tuple[Selection, ...] = ()
    """Further selections to score with `classifier`, under each round's last validation scheme."""
    most_important: PositiveInt = 40
    """How many features, by importance, `t_test_and_importance` considers."""
    significance: float = Field(0.05, gt=0, le=1)
    """The p-value below which `t_test_and_importance` takes a feature as significant."""
    smote_neighbours: PositiveInt = 5
    """SMOTE's neighbours. A fold with too few masses uses fewer."""
    compare_smote: bool = False
    """Also score each round's first validation scheme with `smote` the other way."""
    repeats_are_masses: bool = False
    """Whether round 1 learns from, and is judged on, every region in a mark. If not, it takes the
    strongest alone: the others are mostly tissue inside a generous circle."""
    merge_duplicates: bool = True
    """Drop each region that is nested with a better one, before the FROC and the threshold. If not,
    it stays in findings.csv as a `duplicate`, which the FROC counts."""
    false_per_image: PositiveFloat | Literal["auto"] | None = "auto"
    """The rule for the threshold, which is set on training patients alone. `auto`: the lowest
    thresholds of `mass_score` and `suspicion` that leave 70 % of the women without a lesion with
    no finding. A number: so many false findings an image, by `mass_score`. Null: a score of 0.5."""
    round_1: Round = Round()
    """The round that tells masses from normal tissue."""
    round_2: Round = Round(
        features=(*NETWORK_SCORES, "views_*", "gain_*", "mass_spiculation", "mass_size"),
        selected=13,
        penalty=10.0,
        learning_rate=0.0001,
        batch_normalisation=False,
        subtraction=Hyperparameters(
            neighbours=7,
            voters=("knn", "svm", "adaboost", "bagging", "gradient_boosting"),
            voting="soft",
        ),
        temporal_analysis=Hyperparameters(
            neighbours=5, kernel="polynomial", voters=("knn", "random_forest", "mlp"), voting="soft"
        ),
    )
    """The round that tells suspicious masses from benign ones."""
    trees: Trees = Trees()
    """How many trees each ensemble grows."""
    network: Network = Network()
    """The classifier `network`: a multilayer perceptron on the features, not the mass network."""

    @property
    def branch_rule(self) -> ThresholdRule:
        if self.false_per_image is None:
            return ThresholdRule("score", 0.5)
        if self.false_per_image == "auto":
            return DEFAULT_RULE
        return ThresholdRule("false_per_case", self.false_per_image)

    @property
    def fallback_rate(self) -> float:
        return self.false_per_image if isinstance(self.false_per_image, float) else FALLBACK_RATE

    @property
    def is_default(self) -> bool:
        return self.rule == DEFAULT_RULE

    @property
    def adapts(self) -> bool:
        """Return whether `adapt` applies, as it does only to a plain logistic regression."""
        is_plain = self.selection == "none" and self.scaling == "standard"
        return self.adapt and self.classifier == "logistic" and is_plain

    def round(self, number: int) -> Round:
        return self.round_1 if number == 1 else self.round_2
