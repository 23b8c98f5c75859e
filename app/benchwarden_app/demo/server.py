"""The demo's server, which shows the dashboard while the demo's commits are pushed and tested."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from fastapi import FastAPI
from sqlalchemy import select
from starlette.middleware.trustedhost import TrustedHostMiddleware

from benchwarden.execution.demo_repository import BRANCH
from benchwarden.execution.worker.posix import exit_on_signals
from benchwarden_app import server
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.context import App
from benchwarden_app.dashboard.access import AccessLevel, Person, Visitor
from benchwarden_app.dashboard.routes import ROUTERS
from benchwarden_app.demo import local_github
from benchwarden_app.demo.local_github import NAME, LocalGitHub
from benchwarden_app.demo.project import PLATFORM, PUSHES, DemoProject
from benchwarden_app.registry import open_app
from benchwarden_app.server import web_service
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredRun
from benchwarden_app.worker import TaskWorker

_HOST = "127.0.0.1"
_POSTS = ("blame", "mention", "note", "post")
_LOOK_EVERY = timedelta(seconds=1)
_FILLING = "This demo is still running real tests on a short history. Reload to see more."
_FILLED = "This is a demo. Every result comes from a real run on this machine; you can queue more."


class _Guest(Visitor):
    """Whoever reaches the demo may do everything."""

    def level(self, repository: Repository) -> AccessLevel:
        return AccessLevel.WRITE


class Demo:
    def __init__(self, folder: Path):
        self._project, self._pushes = DemoProject(folder / "project"), list(PUSHES)
        config = Config(folder, f"sqlite:///{folder / 'demo.db'}", api_url=local_github.API_URL)
        self._app: App = open_app(replace(config, repair_every=_LOOK_EVERY), Clock())
        self._app.handlers = {**self._app.handlers, **dict.fromkeys(_POSTS, lambda *_, **__: None)}
        self._app.github = self._github = LocalGitHub(config, self._project)
        self.service = self._web_service()
        self._is_filled, self._stopping = False, threading.Event()
        self._thread = threading.Thread(target=self._work, name="worker")

    def __enter__(self) -> "Demo":
        worker = TaskWorker(self._app)
        while worker.run_due_tasks() and not self._github.jobs:  # The first page must not be empty.
            pass
        self._github.pulls.open_all()  # They would go before the first push.
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        for job in self._github.jobs.values():
            job.stop()
        self._app.database.engine.dispose()

    def _work(self) -> None:
        worker = TaskWorker(self._app)
        while not self._stopping.wait(0 if worker.run_due_tasks() else 0.2):
            if self._is_filled or not self._is_idle():
                continue
            if self._pushes:
                self._project.push(edits := self._pushes.pop(0))
                print(f"Pushed: {'; '.join(e.message.splitlines()[0] for e in edits)}", flush=True)
            else:
                self.service.state.visitor = replace(self.service.state.visitor, notice=_FILLED)
                print("The history has been tested. Press Ctrl-C to end the demo.", flush=True)
                self._is_filled = True

    def _is_idle(self) -> bool:
        """Whether the newest commit has been tested, and no task or run that can end is left."""
        with self._app.database.session() as session:
            here = select(StoredRun.head, StoredRun.finished_at).filter_by(platform=PLATFORM)
            runs = session.execute(here).all()
            is_due = session.scalar(
                select(QueuedTask.id).where(QueuedTask.due_at.is_not(None)).limit(1)
            )
        if is_due or not all(run.finished_at for run in runs):
            return False
        return self._github.commit(BRANCH) in (run.head for run in runs)

    def _web_service(self) -> FastAPI:
        pages = local_github.github_pages(self._project, self._github)
        service = web_service(self._app, [*ROUTERS, pages])
        # Otherwise another site could read the CSRF token through DNS rebinding.
        service.add_middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
        service.state.visitor = _Guest(self._app, Person(login="you", token=""), notice=_FILLING)
        return service


def serve_demo(port: int) -> None:
    """Serve the demo from a temporary folder until a signal arrives."""
    listener = server.listen(_HOST, port)
    exit_on_signals()
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="benchwarden-app-demo-") as folder,
        Demo(Path(folder).resolve()) as demo,
    ):
        print(f"Open http://{_HOST}:{listener.getsockname()[1]}/r/{NAME}")
        print("It fills over a few minutes, as the example is run on each push.", flush=True)
        server.server_of(demo.service).run([listener])
