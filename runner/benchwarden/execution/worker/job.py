"""What a cluster job runs: the samples of a job file, one by one."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.launcher import Launcher
from benchwarden.execution.worker.disk import remove, scratch_folder
from benchwarden.execution.worker.journal import JournalWriter, Record
from benchwarden.execution.worker.posix import interrupts_as_one
from benchwarden.execution.worker.sample import Worker, file_outcome
from benchwarden.execution.worker.source_watch import SourceWatch
from benchwarden.execution.worker.tasks import BuiltCode, SampleKey, Task, TaskSettings
from benchwarden.execution.worker.variables import Variables
from benchwarden.execution.worker.watchdog import Watchdog

_CHECKPOINT_SECONDS = 20
_SIGNAL_SECONDS = 1


def main(path: Path) -> int:
    job = _read(path)
    with closing(JournalWriter(Path(job["journal"]), "worker")) as journal, interrupts_as_one():
        try:
            where = {"at": time.time(), "node": os.environ.get("SLURMD_NODENAME")}
            journal.append({"kind": "job_began", "job": job["name"]} | where)
            problem = _work(job, journal)
        except KeyboardInterrupt:
            return 143
        journal.append({"kind": "job_done", "job": job["name"], "problem": problem}, durable=True)
    return 1 if problem else 0


def _read(path: Path) -> Record:
    # A network file system may show the file to this node late.
    for _ in range(60):
        if path.exists():
            break
        time.sleep(1)
    job: Record = json.loads(path.read_bytes())
    return job


def _work(job: Record, journal: JournalWriter) -> str | None:
    """What is wrong with this node, if anything."""
    try:
        _run_samples(job, journal)
    except PlatformError as error:
        return str(error)
    except OSError as error:
        return str(PlatformError.from_os(error))
    return None


def _run_samples(job: Record, journal: JournalWriter) -> None:
    last_start = time.monotonic() + job["start_within"]
    stored = job["settings"]["variables"]
    variables = Variables(**stored | {"launcher": Launcher(**stored["launcher"])}).on_this_node()
    code = job["settings"]["repository"] and BuiltCode(**job["settings"]["repository"])
    settings = TaskSettings(**job["settings"] | {"variables": variables, "repository": code})
    env = variables.resolve()
    with ExitStack() as stack:
        scratch = scratch_folder(env.get("TMPDIR"))
        stack.callback(remove, scratch)
        watch = SourceWatch(code, journal)
        # A sample that is cut short may have written too.
        stack.callback(watch.check, is_last=True)
        watchdog = Watchdog()
        worker = stack.enter_context(closing(Worker(scratch / "0", settings, env, watchdog)))
        stack.callback(watchdog.close, _CHECKPOINT_SECONDS)
        for number, (key, *rest) in enumerate(job["tasks"], 1):
            task = Task(SampleKey(*key), *rest)
            record = worker.run(task) | {"job": job["name"]}
            _await_signal(record)
            is_last = number == len(job["tasks"]) or time.monotonic() > last_start
            # First, since the driver may judge as soon as it has all outcomes.
            watch.check(is_last)
            file_outcome(task, record, journal)
            if is_last:
                break


def _await_signal(record: Record) -> None:
    """A scheduler that ends the job may reach the sample first, which may even exit with 0."""
    least = 0.1 if "problem" in record else 0
    time.sleep(min(max(record["seconds"] / 50, least), _SIGNAL_SECONDS))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
