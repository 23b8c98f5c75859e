"""Times a command, and checks a figure against its target."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    returncode: int


def timed(arguments, cwd=None, env=None, stdin=None):
    """`stdin` is an open file. The peak is that of the largest single process."""
    began = time.perf_counter()
    process = subprocess.Popen(arguments, cwd=cwd, env=env, stdin=stdin, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(time.perf_counter() - began, peak / 1e6, process.returncode)


def quickest(work, clock=time.perf_counter):
    def once():
        began = clock()
        work()
        return clock() - began

    return min(once() for _ in range(3))


def verdict(label, value, limit):
    met = value <= limit
    print(f"{label}: {value:,.2f} (at most {limit:,g}) {'ok' if met else 'MISSED'}", flush=True)
    return met
