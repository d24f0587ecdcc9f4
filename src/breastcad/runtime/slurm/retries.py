"""This module decides whether a job is resubmitted, and with how much time and memory."""

from typing import NamedTuple

from breastcad.runtime.slurm.queue import Ending

MAX_FAILURES = 2
MIN_MINUTES = 15
"""This is the least time limit, since imports from a shared disk can outlast a short job's work."""
MAX_RAISED_MINUTES = 240
"""A retry never raises a time limit past this, which nearly every partition allows."""


class Tries(NamedTuple):
    """Tries counts a job's resubmissions and failures. It is saved, so a later run can go on."""

    resubmissions: int = 0
    failures: int = 0
    """This counts the failures since the job last saved a checkpoint."""

    def after(self, ending: Ending, timed_out: bool, progressed: bool) -> "Tries":
        """Return the counts after a submission that ended without completing.

        `progressed` says whether it saved a checkpoint. An interruption is not a failure, and
        neither is a timeout after progress.
        """
        failed = ending is not Ending.INTERRUPTED and not (timed_out and progressed)
        return Tries(self.resubmissions + 1, (0 if progressed else self.failures) + failed)

    def allows_another(self, max_resubmissions: int) -> bool:
        return self.failures < MAX_FAILURES and self.resubmissions <= max_resubmissions

    def minutes(self, asked: int) -> int:
        """Return the time limit to request. After a failure it is doubled, within the cap."""
        first = max(asked, MIN_MINUTES)
        return max(first, min(2 * first, MAX_RAISED_MINUTES)) if self.failures else first

    def megabytes(self, asked: int) -> int:
        """Return the memory to request, which is doubled after a failure."""
        return 2 * asked if self.failures else asked
