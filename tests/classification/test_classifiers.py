import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from breastcad.classification.classifiers import FITTERS, fit_classifiers
from breastcad.classification.fitted import Fitted
from breastcad.classification.training import train
from harness import plain
from tests.classification.recipes import recipe_of, two_classes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("name", plain.classifiers(seed=0))
def test_saved_classifier_scores_as_its_plain_pipeline_does(name):
    features, labels = two_classes(features=96)
    new, _ = two_classes(features=96, seed=1)
    trained = train(features, labels, recipe_of("paper", classifier=name, rivals=()))
    reloaded = Fitted.model_validate_json(trained.model_dump_json())
    theirs = plain.pipeline(plain.classifiers(seed=0)[name], seed=0).fit(features, labels)
    assert reloaded.score(new, name) == pytest.approx(plain.scores(theirs, new), abs=1e-9)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("extra_trees", ExtraTreesClassifier(100, random_state=0)),
        ("logistic", LogisticRegression(class_weight="balanced", tol=1e-8)),
        ("qda", QuadraticDiscriminantAnalysis()),
        ("svm", SVC(kernel="poly")),
    ],
)
def test_further_classifiers_score_as_scikit_learns_do(name, theirs):
    (rows, labels), (new, _) = two_classes(), two_classes(seed=1)
    ours = FITTERS[name](rows, labels, recipe_of("paper", round_=2, method="temporal_analysis"))
    assert ours.score(new) == pytest.approx(plain.scores(theirs.fit(rows, labels), new), abs=1e-3)


def test_round_2_of_temporal_analysis_votes_softly_among_the_papers_three():
    (rows, labels), (new, _) = two_classes(), two_classes(seed=1)
    recipe = recipe_of(
        "paper", round_=2, method="temporal_analysis", classifier="voting", rivals=()
    )
    members = [
        KNeighborsClassifier(5),
        RandomForestClassifier(random_state=0),
        MLPClassifier(random_state=0),
    ]
    theirs = VotingClassifier(list(zip("abc", members, strict=True)), voting="soft")
    ours = fit_classifiers(rows, labels, recipe)["voting"]
    assert ours.score(new) == pytest.approx(theirs.fit(rows, labels).predict_proba(new)[:, 1])


def test_a_tree_that_leads_back_to_its_root_does_not_hang():
    rows, labels = two_classes()
    forest = FITTERS["bagging"](rows, labels, recipe_of())
    looped = forest.model_copy(update={"children": np.zeros_like(forest.children)})
    assert looped.score(rows) == pytest.approx(forest.value[forest.roots].mean())
