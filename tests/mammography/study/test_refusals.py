from breastcad.phantoms.mammography import write_cohort
from harness.support import configure, snakemake


def test_each_refusal_comes_before_any_registration_and_ends_once_mended(tmp_path):
    write_cohort(tmp_path, 2, seed=0, pixel_mm=0.8)
    (tmp_path / "patients.csv").write_text("patient,density\nsomeone else,a\n")
    settings = {"images": tmp_path / "images", "patients": tmp_path / "patients.csv"}
    mends = {
        "Set mammography.masses": {"masses": tmp_path / "masses.csv"},
        "mammography.folds needs 10 patients, and 2 have": {"folds": 2},
        "patients.csv names none of the patients": {"patients": None},
    }
    for message, mend in mends.items():
        run = snakemake(configure(tmp_path, mammography=settings), "mammography", check=False)
        assert run.code
        assert message in run.output
        assert "Traceback" not in run.output
        assert not run.rules["mammography_subtract_pair"]
        settings |= mend
    planned = snakemake(configure(tmp_path, mammography=settings), "mammography", "--dry-run")
    assert planned.rules["mammography_classify"] == 1
