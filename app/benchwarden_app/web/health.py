"""`/healthz` and `/metrics`. They need no login, so they name no repository."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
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
    """Gauges read from the database, so that all processes agree and a restart resets nothing."""
    app, registry = request.app.state.app, CollectorRegistry()
    gauge = partial(Gauge, namespace="benchwarden", registry=registry)
    with app.database.session() as session:
        for name, meaning, value in _totals(session, app.clock.now()):
            gauge(name, meaning).set(value)
        runs = gauge("runs", "Runs.", ["status"])
        for status in RunStatus:
            runs.labels(status).set(_count(session, StoredRun.status == status))
        results = gauge("results", "Tests of runs.", ["state"])
        by_state = select(StoredResult.state, func.count()).group_by(StoredResult.state)
        for state, number in session.execute(by_state):
            results.labels(state).set(number)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _totals(session: Session, now: datetime) -> Iterator[tuple[str, str, float]]:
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
        yield name, meaning, _count(session, where)
    oldest = session.scalar(select(func.min(QueuedTask.due_at)).where(pending)) or now
    delay = max((now - oldest).total_seconds(), 0)
    yield "task_delay_seconds", "The longest delay of a task.", delay
    hours = session.scalar(select(func.sum(StoredResult.cpu_hours))) or 0
    yield "cpu_hours", "CPU hours of all stored results.", hours


def _count(session: Session, where: ColumnElement[bool]) -> int:
    """The number of matching rows, in the table that the condition is about."""
    return session.scalar(select(func.count()).where(where)) or 0
