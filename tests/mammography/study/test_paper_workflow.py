"""The paper's whole study, by real jobs, on phantoms in the layout of the paper's data set."""

import shutil

import pytest

from breastcad.io.result_tables import read_frame
from breastcad.phantoms.mammography import write_cohort
from harness.support import configure, snakemake

WOMEN = 12
pytestmark = pytest.mark.slow

PRESETS = ["paper", "small"]
FOLDS = {"round_1": ["leave-one-patient-out", 2], "round_2": [3, 2]}
ROWS = {
    "metrics": 2 * 10 * (3 * 2 + 1),
    "tables/table_3": 10 * 2,
    "tables/table_4": 10 * 2,
    "tables/table_5": 5 * 2 * 2,
    "tables/figure_6": 10 * 3 * 2,
    "tables/figure_7": 10 * 3 * 2,
    "tables/selections": 2 * 5,
    "tables/comparisons": 2 * (1 + 2 * 10 * 2),
    "tables/patients": WOMEN,
}
"""From two rounds, ten classifiers, three methods, two schemes and five selections."""


def run_study(folder, images, cores):
    configure(folder, mammography={"images": images, "folds": FOLDS, "jobs": cores})
    return snakemake(folder, "mammography", presets=PRESETS, cores=cores)


@pytest.fixture(scope="module")
def paper(once):
    def make(folder):
        write_cohort(folder, WOMEN, seed=0, layout="zenodo", pixel_mm=0.5)
        run_study(folder / "run", folder / "images", cores=1)

    return once("mammography-paper", make)


def table(paper, name):
    return read_frame(paper / f"run/results/mammography/{name}.csv")


@pytest.mark.parametrize("name", ROWS)
def test_every_table_is_full(paper, name):
    own = table(paper, name).filter(regex="^(?!note|auc_low|auc_high)")
    assert len(own) == ROWS[name]
    assert own.notna().all(axis=None)


def test_every_candidate_has_both_scores_and_every_mark_a_fate(paper):
    findings = table(paper, "findings")
    assert len(findings) == table(paper, "pairs")["regions"].sum()
    assert findings[["mass_score", "suspicious_score"]].stack().between(0, 1).all()
    marks = len(table(paper, "marks"))
    assert (
        len(table(paper, "lesions")) == table(paper, "tables/figure_5")["masses"].iloc[-1] == marks
    )


def test_each_fold_keeps_the_papers_14_and_13_features(paper):
    chosen = table(paper, "tables/chosen_features").query("selection != 'pca'")
    kept = chosen.groupby(["round", "method", "validation", "selection"])["share"].sum()
    assert kept[1].to_numpy() == pytest.approx(14)
    assert kept[2].to_numpy() == pytest.approx(13)


def test_two_jobs_on_two_cores_give_the_same_tables_and_register_nothing(paper, tmp_path):
    again = shutil.copytree(paper / "run", tmp_path / "run")
    jobs = run_study(again, paper / "images", cores=2).rules
    assert (jobs["mammography_classify"], jobs["mammography_score"]) == (2, 1)
    assert not jobs["mammography_subtract_pair"]
    for path in (paper / "run/results").rglob("*.csv"):
        assert (again / path.relative_to(paper / "run")).read_bytes() == path.read_bytes(), path
