"""Runs a command, and records its seconds and peak memory. Usage: meter.py FILE COMMAND...

A process inherits the peak memory of the one that starts it, so this one is kept tiny.
"""

import os
import signal
import sys
import time

if __name__ == "__main__":
    began = time.perf_counter()
    child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=[signal.SIGPIPE])
    _, status, usage = os.wait4(child, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(sys.argv[1], "w") as file:  # noqa: PTH123
        file.write(f"{time.perf_counter() - began} {peak}")
    code = os.waitstatus_to_exitcode(status)
    sys.exit(code if code >= 0 else 128 - code)
