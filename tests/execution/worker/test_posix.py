import os

import pytest

from benchwarden.execution.worker.posix import ProcessTree, Spawner, memory_kills
from tests.support.processes import is_alive, wait_until


@pytest.mark.parametrize(
    ("membership", "file", "kills"),
    [
        ("0::/slurm/job_7\n", "slurm/job_7/memory.events", 2),
        ("4:memory:/slurm/job_7\n0::/\n", "memory/slurm/job_7/memory.oom_control", 2),
        ("0::/elsewhere\n", "slurm/job_7/memory.events", 0),
    ],
)
def test_kills_for_memory_are_read_from_either_kind_of_cgroup(project, membership, file, kills):
    project.write("proc/self/cgroup", membership)
    project.write(f"groups/{file}", "oom_kill_disable 0\noom 5\noom_kill 2\n")
    assert memory_kills(project.root / "proc", project.root / "groups") == kills


@pytest.mark.parametrize("has_started", [False, True])
def test_an_interrupt_while_a_command_is_being_started_leaves_no_process(tmp_path, has_started):
    started = []

    class Interrupted(Spawner):
        def reply(self):
            started.extend(super().reply() if has_started else ())
            raise KeyboardInterrupt

    spawner = Interrupted()
    with (tmp_path / "log").open("wb") as log, pytest.raises(KeyboardInterrupt):
        ProcessTree(["sleep", "600"], tmp_path, os.environ, log, log, spawner)
    wait_until(lambda: not any(map(is_alive, [spawner.pid, *started])))
