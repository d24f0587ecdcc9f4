# From the pairs' features to held-out scores, the study's tables and the final model.

MAMMOGRAPHY_STUDY = settings.mammography.plain("folds", "split", "subtraction", "classification")
SCORES = MAMMOGRAPHY.cached_scores("{job}", "{jobs}")


def of_each_job(pattern):
    jobs = settings.mammography.jobs
    return expand(str(pattern), job=range(1, jobs + 1), jobs=jobs)


checkpoint mammography_plan_classification:
    """Compare the regions and settings with those that a job's scores came from."""
    input:
        cohort=mammography_trainable,
        searched=searched_by_folds,
    output:
        SCORES.plan,
    log:
        "logs/mammography/classify/{job}-of-{jobs}.plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=MAMMOGRAPHY_STUDY,
        start=network_digest(starting_model(MAMMOGRAPHY_SETTINGS)),
        table=contents(settings.mammography.split.table),
        seed=settings.seed,
    script:
        "../../workflow/scripts/mammography/plan_classification.py"


rule mammography_classify:
    """Train and test one job's share of the folds, of every method, round and scheme."""
    input:
        # Only a missing stamp file starts this job.
        ancient(SCORES.plan),
        ancient(MAMMOGRAPHY.cohort),
    output:
        SCORES.stamp_file,
    log:
        "logs/mammography/classify/{job}-of-{jobs}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=180,
    script:
        "../../workflow/scripts/mammography/classify.py"


rule mammography_score:
    """Pool the held-out scores into findings, metrics and the further tables."""
    input:
        cohort=mammography_trainable,
        plans=of_each_job(SCORES.plan),
        searched=searched_by_folds,
        stamp_files=of_each_job(SCORES.stamp_file),
    output:
        findings=MAMMOGRAPHY.findings,
        lesions=MAMMOGRAPHY.lesions,
        cases=MAMMOGRAPHY.cases,
        metrics=MAMMOGRAPHY.metrics,
        froc=MAMMOGRAPHY.froc,
        tables=directory(MAMMOGRAPHY.tables),
    log:
        "logs/mammography/score.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        settings=MAMMOGRAPHY_STUDY | settings.mammography.plain("patients", "patient_columns"),
        seed=settings.seed,
        patients=contents(settings.mammography.patients),
    script:
        "../../workflow/scripts/mammography/score.py"


rule mammography_model:
    """Train both rounds on all patients, and set the threshold from the held-out scores."""
    input:
        cohort=mammography_trainable,
        findings=rules.mammography_score.output.findings,
        stamp_files=of_each_job(SCORES.stamp_file),
        searched=MAMMOGRAPHY.network(MAMMOGRAPHY.FINAL).pairs if MASS_TRAINING.steps else [],
    output:
        update(directory(MAMMOGRAPHY.model)),
    log:
        "logs/mammography/model.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=MAMMOGRAPHY_STUDY,
        seed=settings.seed,
    script:
        "../../workflow/scripts/mammography/model.py"
