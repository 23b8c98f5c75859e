import threading

import pytest

from benchwarden.execution.local.pool import JobQueue, LocalPool
from benchwarden.execution.worker.posix import physical_memory
from benchwarden.execution.worker.tasks import TaskSettings
from tests.support.processes import wait_until


class Jobs:
    """Jobs in a pool of four CPUs and two GPUs. Each runs until the test ends it."""

    def __init__(self):
        self.pool = LocalPool(4)
        self.running, self.queues = {}, []
        self._ends = {}

    def add(self, name, count, priority, cpus=1, gpus=0, memory=None):
        needs = self.pool.needs_of(TaskSettings(None, cpus, 1, gpus, memory, None, [], 1))
        jobs = [self._job(f"{name}{number}") for number in range(1, count + 1)]
        self.queues.append(JobQueue(iter(jobs), needs, priority))
        self.pool.add(self.queues[-1])

    def end(self, *names):
        for name in names or self._ends:
            self._ends[name].set()

    def settle_at(self, names):
        """A thread that has no job ends, so no other job starts once the counts agree."""
        wanted = set(names.split())
        wait_until(lambda: set(self.running) == wanted and self._threads() == len(wanted))

    def _threads(self):
        return sum("_serve" in thread.name for thread in threading.enumerate())

    def _job(self, name):
        self._ends[name] = threading.Event()

        def run(variables):
            self.running[name] = variables.get("CUDA_VISIBLE_DEVICES")
            self._ends[name].wait()
            del self.running[name]

        return run


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    jobs = Jobs()
    yield jobs
    jobs.end()
    jobs.settle_at("")


def test_small_samples_do_not_starve_a_large_one(jobs):
    jobs.add("small", 9, priority=1)
    jobs.settle_at("small1 small2 small3 small4")
    jobs.add("large", 1, priority=0, cpus=3)
    jobs.end("small1", "small2")
    jobs.settle_at("small3 small4")
    assert not jobs.pool.has_idle_cpus()
    jobs.end("small3")
    jobs.settle_at("large1 small4")


def test_tests_share_the_gpus_and_others_use_the_cpus_that_they_leave(jobs):
    jobs.add("a", 1, priority=0, gpus=1)
    jobs.add("b", 2, priority=1, gpus=1)
    jobs.settle_at("a1 b1")
    assert set(jobs.running.values()) == {"3", "5"}
    assert jobs.pool.has_idle_cpus()
    jobs.add("cpu", 3, priority=2)
    jobs.settle_at("a1 b1 cpu1")
    freed = jobs.running["a1"]
    jobs.end("a1")
    jobs.settle_at("b1 b2 cpu1 cpu2")
    assert jobs.running["b2"] == freed


def test_tests_share_the_memory(jobs):
    for priority, name in enumerate("ab"):
        jobs.add(name, 1, priority, memory=physical_memory() * 2 // 3)
    jobs.settle_at("a1")
    jobs.end("a1")
    jobs.settle_at("b1")


@pytest.mark.parametrize("needs", [{"cpus": 5}, {"memory": 2**60}])
def test_a_sample_that_asks_for_more_than_there_is_runs_alone(jobs, needs):
    jobs.add("huge", 1, priority=0, **needs)
    jobs.add("small", 1, priority=1)
    jobs.settle_at("huge1")


def test_the_sides_of_a_comparison_take_turns(jobs):
    jobs.add("first", 1, priority=0, cpus=4)
    jobs.add("base", 9, priority=1)
    jobs.add("head", 9, priority=1)
    jobs.end("first1")
    jobs.settle_at("base1 base2 head1 head2")
