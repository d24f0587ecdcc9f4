from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.dicom.sources import Uids
    from breastcad.io.files import list_contents
    from breastcad.models.card import ModelCard
    from breastcad.mri.report.dicom_results import write_results
    from breastcad.settings.run import check

    model = check(snakemake.config).predict_with
    cautions = ModelCard.read(model).cautions
    uids = Uids().within(*snakemake.params.method)
    write_results(MRI, *map(Path, snakemake.output), cautions, uids)
    for folder in snakemake.output:
        list_contents(Path(folder))
