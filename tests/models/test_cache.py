import threading

import pytest
from filelock import FileLock

from breastcad.cohort.paths import CachePaths
from breastcad.io.files import draft_of
from breastcad.models.cache import MADE_FROM, CachedResult, Plan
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
def cached(tmp_path):
    cached = CachedResult(CachePaths(tmp_path / "model"))
    assert cached.validate(plan()) is None
    assert not cached.paths.stamp_file.exists()
    cached.make(writing("first"))
    return cached


def weights(cached):
    return (cached.paths.folder / "weights").read_text()


def test_an_equal_plan_has_its_receipt_and_another_says_what_changed(cached):
    cached.paths.stamp_file.unlink()
    assert cached.validate(plan()) == []
    assert cached.is_up_to_date()
    assert cached.validate(plan(steps=20, images="b")) == [
        "mri.training.steps changed from 10 to 20",
        "its images changed",
    ]
    assert not cached.paths.stamp_file.exists()


def test_a_result_stays_until_its_successor_is_complete(cached):
    cached.validate(plan(steps=20))
    with pytest.raises(RuntimeError):
        cached.make(failing)
    assert weights(cached) == "first"
    assert cached.validate(plan()) == []

    cached.validate(plan(steps=20))
    cached.make(writing("second"))
    assert weights(cached) == "second"


def test_a_job_submitted_twice_works_once_unless_it_is_forced(cached):
    cached.make(writing("second"))
    assert weights(cached) == "first"
    stamp = cached.paths.stamp_file.read_text()
    cached.force(True)
    cached.make(writing("second"))
    assert weights(cached) == "second"
    assert cached.paths.stamp_file.read_text() != stamp


def test_a_whole_result_is_not_lost_to_a_kill_before_it_is_in_place(cached):
    (draft := draft_of(cached.paths.folder)).mkdir()
    writing("second")(None, draft)
    plan(steps=20).write(draft / MADE_FROM)
    assert cached.validate(plan(steps=20)) == []
    assert weights(cached) == "second"


def test_a_second_job_waits_for_the_first(cached):
    cached.validate(plan(steps=20))
    second = threading.Thread(target=cached.make, args=[writing("second")])
    with FileLock(cached.paths.lock):
        second.start()
        second.join(timeout=0.3)
        assert weights(cached) == "first"
    second.join()
    assert weights(cached) == "second"


def test_a_locked_result_is_not_called_missing_but_its_job_must_follow(cached):
    with FileLock(cached.paths.lock):
        assert cached.validate(plan()) == []
    assert not cached.paths.stamp_file.exists()


def test_a_setting_that_a_release_adds_changes_nothing_until_the_user_sets_it():
    earlier = plan()
    del earlier.settings["detector"]["head_units"]
    assert plan().changes_since(earlier) == []
    changed = plan()
    changed.settings["detector"]["head_units"] = 7
    assert changed.changes_since(earlier) == ["mri.detector.head_units changed from 512 to 7"]
