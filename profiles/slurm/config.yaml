# `--profile slurm`. Set your cluster's values in this first block.
__variables__:
  account: null          # null: your default account
  cpu_partition: null    # null: the default partition
  gpu_partition: null
  cpu_qos: null          # where your site requires a --qos
  gpu_qos: null
  cpu_constraint: null   # where it requires a --constraint, such as "a100|h100"
  gpu_constraint: null
  gpu_model: a100        # as `sinfo -o %G` names it; null: any GPU
  training_gpus: 4       # on one node, for each fold
  training_minutes: 240  # at most the queue's limit; a fold that needs longer is resubmitted
  training_restarts: 20  # how often; a 29-hour fold on a 4-hour queue needs 7
  cpus_per_job: 16       # the most that one submission asks for
  jobs_at_once: 50

# Values that start with ? are Python, filled in from the block above.
__use_yte__: true

executor: breastcad  # Its own executor for SLURM. docs/cluster.md says what that does.
jobs: ?jobs_at_once
cores: ?cpus_per_job
local-cores: 1
keep-going: true
latency-wait: 60

# A job that fails is tried twice. One that is interrupted, and a fold that has saved a checkpoint
# by its time limit, is resubmitted up to training_restarts times.
retries: 1
preemptible-rules: [mri_train, mammography_train]
preemptible-retries: ?training_restarts

default-resources:
  mem_mb: 4000
  runtime: 30
  slurm_account: ?repr(str(account or ""))
  slurm_partition: ?repr(str(cpu_partition or ""))
  qos: ?repr(str(cpu_qos or ""))
  constraint: ?repr(str(cpu_constraint or ""))

set-resources:
  ?for rule in ["mri_train", "mammography_train", "cluster_check_gpu", "cluster_check_mammography", "mri_detect", "mri_predict_detect"]:
    ?rule:
      gres: ?":".join(map(str, filter(None, ["gpu", gpu_model, 1 if rule.endswith("_detect") else training_gpus])))
      nodes: 1
      slurm_partition: ?repr(str(gpu_partition or ""))
      qos: ?repr(str(gpu_qos or ""))
      constraint: ?repr(str(gpu_constraint or ""))
      ?if rule.endswith("_train"):
        runtime: ?training_minutes
      # SLURM only tests a fold's time limit on a rehearsal, which then starts sooner.
      ?elif rule.startswith("cluster_check"):
        rehearsed_runtime: ?training_minutes
  mri_prepare_patient: {in_turn: 1}
  mri_predict_scan: {in_turn: 1}
  mri_ready_patient: {in_turn: 1}
  mammography_subtract_pair: {in_turn: 1}
  mammography_ready_pair: {in_turn: 1}

# Short jobs travel together: 922 patients make 29 submissions.
groups:
  mri_prepare_patient: patients
  mri_predict_scan: scans
  mri_ready_patient: ready_scans
  mammography_subtract_pair: pairs
  mammography_ready_pair: ready_pairs
group-components:
  patients: 32
  scans: 32
  pairs: 32
  ready_scans: 32
  ready_pairs: 128
# A group's members run one by one. Snakemake must know that they take turns, or it
# would ask for a CPU for each, and the time of only one.
resources: {in_turn: 1}
set-resource-scopes: {in_turn: local}
