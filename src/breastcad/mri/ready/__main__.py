"""Train the ready MRI detector: `python -m breastcad.mri.ready CROPS.csv --out DIR`."""

import argparse
import logging
from pathlib import Path

from breastcad.errors import InputError
from breastcad.learning import exiting_at_once

parser = argparse.ArgumentParser(prog="python -m breastcad.mri.ready", description=__doc__)
parser.add_argument("crops", type=Path, help="the table of crops; its Duke rows are left out")
parser.add_argument("--out", type=Path, required=True, help="gets the model, in its folder `mri`")
given = parser.parse_args()
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

with exiting_at_once():
    from breastcad.mri.ready.recipe import train_ready_model

    try:
        train_ready_model(given.crops, given.out)
    except (InputError, OSError) as error:
        raise SystemExit(f"Error: {error}") from error
