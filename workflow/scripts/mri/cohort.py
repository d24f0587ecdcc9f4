from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.mri.prepare.cohort import write_cohort

    write_cohort(MRI, bool(snakemake.config["predict_with"]))
