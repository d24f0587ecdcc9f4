"""Messages are true and grammatical, and say what to do."""

import re

import pytest

from breastcad.cohort.case import Case, Note
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.folds import read_splits
from breastcad.dicom.pixels import reading
from breastcad.errors import InputError, UnusableError
from breastcad.evaluation.evaluation import FALSE, FOUND
from breastcad.external.request import modality_of
from breastcad.io.files import File
from breastcad.mammography.index.build import summary
from breastcad.models.card import ModelCard
from breastcad.mri.index.manifest import Frame
from breastcad.mri.index.series import not_a_phase
from breastcad.mri.report.methods import FoldSizes, study
from breastcad.report.metrics.differences import Difference, Differences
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


def test_a_unets_score_is_not_said_to_be_a_sum_of_slices():
    unet, boxes = (" ".join(study(Mri(detector=d))) for d in ({"architecture": "unet"}, {}))
    assert "weighted sum" in boxes
    assert "weighted sum" not in unet


def test_a_trade_of_cancers_for_false_findings_is_not_called_chance():
    rows = Difference(FOUND, 0.5, 0.9, -0.4, -0.6, -0.2), Difference(FALSE, 0, 1, -1, -1.2, -0.5)
    differences = Differences({row.metric: row for row in rows}, {}, with_lesion=30)
    assert not differences.gains + differences.losses
    assert "finds more also has more false findings" in differences.doubt


def test_a_fault_in_a_table_of_scans_is_named_and_not_taken_for_mammography(tmp_path):
    (table := tmp_path / "scans.csv").write_text("patient,pre,post1\nP,a.nii,b,c.nii\n")
    with pytest.raises(InputError, match="row 2 has more cells than the header"):
        modality_of(table, ["mri", "mammography"])


def test_a_card_that_is_not_text_is_called_damaged(tmp_path):
    (tmp_path / "model.json").write_bytes(b'{"format": "\xe9"}')
    with pytest.raises(InputError, match="missing or damaged"):
        ModelCard.read(tmp_path)
