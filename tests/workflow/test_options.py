"""Snakemake's own options keep their meaning."""

import re
from datetime import datetime

import pytest
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from breastcad.runtime.slurm.executor import SlurmExecutor
from harness import studies
from harness.support import BIN, RELEASES, ROOT, breastcad, configure, phantom_study, run, snakemake


@pytest.mark.slow
def test_the_database_backend_and_a_limit_on_the_rate_of_jobs(tmp_path):
    options = ["mri_prepare", "--persistence-backend", "db", "--max-jobs-per-timespan", "1/3s"]
    output = snakemake(studies.write_mri(tmp_path, patients=2), *options).output
    stamps = re.findall(r"\[(.*)\]\n\w*rule mri_prepare_patient", output)
    first, second = (datetime.strptime(stamp, "%c") for stamp in stamps)
    assert (second - first).seconds >= 2
    assert snakemake(tmp_path, *options).jobs == []


@pytest.mark.parametrize("command", [[BIN / "breastcad", "run"], [BIN / "snakemake"]])
def test_the_slurm_profile_of_the_last_release_is_refused_with_the_upgrade_step(tmp_path, command):
    breastcad("init", tmp_path)
    earlier = run(["git", "-C", ROOT, "show", f"{RELEASES[2]}:profiles/slurm/config.yaml"]).output
    (tmp_path / "slurm/config.yaml").write_text(earlier)
    refused = run([*command, "--profile", "slurm"], check=False, cwd=tmp_path)
    (error,) = [line for line in refused.output.splitlines() if not line.startswith("Using ")]
    assert (refused.code, "new/profiles/slurm/config.yaml" in error) == (1, True)


def test_the_executor_has_its_own_name_and_leaves_snakemakes_alone():
    plugins = ExecutorPluginRegistry()
    assert plugins.get_plugin("breastcad").executor is SlurmExecutor
    assert plugins.get_plugin("slurm").executor.__module__ == "snakemake_executor_plugin_slurm"


def test_braces_in_the_paths_of_a_studys_tables_are_text(tmp_path):
    settings = phantom_study(tmp_path / "{images}", patients=2, women=2)
    for branch, ids in ("mri", "Phantom_00"), ("mammography", "woman-00"):
        table = tmp_path / f"{{{branch}}}.csv"
        table.write_text(f"patient,set\n{ids}1,train\n{ids}2,test\n")
        settings[branch] |= {"patients": table, "split": {"table": table}}
    output = snakemake(configure(tmp_path, **settings), "--dry-run", presets=["small"])
    assert {"mri_index", "mammography_index"} <= set(output.rules)
