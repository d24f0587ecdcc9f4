# `cluster_check`: a rehearsal of a few minutes with the profile's resources.

import time

# As a parameter, it makes each check run again: an earlier one says nothing of the cluster today.
STARTED = time.time()
CHECKS_MRI = "mri" in REPORTED or "mammography" not in REPORTED


rule cluster_check_cpu:
    """Confirm that a CPU node can read the archives, write the results and see the locks."""
    output:
        CLUSTER_CHECK / "cpu.txt",
    log:
        "logs/cluster_check/cpu.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=15,
    params:
        started=STARTED,
    script:
        "../workflow/scripts/cluster_check/cpu.py"


rule cluster_check_gpu:
    """Train the configured detector on all of a fold's GPUs, then save, resume and detect."""
    input:
        index=rules.mri_index.output if "mri" in REPORTED else [],
        weights=lambda wildcards: imagenet_weights(wildcards.experiment),
    output:
        CLUSTER_CHECK / "gpu-{experiment}.txt",
    log:
        "logs/cluster_check/gpu-{experiment}.log",
    conda:
        GPU_ENVIRONMENT
    threads: threads_unless_small(16)
    resources:
        mem_mb=32000,
        require_gpus=gpus_required,
        runtime=30,
    params:
        started=STARTED,
        patients=lambda wildcards: len(mri_indexed().by_patient) if "mri" in REPORTED else None,
    script:
        "../workflow/scripts/cluster_check/gpu.py"


rule cluster_check_mammography:
    """Train the mass network on all of a fold's GPUs, then resume, export and detect."""
    input:
        MASS_IMAGENET,
    output:
        CLUSTER_CHECK / "mammography-gpu.txt",
    log:
        "logs/cluster_check/mammography-gpu.log",
    conda:
        GPU_ENVIRONMENT
    threads: lambda wildcards: 16 if gpus_of(rules.mammography_train) else 1
    resources:
        mem_mb=8000,
        require_gpus=int(MASS_TRAINING.require_gpus),
        runtime=30,
    params:
        started=STARTED,
    script:
        "../workflow/scripts/cluster_check/mammography.py"


def checks(wildcards):
    rehearsed = settings.mri.experiment_names[:1] if CHECKS_MRI else []
    return [
        *rules.cluster_check_cpu.output,
        *expand(rules.cluster_check_gpu.output, experiment=rehearsed),
        *(rules.cluster_check_mammography.output if MASS_TRAINING.steps else []),
    ]


rule cluster_check:
    input:
        checks,
    log:
        "logs/cluster_check/summary.txt",
    localrule: True
    shell:
        "cat {input:q} | tee {log:q}"
