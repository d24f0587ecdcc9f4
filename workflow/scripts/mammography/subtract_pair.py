from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.io.files import list_contents
    from breastcad.mammography.index.manifest import Pair
    from breastcad.mammography.prepare.job import subtract_pair
    from breastcad.mammography.prepare.network.card import read_network_card
    from breastcad.mammography.study.folds.sources import job_settings, starting_model

    settings, folder = job_settings(MAMMOGRAPHY, snakemake.config), Path(snakemake.output[0]).parent
    seen = read_network_card(start).seen if (start := starting_model(settings)) else []
    subtract_pair(Pair.read(snakemake.input.manifest), settings.subtraction, folder, seen)
    list_contents(folder)
