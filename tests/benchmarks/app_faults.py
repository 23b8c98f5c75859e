"""200 pull requests under faults and 10 SIGKILLs: on SQLite, and with two Apps on PostgreSQL.

Usage: python -m tests.benchmarks.app_faults [SEED]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measurement import verdict
from tests.support.fault_run import FaultRun
from tests.support.postgres import running_postgres

PULLS, KILLS = 200, 10


def survives(label, database_url, processes, seed):
    with tempfile.TemporaryDirectory() as folder:
        url = database_url or f"sqlite:///{folder}/app.db"
        run, began = FaultRun(Path(folder), url, PULLS, KILLS, processes, seed), time.monotonic()
        faults = run.run()
    seen = ", ".join(f"{count:,} {what}" for what, count in sorted(run.seen.items()))
    requests = len(run.github.requests)
    print(f"{label}: {time.monotonic() - began:.0f} s, {requests:,} requests to GitHub, {seen}")
    for fault in faults[:10]:
        print(fault)
    return verdict(f"{label}, runs, checks or comments lost, doubled or pending", len(faults), 0)


def main(seed=1):
    with running_postgres() as postgres:
        results = [
            survives("SQLite", None, 1, seed),
            survives("PostgreSQL, 2 processes", postgres.new_database(), 2, seed),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
