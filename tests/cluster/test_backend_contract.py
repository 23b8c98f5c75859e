"""What every backend must do: the local one, each scheduler's, and one that only tests define."""

import json
import platform
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from benchwarden.definitions.project import Platform
from benchwarden.execution.backend import BackendContext, Submission, backend_class
from benchwarden.execution.cache import Cache
from benchwarden.execution.worker.journal import JournalReader
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings
from benchwarden.execution.worker.variables import Variables
from tests.cluster.conftest import scheduler_for
from tests.cluster.detached_backend import DetachedBackend
from tests.support.processes import is_alive, lines_of, wait_until

SCHEDULERS = ["slurm", "htcondor", "sge", "pbs", "lsf"]
QUICK = {"poll": "0.3s", "grace": "1s"}
DETACHING = """
    targets: [a, b]
    command: |
      detach() { "$@" bash -c 'echo $$ >> "$0"; exec sleep 600' $NOTES/{target} &> /dev/null & }
      touch $NOTES/{target}; detach setsid; detach nohup; (detach setsid)
      until (( $(wc -l < $NOTES/{target}) == 3 )); do sleep 0.05; done
      echo got; echo {seed}
"""
HANGING = """
    command: |
      echo $$ >> $NOTES/began
      until [[ -e $NOTES/go ]]; do sleep 0.1; done; echo x; echo 1
"""


class Site:
    """A project whose platform has one of the backends."""

    def __init__(self, project, name, notes):
        self.project, self.name, self.notes = project, name, notes
        self.backend = DetachedBackend if name == "detached" else backend_class(name)
        notes.mkdir()
        place = {"executor": name, "env": {"NOTES": str(notes)}} | QUICK
        project.write("benchwarden.yml", json.dumps({"platforms": {"here": place}}))

    def start(self, *arguments):
        words = [*map(str, arguments), "--platform", "here", "--id", "r"]
        return subprocess.Popen(
            [sys.executable, "-m", "tests.cluster.detached_backend", *words],
            cwd=self.project.root,
            env=self.project.env | {"PYTHONPATH": str(Path(__file__).parents[2])},
        )

    def run(self, *more):
        return self.start("run", "--out", self.project.out, *more).wait()


@pytest.fixture(params=["local", "detached", *SCHEDULERS])
def site(request, project, tmp_path, monkeypatch):
    with ExitStack() as stack:
        if request.param in SCHEDULERS:
            scheduler = stack.enter_context(scheduler_for(request, request.param, tmp_path))
            scheduler.serve(project)
            for name, value in scheduler.env.items():
                monkeypatch.setenv(name, value)
        yield Site(project, request.param, tmp_path / "marks")


def test_a_run_gets_each_sample_once_says_where_and_leaves_no_process(site):
    site.project.add_test(DETACHING)
    assert site.run() == 0
    rows, environment = site.project.samples(), site.project.result()["environment"]
    assert [(row["target"], row["got"]) for row in rows] == [
        (target, row["seed"]) for target, row in zip("ab", rows, strict=True)
    ]
    assert environment["executor"] == site.name
    assert platform.release() in environment["system"]
    detached = lines_of(site.notes / "a") + lines_of(site.notes / "b")
    assert len(detached) == 6
    assert not any(map(is_alive, detached))


def test_samples_outlive_a_leg_only_if_declared_and_can_be_cancelled(site):
    site.project.add_test(HANGING)
    driver = site.start("run", "--out", site.project.out)
    wait_until(lambda: lines_of(site.notes / "began"))
    driver.send_signal(signal.SIGHUP)
    assert driver.wait() == 75
    (pid,) = lines_of(site.notes / "began")
    assert is_alive(pid) == site.backend.outlives_driver

    assert site.start("cancel").wait() == 0
    wait_until(lambda: not is_alive(pid), 120)  # Grid Engine's SIGKILL comes after a minute
    (site.notes / "go").touch()
    assert site.run() == 0
    assert site.project.result()["samples"] == {"planned": 1, "done": 1, "failed": 0}


@pytest.mark.parametrize("scheduler", SCHEDULERS, indirect=True)
def test_five_kills_of_the_driver_lose_and_repeat_no_sample_and_leave_no_job(lab):
    lab.set_up(samples=10, seconds=0.1, job_time="0.4s", max_jobs=6, grace="3s")
    journal = lab.project.state / "runs/r/tests/t/journal"

    def offered():
        records = JournalReader(journal, "scheduler").read_new()
        return [seed for record in records if record["kind"] == "job" for seed in record["seeds"]]

    # A job's name is written just before it is submitted, so the first kills fall in between.
    for delay in (0, 0.01, 0.05, 0.3, 0):
        before, driver = len(offered()), lab.start()
        wait_until(lambda n=before: len(now := offered()) > n or len(set(now)) == lab.planned, 180)
        time.sleep(delay)
        driver.kill()
        lab.end(driver, code=-signal.SIGKILL)
    lab.go()
    lab.run()
    lab.assert_whole()
    assert not lab.repeated()


def test_a_base_and_a_head_take_turns_in_a_balanced_order(site, tmp_path):
    place = Platform(executor=site.name if site.name in SCHEDULERS else "local", **QUICK)
    cache = Cache(tmp_path / "state", tmp_path / "state/runs/r")
    cache.state.mkdir()
    backend = site.backend(BackendContext(place, cache, tmp_path.name, cpus=4))
    order, submissions = site.notes / "order", []
    for side in ("base", "head"):
        launcher = Launcher(["env", f"SIDE={side}"])
        variables = replace(Variables.allowed({}, None), launcher=launcher)
        tasks = [
            Task(SampleKey(side, "", "a", 1, n), n, f"echo $SIDE'{n}' | tee -a {order}", "", None)
            for n in (1, 2)
        ]
        executor = backend.executor(tmp_path / side / "journal", "t")
        settings = TaskSettings(variables, 1, 1, 0, None, 60, [], 1)
        submissions.append(Submission(executor, tasks, settings))
    backend.submit_together(submissions)
    wait_until(lambda: not sum(each.executor.poll() for each in submissions))
    for each in submissions:
        each.executor.cancel()

    turns = [[line[:4] for line in lines_of(order) if line[4] == number] for number in "12"]
    assert sorted(turns) == [["base", "head"], ["head", "base"]]
    jobs = set()
    for side in ("base", "head"):
        records = JournalReader(tmp_path / side / "journal").read_new()
        samples = [record for record in records if record["kind"] == "sample"]
        assert sorted(sample["output"] for sample in samples) == [f"{side}1\n", f"{side}2\n"]
        jobs.add(frozenset((sample["seed"], sample.get("job")) for sample in samples))
    assert len(jobs) == 1
