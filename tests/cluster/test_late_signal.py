"""A scheduler signals a job's processes one by one, and on a busy node the worker may be late."""

import subprocess
import sys

import pytest

from benchwarden.execution.worker.journal import JournalReader
from tests.cluster.stand_in import StandIn

# Its signal comes once it has waited for a second.
LATE_WORKER = """
import pathlib, signal, sys, time, types
from benchwarden.execution.worker import job

def sleep(seconds):
    if seconds >= 1:
        signal.raise_signal(signal.SIGTERM)

job.time = types.SimpleNamespace(**vars(time) | {"sleep": sleep})
sys.exit(job.main(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.parametrize(
    "command",
    ["kill $$", "exit 143", "kill -KILL $PPID", "dd if=/dev/zero bs=40M count=1 | sleep 600"],
    ids=["the sample", "its program", "the spawner", "over its memory"],
)
def test_what_the_signal_reaches_first_fails_no_sample_and_no_node(project, tmp_path, command):
    site = StandIn(project, tmp_path / "site")
    project.add_test(f"command: {command}\nresources: {{memory: 20M}}")
    site.leg()
    [file] = project.state.glob("runs/r/tests/t/jobs/*.json")

    code = subprocess.call([sys.executable, "-c", LATE_WORKER, file], env=project.env)

    records = JournalReader(project.state / "runs/r/tests/t/journal", "worker").read_new()
    assert (code, [record["kind"] for record in records]) == (143, ["job_began"])
