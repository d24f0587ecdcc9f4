# The names that users ask for.


from breastcad.runtime.cluster import refuse_unshareable


def everything(wildcards):
    mri, mammography = settings.mri, settings.mammography
    with refusing():
        if not (mri.has_images or mammography.images or mammography.pairs):
            raise InputError(
                "No images are named. Set mri.images, mri.scans, mammography.images or "
                "mammography.pairs in config.yaml."
            )
    if settings.predict_with:
        return [*rules.dicom_results.output, REPORT.page]
    return [REPORT.page]


if settings.mri.has_images and not settings.predict_with:
    gpus = gpus_of(rules.mri_train)
    with refusing():
        for name in settings.mri.experiment_names:
            refuse_unshareable("mri", settings.mri.experiment(name).training.batch_size, gpus)


if MASS_TRAINING.steps and not settings.predict_with:
    gpus = gpus_of(rules.mammography_train)
    with refusing():
        refuse_unshareable("mammography", MASS_TRAINING.batch_size, gpus)
        if MASS_TRAINING.require_gpus and gpus_of(rules.mri_train) and not gpus:
            raise InputError(
                "The profile gives mammography_train no GPUs. Copy profiles/slurm/config.yaml from "
                "a new `breastcad init`, or set mammography.training.require_gpus to false."
            )


rule weights:
    input:
        weights_needed,
        MASS_IMAGENET if MASS_TRAINING.steps else [],


rule mri_check:
    input:
        MRI.check_page,


rule mri_prepare:
    input:
        MRI.cohort,


rule mri_plan:
    input:
        lambda wildcards: in_folds(settings.mri.experiment_names, FOLD.cached_model.plan),


rule mri:
    input:
        MRI.comparison,
        MRI.baseline,
        MRI.model,


rule mammography_check:
    input:
        MAMMOGRAPHY.check_page,


rule mammography_subtract:
    input:
        MAMMOGRAPHY.cohort,


rule mammography_network:
    input:
        MAMMOGRAPHY.network(MAMMOGRAPHY.EVERYONE).network,


rule mammography:
    input:
        MAMMOGRAPHY.metrics,
        MAMMOGRAPHY.figures,
        MAMMOGRAPHY.baseline,
        MAMMOGRAPHY.model,
