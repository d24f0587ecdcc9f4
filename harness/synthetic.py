"""Studies of random numbers, in which a test decides how much the features tell."""

from hashlib import sha256

import numpy as np
import pandas as pd
import yaml

from breastcad.mammography.study.dataset import MARK_COLUMNS, RegionDataset
from breastcad.mammography.study.rounds.cross_validation import cross_validate
from breastcad.mammography.study.tables import StudyTables
from breastcad.settings.mammography import Mammography
from harness.support import ROOT


def random_study(
    patients=12, regions=12, masses=2, features=20, signal=3.0, benign_every=3, methods=None, seed=0
):
    """One image a woman, whose first `masses` regions are masses, unless she is every fourth.

    Masses stand `signal` SDs out in features 0 to 3, and suspicious ones in 4 to 7 too.
    """
    random = np.random.default_rng(seed)
    images = pd.DataFrame({"patient": [f"P{number:03}" for number in range(patients)]})
    images = images.set_axis((images["patient"] + "_L_CC").rename("pair")).assign(
        laterality="L", view="CC", study="", prior_kind="earlier_visit", was_read=True, density=""
    )
    images["breast_label"] = ""
    images["age"], images["pixel_mm"], images["phantom"] = None, 1.0, False
    images["fingerprints"] = [[f"image {seed}/{number}"] for number in range(patients)]
    images["hashes"] = [[sha256(marks[0].encode()).hexdigest()] for marks in images["fingerprints"]]
    woman, region = np.divmod(np.arange(patients * regions), regions)
    is_mass = (region < masses) & (woman % 4 != 3)
    suspicious = is_mass & ((woman + region) % benign_every != 0)
    table = pd.DataFrame({"pair": images.index[woman], "region": region + 1}).assign(
        x=10.0 * region,
        y=5.0,
        diameter_mm=10.0,
        change="new",
        prior_diameter_mm=None,
        from_nipple_mm=40.0,
        behind_nipple_mm=40.0,
        above_nipple_mm=0.0,
    )
    table["mark"] = np.where(is_mass, region, np.nan)
    table["label"] = np.select([suspicious, is_mass], ["suspicious", "benign"], "normal")
    tables = {}
    for method in methods or ["subtraction"]:
        values = random.normal(size=(len(table), features))
        values[:, :4] += signal * is_mass[:, None] * (method == "subtraction")
        values[:, 4:8] += signal * suspicious[:, None]
        tables[method] = table.join(pd.DataFrame(values).add_prefix("f"))
    marks = table[is_mass].astype({"mark": int}).assign(contrast_before=1.0, contrast_after=2.0)
    return RegionDataset(images, marks.reindex(columns=["pair", "mark", *MARK_COLUMNS]), tables)


def study_settings(*presets, folds=3, methods=("subtraction",), split=(), **classification):
    """The presets' classification, with some of its keys replaced."""
    given = {own: {"features": ["*"]} for own in ("round_1", "round_2")}
    for preset in presets:
        path = ROOT / "config" / f"{preset}.yaml"
        given |= yaml.safe_load(path.read_text())["mammography"]["classification"]
    return Mammography(
        folds=folds,
        split=dict(split),
        subtraction={"methods": methods},
        classification=given | classification,
    )


def results_of(study, settings, seed=0):
    return StudyTables(study, cross_validate(study, settings, seed), settings, seed)
