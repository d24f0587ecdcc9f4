"""This module writes a pair's feature tables, such as `features.csv`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.manifest import Pair
from breastcad.mammography.prepare.candidates.change import IntervalChange
from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.nipple import find_nipple, nipple_distance
from breastcad.mammography.prepare.outcome import REGION_COLUMNS
from breastcad.mammography.prepare.subtraction import RegisteredPair

ChangeJudge = Callable[[Region, Mapping[str, float]], IntervalChange]


def write_features(
    path: Path,
    measured: Iterable[tuple[Region, dict[str, float]]],
    comparison: RegisteredPair,
    change_of: ChangeJudge | None,
    pair: Pair,
) -> None:
    """Write a row for each region: its place, its change and its features."""
    breast, rows = comparison.breast, []
    from_nipple = nipple_distance(breast, oblique=pair.view == "MLO")
    nipple = find_nipple(breast, oblique=pair.view == "MLO")
    for number, (region, features) in enumerate(measured, start=1):
        x, y = breast.delivered_points(region.centre).round(1).tolist()
        in_prior = region.at_centre(comparison.in_prior)
        change, prior_mm = change_of(region, features) if change_of and in_prior else (None, None)
        behind, above = nipple.offsets(region.centre * breast.pixel_mm)
        described = {
            "region": number,
            "x": x,
            "y": y,
            "diameter_mm": round(2 * region.radius * breast.pixel_mm, 2),
            "change": change,
            "mark": None,
            "label": None,
            "prior_diameter_mm": prior_mm and round(prior_mm, 2),
            "from_nipple_mm": round(from_nipple(region.centre), 1),
            "behind_nipple_mm": round(behind, 1),
            "above_nipple_mm": round(above, 1),
        }
        rows.append(described | {name: float(f"{value:.7g}") for name, value in features.items()})
    write_rows(path, list(rows[0]) if rows else REGION_COLUMNS, rows)
