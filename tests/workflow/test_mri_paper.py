import pytest

from breastcad.io.result_tables import read_frame
from breastcad.phantoms import mri
from harness.support import configure, snakemake


@pytest.mark.slow
def test_the_papers_three_experiments_reach_their_tables_and_the_report(tmp_path):
    mri.write_cohort(tmp_path, 3, seed=1)
    inputs = {"images": tmp_path / "images", "boxes": tmp_path / "boxes.csv"}
    configure(tmp_path, mri=inputs | {"folds": 2, "training": {"steps": 2}})
    run = snakemake(tmp_path, presets=["paper", "small"])

    trained = [job[1:] for job in run.jobs if job[0] == "mri_train"]
    assert trained == [("model-a", "01"), ("model-b", "01"), ("ten-fold", "01"), ("ten-fold", "02")]
    assert run.rules["mri_prepare_patient"] == 3
    results = tmp_path / "results"
    a, b = (results / f"mri/experiments/model-{name}/splits.csv" for name in "ab")
    assert a.read_text() == b.read_text()
    unfunnelled, funnelled, *_ = read_frame(results / "mri/tables/paper_table_6.csv")[
        "Training images"
    ]
    assert funnelled < unfunnelled
    page = (results / "report.html").read_text()
    for published in ("77,963", "39,592", "96.43", "94.46"):
        assert published in page
