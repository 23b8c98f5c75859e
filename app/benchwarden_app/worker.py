"""The worker loop, which turns webhooks into tasks and runs the tasks one at a time."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NoReturn

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from benchwarden.errors import BenchwardenError
from benchwarden.github.transport import Unavailable
from benchwarden.words import legible
from benchwarden_app.context import App, RetryLater, Work
from benchwarden_app.events import inbox
from benchwarden_app.events.repair import RepairPass
from benchwarden_app.events.webhooks import INSTALLATION_EVENTS
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.repositories import Repository

log = logging.getLogger(__name__)

_TASKS_PER_TURN = 20
_IDLE_SECONDS = 0.5
_FIRST_RETRY = timedelta(seconds=10)
_LAST_RETRY = timedelta(minutes=15)
_MOST_FAILURES = 1400
"""Two weeks of retries, after which GitHub marks an unfinished check as stale.

Failures while GitHub is down never end a task.
"""


class TaskWorker:
    def __init__(self, app: App):
        self._app = app
        self._repair_pass = RepairPass(app)
        self._repair_at = self._retry_at = app.clock.now()
        self.worked_at = app.clock.now()
        """When the worker last finished a task or found none."""

    def run(self, wait_until_quiet: Callable[[], None]) -> NoReturn:
        while True:
            wait_until_quiet()
            try:
                if not self.run_due_tasks():
                    time.sleep(_IDLE_SECONDS)
            except Exception as error:
                _log("The worker will try again", error)
                self._app.clock.sleep(_FIRST_RETRY.total_seconds())

    def run_due_tasks(self) -> bool:
        """Run some due tasks. False if there were none, or another process holds the lock."""
        with self._app.database.worker_lock() as connection:
            busy = connection is not None and self._work(connection)
        self.worked_at = self._app.clock.now()
        return busy

    def _work(self, connection: Connection) -> bool:
        with self._app.database.session(connection) as session:
            busy = self._find_tasks(session)
        for _ in range(_TASKS_PER_TURN):
            with self._app.database.session(connection) as session:
                if not (task := self._next_task(session)):
                    break
                self._run_task(session, task)
            busy, self.worked_at = True, self._app.clock.now()
        return busy

    def _find_tasks(self, session: Session) -> bool:
        app, now = self._app, self._app.clock.now()
        if self._retry_at > now:
            return False
        try:
            events = inbox.read(app, session)
            if events.intersection(INSTALLATION_EVENTS):
                self._repair_at = now
            if self._repair_at <= now:
                self._repair_pass.run(session)
                self._repair_at = now + app.config.repair_every
                inbox.prune(app, session)
        except BenchwardenError as error:
            session.rollback()
            _log("The App's installations could not be listed", error)
            self._retry_at = now + _FIRST_RETRY
            return False
        session.commit()
        return bool(events)

    def _next_task(self, session: Session) -> QueuedTask | None:
        due = select(QueuedTask).join(Repository).where(Repository.active)
        due = due.where(
            QueuedTask.due_at <= self._app.clock.now(),
            QueuedTask.kind.in_(self._app.handlers),
        )
        return session.scalar(due.order_by(QueuedTask.due_at, QueuedTask.id).limit(1))

    def _run_task(self, session: Session, task: QueuedTask) -> None:
        # Duplicates are listed first: one queued later may be for a change that this call misses.
        duplicates = [] if task.key else _duplicates(session, task)
        work = Work(self._app, session, session.get_one(Repository, task.repository_id))
        try:
            self._app.handlers[task.kind](work, **json.loads(task.arguments))
            session.flush()
            wait, failures, problem = None, 0, None
        except RetryLater as later:
            wait, failures, problem = later.wait, 0, None
        except Exception as error:
            # SQLAlchemy would reconnect and continue without the lock.
            if isinstance(error, DBAPIError) and error.connection_invalidated:
                raise
            session.rollback()
            failures, problem = task.failures + 1, legible(str(error))[:1000]
            wait = _wait_after(error, failures)
            fate = "was given up" if wait is None else "will be tried again"
            _log(f"{work.repository.name}: the task '{task.kind}' {fate}", error)
        if wait is None and not task.key:
            duplicates = [*duplicates, task.id]
        due_at = None if wait is None else work.now + wait
        this = update(QueuedTask).where(QueuedTask.id == task.id)
        session.execute(this.values(due_at=due_at, failures=failures, error=problem))
        session.execute(delete(QueuedTask).where(QueuedTask.id.in_(duplicates)))
        session.commit()


def _duplicates(session: Session, task: QueuedTask) -> Sequence[int]:
    same = select(QueuedTask.id).filter_by(
        repository_id=task.repository_id, kind=task.kind, arguments=task.arguments, key=None
    )
    return session.scalars(same.where(QueuedTask.id != task.id).limit(10_000)).all()


def _wait_after(error: Exception, failures: int) -> timedelta | None:
    if isinstance(error, Unavailable) and error.pause:
        return timedelta(seconds=error.pause)
    if failures >= _MOST_FAILURES and not isinstance(error, Unavailable):
        return None
    return min(_FIRST_RETRY * (1 << min(failures - 1, 10)), _LAST_RETRY)


def _log(what: str, error: Exception) -> None:
    expected = isinstance(error, BenchwardenError | DBAPIError)
    log.warning("%s: %s", what, legible(str(error)), exc_info=None if expected else error)
