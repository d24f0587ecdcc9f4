"""What `breastcad predict` does to a folder that it has used, or cannot use."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from breastcad import api
from breastcad.io.locks import locked
from breastcad.io.result_tables import read_frame
from breastcad.models.ready import ready_models
from harness.support import BIN, breastcad, run
from tests.prediction.folders import differing, every_file, predict, results


def test_a_dry_run_writes_nothing_and_says_what_would_run(exams, out, tmp_path):
    before = every_file(out)
    assert not predict(exams / "images", out, "-n", "--marks", exams / "masses.csv").rules
    assert "mammography_index" in predict(exams / "images", out, "-n").rules
    assert every_file(out) == before
    assert "mammography_index" in predict(exams / "images", tmp_path / "new", "-n").rules
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "slip", ["--treshold 0.5", "--threshold 50", "--config sed=1", "--forcerun nothing", "-d ."]
)
def test_a_mistyped_option_changes_no_result(exams, out, slip):
    before, settings = results(out), (out / "config.yaml").read_text()
    refused = predict(exams / "images", out, *slip.split(), check=False)
    assert (refused.code, "Traceback" in refused.output) == (1, False)
    assert not differing(results(out), before)
    assert (out / "config.yaml").read_text() == settings


def test_a_faulty_table_of_marks_changes_nothing(exams, out, tmp_path):
    before = every_file(out)
    (marks := tmp_path / "marks.csv").write_text("patient,laterality,view,x\nw,L,CC,left\n")
    assert "marks.csv" in predict(exams / "images", out, "--marks", marks, check=False).output
    assert every_file(out) == before


def test_a_second_command_is_refused_in_one_line(exams, out):
    before = results(out)
    with locked(out):
        (line,) = predict(exams / "images", out, check=False).output.splitlines()
    assert line.startswith(f"Error: Another breastcad command is at work in {out}.")
    assert not differing(results(out), before)


def test_scores_go_with_the_marks_and_the_images_may_have_another_path(exams, out):
    again = predict(f"../{exams.name}/images", out, "--verbose", cwd=exams)
    assert "mammography_subtract_pair" not in again.rules
    assert not list(out.rglob("metrics.csv")) + list(out.rglob("froc.csv"))
    assert api.read_run(out).lesions.empty


def test_lost_results_are_made_again(exams, out):
    before = results(out)
    for pattern in "dicom/*_outlines.dcm", "report/mammography/*.html", "findings.csv":
        next(out.glob(pattern)).unlink()
    again = predict(exams / "images", out, "--marks", exams / "masses.csv")
    assert "up to date" not in again.output
    assert not differing(results(out), before)
    assert "Everything is up to date" in breastcad("run", "--directory", out).output
    assert not differing(results(out), before)


def test_another_model_is_announced_and_braces_in_paths_are_text(exams, out, tmp_path):
    model = shutil.copytree(ready_models()["mammography"], tmp_path / "{my} models/mammography")
    card = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(card | {"threshold": 0}))
    marks = shutil.copy(exams / "masses.csv", tmp_path / "{x}.csv")
    shown = predict(exams / "images", out, "--marks", marks, model=model.parent).output
    assert "holds the findings of another model" in shown
    assert read_frame(out / "findings.csv")["above_threshold"].all()


def test_a_killed_run_leaves_no_result_that_could_pass_for_current(exams, out):
    command = [BIN / "breastcad", "predict", exams / "images", "--out", out, "--threshold", "0.1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if "Writing" in line)
        killed.kill()
    assert results(out) == {}
    with pytest.raises(api.InputError, match="has not finished"):
        api.read_run(out)


def test_a_first_try_on_the_wrong_folder_does_not_spoil_the_output_folder(exams, tmp_path):
    (tmp_path / "empty").mkdir()
    options = tmp_path / "out", "--modality", "mammography"
    assert "No mammogram was found" in predict(tmp_path / "empty", *options, check=False).output
    # The run also has to do without a home, and to pass over a link to itself.
    images = shutil.copytree(exams / "images/woman-001", tmp_path / "images")
    (images / "self.dcm").symlink_to("self.dcm")
    (tmp_path / "file").touch()
    homeless = {name: value for name, value in os.environ.items() if not name.startswith("XDG")}
    predict(images, *options, env=homeless | {"HOME": str(tmp_path / "file/home")})
    assert set(read_frame(tmp_path / "out/findings.csv")["patient"]) == {"woman-001"}


@pytest.mark.parametrize("kilobytes", [8, 100, 400])
def test_a_full_disk_is_named_without_a_traceback(exams, tmp_path, kilobytes):
    if os.geteuid():
        pytest.skip("only root can mount a small disk")
    script = f'mount -t tmpfs -o size={kilobytes}k none "$1" && "$2" predict "$3" --out "$1/out"'
    places = tmp_path, BIN / "breastcad", exams / "images"
    ended = run(["unshare", "--mount", "sh", "-c", script, "sh", *places], check=False)
    assert (ended.code, "Traceback" in ended.output) == (1, False), ended.output
    assert "The disk is full" in ended.output


@pytest.mark.parametrize("command", ["predict", "evaluate", "train-network"])
def test_an_interrupt_ends_without_a_traceback(exams, scored_exams, tmp_path, command):
    images, marks = exams / "images", exams / "masses.csv"
    arguments = {
        "predict": [images],
        "evaluate": [scored_exams / "findings.csv", "--images", images, "--marks", marks],
        "train-network": [scored_exams / "results/mammography/pairs.csv", marks],
    }[command]
    with subprocess.Popen(
        [BIN / "breastcad", command, *arguments, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as started:
        while started.poll() is None and not (tmp_path / "out").exists():
            time.sleep(0.01)
        os.killpg(started.pid, signal.SIGINT)
        assert "Traceback" not in started.stderr.read()
    assert started.returncode in (1, 130)


def test_a_dry_run_of_train_network_writes_nothing(exams, scored_exams, tmp_path):
    tables = scored_exams / "results/mammography/pairs.csv", exams / "masses.csv"
    assert breastcad("train-network", *tables, "--out", tmp_path / "out", "-n").rules
    assert not (tmp_path / "out").exists()
