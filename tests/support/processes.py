"""Helpers that watch other processes."""

from time import monotonic, sleep  # Bound now, since some tests replace `time.sleep`.

import psutil


def wait_until(condition, seconds=60):
    """Poll the condition. The limit only keeps a broken test from hanging."""
    deadline = monotonic() + seconds
    while not condition():
        assert monotonic() < deadline, "it never happened"
        sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_with_spawner(driver, command_pid):
    """As `pkill -9 python` does, which leaves nobody to end the command."""
    (process := psutil.Process(driver.pid)).suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    spawner = psutil.Process(int(command_pid)).parent()
    spawner.kill()
    wait_until(lambda: not is_alive(spawner.pid))
    driver.kill()
    driver.communicate()


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []
