# breastcad finds breast lesions in MRI and in sequential mammograms. See README.md.

# Not `workflow.basedir`, which is a study's folder if its Snakefile includes this one.
ROOT = os.path.dirname(workflow.snakefile)


configfile: ROOT + "/config/config.yaml"


include: "rules/common.smk"
include: "rules/mri/index.smk"
include: "rules/mri/prepare.smk"
include: "rules/mri/splits.smk"
include: "rules/mri/detector.smk"
include: "rules/mri/study.smk"
include: "rules/mri/predict.smk"
include: "rules/mammography/index.smk"
include: "rules/mammography/prepare.smk"
include: "rules/mammography/network.smk"
include: "rules/mammography/study.smk"
include: "rules/mammography/predict.smk"
include: "rules/baseline.smk"
include: "rules/predict.smk"
include: "rules/report.smk"
include: "rules/dicom_results.smk"
include: "rules/ready.smk"
include: "rules/cluster.smk"
include: "rules/reruns.smk"
include: "rules/workers.smk"
include: "rules/targets.smk"


# For the progress and the summary of `breastcad run`.
logger.info("", extra={"workflow": workflow, "settings": settings})


rule all:
    default_target: True
    input:
        everything,
