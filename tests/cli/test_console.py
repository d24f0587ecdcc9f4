"""What a user sees of real runs."""

import os
import pty
import re
import shutil
import subprocess
from contextlib import chdir, suppress
from pathlib import Path

import pandas as pd
import pytest

from breastcad.cli.console.stages import STAGES, Stage, StartedJob
from breastcad.cli.console.summary import summarise
from breastcad.cli.main import main
from breastcad.cohort.paths import MAMMOGRAPHY
from breastcad.mammography.index.build import summary
from breastcad.mammography.index.manifest import PairCohort
from breastcad.phantoms.mri import write_cohort
from breastcad.settings.run import Settings
from harness.support import BIN, ROOT, breastcad, configure, run
from tests.mri.archives import PLAIN


@pytest.fixture
def study(tmp_path):
    """A folder from `init`, whose archive is empty."""
    main(["init", str(tmp_path)])
    (tmp_path / "images").mkdir()
    shutil.copy(ROOT / "README.md", tmp_path / "images")
    (tmp_path / "boxes.csv").write_text(
        "Patient ID,Start Row,End Row,Start Column,End Column,Start Slice,End Slice\n"
        "A,1,2,1,2,1,2\n"
    )
    return configure(tmp_path, mri={"images": "images", "boxes": "boxes.csv", "preparation": PLAIN})


def on_a_terminal(command, folder):
    reader, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, cwd=folder, env=environment, **streams):
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while more := os.read(reader, 65536):
                output += more
    os.close(reader)
    return re.sub(r"\x1b\[[\d;?]*\w", "", output.decode())


def test_a_check_shows_its_stages_and_what_looks_wrong(study):
    write_cohort(study, patients=2, seed=0)
    boxes = pd.read_csv(study / "boxes.csv")
    boxes.loc[0, ["Start Slice", "End Slice"]] = 900, 901
    boxes.to_csv(study / "boxes.csv", index=False)
    output = on_a_terminal([BIN / "breastcad", "run", "mri_check", "--cores", "1"], study)
    assert re.search(r"MRI: preparing patients +━+ 2/2 \d+ ", output)
    excluded = pd.read_csv(study / "results/mri/excluded.csv").set_index("patient")["reason"]
    assert f"Phantom_001: {excluded['Phantom_001']}" in output
    assert output.splitlines()[-1] == f"Check page: {study}/results/mri/check.html"
    assert "localrule" not in output
    assert "localrule mri_check_page" in next(study.glob(".snakemake/log/*")).read_text()


def test_an_empty_archive_fails_with_its_cause_and_its_log(study):
    done = breastcad("run", "--cores", 1, cwd=study, check=False)
    lines = done.output.splitlines()
    assert (done.code, len(lines) < 12) == (1, True), done.output
    assert re.match(r"\d\d:\d\d:\d\d MRI: indexing: ", lines[0])
    (error,) = (line for line in lines if line.startswith("Error:"))
    assert "No MRI patient" in error
    assert f"  Log: {study}/logs/mri/cohort.log" in lines
    assert Path(lines[-1].removeprefix("Snakemake's log: ")).is_file()

    check = breastcad("run", "mri_check", "--verbose", "--cores", 1, cwd=study, check=False)
    assert (check.code, check.rules["mri_check_page"]) == (1, 1)
    assert "with no usable" in check.output


def test_a_jobs_message_reaches_the_user(study):
    configure(study, mammography={"images": "images"})
    shown = breastcad("run", MAMMOGRAPHY.index, "--cores", 1, cwd=study).output
    for line in summary(PairCohort.read(study / MAMMOGRAPHY.index)).splitlines():
        assert line in shown.splitlines()


def test_a_dry_run_shows_its_jobs_by_either_command(study):
    planned = breastcad("run", "--configfile", "config/small.yaml", "mri_check", "-n", cwd=study)
    assert planned.rules["mri_index"] == 1
    assert run([BIN / "snakemake", "-n"], cwd=study).rules["report"] == 1


def test_the_summary_of_a_study_gives_the_figures_of_its_tables(finished):
    rules = ["mri_excluded", "mri_compare", "mammography_excluded", "mammography_score", "report"]
    with chdir(finished):
        lines = summarise(rules, Settings()).lines
    shown = re.findall(r"Sensitivity at 1 false finding per \w+: (\d+)%", "\n".join(lines))
    tables = ["mri/experiments/default/metrics.csv", "mammography/tables/summary.csv"]
    for percent, table in zip(shown, tables, strict=True):
        rows = pd.read_csv(finished / "results" / table).query("metric == 'sensitivity_at_1'")
        assert int(percent) == round(100 * rows["value"].iloc[0])
    assert lines[0].startswith("MRI: 6 patients, 6 scans, with phantoms")
    assert lines[-1] == f"Report: {finished}/results/report.html"


def test_every_stage_is_a_rule():
    text = "".join(path.read_text() for path in (ROOT / "rules").rglob("*.smk"))
    assert set(STAGES) <= {
        *re.findall(r"(?:rule|checkpoint) (\w+):", text),
        *re.search(r'name:\s+"(\w+)" if \w+ else "(\w+)"', text).groups(),
    }


def test_a_stage_gives_its_time_left_and_its_jobs_latest_message(tmp_path):
    log, bars = tmp_path / "train.log", tmp_path / "terminal"
    log.write_text("2025-01-01 10:00:00,000 Step 5 of 9\nW0000 some library's noise\n")
    running = {1: StartedJob("mri_train", ["default", "03"], log)}
    stage = Stage("training", started=0, total=10, done=2, changed=600, running=running)
    assert stage.status(900, bars) == "about 35 min left; default 03: Step 5 of 9"

    bars.write_text("\rReading headers:  45%|####5     | 90/200 [00:09<00:11, 10.0it/s]")
    stage = Stage("indexing", started=0, total=1, running={1: StartedJob("mri_index", [], None)})
    assert stage.status(9, bars) == "9 s so far; reading headers 90 of 200, 00:11 left"
