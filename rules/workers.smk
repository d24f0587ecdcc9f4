# Which jobs share an interpreter. Those that may run a network in TensorFlow keep their own.

from breastcad.runtime.patches import share_interpreters

ON_THEIR_OWN = {
    "mri_weights",
    "mri_train",
    "mri_detect",
    "mri_ready_model",
    "mri_predict_detect",
    "mammography_weights",
    "mammography_train",
    "mammography_ready_network",
    "mammography_ready_change",
    "mammography_classify",
    "mammography_model",
    "cluster_check_gpu",
    "cluster_check_mammography",
}

share_interpreters(
    {each.name for each in workflow.rules if each.snakefile.startswith(ROOT + "/rules/")}
    - ON_THEIR_OWN
)
