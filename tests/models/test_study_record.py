import pytest

from breastcad.cohort.paths import MriPaths
from breastcad.errors import InputError
from breastcad.models import ready
from breastcad.models.study_record import (
    StudyRecord,
    earlier_defaults,
    record_study,
    refuse_vanished,
)
from breastcad.settings.mri import Mri
from breastcad.settings.nested import merged

TODAY = Mri().plain()


def test_a_study_keeps_the_defaults_that_it_began_with_until_it_asks_for_the_latest(tmp_path):
    paths = MriPaths(tmp_path)
    assert earlier_defaults(paths, TODAY) == {}
    began_with = merged(TODAY, {"training": {"warmup": 0.5}, "folds": 5})
    StudyRecord(defaults=began_with, patients=[]).write(paths.study)
    record_study(paths, ["a"], latest_defaults=False)
    assert earlier_defaults(paths, TODAY) == {"folds": 5, "training": {"warmup": 0.5}}
    assert earlier_defaults(paths, TODAY | {"folds": 3}) == {"training": {"warmup": 0.5}}
    record_study(paths, ["a"], latest_defaults=True)
    assert earlier_defaults(paths, TODAY) == {}


def test_a_fold_of_format_1_keeps_its_preparation(tmp_path):
    (tmp_path / "experiments/default/fold-01/model").mkdir(parents=True)
    preparation = earlier_defaults(MriPaths(tmp_path), TODAY)["preparation"]
    assert (preparation["mask"], preparation["motion"]) == ("none", "none")


def test_vanished_patients_are_named_until_their_departure_is_confirmed_once(tmp_path):
    paths = MriPaths(tmp_path)
    refuse_vanished(paths, [], accepted=False)
    record_study(paths, ["a", "b", "c"], latest_defaults=False)
    with pytest.raises(InputError, match=r"2 of the 3 .*: a, c\. .*accept_departures=true"):
        refuse_vanished(paths, ["b", "new"], accepted=False)
    refuse_vanished(paths, ["b"], accepted=True)
    refuse_vanished(paths, ["b"], accepted=False)
    assert StudyRecord.read(paths.study).patients == ["b"]


def test_a_begun_study_keeps_its_ready_model_until_it_asks_for_the_latest(tmp_path, monkeypatch):
    paths, card = MriPaths(tmp_path / "results/mri"), tmp_path / "shipped/mri/model.json"
    monkeypatch.setattr(ready, "SHIPPED", tmp_path / "shipped")
    card.parent.mkdir(parents=True)
    paths.folder.mkdir(parents=True)
    for release, latest, used in ("one", False, "one"), ("two", False, "one"), ("two", True, "two"):
        card.write_text(release)
        record_study(paths, ["a"], latest)
        assert (ready.ready_model(paths) / card.name).read_text() == used
