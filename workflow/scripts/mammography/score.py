from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY, RESULTS, ReportPaths
    from breastcad.io.result_tables import write_frame
    from breastcad.mammography.study.folds.search import keep_outlines
    from breastcad.mammography.study.reruns.plans import remove_other_scores
    from breastcad.mammography.study.run import StudyRun

    ReportPaths(RESULTS).discard()
    run = StudyRun.of(MAMMOGRAPHY, snakemake.config)
    keep_outlines(MAMMOGRAPHY, run.tested_folders)
    for name, table in run.tables().tables().items():
        write_frame(MAMMOGRAPHY.folder / f"{name}.csv", table)
    remove_other_scores(MAMMOGRAPHY, run.settings.jobs)
