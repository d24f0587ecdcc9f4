"""Offers breastcad's SLURM executor to Snakemake, as `--executor breastcad`."""

from snakemake_interface_executor_plugins.settings import CommonSettings

from breastcad.runtime.slurm.executor import SlurmExecutor as Executor

__all__ = ["Executor", "common_settings"]

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    pass_default_storage_provider_args=True,
    pass_default_resources_args=True,
    pass_envvar_declarations_to_cmd=False,
    auto_deploy_default_storage_provider=False,
)
