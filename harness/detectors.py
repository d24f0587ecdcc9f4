"""What the detector's tests and benchmarks share."""

import numpy as np
import yaml
from snakemake.utils import update_config

from breastcad.detector.records import Example, Records, write_records
from breastcad.io.png import encode_png
from breastcad.settings.run import check
from harness.support import ROOT


def mri_settings(*presets):
    """The MRI settings with these presets, such as `paper` and `small`, over the defaults."""
    config = {}
    for preset in presets:
        update_config(config, yaml.safe_load((ROOT / f"config/{preset}.yaml").read_text()))
    return check(config).mri


def square_records(folder, images=24, side=64, seed=0):
    """Records of noise, with a bright square on every other image."""
    random = np.random.default_rng(seed)
    examples = []
    for number in range(images):
        pixels = random.integers(0, 60, (side, side, 3), np.uint8)
        top, left = random.integers(4, side - 20, 2).tolist()
        boxes = [(top, left, top + 16, left + 16)] * (number % 2)
        pixels[top : top + 16, left : left + 16] += 180 * len(boxes)
        examples.append(Example(folder / f"{number}.png", boxes))
        examples[-1].png.write_bytes(encode_png(pixels))
    write_records(examples, folder / "records")
    return examples, Records.read(folder / "records")
