"""What the worker measures of a sample, and its limit of memory."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from benchwarden.execution.worker import memory
from benchwarden.execution.worker.journal import JournalWriter
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.session import WorkerSession
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings
from benchwarden.execution.worker.variables import Variables
from benchwarden.execution.worker.watchdog import Watchdog

MB = 1024**2
OVERRAN = "it overran its memory limit of 100 MB"
BUSY = "while time.process_time() < 0.3: pass"


def python(*lines):
    code = "\n".join(["import mmap, os, subprocess, time", *lines])
    return shlex.join([sys.executable, "-IS", "-c", code])


def holding(megabytes):
    return f"x = b'x' * {megabytes * MB}"


@pytest.fixture
def run(tmp_path):
    def run(command, prefix=()):
        variables = replace(Variables.allowed({}, None), launcher=Launcher(prefix))
        settings = TaskSettings(variables, 1, 1, 0, 100 * MB, 120, [], 1)
        with (
            closing(Watchdog()) as watchdog,
            closing(WorkerSession(JournalWriter(tmp_path, "w"), settings, "", watchdog)) as session,
        ):
            return session.run(Task(SampleKey("", "", "", 1, 1), 1, command, "", None), {})

    return run


def test_the_peak_is_the_samples_own(run):
    _of_the_driver = b"x" * 100 * MB
    assert 60 < run(python(holding(60)))["peak_memory_mb"] < 80
    assert run("true")["peak_memory_mb"] < 20


def test_waiting_takes_no_cpu_time(run):
    record = run(f"{python(BUSY)}; sleep 0.5")
    assert 0.3 <= record["cpu_seconds"] <= record["seconds"] - 0.4


def test_the_time_of_an_orphan_counts(run):
    assert run(f"({python(BUSY)} &) | cat")["cpu_seconds"] >= 0.3


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_sandbox_hides_neither_time_nor_memory(run):
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--new-session"]
    record = run(python(holding(60), BUSY), sandbox)
    assert record["cpu_seconds"] >= 0.3 and record["peak_memory_mb"] > 60
    assert run(python(holding(150), "time.sleep(600)"), sandbox)["problem"] == OVERRAN


def test_a_sample_over_its_memory_fails_although_it_exits_with_0(run):
    assert run(python(holding(110), "del x"))["problem"] == OVERRAN


def test_processes_count_together_and_are_ended_while_they_run(run):
    one = python(holding(40), "time.sleep(600)")
    record = run(f"{one} & (setsid {one} &); {one}")
    assert record["problem"] == OVERRAN
    assert record["peak_memory_mb"] >= 100 and record["seconds"] < 120


def test_a_child_of_the_very_same_size_as_its_parent_counts(monkeypatch):
    same = dict.fromkeys((b"RssAnon", b"Pss"), 60 * MB)
    monkeypatch.setattr(memory, "_sizes", lambda *_: same)
    peak = memory.MemoryPeak()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        os.write(child.stdin.fileno(), b"x")
        assert child.stdout.read(1) == b"x"
        peak.measure({os.getpid(): 0, child.pid: os.getpid()})
    assert peak.held == 120 * MB


@pytest.mark.parametrize(
    "lines",
    [
        [holding(70), "os.fork(); os.fork(); time.sleep(1)"],
        [holding(70), "for _ in range(200): subprocess.run('true')"],
        ["x = mmap.mmap(-1, 70 << 20); os.fork(); x[::4096] = bytes(70 << 8); time.sleep(1)"],
        [
            "file = open('data', 'w+b'); file.truncate(150 << 20)",
            "x = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ); x[::4096]; time.sleep(3)",
        ],
    ],
    ids=["fork", "vfork", "shared memory", "mapped file"],
)
def test_shared_pages_count_once_and_mapped_files_not_at_all(run, lines):
    assert "problem" not in run(python(*lines))


def test_ending_a_command_never_reaches_another(run, tmp_path):
    def end_many():
        with (tmp_path / "log").open("wb") as log:
            for _ in range(30):
                tree = Launcher().start(["true"], tmp_path, {}, log, log)
                tree.wait()
                tree.kill()

    with ThreadPoolExecutor() as threads:
        endings = [threads.submit(end_many) for _ in range(2)]
        assert [run("sleep 0.02").get("problem") for _ in range(20)] == [None] * 20
    assert [each.result() for each in endings] == [None, None]
