"""Messages are true and grammatical, and say what to do."""

import re

import pytest

from breastcad.cohort.case import Case, Note
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.folds import read_splits
from breastcad.dicom.pixels import reading
from breastcad.errors import UnusableError
from breastcad.io.files import File
from breastcad.mammography.index.build import summary
from breastcad.mri.index.manifest import Frame
from breastcad.mri.index.series import not_a_phase
from breastcad.mri.report.methods import FoldSizes, study
from breastcad.report.page import count_tile
from breastcad.settings.mri import Mri


def test_a_count_of_one_is_singular():
    case = Case(patient="w", name="w_L_CC", was_read=False, lesions=0)
    cohort = Cohort[Case](cases=[case], exclusions=[Note("w", "Cut short.", "w_R_CC")])
    assert summary(cohort).startswith("Mammography: 1 pair of 1 woman, 1 exclusion and 0 warnings.")
    assert (cohort.excluded, cohort.partly_used) == (0, {"w"})
    labels = [count_tile(count, "marked lesions").label for count in (1, 2)]
    assert labels == ["marked lesion", "marked lesions"]


def test_an_inversion_recovery_series_is_not_said_to_lack_fat_suppression():
    frame = Frame(File("a", 1, 1), description="t2_tirm_tra", repetition_ms=4000)
    assert not_a_phase(frame) == "not a T1-weighted gradient echo"
    assert not_a_phase(frame._replace(description="t2_tse")).endswith("not fat-suppressed")


def test_a_long_cause_is_cut_between_words():
    with pytest.raises(UnusableError, match=r"\((transfer )+…\)"), reading("a.dcm"):
        raise ValueError("transfer " * 40)


def test_the_methods_give_the_sizes_that_the_folds_had():
    settings = Mri(detector={"head_convolutions": 0})
    text = " ".join(study(settings, {"default": [FoldSizes(9, 3, 12), FoldSizes(8, 3, 13)]}))
    assert "trained on 8 to 9 patients, validated on 3 patients and tested on 12 to 13" in text
    assert "0 convolutions" not in text


def test_a_finished_studys_methods_agree_with_its_splits(finished):
    folds = read_splits(finished / "results/mri/experiments/default/splits.csv").values()
    assert {tuple(map(len, fold)) for fold in folds} == {(3, 0, 3)}
    text = (finished / "results/report.html").read_text()
    assert "trained on 3 patients, who also set its threshold, and was tested on 3 patients" in text
    assert not re.search(r"\b1 (patients|scans|images|marks)\b", text)
