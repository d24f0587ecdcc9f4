# From the archive to a manifest for each patient.

from breastcad.mri.index.manifest import PatientIndex
from breastcad.mri.index.user_tables import input_files
from breastcad.settings.mri_preparation import MriInput

# A prediction gives its scans their marks after they are prepared, so other marks cost nothing.
MRI_INDEXED = settings.mri.without_marks() if settings.predict_with else settings.mri


def mri_indexed():
    return indexed(checkpoints.mri_index, PatientIndex)


checkpoint mri_index:
    """Sort the archive into patients and series, and write each patient's manifest."""
    output:
        MRI.index,
    log:
        "logs/mri/index.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=240,
    params:
        settings=MRI_INDEXED.plain(*MriInput.model_fields),
        inputs=watched(lambda: input_files(MRI_INDEXED)),
        tables=contents(*tables_of(MRI_INDEXED, MriInput)),
    script:
        "../../workflow/scripts/mri/index.py"
