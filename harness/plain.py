"""The paper's classification written plainly: an imbalanced-learn pipeline for each classifier."""

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy.special import expit
from scipy.stats import ttest_ind
from sklearn import ensemble
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC


def classifiers(seed):
    """Round 1's nine, for the subtraction."""
    single = {
        "lda": LinearDiscriminantAnalysis(),
        "knn": KNeighborsClassifier(1),
        "svm": LinearSVC(loss="hinge", max_iter=20_000, random_state=seed),
        "naive_bayes": GaussianNB(),
        "random_forest": ensemble.RandomForestClassifier(random_state=seed),
        "adaboost": ensemble.AdaBoostClassifier(random_state=seed),
        "bagging": ensemble.BaggingClassifier(random_state=seed),
        "gradient_boosting": ensemble.GradientBoostingClassifier(random_state=seed),
    }
    voters = [(name, single[name]) for name in ("knn", "random_forest", "gradient_boosting")]
    return single | {"voting": ensemble.VotingClassifier(voters)}


def pipeline(classifier, seed):
    def merit(rows, labels):
        forest = ensemble.ExtraTreesClassifier(random_state=seed).fit(rows, labels)
        importance = forest.feature_importances_
        significant = ttest_ind(rows[labels], rows[~labels], equal_var=False).pvalue < 0.05
        return importance + (significant & (importance >= np.sort(importance)[-40]))

    steps = Normalizer(), SelectKBest(merit, k=14), SMOTE(random_state=seed)
    return make_pipeline(*steps, classifier)


def scores(model, rows):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)[:, 1]
    if hasattr(model, "decision_function"):
        return expit(model.decision_function(rows))
    return model.transform(rows).mean(axis=1)
