# From the archive to a manifest for each pair.

from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.index.user_tables import list_inputs as list_mammography_inputs
from breastcad.settings.mammography_input import MammographyInput


def mammography_indexed():
    return indexed(checkpoints.mammography_index, PairCohort)


checkpoint mammography_index:
    """Pair the images, give each pair its marks, and write its manifest."""
    output:
        MAMMOGRAPHY.index,
    log:
        "logs/mammography/index.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=120,
    params:
        settings=settings.mammography.plain(*MammographyInput.model_fields),
        inputs=watched(lambda: list_mammography_inputs(settings.mammography)),
        tables=contents(*tables_of(settings.mammography, MammographyInput)),
    script:
        "../../workflow/scripts/mammography/index.py"
