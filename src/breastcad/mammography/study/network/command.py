"""From tables of pairs and masses to a folder with `network.tflite` and `network.json`."""

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from breastcad.errors import InputError
from breastcad.io.files import replacing, write_if_changed
from breastcad.mammography.prepare.network.card import NETWORK_CARD, NETWORK_WEIGHTS, NetworkCard
from breastcad.mammography.study.network.crops import CropSampler
from breastcad.mammography.study.network.images import TrainingImage, common_labels, training_images
from breastcad.mammography.study.network.windows import PIXEL_MM
from breastcad.settings.mammography_input import MammographyInput

IMAGENET = "timm/efficientnet_b0.ra_in1k", "model.safetensors"
IMAGENET_TENSORS = 360
WORK = "work"

log = logging.getLogger(__name__)


def train_network(
    pairs: Path,
    masses: Path,
    out: Path,
    steps: int,
    members: int = 1,
    seed: int = 1,
    auxiliary: Sequence[str] = (),
    hold_out: int | None = None,
    imagenet: Path | None = None,
) -> NetworkCard:
    """Train in `out`, or go on from its checkpoint."""
    for table in pairs, masses:
        if not table.is_file():
            raise InputError(f"{table} is not there, or is not a table.")
    if out.exists() and any(out.iterdir()) and not (out / WORK).is_dir():
        raise InputError(f"{out} is not empty. Name a new or empty folder.")
    tensors = _imagenet_tensors(imagenet)
    tables = MammographyInput(pairs=pairs, masses=masses)
    images = list(training_images(tables, auxiliary, hold_out, out / WORK))
    if not (count := sum(len(image.record.masses) for image in images)):
        raise InputError(f"No usable image has a mass in {masses}, so there is nothing to learn.")
    refuse_other_plan(out / WORK / "plan.txt", images, steps, seed)

    weights = _trained_weights(images, tensors, steps, range(seed, seed + members), out / WORK)
    with replacing(out / NETWORK_WEIGHTS) as draft:
        draft.write_bytes(weights)
    card = NetworkCard(
        pixel_mm=PIXEL_MM,
        steps=steps,
        members=members,
        seed=seed,
        patients=len({image.record.patient for image in images}),
        images=len(images),
        masses=count,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        seen=sorted(each for image in images for each in image.record.hashes),
    )
    card.write(out / NETWORK_CARD)
    return card


def _trained_weights(
    images: Sequence[TrainingImage],
    imagenet: dict[str, object],
    steps: int,
    seeds: range,
    work: Path,
) -> bytes:
    """A detector for each seed, and then as many classifiers of what they detect together."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # A third faster on a CPU.
    from breastcad.mammography.study.network import training
    from breastcad.mammography.study.network.architecture import export

    detectors, classifiers = [], []
    for member, seed in enumerate(seeds):
        log.info("Detector %d of %d", member + 1, len(seeds))
        folder = work / f"net-{member}"
        detectors.append(training.train_detector(images, imagenet, steps, seed, folder))
    work /= f"classifiers-of-{len(seeds)}"
    negatives = training.mined(detectors, images, work / "negatives.json")
    sampler = CropSampler(images, common_labels(images), negatives)
    for member, seed in enumerate(seeds):
        log.info("Classifier %d of %d", member + 1, len(seeds))
        folder = work / f"net-{member}"
        classifiers.append(training.train_classifier(sampler, imagenet, steps, seed, folder))
    return export(detectors, classifiers)


def _imagenet_tensors(path: Path | None) -> dict[str, object]:
    fix = f"Run `hf download {' '.join(IMAGENET)}` where there is internet, and pass --imagenet."
    source = path or "the Hugging Face hub"
    try:
        tensors = dict(load_file(path or hf_hub_download(*IMAGENET)))
    except (OSError, SafetensorError) as error:
        raise InputError(f"The ImageNet weights cannot be read from {source}. {fix}") from error
    if len(tensors) != IMAGENET_TENSORS:
        raise InputError(f"{source} holds another network's weights. {fix}")
    return tensors


def refuse_other_plan(path: Path, images: Sequence[TrainingImage], steps: int, seed: int) -> None:
    """A checkpoint of other images would have seen films that the card does not list."""
    records = "".join(image.record.as_json() for image in images)
    plan = hashlib.sha256(f"{records} {steps} {seed}".encode()).hexdigest()
    if path.exists() and path.read_text() != plan:
        raise InputError(
            f"{path.parents[1]} holds a run with other images, marks or options. "
            "Repeat that run's command to resume it, or name a new folder."
        )
    write_if_changed(path, plan)
