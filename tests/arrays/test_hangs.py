"""The limit on the CPU time of one call into a library."""

import signal
import subprocess
import sys

import pytest

READER = """
import itertools, time
from benchwarden.arrays import hangs
hangs.LEAST_SECONDS = 0.4
with hangs.ending_on_hang():
    {}
"""


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ("sum(itertools.repeat(0))", -signal.SIGPROF),
        ("while time.process_time() < 1.2: sum(range(1000))", 0),
        ("time.sleep(0.6)", 0),
    ],
)
def test_only_a_call_that_never_returns_ends_the_process(work, status):
    done = subprocess.run([sys.executable, "-c", READER.format(work)], timeout=120, check=False)
    assert done.returncode == status
