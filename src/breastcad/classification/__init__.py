"""This package fits the scaling, feature selection, SMOTE and classifiers of regions."""
