# The pages: each branch's check of its input, and the report of a study or of a prediction.

from breastcad.settings.run import used_settings

REPORTED = used_settings(settings)


def study_results(wildcards):
    names = settings.mri.experiment_names if settings.mri.has_images else []
    experiments = [
        *expand(rules.mri_score_experiment.output, experiment=names),
        *in_folds(names, FOLD.cached_model.stamp_file),
    ]
    branches = {
        "mri": [
            *experiments,
            *rules.mri_compare.output,
            *rules.mri_baseline.output,
            *rules.mri_model.output,
        ],
        "mammography": [
            *rules.mammography_score.output,
            *rules.mammography_figures.output,
            *rules.mammography_baseline.output,
            *rules.mammography_model.output,
        ],
    }
    return [path for branch in branches if branch in REPORTED for path in branches[branch]]


def predicted_results(wildcards):
    predicted = PREDICTING.predicted
    lesions = [predicted.lesions] if SCORED or PREDICTING is MRI else []
    outlines = [predicted.measurements] if PREDICTING is MRI else []
    return [*PREDICTED_TABLES, *lesions, *outlines]


def reported_cases(wildcards):
    """Each prepared case's record stands for its images."""
    files = []
    for paths, records in (MRI, mri_patients), (MAMMOGRAPHY, mammography_outcomes):
        if paths.modality in REPORTED:
            files += [paths.index, paths.cohort, *records(wildcards)]
    return files


rule mri_check_page:
    """Show what was made of the MRI archive, with whatever looks wrong first."""
    input:
        mri_patients,
        rules.mri_excluded.output,
        MRI.index,
    output:
        page=MRI.check_page,
        pictures=directory(MRI.check_pictures),
    log:
        "logs/mri/check.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        boxes=contents(settings.mri.boxes),
    script:
        "../workflow/scripts/mri/check_page.py"


rule mammography_check_page:
    """Show what was made of the mammograms, with whatever looks wrong first."""
    input:
        mammography_outcomes,
        rules.mammography_excluded.output,
        MAMMOGRAPHY.index,
    output:
        page=MAMMOGRAPHY.check_page,
        pictures=directory(MAMMOGRAPHY.check_pictures),
    log:
        "logs/mammography/check.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    script:
        "../workflow/scripts/mammography/check_page.py"


rule mammography_figures:
    """Draw the paper's Figures 5 to 8 from this run."""
    input:
        rules.mammography_score.output,
        rules.mammography_cohort.output,
    output:
        directory(MAMMOGRAPHY.figures),
    log:
        "logs/mammography/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=5,
    params:
        settings=MAMMOGRAPHY_STUDY,
    script:
        "../workflow/scripts/mammography/figures.py"


rule report:
    """Write the report, and a page for each patient beside it."""
    input:
        predicted_results if settings.predict_with else study_results,
        reported_cases,
    output:
        page=REPORT.page,
        patients=directory(REPORT.patients),
    log:
        "logs/report.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        **({"model": contents(settings.predict_with)} if settings.predict_with else {}),
        settings=REPORTED,
        marks=contents(settings.mri.boxes, settings.mammography.masses),
    script:
        "../workflow/scripts/report.py"
