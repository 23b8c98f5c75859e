"""What the sandbox adds to a trivial sample, in the worker that a run uses."""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchwarden.definitions.project import load_project
from benchwarden.execution.worker.journal import JournalWriter
from benchwarden.execution.worker.session import WorkerSession
from benchwarden.execution.worker.tasks import SampleKey, Task
from benchwarden.execution.worker.watchdog import Watchdog
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.run_tests import opened
from benchwarden.pipeline.runs.planned_run import by_name
from benchwarden.pipeline.runs.settings import RunSettings
from tests.benchmarks.measurement import verdict
from tests.support.project import Project

SAMPLES = 1000
TASK = Task(SampleKey("", "", "", 1, 1), 1, "echo x; echo 1", "", None)


def session_of(project, sandbox, stack):
    settings = RunSettings(project.out, project.state, revision="HEAD", sandbox=sandbox)
    choice = by_name([], project.root)
    planned = stack.enter_context(opened(load_project(project.root), choice, settings, print))
    workspace = Workspace(planned.tests[0], planned.run)
    workspace.work.mkdir(parents=True)
    watchdog = stack.enter_context(closing(Watchdog()))
    journal = JournalWriter(workspace.journal, "worker")
    session = WorkerSession(journal, workspace.task_settings(1), "benchmark", watchdog)
    return stack.enter_context(closing(session))


def milliseconds(session):
    began = time.perf_counter()
    assert "output" in session.run(TASK, {})
    return (time.perf_counter() - began) * 1000


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        project = Project(Path(folder))
        project.add_test(f"command: {TASK.command}")
        project.commit()
        sessions = [session_of(project, sandbox, stack) for sandbox in (False, True)]
        # They alternate, so that a busy spell of the machine falls on both.
        times = [list(map(milliseconds, sessions)) for _ in range(SAMPLES)]
    plain, confined = map(statistics.median, zip(*times, strict=True))
    fastest = " and ".join(f"{min(each):.1f}" for each in zip(*times, strict=True))
    print(f"median: {plain:.1f} ms without, {confined:.1f} ms with; fastest: {fastest} ms")
    return 0 if verdict("milliseconds added to a sample", confined - plain, 10) else 1


if __name__ == "__main__":
    sys.exit(main())
