import errno
import os
import signal
import subprocess
import sys

import pytest

from benchwarden.execution import lock
from benchwarden.execution.lock import Lock
from tests.support.processes import wait_until

# A flock that always succeeds is what one node sees of a lock that is local to another.
HOLDER = """
import fcntl, os, socket, sys, pathlib
file, code, host, lease = sys.argv[1:]
def flock(*_):
    if int(code):
        raise OSError(int(code), os.strerror(int(code)))
fcntl.flock = flock
if host:
    socket.gethostname = lambda: host
from benchwarden.execution import lock
lock.LEASE_SECONDS = float(lease)
with lock.Lock(pathlib.Path(file)) as held:
    print("held", flush=True)
    sys.stdin.readline()
    held.confirm()
    print("went on", flush=True)
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "lock"


@pytest.fixture
def hold(file):
    holders = []

    def hold(code=0, host=""):
        command = [sys.executable, "-c", HOLDER, file, str(code), host, str(lock.LEASE_SECONDS)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        holders.append(subprocess.Popen(command, text=True, **pipes))
        assert holders[-1].stdout.readline() == "held\n", holders[-1].stderr.read()
        return holders[-1]

    yield hold
    for holder in holders:
        holder.kill()
        holder.communicate()


def is_free(file):
    with Lock(file).if_free() as free:
        return free


@pytest.mark.parametrize("code", [0, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_there_is_one_holder_and_a_killed_one_blocks_nobody(file, hold, code):
    holder = hold(code)
    assert not Lock(file).try_acquire()
    holder.kill()
    holder.wait()
    again = Lock(file)
    assert again.try_acquire()
    again.release()


def test_a_lease_that_a_power_cut_damaged_is_taken_over(file):
    file.with_suffix(".lease").touch()
    assert is_free(file)


def test_a_killed_holder_that_nobody_waited_for_blocks_nobody(file, hold, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 86400.0)
    holder, contender = hold(), Lock(file)
    holder.kill()
    os.waitid(os.P_PID, holder.pid, os.WEXITED | os.WNOWAIT)
    wait_until(contender.try_acquire)
    contender.release()


def test_a_holder_on_another_machine_is_respected(file, hold):
    hold(host="login2")
    assert not is_free(file)


def test_a_silent_holder_on_another_machine_is_waited_out(file, hold, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 2.0)
    holder = hold(host="login2")
    holder.kill()
    holder.wait()
    assert not Lock(file).try_acquire()
    assert is_free(file)


def test_a_suspended_holder_that_was_replaced_does_not_go_on(file, hold, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1.0)
    holder = hold(host="login2")
    holder.send_signal(signal.SIGSTOP)
    with Lock(file):
        holder.send_signal(signal.SIGCONT)
        printed, said = holder.communicate("\n")
        assert (holder.returncode, printed) == (75, "")
        assert "was taken over" in said
        assert not Lock(file).try_acquire()


def test_waiting_in_steps_holds_the_lock_only_within_the_block(tmp_path):
    file = tmp_path / "lock"
    waiting = Lock(file).when_free()
    with Lock(file):
        assert next(waiting) > 0
    with pytest.raises(StopIteration) as ended:
        next(waiting)
    with ended.value.value:
        assert not Lock(file).try_acquire()
    with Lock(file).if_free() as is_free:
        assert is_free
