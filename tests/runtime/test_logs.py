import sys

from breastcad.runtime.logs import failure_text
from harness.support import run

JOB = """
import os, sys, types
from breastcad.errors import InputError
from breastcad.runtime.jobs import running
with running(types.SimpleNamespace(log=[sys.argv[1]], threads=1)):
    exec(sys.argv[2])
"""


def test_the_cause_is_that_of_the_last_try(tmp_path):
    log = tmp_path / "job.log"

    def cause(code):
        assert run([sys.executable, "-c", JOB, str(log), code], check=False).code
        return failure_text(log)

    assert cause(r"raise InputError('No boxes.\nSet them.')") == "No boxes.\nSet them."
    assert cause("1 / 0") == "ZeroDivisionError: division by zero"
    killed = cause("print('Step 7', flush=True); os.kill(os.getpid(), 9)")
    assert killed.endswith("Step 7")
    assert "division" not in killed
