# A saved model on new patients. `breastcad predict` sets `predict_with`.

from breastcad.cohort.paths import LITE_DETECTOR, MriPaths

MAX_SMALL_MODEL_BYTES = 30e6


def is_small(model):
    """Whether a CPU searches a scan with all its detectors about as soon as TensorFlow loads."""
    files = [fold / LITE_DETECTOR for fold in model.glob("fold-*/")]
    return all(map(Path.exists, files)) and (
        sum(file.stat().st_size for file in files) <= MAX_SMALL_MODEL_BYTES
    )


IN_BATCHES = not (settings.predict_with and is_small(settings.predict_with))
PATIENTS_PER_BATCH = 32 if IN_BATCHES else 1
BATCH = str(MRI.predicted.folder / "batches/{batch}")
MRI_MARKED = MriPaths(MRI.marked)
with refusing():
    MRI_SCORED = settings.predict_with and settings.mri.has_marks


def prediction_batches():
    return batches_in(File.at(checkpoints.mri_index.get().output[0]))


@cache
def batches_in(index):
    patients = sorted(read_once(PatientIndex, index).found)
    starts = range(0, len(patients), PATIENTS_PER_BATCH)
    return [patients[start : start + PATIENTS_PER_BATCH] for start in starts]


rule:
    """Run each of the model's detectors on a batch of patients, then link and measure the findings."""

    # A cluster's profile gives a GPU to the first name, and groups the short jobs of the second.
    name:
        "mri_predict_detect" if IN_BATCHES else "mri_predict_scan"
    input:
        index=rules.mri_index.output,
        cohort=MRI.cohort,
    output:
        batch=directory(BATCH),
    log:
        "logs/mri/predict/batch-{batch}.log",
    conda:
        GPU_ENVIRONMENT if IN_BATCHES else ENVIRONMENT
    threads: workflow.cores if IN_BATCHES else 1
    resources:
        mem_mb=8000 if IN_BATCHES else 2000,
        runtime=120 if IN_BATCHES else 5,
        require_gpus=int(settings.mri.training.require_gpus),
    params:
        patients=lambda wildcards: prediction_batches()[int(wildcards.batch)],
        in_batches=IN_BATCHES,
        model=contents(settings.predict_with),
    script:
        "../../workflow/scripts/mri/predict_detect.py"


rule mri_predict_marks:
    """Give the prepared scans their marks, and refuse any that the model has seen."""
    input:
        cohort=MRI.cohort,
    output:
        MRI_MARKED.cohort,
        MRI_MARKED.excluded,
        MRI_MARKED.warnings,
        directory(MRI.marked_records),
    log:
        "logs/mri/predict/marks.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        settings=settings.mri.plain(*MriInput.model_fields),
        inputs=watched(lambda: input_files(settings.mri)),
        tables=contents(*tables_of(settings.mri, MriInput)),
        model=contents(settings.predict_with),
    script:
        "../../workflow/scripts/mri/predict_marks.py"


rule mri_predict_findings:
    """Gather the batches' findings, and judge them by the marks and the threshold."""
    input:
        MRI.cohort,
        rules.mri_predict_marks.output if MRI_SCORED else [],
        batches=lambda wildcards: expand(BATCH, batch=range(len(prediction_batches()))),
    output:
        MRI.predicted.rows,
        MRI.predicted.patient_scores,
        directory(MRI.predicted.measurements),
    log:
        "logs/mri/predict/findings.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        threshold=settings.predict_threshold,
    script:
        "../../workflow/scripts/mri/predict_findings.py"


rule mri_predict_score:
    """The external validation: the frozen model and threshold against the marks."""
    input:
        rules.mri_predict_findings.output,
        cohort=MRI_MARKED.cohort,
    output:
        [MRI.predicted.metrics, MRI.predicted.froc],
    log:
        "logs/mri/predict/score.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        seed=settings.seed,
    script:
        "../../workflow/scripts/mri/predict_score.py"
