"""This module fetches timm's ImageNet weights, each pinned to a revision and a checksum."""

import shutil
from pathlib import Path
from typing import NamedTuple

from breastcad.errors import InputError
from breastcad.learning.lite import checksum
from breastcad.settings.training import WEIGHTS_FILE


class PublishedWeights(NamedTuple):
    """PublishedWeights identifies one file of weights on the Hugging Face hub."""

    repository: str
    revision: str
    sha256: str
    tensors: int
    """A user's own file is checked only by this number of tensors, since it may be fine-tuned."""


PUBLISHED = {
    "efficientnet_b0": PublishedWeights(
        "timm/efficientnet_b0.ra_in1k",
        "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
        "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
        360,
    ),
    "resnet18": PublishedWeights(
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        122,
    ),
    "resnet50": PublishedWeights(
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        320,
    ),
    "inception_resnet_v2": PublishedWeights(
        "timm/inception_resnet_v2.tf_in1k",
        "836b07d7d599da247de92f148c7a07fda18afced",
        "dbea26b13a5fc8351919fed6a94222c0577ce324b2765fd081a798f837ca9d72",
        1306,
    ),
}


def pinned_weights(backbone: str, folder: Path | None = None) -> Path:
    """Return the path of the backbone's weights in `folder`, or download them if that is None."""
    from safetensors import SafetensorError, safe_open

    published = PUBLISHED[backbone]
    source = folder / WEIGHTS_FILE if folder else _download(published)
    try:
        with safe_open(source, "numpy") as tensors:
            count = len(tensors.keys())
    except (OSError, SafetensorError) as error:
        raise _failure(published, folder, str(error)) from error
    if count != published.tensors:
        raise _failure(published, folder, "They are another network's.")
    return source


def fetch_weights(backbone: str, folder: Path | None, target: Path) -> None:
    """Copy the backbone's weights to `target`, where a node without internet can read them."""
    shutil.copyfile(pinned_weights(backbone, folder), target)


def _download(published: PublishedWeights) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        source = Path(
            hf_hub_download(published.repository, WEIGHTS_FILE, revision=published.revision)
        )
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        raise _failure(published, None, f"{type(error).__name__}: {error}") from error
    if checksum(source.read_bytes()) != published.sha256:
        cause = f"{source.resolve()} has the wrong checksum. Delete it, and run again."
        raise _failure(published, None, cause)
    return source


def _failure(published: PublishedWeights, folder: Path | None, cause: str) -> InputError:
    cause = " ".join(cause.split())
    return InputError(
        f"The weights of {published.repository} cannot be taken from "
        f"{folder or 'the Hugging Face hub'}. {cause}\nWhere there is internet, run `hf download "
        f"{published.repository} {WEIGHTS_FILE} --revision {published.revision} --local-dir DIR`, "
        "and name DIR in the training setting weights_folder."
    )
