"""No damaged header aborts the process, or takes much memory or time."""

import re
import sys

from harness.support import ROOT, run


def test_a_damaged_file_is_read_or_refused(tmp_path):
    command = [sys.executable, "-m", "tests.inputs.fuzz", str(tmp_path), "0", "2100"]
    counts = re.search(r"(\d+) read, (\d+) refused", run(command, cwd=ROOT).output)
    assert min(map(int, counts.groups())) > 300
