"""This module names the two rounds of classification, which the settings and the tables number."""

DETECTION = 1
"""Round 1 tells masses from normal tissue."""
MALIGNANCY = 2
"""Round 2 tells suspicious masses from benign ones."""
ROUNDS = (DETECTION, MALIGNANCY)
CLASSES = {DETECTION: ("normal region", "mass"), MALIGNANCY: ("benign mass", "suspicious mass")}
"""These are the names of each round's negative and positive class."""
