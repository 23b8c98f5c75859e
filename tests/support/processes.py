"""Helpers that watch other processes."""

import time

import psutil


def wait_until(condition, seconds=60):
    """Poll the condition. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_with_spawner(driver, command_pid):
    """As `pkill -9 python` does, which leaves nobody to end the command."""
    psutil.Process(driver.pid).suspend()
    spawner = psutil.Process(int(command_pid)).parent()
    spawner.kill()
    wait_until(lambda: not is_alive(spawner.pid))
    driver.kill()
    driver.communicate()


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []
