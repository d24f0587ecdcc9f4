from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.io.result_tables import write_frame
    from breastcad.mammography.ready.model import write_ready_model
    from breastcad.settings.study.ready_models import ReadyMammography

    network, change = map(Path, snakemake.input)
    settings = ReadyMammography(**snakemake.params.settings)
    figures = write_ready_model(settings, network, change, Path(snakemake.output.model))
    write_frame(Path(snakemake.output.figures), figures)
