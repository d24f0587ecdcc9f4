"""The detector's records, training step and search of a scan, on real slices."""

import json
import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Row, measure, measure_call
from breastcad.cohort.folds import Fold
from breastcad.cohort.paths import MRI, MriPaths
from breastcad.models.card import ModelCard
from breastcad.mri.study.training_data import write_fold_records
from harness.detectors import mri_settings
from harness.support import DATA, configure, snakemake, snakemake_command, unpack_duke

PATIENTS = ["Breast_MRI_001", "Breast_MRI_153"]
FOLDS_THAT_TRAIN_ON_A_PATIENT = 9


def rows(scratch: Path) -> Iterator[Row]:
    images = unpack_duke(scratch / "duke")
    configure(scratch, mri={"images": images, "boxes": DATA / "duke/Annotation_Boxes.csv"})
    snakemake(scratch, "results/mri/index/index.json")
    idle = measure(snakemake_command(scratch, "results/mri/index/index.json"))
    preparing = measure(snakemake_command(scratch, "mri_prepare")).cpu_s - idle.cpu_s
    measure_call(time_in_tensorflow, scratch)
    found = json.loads((scratch / "times.json").read_text())
    share = found["records_s"] / preparing
    yield Row(
        "Ten folds' TFRecords of two patients, start-up apart",
        "real",
        f"{found['records_s']:.2f} CPU s: {share:.0%} of preparing",
        f"preparing them: {preparing:.1f} CPU s",
        "under a fifth",
        share < 1 / 5,
    )
    (operations, seconds), (paper_operations, paper_seconds) = found["config"], found["paper"]
    yield Row(
        "The default detector's forward and backward pass, an image, on a CPU",
        "real",
        f"{operations / 1e9:.0f} GFLOP, {seconds:.2f} CPU s: "
        f"{operations / paper_operations:.0%} and {seconds / paper_seconds:.0%} of paper.yaml's",
        f"paper.yaml: {paper_operations / 1e9:.0f} GFLOP, {paper_seconds:.2f} CPU s",
        "a third",
        operations <= paper_operations / 3,
    )
    yield _prediction(scratch, next(images.rglob(PATIENTS[0])))


def _prediction(scratch: Path, scan: Path) -> Row:
    method = mri_settings().method("default")
    card = ModelCard(modality="mri", settings=method, threshold=0.5, training_patients=0, seen=[])
    for folder in ("models/mri", "models/mri/fold-01"):
        card.write(scratch / folder)
    command = [Path(sys.executable).with_name("breastcad"), "predict", scratch / "models", scan]
    cost = measure([*command, "--out", scratch / "predicted", "--cores", 2])
    return Row(
        "`breastcad predict`, 160 slices, one full-size default detector (untrained), two cores",
        "real",
        str(cost),
        target="60 s",
        met=cost.wall_s <= 60,
    )


def time_in_tensorflow(folder: str) -> None:
    """In a process of its own, so that TensorFlow's memory counts in no other figure."""
    os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
    from breastcad.detector.network import build_network
    from breastcad.detector.records import Records
    from breastcad.detector.saving import save_model
    from breastcad.detector.training.inputs import training_images

    scratch, default = Path(folder), mri_settings()
    fold = Fold(train=PATIENTS, validation=[], test=[])
    start = time.process_time()
    for number in range(FOLDS_THAT_TRAIN_ON_A_PATIENT):
        write_fold_records(
            MriPaths(scratch / MRI.folder), fold, default.funnel, [], 0, scratch / str(number)
        )
    found = {"records_s": time.process_time() - start}
    images = training_images(Records.read(scratch / "0"), default.detector, default.training, 0)
    for preset in ("config", "paper"):
        found[preset] = _step_cost(mri_settings(preset).detector, next(iter(images.batch(1))))
    weights = build_network(default.detector).get_weights()
    save_model(weights, default.detector, scratch / "models/mri/fold-01")
    (scratch / "times.json").write_text(json.dumps(found))


def _step_cost(detector, batch) -> tuple[int, float]:
    """The operations that TensorFlow's profiler counts, and the CPU seconds of a second step."""
    import tensorflow as tf

    from breastcad.detector.network import build_network
    from breastcad.detector.training.losses import batch_loss
    from breastcad.learning.step import gradient_function

    gradients = gradient_function(build_network(detector), partial(batch_loss, detector), xla=False)
    step = tf.function(gradients, autograph=False).get_concrete_function(batch)
    options = tf.compat.v1.profiler.ProfileOptionBuilder.float_operation() | {"output": "none"}
    operations = tf.compat.v1.profiler.profile(step.graph, cmd="op", options=options)
    step(batch)
    start = time.process_time()
    step(batch)
    return operations.total_float_ops, time.process_time() - start
