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
        return [*rules.publish_prediction.output, "dicom", REPORT.page]
    return [REPORT.page]


if settings.mri.has_images and not settings.predict_with:
    gpus = gpus_asked({"gres": rules.mri_train.rule.resources.get("gres").raw})
    with refusing():
        for name in settings.mri.experiment_names:
            refuse_unshareable("mri", settings.mri.experiment(name).training.batch_size, gpus)


rule weights:
    input:
        weights_needed,


rule mri_check:
    input:
        MRI.check_page,


rule mri_prepare:
    input:
        MRI.cohort,


rule mri_plan:
    input:
        lambda wildcards: in_folds(settings.mri.experiment_names, FOLD.kept_model.plan),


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


rule mammography:
    input:
        MAMMOGRAPHY.metrics,
        MAMMOGRAPHY.figures,
        MAMMOGRAPHY.baseline,
        MAMMOGRAPHY.model,
