"""A scenario for the App: people act on the fake GitHub, and the test advances the clock."""

from datetime import UTC, datetime, timedelta

from fastapi.testclient import TestClient
from sqlalchemy import select

from benchwarden.github import templates
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.context import Work
from benchwarden_app.registry import ROUTERS, open_app
from benchwarden_app.server import web_service
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.repositories import Repository
from benchwarden_app.worker import TaskWorker
from tests.support.act import ACTION
from tests.support.app_process import signed
from tests.support.github import runners
from tests.support.github.people import People
from tests.support.processes import wait_until

ROLL_UP = "Scientific tests"
CLUSTER = "platforms: {hpc: {runs_on: [self-hosted, hpc], executor: slurm, slots: 1}}\n"
FILES = {
    templates.WORKFLOW_FILE: templates.workflow(ACTION, for_app=True),
    "scientific/lj/test.yml": "command: search",
    "scientific/docking/vina/test.yml": "command: dock",
}


class ManualClock(Clock):
    def __init__(self):
        self._now = datetime(2027, 1, 4, 9, tzinfo=UTC)

    def now(self):
        return self._now

    def sleep(self, seconds):
        pass

    def advance(self, **time):
        self._now += timedelta(**time)


class Story(People):
    """The App is installed on a repository with the tests `lj` and `docking/vina`."""

    def __init__(self, github, clock, env):
        super().__init__(github, github.repo, lambda: clock.advance(seconds=2))
        self.clock, self.env = clock, env
        self.webhooks_arrive = True
        self.app = None
        self.push(FILES)
        github.app.install(github.repo)
        self.restart()
        self.settle()

    def restart(self, **env):
        """Open the App again, as a new process would, with these variables changed."""
        self.close()
        self.env |= env
        self.app = open_app(Config.from_environment(self.env), self.clock)
        # PostgreSQL frees the lock of an App that has died a moment after its connection closes.
        wait_until(self._may_work)
        self.worker = TaskWorker(self.app)
        self.web = TestClient(web_service(self.app, ROUTERS)).__enter__()

    def _may_work(self):
        with self.app.database.worker_lock() as connection:
            return connection is not None

    def close(self):
        if self.app:
            self.web.__exit__(None, None, None)
            self.app.database.engine.dispose()

    def configure(self, settings):
        """Push this `benchwarden.yml` to the default branch."""
        self.push({"benchwarden.yml": settings})
        self.settle()

    def send(self, event, payload, guid=None):
        request = signed(self.github.app.webhook_secret, event, payload, guid)
        assert self.web.post("/webhook", **request).status_code == 202

    def settle(self):
        """Deliver webhooks and work until nothing is left to do at this time."""
        for _ in range(1000):
            for repo in self.github.repos.values():
                webhooks, repo.webhooks = repo.webhooks, []
                if self.webhooks_arrive:
                    for webhook in webhooks:
                        self.send(*webhook)
            if not self.worker.run_due_tasks():
                return
        raise AssertionError("the App never comes to rest")

    def wait(self, steps=1, **time):
        """Let this time pass, `steps` times over."""
        self.settle()
        for _ in range(steps):
            self.clock.advance(**time)
            self.settle()

    @property
    def waiting(self):
        """The workflow runs that wait for a runner."""
        return runners.waiting(self.repo)

    @property
    def jobs(self):
        """The input of every workflow run so far."""
        return [run.job for run in self.repo.workflow_runs]

    def finish(self, states=None, **how):
        """Settle, end the one workflow run that waits as `runners.finish` does, and settle."""
        self.settle()
        [run] = self.waiting
        runners.finish(run, states, **how)
        self.settle()
        return run

    def check(self, commit, name=ROLL_UP):
        run = self.repo.checks(commit)[name]
        return run | run["output"]

    def replies(self, pull):
        """What the App has commented."""
        return [each["body"] for each in pull.comments if each["user"]["type"] == "Bot"]

    def rows(self, table):
        with self.app.database.session() as session:
            return session.scalars(select(table).order_by(*table.__table__.primary_key)).all()

    def work(self, session):
        """The `Work` that a handler would get. Commit the session afterwards."""
        return Work(self.app, session, session.get_one(Repository, self.repo.id))

    @property
    def task_errors(self):
        return [task.error for task in self.rows(QueuedTask) if task.error]
