"""Findings in another frame than their images' are warned of, with the likely cause."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from breastcad import api
from breastcad.errors import InputError
from breastcad.geometry.grids import DukeBox
from breastcad.phantoms.mri import write_studies
from tests.mammography.archives import table
from tests.mri.archives import phantom

WIDTH, HEIGHT, MM = 900, 1200, 0.2
MASSES = {"a": (210, 640), "b": (420, 300), "c": (120, 910)}


@pytest.fixture
def mammograms(tmp_path):
    Image.new("L", (WIDTH, HEIGHT)).save(tmp_path / "a.png")
    pairs = [f"{patient},L,CC,a.png,{MM}" for patient in MASSES]
    marks = [f"{patient},L,CC,benign,{x},{y},30" for patient, (x, y) in MASSES.items()]
    return (
        table(tmp_path / "pairs.csv", "patient,laterality,view,recent,pixel_mm", *pairs),
        table(tmp_path / "masses.csv", "patient,laterality,view,label,x,y,radius", *marks),
    )


def found(frame=lambda x, y: (x, y), **columns):
    rows = [(patient, "L", "CC", *frame(*place), 0.9) for patient, place in MASSES.items()]
    names = ["patient", "laterality", "view", "x", "y", "mass_score"]
    return pd.DataFrame(rows, columns=names).assign(**columns)


def told(*arguments):
    return " ".join(note.reason for note in api.evaluate(*arguments).warnings)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (lambda x, y: (y, x), "would hit 3 if x and y had changed places"),
        (lambda x, y: (x * MM, y * MM), "would hit 3 if x and y were in millimetres"),
        (lambda x, y: (x / WIDTH, y / HEIGHT), "would hit 3 if x and y were shares"),
        (lambda x, y: (WIDTH - x, y), "would hit 3 if x counted from the right"),
        (lambda x, y: (x * 512 / WIDTH, y * 512 / HEIGHT), "resized to 512 × 512"),
        (lambda x, y: (x * 3, y * 3), "3 of 3 findings in table-1.csv lie outside their image"),
    ],
)
def test_mammography_findings_in_another_frame(mammograms, frame, cause):
    assert cause in told(found(frame), *mammograms)


def test_findings_that_hit_or_simply_miss_are_not_warned_of(mammograms):
    assert told(found(), *mammograms) == ""
    assert told(found(lambda x, y: (x + 150, y - 90)), *mammograms) == ""


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"diameter_mm": -12}, "cannot be negative"),
        ({"radius": -3}, "cannot be negative"),
        ({"x_min": 200, "y_min": 600, "x_max": 60, "y_max": 60}, "not its width and height"),
    ],
)
def test_an_impossible_size_is_refused(mammograms, columns, cause):
    with pytest.raises(InputError, match=cause):
        api.evaluate(found(**columns), *mammograms)


def test_mri_findings_in_another_frame(tmp_path):
    write_studies(tmp_path, [study := phantom()])
    given, (box,) = (tmp_path / "images", tmp_path / "boxes.csv"), study.boxes

    def rows(names, values):
        return pd.DataFrame([dict(zip(names, values, strict=True))]).assign(patient="P", score=1)

    right = api.evaluate(rows(DukeBox._fields, box), *given)
    assert not right.warnings
    centre = ["x_mm", "y_mm", "z_mm"]
    in_ras = right.findings[centre].to_numpy()[0] * (-1, -1, 1)
    assert "would hit 1 if x_mm and y_mm were negated" in told(rows(centre, in_ras), *given)
    swapped = told(rows(DukeBox._fields, np.take(box, [4, 5, 2, 3, 0, 1])), *given)
    assert "1 of 1 findings in table-1.csv lie outside their image" in swapped
    assert "would hit 1 if their row, slice, column were taken as slice, row, column" in swapped
