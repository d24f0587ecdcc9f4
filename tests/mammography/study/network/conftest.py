import cv2
import pytest

from breastcad.cohort.paths import MammographyPaths
from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.build import write_index
from breastcad.mammography.study.network.samples import read_traits, write_samples
from breastcad.settings.mammography_input import MammographyInput
from harness.real_pairs import phantom


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """Five women with a mass: in a circle, facing either way; damaged; outlined; and labelled."""
    folder, pairs, masses = tmp_path_factory.mktemp("tables"), [], []
    for seed, side in enumerate("LRLRL"):
        visits, (mass,) = phantom("new", laterality=side, seed=seed)
        cv2.imwrite(str(folder / f"{seed}.png"), visits.recent)
        key = {"patient": f"P{seed}", "laterality": side, "view": "MLO"}
        pairs.append(key | {"recent": f"{seed}.png", "pixel_mm": visits.pixel_mm})
        circle = {"x": mass.x, "y": mass.y, "radius": mass.radius}
        row = key | circle | {"label": "benign", "shape": "ROUND-OVAL" if seed == 1 else ""}
        if seed >= 3:
            row |= dict.fromkeys(circle, "") | {"label": "malignant"}
        if seed == 3:
            centre = round(mass.x), round(mass.y)
            mask = cv2.circle(0 * visits.recent, centre, round(mass.radius), 255, -1)
            cv2.imwrite(str(folder / "mask.png"), mask)
        masses.append(row | {"mask": "mask.png" * (seed == 3), "view": "MLO" * (seed < 4)})
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:2000])
    for name, rows in ("pairs", pairs), ("masses", masses):
        write_rows(folder / f"{name}.csv", list(rows[0]), rows)
    return MammographyInput(pairs=folder / "pairs.csv", masses=folder / "masses.csv")


@pytest.fixture(scope="session")
def samples(tables, tmp_path_factory):
    paths = MammographyPaths(tmp_path_factory.mktemp("work") / "mammography")
    write_index(tables, paths)
    return write_samples(paths, read_traits(tables.masses, ["shape"]), threads=2).samples
