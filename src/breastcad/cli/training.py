"""This module is `breastcad train-network`, which trains the mammography mass network.

It runs the rule that trains a study's networks, but once for the whole cohort, without folds.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from breastcad.errors import InputError

WORK = "work"
HEADING = "# Written by `breastcad train-network`.\n"
CHECKPOINT_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pairs", type=Path, metavar="PAIRS", help="a table of images")
    add("masses", type=Path, metavar="MASSES", help="a table of their masses")
    add("--out", type=Path, metavar="DIR", required=True, help="the same command resumes in it")
    add("--steps", type=_positive, default=6000, help="for each network (default: %(default)s)")
    add("--members", type=_positive, default=2, help="networks to average (default: %(default)s)")
    add("--seed", type=_positive, default=1, help="of the random numbers (default: %(default)s)")
    auxiliary = "further columns of MASSES to learn, such as shape and margins"
    add("--auxiliary", nargs="+", default=[], metavar="COLUMN", help=auxiliary)
    add("--hold-out", type=_positive, metavar="N", help="leave out one woman in N, by her ID")
    add("--start-from", metavar="MODEL", help="fine-tune `ready`, or the network in this folder")
    add("--imagenet", type=Path, metavar="FILE", help="EfficientNet-B0's weights, for use offline")


def train(given: argparse.Namespace, passed_on: list[str]) -> int:
    """Train in `DIR/work`, resuming from any checkpoints, and copy the network to `DIR`.

    `DIR` is the value of `--out`, and `passed_on` goes to Snakemake. Return the exit status.
    """
    from breastcad.cli.launcher import Launch
    from breastcad.io.locks import LOCK, locked

    out, launch = given.out, Launch(["mammography_network", *passed_on], given.verbose)
    settings = {"seed": given.seed, "mammography": _section(given)}
    is_begun = (out / WORK).is_dir()
    if not is_begun and any(not each.name.startswith(LOCK) for each in out.glob("*")):
        raise InputError(f"{out} is not empty. Name a new or empty folder.")
    if launch.is_dry and not is_begun:
        with TemporaryDirectory() as scratch:
            return launch.run(_working_folder(Path(scratch), settings, given.imagenet))
    with locked(out):
        status = launch.run(_working_folder(out, settings, given.imagenet))
        if not status and launch.rules:
            _publish(out)
    return status


def _working_folder(out: Path, settings: dict[str, Any], imagenet: Path | None) -> Path:
    """Set up the working folder in `out` with the settings and any ImageNet weights. Return it."""
    from breastcad.cli.study import claim

    try:
        claim(out / WORK, HEADING + _starting_weights(imagenet), settings)
    except InputError:
        raise InputError(
            f"{out} holds a run with other tables or options. Repeat that run's command to resume "
            "it, or name a new folder."
        ) from None
    if imagenet:
        _link_weights(imagenet, out / WORK)
    return out / WORK


def _publish(out: Path) -> None:
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.prepare.network.card import (
        NETWORK_CARD,
        NETWORK_WEIGHTS,
        read_network_card,
    )

    if (network := out / WORK / MAMMOGRAPHY.network(MAMMOGRAPHY.EVERYONE).network).exists():
        for name in NETWORK_WEIGHTS, NETWORK_CARD:
            shutil.copyfile(network / name, out / name)
        card = read_network_card(out)
        print(
            f"Trained on {card.masses} marked lesions in {card.images} images of {card.patients} "
            f"women. To use the network in a study, set mammography.subtraction.network to {out}."
        )


def _section(given: argparse.Namespace) -> dict[str, Any]:
    """Return the `mammography` settings for the arguments, with absolute paths to the inputs."""
    from breastcad.settings.run import check

    for file in given.pairs, given.masses, given.imagenet:
        if file and not file.is_file():
            raise InputError(f"{file} is not there, or is not a file.")
    training = {
        name: getattr(given, name) for name in ("steps", "members", "auxiliary", "hold_out")
    }
    training |= {"start_from": given.start_from, "checkpoint_seconds": CHECKPOINT_SECONDS}
    section = {"pairs": given.pairs, "masses": given.masses, "training": training}
    checked = check({"mammography": section}).mammography
    weights = {"weights_folder": "." if given.imagenet else None}
    return checked.plain("pairs", "masses") | {
        "training": checked.training.plain(*training) | weights
    }


def _starting_weights(imagenet: Path | None) -> str:
    """Return a comment with the weights' digest, so that a run resumes only with the same ones."""
    from breastcad.io.files import content_digest

    return f"# Starting weights: {content_digest(imagenet)}\n" if imagenet else ""


def _link_weights(imagenet: Path, work: Path) -> None:
    from breastcad.settings.training import WEIGHTS_FILE

    (work / WEIGHTS_FILE).unlink(missing_ok=True)
    (work / WEIGHTS_FILE).symlink_to(imagenet.absolute())


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)
