"""This module locates each finding in the breast from its CC and MLO views.

A CC view shows how far a mass lies outward of the posterior nipple line. An MLO view shows its
offset towards the axilla, along an axis that is tilted from the vertical. The two together give
its height, which is why a medial mass lies higher than it looks in an MLO view, and a lateral one
lower.
"""

import numpy as np
import pandas as pd

from breastcad.geometry.breast_position import BreastPosition, breast_position
from breastcad.mammography.index.manifest import SIDE_NAMES

MLO_ANGLE = np.radians(55)
"""This is the X-ray tube's assumed angle from the vertical, usually 40 to 60 degrees.

In CBIS-DDSM's cancers, the offset in the MLO view rises by cos 55° of that in the CC view.
"""


def locate(findings: pd.DataFrame) -> pd.DataFrame:
    """Return the `quadrant`, `clock` and `from_nipple_mm` of each finding.

    Findings with the same `patient` and `mass` are one mass. Only one that both views show has a
    quadrant. Its distance is the mean of those measured in the views that show it.
    """
    table = findings.reset_index(drop=True)
    keys = ["patient", "mass"]
    behind, above = (table[name].astype(float) for name in ("behind_nipple_mm", "above_nipple_mm"))
    table = table.assign(behind=behind, above=above, distance=np.hypot(behind, above))
    cc, mlo = (table[table["view"] == view].dropna(subset="distance") for view in ("CC", "MLO"))
    both = cc.merge(mlo, on=[*keys, "laterality"], suffixes=("_cc", "_mlo"))
    upward = (both["above_mlo"] - both["above_cc"] * np.cos(MLO_ANGLE)) / np.sin(MLO_ANGLE)
    sides, depths = both["laterality"], (both["behind_cc"] + both["behind_mlo"]) / 2
    positions = [
        breast_position(SIDE_NAMES[side], outward, height, depth)
        for side, outward, height, depth in zip(
            sides, both["above_cc"], upward, depths, strict=True
        )
    ]
    named = both[keys].join(pd.DataFrame(positions, columns=list(BreastPosition._fields)))
    located = table[keys].merge(named, how="left", on=keys)
    return pd.DataFrame(
        {
            "quadrant": located["quadrant"].astype("str").fillna(""),
            "clock": located["clock"].astype("Int64"),
            "from_nipple_mm": table.groupby(keys)["distance"].transform("mean").round(),
        }
    ).set_axis(findings.index)
