"""How long the training input holds the trainer's interpreter lock, as py-spy samples it."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.measure import Row, measure_call
from breastcad.detector.records import Example, Records, write_records
from harness.detectors import mri_settings
from harness.support import BIN, configure, snakemake, unpack_duke

BATCH, BATCHES = 64, 40
SAMPLES_A_SECOND = 500


def rows(scratch: Path) -> Iterator[Row]:
    snakemake(configure(scratch, mri={"images": unpack_duke(scratch / "duke")}), "mri_prepare")
    told = []
    for processes in (1, 0):
        measure_call(sample, scratch, processes)
        locked_ms, cpu_ms = json.loads((scratch / "sampled.json").read_text())
        told.append((locked_ms, f"{locked_ms:.3f} ms under the lock, of {cpu_ms:.1f} CPU ms"))
    (locked_ms, ours), (_, threads) = told
    work = "Training input, an image of 448 px, decoded and augmented in another process"
    yield Row(work, "real", ours, f"In threads: {threads}", "0.1 ms", locked_ms < 0.1)


def sample(folder: str, processes: str) -> None:
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    from breastcad.detector.training.inputs import training_images

    scratch, settings = Path(folder), mri_settings()
    pngs = sorted(scratch.glob("results/mri/patients/*/images/*.png"))
    write_records((Example(png, [(100, 100, 130, 140)]) for png in pngs), scratch / "records")
    records, stacks = Records.read(scratch / "records"), scratch / "stacks.txt"
    images = training_images(records, settings.detector, settings.training, 0, 0, int(processes))
    batches = iter(images.batch(BATCH))
    next(batches)
    family = [psutil.Process(), *psutil.Process().children()]
    options = f"--gil --nonblocking --rate {SAMPLES_A_SECOND} --format raw --pid {os.getpid()}"
    command = [BIN / "py-spy", "record", *options.split(), "--output", stacks]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as spy:
        spy.stdout.readline()
        seconds = -sum(sum(each.cpu_times()[:2]) for each in family)
        for _ in range(BATCHES):
            next(batches)
        seconds += sum(sum(each.cpu_times()[:2]) for each in family)
        spy.send_signal(signal.SIGINT)
        spy.communicate()
    samples = sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())
    each_ms = [1000 * total / BATCH / BATCHES for total in (samples / SAMPLES_A_SECOND, seconds)]
    (scratch / "sampled.json").write_text(json.dumps(each_ms))
