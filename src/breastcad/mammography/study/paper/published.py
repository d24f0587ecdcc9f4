"""This module holds the results of Loizidou et al. (2022), from their Tables 3 to 5 and text."""

from breastcad.mammography.study.round_numbers import DETECTION, MALIGNANCY

COLUMNS = ("sensitivity", "specificity", "accuracy", "balanced_accuracy")
"""The first three are percentages. The last is a fraction, which the paper labels AUC."""

METHODS = ("subtraction", "temporal_analysis")

BY_ROUND = {
    DETECTION: {
        "lda": ((81.08, 83.65, 93.62, 0.82), (74.32, 75.71, 75.69, 0.75)),
        "knn": ((92.57, 98.38, 98.31, 0.95), (60.14, 87.39, 87.07, 0.74)),
        "svm": ((65.54, 87.96, 87.70, 0.77), (71.62, 79.69, 79.59, 0.76)),
        "naive_bayes": ((72.97, 93.72, 93.48, 0.83), (78.38, 74.27, 74.31, 0.76)),
        "random_forest": ((88.51, 99.68, 99.55, 0.94), (39.86, 98.13, 97.45, 0.69)),
        "adaboost": ((77.03, 89.33, 89.19, 0.83), (68.24, 86.24, 86.03, 0.77)),
        "bagging": ((83.78, 99.43, 99.24, 0.92), (43.92, 97.29, 96.67, 0.71)),
        "gradient_boosting": ((89.86, 98.69, 98.59, 0.94), (66.89, 90.08, 89.81, 0.78)),
        "voting": ((90.54, 99.51, 99.40, 0.95), (69.59, 87.69, 87.48, 0.79)),
        "network": ((96.62, 99.93, 99.89, 0.98), (66.89, 91.21, 90.93, 0.79)),
    },
    MALIGNANCY: {
        "lda": ((77.08, 76.92, 77.03, 0.77), (73.96, 51.92, 66.22, 0.63)),
        "knn": ((84.38, 96.15, 88.51, 0.90), (80.21, 55.77, 71.62, 0.68)),
        "svm": ((80.21, 98.08, 86.49, 0.89), (90.63, 36.54, 71.62, 0.64)),
        "naive_bayes": ((83.33, 65.38, 77.03, 0.74), (83.33, 59.62, 75.00, 0.71)),
        "random_forest": ((84.38, 82.69, 83.78, 0.83), (77.08, 69.23, 74.32, 0.73)),
        "adaboost": ((87.50, 90.38, 88.51, 0.89), (77.08, 57.69, 70.27, 0.67)),
        "bagging": ((87.50, 82.69, 85.81, 0.85), (70.83, 57.69, 66.22, 0.64)),
        "gradient_boosting": ((90.63, 86.54, 89.19, 0.89), (76.04, 55.77, 68.92, 0.66)),
        "voting": ((89.58, 94.23, 91.22, 0.92), (79.17, 61.54, 72.97, 0.70)),
        "network": ((98.96, 96.15, 97.97, 0.98), (93.75, 90.38, 92.57, 0.92)),
    },
}
"""These are Tables 3 and 4, which use SMOTE and leave-one-patient-out validation. Each classifier
has the `COLUMNS` for each of the `METHODS`."""

WITHOUT_SMOTE = {
    "knn": ((59.46, 99.89, 99.42), (90.63, 88.46, 89.86)),
    "adaboost": ((39.86, 99.72, 99.02), (88.54, 76.92, 84.46)),
    "gradient_boosting": ((75.00, 99.95, 99.66), (93.75, 75.00, 87.16)),
    "voting": ((65.54, 99.99, 99.59), (92.71, 78.85, 87.84)),
    "network": ((89.40, 99.98, 99.85), (96.88, 94.23, 95.95)),
}
"""This is the half of Table 5 without SMOTE: the first three `COLUMNS` for each round. The other
half repeats Tables 3 and 4."""

CONTRAST = (41.9, 81.2)
"""These are the mean contrast ratios in the recent image and in the subtraction."""
