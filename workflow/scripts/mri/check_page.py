from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.mri.report.check import write_page
    from breastcad.settings.run import check

    write_page(MRI, check(snakemake.config).mri.boxes)
