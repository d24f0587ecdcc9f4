from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.prepare.cohort import write_tables

    if snakemake.config["predict_with"]:
        from breastcad.mammography.prepare.marking import mark_prediction

        mark_prediction(MAMMOGRAPHY)
    write_tables(MAMMOGRAPHY)
    MAMMOGRAPHY.check_page.unlink(missing_ok=True)
