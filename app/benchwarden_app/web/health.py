"""`/healthz` and `/metrics`. They need no login, so they name no repository."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from benchwarden_app.context import App
from benchwarden_app.store.queues import QueuedTask, WebhookDelivery
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import RunStatus, StoredResult, StoredRun

router = APIRouter(include_in_schema=False)

_STUCK = timedelta(minutes=30)


@router.get("/healthz")
def healthz(request: Request) -> Response:
    app: App = request.app.state.app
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
def metrics(request: Request) -> Response:
    registry = CollectorRegistry()
    registry.register(_Gauges(request.app.state.app))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Gauges(Collector):
    """Gauges read from the database, so that all processes agree and a restart resets nothing."""

    def __init__(self, app: App):
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._app.database.session() as session:
            yield from _totals(session, self._app.clock.now())
            runs = GaugeMetricFamily("benchwarden_runs", "Runs.", labels=["status"])
            for status in RunStatus:
                runs.add_metric([status], _count(session, StoredRun.status == status))
            yield runs
            results = GaugeMetricFamily("benchwarden_results", "Tests of runs.", labels=["state"])
            by_state = select(StoredResult.state, func.count()).group_by(StoredResult.state)
            for state, number in session.execute(by_state):
                results.add_metric([state], number)
            yield results


def _totals(session: Session, now: datetime) -> Iterator[GaugeMetricFamily]:
    served = select(Repository.id).where(Repository.active)
    pending = QueuedTask.due_at.is_not(None) & QueuedTask.repository_id.in_(served)
    counts: list[tuple[str, str, ColumnElement[bool]]] = [
        ("repositories", "Repositories that are served.", Repository.active.is_(True)),
        ("webhooks_stored", "Webhooks of the last 8 days.", WebhookDelivery.id > 0),
        ("webhooks_waiting", "Webhooks not yet read.", WebhookDelivery.handled.is_(False)),
        ("tasks_waiting", "Tasks not yet done.", pending),
        ("tasks_failing", "Tasks whose last try failed.", pending & (QueuedTask.failures > 0)),
        ("cancellations_waiting", "Unconfirmed cancellations.", StoredRun.stopping.is_(True)),
    ]
    for name, meaning, where in counts:
        yield GaugeMetricFamily(f"benchwarden_{name}", meaning, _count(session, where))
    oldest = session.scalar(select(func.min(QueuedTask.due_at)).where(pending)) or now
    delay = max((now - oldest).total_seconds(), 0)
    yield GaugeMetricFamily("benchwarden_task_delay_seconds", "The longest delay of a task.", delay)
    hours = session.scalar(select(func.sum(StoredResult.cpu_hours))) or 0
    yield GaugeMetricFamily("benchwarden_cpu_hours", "CPU hours of all stored results.", hours)


def _count(session: Session, where: ColumnElement[bool]) -> int:
    """The number of matching rows, in the table that the condition is about."""
    return session.scalar(select(func.count()).where(where)) or 0
