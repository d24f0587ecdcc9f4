import pytest
from hypothesis import given
from hypothesis import strategies as st

from breastcad.runtime.slurm.queue import Ending, SlurmError, Status, limit_minutes
from breastcad.runtime.slurm.retries import Tries


def submissions(*history):
    """How many are made if each ends in turn as (state, saved a checkpoint), the last for ever."""
    tries = Tries()
    while tries.allows_another(20):
        state, progressed = history[min(tries.resubmissions, len(history) - 1)]
        tries = tries.after(Status(state).ending, state == "TIMEOUT", progressed)
    return tries.resubmissions


@pytest.mark.parametrize("state", ["FAILED", "OUT_OF_MEMORY", "TIMEOUT"])
def test_a_fixed_cause_gets_two_tries(state):
    assert submissions((state, False)) == 2


def test_a_fold_that_diverges_after_a_checkpoint_gets_two_tries():
    assert submissions(("FAILED", True), ("FAILED", False)) == 2


@pytest.mark.parametrize("ending", [("PREEMPTED", False), ("NODE_FAIL", False), ("TIMEOUT", True)])
def test_interruptions_and_progress_get_every_restart(ending):
    assert submissions(ending) == 21


STATES = ["FAILED", "TIMEOUT", "CANCELLED", "PREEMPTED", "OUT_OF_MEMORY"]


@given(st.lists(st.tuples(st.sampled_from(STATES), st.booleans()), min_size=1))
def test_any_history_ends_and_gets_a_second_try(history):
    assert 2 <= submissions(*history) <= 21


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("Priority", None),
        ("QOSMaxJobsPerUserLimit", None),
        ("QOSGrpGRES", None),
        ("QOSMaxGRESPerUser", None),
        ("JobHeldUser", None),
        ("PartitionNodeLimit", None),
        ("MaxMemPerLimit", Ending.UNSCHEDULABLE),
        ("launch failed requeued held", Ending.INTERRUPTED),
        ("QOSMaxWallDurationPerJobLimit", Ending.UNSCHEDULABLE),
        ("AssocMaxGRESPerJob", Ending.UNSCHEDULABLE),
        ("QOSMinGRES", Ending.UNSCHEDULABLE),
    ],
)
def test_a_pending_job_waits_only_for_what_time_can_cure(reason, ending):
    assert Status("PENDING", reason).ending is ending


@pytest.mark.parametrize(
    ("message", "passes"),
    [
        ("Socket timed out on send/recv operation", True),
        ("Unable to contact slurm controller (connect failure)", True),
        ("Resource temporarily unavailable", True),
        ("QOSMaxSubmitJobPerUserLimit Job violates accounting/QOS policy", True),
        ("QOSMaxWallDurationPerJobLimit Job violates accounting/QOS policy", False),
        ("Invalid account or account/partition combination specified", False),
        ("Requested node configuration is not available", False),
    ],
)
def test_a_submission_is_repeated_only_for_what_time_can_cure(message, passes):
    assert (
        SlurmError(f"sbatch: error: Batch job submission failed: {message}").is_transient is passes
    )


def test_a_retry_never_lowers_a_time_limit_or_raises_it_past_four_hours():
    failed = Tries(resubmissions=1, failures=1)
    assert [failed.minutes(asked) for asked in (1, 64, 180, 600)] == [30, 128, 240, 600]


def test_a_partitions_limit_is_read_in_each_of_sinfos_forms():
    limits = ["30:00", "4:00:00", "2-12:00:00", "infinite"]
    assert [limit_minutes(limit) for limit in limits] == [30, 240, 3600, float("inf")]
