"""The App as a process of its own, on loopback. As a program, it serves with a fast clock."""

import hashlib
import hmac
import json
import os
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime

from benchwarden_app.clock import Clock
from tests.support.processes import wait_until
from tests.support.project import BIN
from tests.support.tools import ROOT


class FastClock(Clock):
    """A faster clock. Processes with the same speed and origin agree on the time."""

    def __init__(self, speed, origin=None):
        self.speed, self.origin = speed, origin or time.time()

    def now(self):
        return datetime.fromtimestamp(self.origin + (time.time() - self.origin) * self.speed, UTC)

    def sleep(self, seconds):
        time.sleep(seconds / self.speed)


def environment(github, folder, database_url):
    """The variables of an App that is registered with the fake, and speaks to nothing else."""
    (folder / "key.pem").write_text(github.app.pem)
    return {
        "GITHUB_API_URL": github.api_url,
        "DATABASE_URL": database_url,
        "BENCHWARDEN_DATA": str(folder / "data"),
        "BENCHWARDEN_APP_ID": str(github.app.id),
        "BENCHWARDEN_PRIVATE_KEY_FILE": str(folder / "key.pem"),
        "BENCHWARDEN_WEBHOOK_SECRET": github.app.webhook_secret,
        "BENCHWARDEN_CLIENT_ID": github.app.client_id,
        "BENCHWARDEN_CLIENT_SECRET": github.app.client_secret,
    }


def signed(secret, event, payload, guid=None):
    """The arguments of a webhook's POST."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": guid or str(uuid.uuid4())}
    is_form = body.startswith(b"payload=")
    headers["Content-Type"] = f"application/{'x-www-form-urlencoded' if is_form else 'json'}"
    return {"content": body, "headers": headers | {"X-Hub-Signature-256": f"sha256={signature}"}}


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
    def __init__(self, env, log, clock=None, port=0):
        self._env, self._log = only(env), log
        self._command = [BIN / "benchwarden-app", "serve", "--port", str(port)]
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
        """The log, across all restarts."""
        return self._log.read_text()

    @property
    def url(self):
        """The App's address, or None until it listens."""
        with self._log.open() as log:
            log.seek(self._from)
            found = re.search(r"Listening on (\S+),", log.read(10_000))
        return found and found[1]


if __name__ == "__main__":
    from benchwarden_app.config import Config
    from benchwarden_app.registry import open_app
    from benchwarden_app.server import serve

    serve(open_app(Config.from_environment(), FastClock(*map(float, sys.argv[1:]))), "127.0.0.1", 0)
