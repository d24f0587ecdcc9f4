"""This package trains, cross-validates and applies the mammography model.

Regions are classified in two rounds. Round 1, `DETECTION`, tells masses from normal tissue, and
round 2, `MALIGNANCY`, tells suspicious masses from benign ones. A region's `suspicion` is the
product of its two scores.
"""
