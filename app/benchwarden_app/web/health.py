"""`/healthz` and `/metrics`. They need no login, so they name no repository."""

from collections.abc import Iterator
from datetime import timedelta

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from benchwarden_app.store.base import BaseTable
from benchwarden_app.store.queues import QueuedTask, WebhookDelivery
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import RunStatus, StoredResult, StoredRun
from benchwarden_app.web.context import TheApp
from benchwarden_app.work import App

router = APIRouter(include_in_schema=False)

_STUCK = timedelta(minutes=30)


@router.get("/healthz")
def healthz(app: TheApp, request: Request) -> Response:
    try:
        with app.database.session() as session:
            session.execute(select(1))
    except DBAPIError:
        return JSONResponse({"status": "the database does not answer"}, 503)
    worker = request.app.state.worker
    if worker and app.clock.now() - worker.worked_at > _STUCK:
        return JSONResponse({"status": "the worker is stuck"}, 503)
    return JSONResponse({"status": "ok" if app.config.credentials else "not registered"})


@router.get("/metrics")
def metrics(app: TheApp) -> Response:
    registry = CollectorRegistry()
    registry.register(_Gauges(app))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Gauges(Collector):
    """All from the database, so every process tells the same and a restart changes nothing."""

    def __init__(self, app: App):
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._app.database.session() as session:
            for name, meaning, value in self._totals(session):
                yield GaugeMetricFamily(f"benchwarden_{name}", meaning, value)
            runs = GaugeMetricFamily("benchwarden_runs", "Runs.", labels=["status"])
            for status in RunStatus:
                runs.add_metric([status], _count(session, StoredRun, StoredRun.status == status))
            yield runs
            results = GaugeMetricFamily("benchwarden_results", "Tests of runs.", labels=["state"])
            by_state = select(StoredResult.state, func.count()).group_by(StoredResult.state)
            for state, number in session.execute(by_state):
                results.add_metric([state], number)
            yield results

    def _totals(self, session: Session) -> list[tuple[str, str, float]]:
        now, served = self._app.clock.now(), select(Repository.id).where(Repository.active)
        pending = QueuedTask.due_at.is_not(None) & QueuedTask.repository_id.in_(served)
        oldest = session.scalar(select(func.min(QueuedTask.due_at)).where(pending)) or now
        hours = session.scalar(select(func.sum(StoredResult.cpu_hours))) or 0
        counts: list[tuple[str, str, type[BaseTable], ColumnElement[bool]]] = [
            (
                "repositories",
                "Repositories that are served.",
                Repository,
                Repository.active.is_(True),
            ),
            (
                "webhooks_stored",
                "Webhooks of the last 8 days.",
                WebhookDelivery,
                WebhookDelivery.id > 0,
            ),
            (
                "webhooks_waiting",
                "Webhooks not yet read.",
                WebhookDelivery,
                WebhookDelivery.handled.is_(False),
            ),
            ("tasks_waiting", "Tasks not yet done.", QueuedTask, pending),
            (
                "tasks_failing",
                "Tasks whose last try failed.",
                QueuedTask,
                pending & (QueuedTask.failures > 0),
            ),
            (
                "cancellations_waiting",
                "Not yet confirmed by the cluster.",
                StoredRun,
                StoredRun.stopping.is_(True),
            ),
        ]
        return [
            *((name, about, _count(session, table, where)) for name, about, table, where in counts),
            (
                "task_delay_seconds",
                "Of the most overdue task.",
                max((now - oldest).total_seconds(), 0),
            ),
            ("cpu_hours", "Of all stored results.", hours),
        ]


def _count(session: Session, table: type[BaseTable], where: ColumnElement[bool]) -> int:
    return session.scalar(select(func.count()).select_from(table).where(where)) or 0
