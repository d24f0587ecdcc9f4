"""The ready detector on a study's patients, whatever the study's own preparation."""

import pandas as pd

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.models.card import ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.index.build import index_archive
from breastcad.mri.prepare.job import prepare_patient
from breastcad.mri.study.baseline import search_patient
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.phantoms import mri
from breastcad.settings.mri_preparation import MriInput, Preparation

MODEL = ready_models()["mri"]
PAPER = Preparation(channels="post-contrast", normalise="slice", mask="none", motion="none")


def searched(folder, name, preparation):
    paths = MriPaths(folder / name)
    index_archive(MriInput(images=folder / "images", boxes=folder / "boxes.csv"), paths, None)
    prepare_patient(paths.manifest("P"), preparation, paths.patient("P"))
    search_patient(MODEL, paths, "P", preparation)
    return ScanEvaluation.read(EvaluationPaths(paths.ready_findings("P")))


def test_the_studys_preparation_changes_no_finding(tmp_path):
    mri.write_studies(tmp_path, [mri.make_study("P", seed=1)])
    own = searched(tmp_path, "own", Preparation(**ModelCard.read(MODEL).settings["preparation"]))
    assert own.findings["hit"].any()
    pd.testing.assert_frame_equal(searched(tmp_path, "paper", PAPER).findings, own.findings)


def test_a_patient_whom_it_cannot_read_has_no_case(tmp_path):
    study = mri.make_study("P", seed=1, shape=(8, 64, 64))
    del study.series["pre"]
    mri.write_studies(tmp_path, [study])
    assert searched(tmp_path, "paper", PAPER).cases.empty
