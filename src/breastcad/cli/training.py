"""The arguments of `breastcad train-network`."""

import argparse
from pathlib import Path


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
    add("--imagenet", type=Path, metavar="FILE", help="EfficientNet-B0's weights, for use offline")


def train(given: argparse.Namespace) -> int:
    import logging

    from breastcad.mammography.study.network.command import train_network

    progress = logging.getLogger("breastcad")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    options = {
        name: getattr(given, name)
        for name in ("steps", "members", "seed", "auxiliary", "hold_out", "imagenet")
    }
    card = train_network(given.pairs, given.masses, given.out, **options)
    print(
        f"Trained on {card.masses} masses in {card.images} images of {card.patients} women. "
        f"To use the network in a study, set mammography.subtraction.network to {given.out}."
    )
    return 0


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)
