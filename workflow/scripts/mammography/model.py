from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.io.files import replacing_folder
    from breastcad.mammography.study.run import StudyRun

    with replacing_folder(MAMMOGRAPHY.model) as folder:
        StudyRun.of(MAMMOGRAPHY, snakemake.config).write_model(folder)
