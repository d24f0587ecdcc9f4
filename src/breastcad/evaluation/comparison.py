"""This module compares evaluations of the same cases in pairs, by a paired bootstrap."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from breastcad.evaluation.evaluation import Metrics
from breastcad.evaluation.intervals import PairedDifference

COLUMNS = ["table", "against", "metric", "value", "against_value", *PairedDifference._fields]


def paired_comparison(metrics: Mapping[str, Metrics], seed: int) -> pd.DataFrame:
    """Return each later evaluation minus each earlier one, by every metric that both have."""
    rows = [
        (table, against, name, first.value, second.value, *first.minus(second, seed))
        for against, table in combinations(metrics, 2)
        for name, first in metrics[table].items()
        if (second := metrics[against].get(name))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
