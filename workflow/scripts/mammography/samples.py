from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.network.samples import read_traits, write_samples
    from breastcad.settings.mammography import Mammography

    settings = Mammography(**snakemake.config["mammography"])
    traits = read_traits(settings.masses, snakemake.params.auxiliary)
    write_samples(MAMMOGRAPHY, traits, snakemake.threads)
