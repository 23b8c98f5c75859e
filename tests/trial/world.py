"""Everything that a lab would have running, on loopback. Only GitHub is a fake."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx

from tests.support.act import Act
from tests.support.app_process import AppProcess, environment, signed
from tests.support.github.server import FakeGitHub
from tests.support.ports import reserved_port
from tests.support.postgres import running_postgres
from tests.support.project import Project
from tests.support.slurm import running_slurm
from tests.support.smtp import Mailbox

RUNNERS = 2
"""One more than the platform has slots, as the manual advises."""
PATIENCE_SECONDS = 1800
"""For one step, which takes a few minutes on two cores."""


@contextmanager
def running_world(folder, leg):
    with ExitStack() as stack:
        yield World(stack, folder, leg)


class World:
    def __init__(self, stack, folder, leg):
        enter = stack.enter_context
        self.project = Project(folder)
        self.github, self.slurm = enter(FakeGitHub()), enter(running_slurm())
        self.repo, self.mailbox = self.github.repo, enter(Mailbox())
        database, port = enter(running_postgres(fsync=True)).new_database(), enter(reserved_port())
        self.env = environment(self.github, folder, database) | self.mailbox.env
        self.env |= {"BENCHWARDEN_URL": f"http://127.0.0.1:{port}", "BENCHWARDEN_LEG": leg}
        self.app = enter(AppProcess(self.env, folder / "app.log", port=port))
        self._token = self.github.logins.token("ada")

        self._over = threading.Event()
        pool = enter(ThreadPoolExecutor(RUNNERS + 1))
        stack.callback(self._end)
        self._threads = [pool.submit(self._send_webhooks)]
        for number in range(1, RUNNERS + 1):
            # Runners share nothing but the platform's state folder.
            act = Act(self.project, self.github, folder / f"runner-{number}", self.slurm.env)
            self._threads.append(pool.submit(self._be_a_runner, act))

    def wait_for(self, find):
        """Poll `find` until it returns something, and return that."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := find()):
            for thread in self._threads:
                if thread.done():
                    thread.result()
            assert time.monotonic() < deadline, "it is stuck: see app.log"
            assert "Traceback" not in self.app.log, self.app.log
            time.sleep(0.5)
        return found

    def ask_api(self, path):
        """The App's answer about the repository, as a member of the lab gets it."""
        url = f"{self.app.url}/api/v1/repositories/{self.repo.name}{path}"
        headers = {"Authorization": f"Bearer {self._token}"}
        return httpx.get(url, headers=headers, timeout=60).raise_for_status().json()

    def _send_webhooks(self):
        with httpx.Client(base_url=self.app.url, timeout=60) as client:
            while not self._over.wait(0.2):
                with self.github.lock:
                    webhooks, self.repo.webhooks = self.repo.webhooks, []
                for webhook in webhooks:
                    request = signed(self.github.app.webhook_secret, *webhook)
                    client.post("/webhook", **request).raise_for_status()

    def _be_a_runner(self, act):
        while not self._over.wait(0.2):
            with self.github.lock:
                queued = (run for run in self.repo.workflow_runs if run.status == "queued")
                if not (run := next(queued, None)):
                    continue
                run.status = "in_progress"
            act.take(run)

    def _end(self):
        self._over.set()
        with self.github.lock:
            for run in self.repo.workflow_runs:
                if not run.conclusion:
                    run.end("cancelled")
