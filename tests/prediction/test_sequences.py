"""After any sequence of commands and mishaps, a folder ends as a fresh prediction would."""

import json
import random
import shutil
import subprocess
import time

import pandas as pd
import pytest

from breastcad.models.ready import ready_models
from breastcad.phantoms import mammography, mri
from harness.support import BIN
from tests.prediction.folders import differing, predict, results

STEPS = "marks threshold model input dry slip kill delete".split()


class User:
    """Someone who keeps predicting in one folder."""

    def __init__(self, branch, folder, rng):
        self.rng, self.images, self.out = rng, folder / "images", folder / "out"
        branch.write_cohort(folder, 2, seed=9)
        self.spare = folder / "spare"
        self.second = sorted(self.images.iterdir())[1]
        whole = next(folder.glob("*.csv"))
        pd.read_csv(whole)[:1].to_csv(folder / "few.csv", index=False)
        self.tables = [None, whole, folder / "few.csv"]
        modality = branch.__name__.rpartition(".")[2]
        shutil.copytree(ready_models()[modality], folder / "model" / modality)
        for card in folder.glob("model/**/model.json"):
            card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": 0.3}))
        self.models = [None, folder / "model"]
        self.marks = self.threshold = self.model = None

    @property
    def options(self):
        given = {"--marks": self.marks, "--threshold": self.threshold}
        return [part for option, value in given.items() if value for part in (option, value)]

    def predict(self, out, *more, check=True):
        return predict(self.images, out, *self.options, *more, model=self.model, check=check)

    def take(self, step):
        match step:
            case "marks":
                self.marks = self.rng.choice([each for each in self.tables if each != self.marks])
            case "threshold":
                self.threshold = self.rng.choice([None, 0.2, 0.9])
            case "model":
                self.model = self.models[self.model is None]
            case "input":
                here, there = self.second, self.spare
                shutil.move(*((here, there) if here.exists() else (there, here)))
            case "delete":
                files = sorted(results(self.out))
                for name in self.rng.sample(files, min(3, len(files))):
                    (self.out / name).unlink()
            case _:
                return self._go_astray(step)
        return self.rng.random() < 0.6 and self.predict(self.out)

    def _go_astray(self, step):
        before = results(self.out)
        if step == "kill":
            command = [BIN / "breastcad", "predict", self.images, "--out", self.out]
            with subprocess.Popen([*command, "--threshold", "0.5"]) as killed:
                time.sleep(self.rng.uniform(1, 5))
                killed.kill()
            return
        self.predict(self.out, "-n" if step == "dry" else "--forcerun=nothing", check=step == "dry")
        assert not differing(results(self.out), before)


@pytest.mark.slow
@pytest.mark.parametrize(("branch", "seed"), [(mammography, 0), (mammography, 1), (mri, 2)])
def test_the_folder_ends_equal_to_a_fresh_prediction(branch, seed, tmp_path):
    rng = random.Random(seed)
    user = User(branch, tmp_path, rng)
    user.predict(user.out)
    for step in rng.sample(STEPS + rng.choices(STEPS, k=2), len(STEPS) + 2):
        user.take(step)
    user.predict(user.out)
    user.predict(tmp_path / "fresh")
    assert len(results(user.out)) > 20
    assert not differing(results(user.out), results(tmp_path / "fresh"))
