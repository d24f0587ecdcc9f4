import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from breastcad.cohort.patient_table import PatientTable
from breastcad.errors import InputError
from breastcad.evaluation.evaluation import metrics_table
from breastcad.evaluation.patients import auc, cohort_table, patient_metrics, read_groups


def counts(table, characteristic):
    own = table[table.characteristic == characteristic]
    return dict(zip(own.group, own.patients, strict=True))


def test_dukes_workbook_gives_the_papers_cohort(data):
    groups = read_groups(data / "duke/Clinical_and_Other_Features.xlsx")
    table = cohort_table(groups, groups.index)

    assert counts(table, "all") == {"all": 922}
    assert counts(table, "Manufacturer Model Name") == {  # The paper's Table 1.
        "Optima MR450w": 98,
        "SIGNA EXCITE": 10,
        "SIGNA HDx": 272,
        "Signa HDxt": 248,
        "Avanto": 179,
        "Skyra": 57,
        "Trio": 1,
        "TrioTim": 57,
    }
    assert counts(table, "Rows") == {"320": 33, "448": 261, "512": 628}
    assert counts(table, "Multicentric/Multifocal") == {"no": 555, "yes": 367}
    assert "Q2: up to 52" in counts(table, "Age (years)")
    assert not [column for column in groups if "Birth" in column]
    assert [column for column in groups if column.startswith("Tumor Grade")] == [
        "Tumor Grade(T) (Tubule)",
        "Tumor Grade(N) (Nuclear)",
        "Tumor Grade(M) (Mitotic)",
    ]


@pytest.mark.parametrize("heading", ["pt_name", "D.O.B.", "Nachname", "col7"])
@pytest.mark.parametrize(
    "cells",
    [
        ["Lee", "Lee", "Ng-Li", "Roy", "Day", "Fox"],
        ["Ann Lee", "Ann Lee", "Eve Roy", "Eve Roy", "Ida Day", "Ida Day"],
        ["1970-01-02"] * 3 + ["1958-11-30"] * 3,
        ["19700102"] * 3 + ["19581130"] * 3,
        ["2 Jan 1970", "2 Jan 1970", "30 Nov 1958", "30 Nov 1958", "1 May 1961", "1 May 1961"],
        ["4471023"] * 2 + ["9930412"] * 4,
    ],
)
def test_identifiers_are_known_by_their_content(tmp_path, heading, cells):
    rows = [f"p{row},{cell},{'north' if row else 'Ann Lee'}" for row, cell in enumerate(cells)]
    (tmp_path / "patients.csv").write_text("\n".join([f"patient,{heading},site", *rows]))
    groups = read_groups(tmp_path / "patients.csv")
    assert groups.to_dict("list") == {"site": ["other", *["north"] * 5]}


def test_a_column_that_the_user_names_is_shown_whole(tmp_path):
    (path := tmp_path / "patients.csv").write_text("patient,site\na,north\nb,south\n")
    assert read_groups(path).columns.empty
    assert list(read_groups(path, ["site"])["site"]) == ["north", "south"]
    with pytest.raises(InputError, match="'place', which is no column"):
        read_groups(path, ["place"])


def test_names_birth_dates_and_record_numbers_define_no_groups(tmp_path):
    path = tmp_path / "patients.csv"
    path.write_text(
        "Patient ID;Patient's Name;surname;DOB;chart;site\n"
        "007;Ann;Lee;1970-01-01;a1;north\n08;Ann;Lee;1970-01-01;a2;north\n9;Eve;Ng;;a3;\n"
    )
    table = cohort_table(read_groups(path), ["007", "08", "9", "absent"])

    assert table.to_numpy().tolist() == [
        ["all", "all", 4, 1.0],
        ["site", "north", 2, 0.5],
        ["site", "unknown", 2, 0.5],
    ]


def test_measurements_are_cut_at_their_quartiles(tmp_path):
    path = tmp_path / "patients.csv"
    path.write_text("patient,age\nx,NA\n" + "".join(f"p{age},{age}\n" for age in range(41, 50)))
    groups = read_groups(path)

    assert counts(cohort_table(groups, groups.index), "age") == {
        "NA": 1,
        "Q1: up to 43": 3,
        "Q2: up to 45": 2,
        "Q3: up to 47": 2,
        "Q4: over 47": 2,
    }


def test_without_a_table_the_cohort_is_its_total():
    assert cohort_table(read_groups(None), ["a", "b"]).patients.tolist() == [2]


def test_a_patient_listed_twice_is_refused(tmp_path):
    (tmp_path / "patients.csv").write_text("patient,site\na,north\na,south\n")
    with pytest.raises(InputError, match="row 3: a has a row already"):
        read_groups(tmp_path / "patients.csv")


@pytest.mark.parametrize(
    ("patients", "message"),
    [(["007", "a"], "the images have '007'"), (["b"], "names none of the patients")],
)
def test_a_table_with_other_ids_than_the_images_is_refused(tmp_path, patients, message):
    (tmp_path / "patients.csv").write_text("patient,site\n7,north\na,south\n")
    with pytest.raises(InputError, match=message):
        PatientTable(tmp_path / "patients.csv").refuse_other_ids(patients)


def test_patient_metrics_take_each_patients_worst_scan():
    scores = np.array([0.2, 0.9, 0.4, 0.6, 0.1, 0.3])
    table = metrics_table(
        patient_metrics(list("aabcde"), [1, 0, 1, 0, 0, 0], scores, scores >= 0.5), seed=0
    )

    assert table.value.tolist() == pytest.approx([1 / 2, 2 / 3, 5 / 6])
    assert (table.low <= table.value).all()
    assert (table.value <= table.high).all()


def test_specificity_is_undefined_without_healthy_patients():
    table = metrics_table(patient_metrics(["a", "b"], [1, 1], [0.9, 0.1], [1, 0]), seed=0)
    assert table.value.tolist() == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 3)), max_size=12))
def test_auc_matches_scikit_learn(rows):
    positive, scores, weights = np.array([*rows, (True, 2, 1), (False, 3, 1)], dtype=float).T
    expected = roc_auc_score(positive, scores, sample_weight=weights)
    assert auc(positive, scores)(weights) == pytest.approx(expected)


def test_years_get_four_quartiles_and_record_numbers_none(tmp_path):
    rows = (f"P{n},{2012 + n % 12},{4850000 + 7 * n}" for n in range(48))
    (table := tmp_path / "patients.csv").write_text("\n".join(["patient,year,code", *rows]))
    groups = read_groups(table)
    assert list(groups) == ["year"]
    assert groups["year"].nunique() == 4


@pytest.mark.parametrize(
    "heading", ["Patient last name", "patient_first_name", "PatientDOB", "Medical record number"]
)
def test_an_identifying_heading_is_left_out(tmp_path, heading):
    (table := tmp_path / "patients.csv").write_text(f"patient,{heading},site\nP,x,north\n")
    assert PatientTable(table).facts == {"P": {"site": "north"}}
