"""The program that a cluster job runs: it runs the samples of a job file one by one."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.journal import JournalWriter, Record
from benchwarden.execution.worker.processes import interrupts_as_one
from benchwarden.execution.worker.sample import MACHINE_FAILURE
from benchwarden.execution.worker.session import WorkerSession
from benchwarden.execution.worker.system import kill_leftovers
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings, in_turns
from benchwarden.execution.worker.watchdog import Watchdog

_CHECKPOINT_SECONDS = 20
_SIGNAL_SECONDS, _LATE_SIGNAL_SECONDS = 1, 5
_SIGNS_OF_THE_END = re.compile(r"SIG(TERM|KILL|INT|USR2)|memory limit")
"""Problems of a sample after which the scheduler may well be ending the whole job."""


def main(path: Path) -> int:
    job = _read(path)
    if not _is_first_start(path):
        print("the scheduler stopped it, and then started it again", file=sys.stderr)
        return 1
    # LSF and Grid Engine announce the end with SIGUSR2, and Grid Engine a pause with SIGUSR1.
    signal.signal(signal.SIGUSR2, lambda *_: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGUSR1, lambda *_: None)
    with interrupts_as_one(), ExitStack() as stack:
        writers = (JournalWriter(Path(part["journal"]), "worker") for part in job["parts"])
        journals = [stack.enter_context(closing(writer)) for writer in writers]
        try:
            where = {"at": time.time(), "node": os.environ.get("SLURMD_NODENAME")}
            for journal in journals:
                journal.append({"kind": "job_began", "job": job["name"]} | where)
            if problem := _node_problem(job, journals):
                # The scheduler's signal may have reached the setup or the spawner first.
                time.sleep(_LATE_SIGNAL_SECONDS)
        except KeyboardInterrupt:
            return 143
        done = {"kind": "job_done", "job": job["name"], "problem": problem}
        for journal in journals:
            journal.append(done, durable=True)
    return 1 if problem else 0


def _read(path: Path) -> Record:
    # A network file system may show the file to this node late.
    for _ in range(60):
        if path.exists():
            break
        time.sleep(1)
    job: Record = json.loads(path.read_bytes())
    return job


def _is_first_start(path: Path) -> bool:
    """A job that is requeued or evicted starts from the top, and would repeat finished samples."""
    try:
        path.with_suffix(".began").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _node_problem(job: Record, journals: list[JournalWriter]) -> str | None:
    """Run the samples, and say what is wrong with this node, if anything."""
    try:
        _run_samples(job, journals)
    except PlatformError as error:
        return str(error)
    except OSError as error:
        return str(PlatformError.from_os(error))
    return None


def _run_samples(job: Record, journals: list[JournalWriter]) -> None:
    last_start = time.monotonic() + job["start_within"]
    with ExitStack() as stack:
        watchdog, parts = Watchdog(), []
        for number, part in enumerate(job["parts"]):
            settings = TaskSettings.on_this_node(part["settings"])
            session = WorkerSession(journals[number], settings, job["name"], watchdog)
            stack.callback(session.close)
            parts.append((session, [Task(SampleKey(*key), *rest) for key, *rest in part["tasks"]]))
        stack.callback(kill_leftovers, job["name"])
        stack.callback(watchdog.close, _CHECKPOINT_SECONDS)
        left = Counter({session: len(tasks) for session, tasks in parts})
        shared = dict(zip(left, journals)) if len(parts) > 1 else {}  # noqa: B905 (Python 3.9)
        for turn in in_turns(parts):
            for session, task in turn:
                for each, journal in shared.items():
                    journal.append({"kind": "job_turn", "job": job["name"], "own": each is session})
                record = session.run(task, {}) | {"job": job["name"]}
                _await_signal(record)
                left[session] -= 1
                is_late = time.monotonic() > last_start
                has_failed = record["kind"] == MACHINE_FAILURE
                session.store(task, record, is_last=is_late or has_failed or not left[session])
                if has_failed:  # the driver gives what is left to another job
                    return
            if is_late:
                break


def _await_signal(record: Record) -> None:
    """A scheduler that ends the job may reach the sample first, which may even exit with 0."""
    if _SIGNS_OF_THE_END.search(record.get("problem", "")):
        time.sleep(_LATE_SIGNAL_SECONDS)
    else:
        least = 0.1 if "problem" in record else 0
        time.sleep(min(max(record["seconds"] / 50, least), _SIGNAL_SECONDS))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
