import pytest

from benchwarden.execution.worker.posix import memory_kills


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
