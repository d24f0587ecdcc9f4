import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breastcad.cohort.patient_table import PatientTable
from breastcad.geometry.grids import Box
from breastcad.mri.study.slices import (
    fully_marked,
    funnel,
    ignored_region,
    training_images,
    with_unboxed_cancer,
)
from breastcad.settings.mri import Funnel
from tests.mri.study.made_up import LESION, scan

A, B = 0.75, 1.9625
# Slices in all: removed from the start, removed from the end, kept.
TABLE_2 = {
    2: (0, 0, 2),
    3: (0, 1, 2),
    4: (0, 1, 3),
    5: (1, 1, 3),
    6: (1, 1, 4),
    7: (1, 2, 4),
    8: (1, 2, 5),
    9: (2, 2, 5),
    10: (2, 2, 6),
    20: (4, 5, 11),
    30: (7, 7, 16),
    40: (9, 10, 21),
    50: (12, 12, 26),
    60: (14, 15, 31),
    70: (17, 17, 36),
    80: (19, 20, 41),
    102: (25, 25, 52),
    108: (26, 27, 55),
    111: (27, 27, 57),
    119: (29, 29, 61),
    131: (32, 32, 67),
}


def chosen(scans, unboxed=(), seed=0, **settings):
    slices = {own.patient: [] for own in scans}
    for own, image in training_images(scans, Funnel(**settings), unboxed, seed):
        slices[own.patient].append(image.slice)
    return slices


def test_the_funnel_gives_every_row_of_table_2():
    kept = {slices: funnel(range(slices), A, B) for slices in TABLE_2}
    assert {n: (own.start, n - own.stop, len(own)) for n, own in kept.items()} == TABLE_2


def test_the_funnel_keeps_12407_of_dukes_23426_slices(data):
    table = pd.read_csv(data / "duke/Annotation_Boxes.csv")
    tumours = list(map(range, table["Start Slice"], table["End Slice"] + 1))

    assert sum(map(len, tumours)) == 23_426
    assert sum(len(funnel(tumour, A, B)) for tumour in tumours) == 12_407


def test_a_wide_funnel_keeps_the_tumour_and_no_more():
    assert funnel(range(5, 9), a=3, b=10) == range(5, 9)


@pytest.mark.parametrize(("downwards", "expected"), [(False, [10, 11, 12]), (True, [11, 12, 13])])
def test_the_odd_slice_comes_off_the_end_as_the_files_number_it(downwards, expected):
    four_slices = scan("a", [Box((10, 0, 0), (14, 9, 9))], numbered_downwards=downwards)
    assert chosen([four_slices], lesion_free=0) == {"a": expected}


def test_model_a_trains_on_every_tumour_slice_of_every_series():
    slices = chosen([scan("a", series=(2, 3))], enabled=False, lesion_free=0)
    assert slices == {"a": [*range(10, 19)] * 2}


@given(st.integers(0, 99), st.floats(0.1, 20))
def test_dropped_slices_and_their_neighbours_never_pass_for_healthy(seed, ratio):
    slices = set(chosen([scan("a")], seed=seed, lesion_free=ratio)["a"])
    # The lesion is on slices 10 to 18, and 5 mm reach into the third slice beyond.
    assert slices & set(range(7, 22)) == set(range(12, 17))


def test_lesion_free_slices_come_from_the_whole_chest_of_all_without_unboxed_cancer():
    slices = chosen([scan("boxed"), scan("multifocal"), scan("healthy", [])], ["multifocal"])

    assert slices["multifocal"] == [*range(12, 17)]
    assert (len(slices["boxed"]), len(slices["healthy"])) == (5 + 10, 10)
    assert [index // 4 for index in slices["healthy"]] == [*range(10)]


def test_dukes_workbook_names_the_multifocal_and_bilateral_patients(data):
    path = data / "duke/Clinical_and_Other_Features.xlsx"
    sheet = pd.read_excel(path, header=1, index_col=0, engine="openpyxl")
    columns = ["Multicentric/Multifocal", "Bilateral Information"]
    coded = sheet[[*columns, "Contralateral Breast Involvement"]] == 1

    assert coded[columns].sum().tolist() == [367, 28]
    assert with_unboxed_cancer(PatientTable(path)) == sheet.index[coded.any(axis=1)].tolist()


def test_a_plain_table_names_them_too(tmp_path):
    (tmp_path / "t.csv").write_text(
        "patient,smoker,Unboxed cancer\na,yes,0\nb,no,1\nc,no,Yes\nd,,\n"
    )
    assert with_unboxed_cancer(PatientTable(tmp_path / "t.csv")) == ["b", "c"]


def test_the_rest_of_a_marked_breast_is_not_taken_for_healthy():
    # The midline is at column 224, and the usual lesion lies beyond it.
    both = [LESION, Box((10, 100, 50), (19, 120, 70))]
    assert ignored_region(scan("one"), has_more_cancer=False) == (0, 224, 448, 448)
    assert ignored_region(scan("other", both[1:]), has_more_cancer=False) == (0, 0, 448, 224)
    assert ignored_region(scan("both", both), has_more_cancer=False) == (0, 0, 448, 448)
    assert ignored_region(scan("bilateral"), has_more_cancer=True) == (0, 0, 448, 448)
    assert ignored_region(scan("healthy", []), has_more_cancer=False) is None


def test_only_a_no_in_the_table_says_that_all_her_lesions_are_marked(tmp_path):
    (tmp_path / "t.csv").write_text("patient,Multifocal,Bilateral\na,0,0\nb,no,1\nc,,0\nd,1,0\n")
    assert fully_marked(PatientTable(tmp_path / "t.csv")) == ["a"]
