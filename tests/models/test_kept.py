import threading

import pytest
from filelock import FileLock

from breastcad.cohort.paths import KeptPaths
from breastcad.io.files import draft_of
from breastcad.models.kept import MADE_FROM, Kept, Plan
from breastcad.settings.mri import Mri


def plan(steps=10, images="a", **more):
    settings = Mri(training={"steps": steps}).plain("detector", "training")
    return Plan(modality="mri", settings=settings, seed=0, data={"images": images}, **more)


def writing(text):
    return lambda _, folder: (folder / "weights").write_text(text)


def failing(_, folder):
    (folder / "weights").write_text("half")
    raise RuntimeError


@pytest.fixture
def kept(tmp_path):
    kept = Kept(KeptPaths(tmp_path / "model"))
    assert kept.settle(plan()) is None
    assert not kept.paths.receipt.exists()
    kept.make(writing("first"))
    return kept


def weights(kept):
    return (kept.paths.folder / "weights").read_text()


def test_an_equal_plan_has_its_receipt_and_another_says_what_changed(kept):
    kept.paths.receipt.unlink()
    assert kept.settle(plan()) == []
    assert kept.is_up_to_date()
    assert kept.settle(plan(steps=20, images="b")) == [
        "mri.training.steps changed from 10 to 20",
        "its images changed",
    ]
    assert not kept.paths.receipt.exists()


def test_a_result_stays_until_its_successor_is_complete(kept):
    kept.settle(plan(steps=20))
    with pytest.raises(RuntimeError):
        kept.make(failing)
    assert weights(kept) == "first"
    assert kept.settle(plan()) == []

    kept.settle(plan(steps=20))
    kept.make(writing("second"))
    assert weights(kept) == "second"


def test_a_job_submitted_twice_works_once_unless_it_is_forced(kept):
    kept.make(writing("second"))
    assert weights(kept) == "first"
    receipt = kept.paths.receipt.read_text()
    kept.force(True)
    kept.make(writing("second"))
    assert weights(kept) == "second"
    assert kept.paths.receipt.read_text() != receipt


def test_a_whole_result_is_not_lost_to_a_kill_before_it_is_in_place(kept):
    (draft := draft_of(kept.paths.folder)).mkdir()
    writing("second")(None, draft)
    plan(steps=20).write(draft / MADE_FROM)
    assert kept.settle(plan(steps=20)) == []
    assert weights(kept) == "second"


def test_a_second_job_waits_for_the_first(kept):
    kept.settle(plan(steps=20))
    second = threading.Thread(target=kept.make, args=[writing("second")])
    with FileLock(kept.paths.lock):
        second.start()
        second.join(timeout=0.3)
        assert weights(kept) == "first"
    second.join()
    assert weights(kept) == "second"


def test_a_locked_result_is_not_called_missing_but_its_job_must_follow(kept):
    with FileLock(kept.paths.lock):
        assert kept.settle(plan()) == []
    assert not kept.paths.receipt.exists()


def test_a_setting_that_a_release_adds_changes_nothing_until_the_user_sets_it():
    earlier = plan()
    del earlier.settings["detector"]["head_units"]
    assert plan().changes_since(earlier) == []
    changed = plan()
    changed.settings["detector"]["head_units"] = 7
    assert changed.changes_since(earlier) == ["mri.detector.head_units changed from 512 to 7"]
