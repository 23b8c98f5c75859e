"""The App as a process of its own, on loopback. As a program, it serves with a fast clock."""

import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime

from benchwarden_app.clock import Clock
from tests.support.processes import wait_until
from tests.support.project import BIN
from tests.support.tools import ROOT


class FastClock(Clock):
    """Processes that are given the same two numbers agree on the time."""

    def __init__(self, speed, origin=None):
        self.speed, self.origin = speed, origin or time.time()

    def now(self):
        return datetime.fromtimestamp(self.origin + (time.time() - self.origin) * self.speed, UTC)

    def sleep(self, seconds):
        time.sleep(seconds / self.speed)


def only(env):
    """This process's variables with `env` as the App's only settings."""
    assert env["GITHUB_API_URL"].startswith("http://127.0.0.1:")
    own = ("GITHUB_", "BENCHWARDEN_", "DATABASE_URL")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | env


def benchwarden_app(*arguments, env):
    """Run the command; `.stdout` holds standard error too."""
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([BIN / "benchwarden-app", *arguments], env=only(env), **how)


class AppProcess:
    def __init__(self, env, log, clock=None):
        self._env, self._log = only(env), log
        self._command = [BIN / "benchwarden-app", "serve", "--port", "0"]
        if clock:
            self._command = [sys.executable, "-m", __name__, str(clock.speed), str(clock.origin)]

    def __enter__(self):
        self.start()
        wait_until(lambda: self.url or self._process.poll() is not None)
        assert self.url, self.log
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("a") as log:
            self._from = log.tell()
            self._process = subprocess.Popen(self._command, cwd=ROOT, env=self._env, stderr=log)

    def kill(self):
        self._process.kill()
        self._process.wait()

    @property
    def log(self):
        """Of all its lives."""
        return self._log.read_text()

    @property
    def url(self):
        """None until it listens."""
        with self._log.open() as log:
            log.seek(self._from)
            found = re.search(r"Listening on (\S+),", log.read(10_000))
        return found and found[1]


if __name__ == "__main__":
    from benchwarden_app.config import Config
    from benchwarden_app.serving import serve
    from benchwarden_app.wiring import open_app

    serve(open_app(Config.from_environment(), FastClock(*map(float, sys.argv[1:]))), "127.0.0.1", 0)
