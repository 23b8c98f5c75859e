"""The inbox, which turns stored webhooks into tasks."""

import logging
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import DataError
from sqlalchemy.orm import Session, defer

from benchwarden_app.context import App, Work
from benchwarden_app.events import repair
from benchwarden_app.events.webhooks import EVENTS
from benchwarden_app.store.queues import WebhookDelivery
from benchwarden_app.store.repositories import Repository

log = logging.getLogger(__name__)

_BATCH = 200
_REMEMBERED = timedelta(days=8)
"""GitHub can deliver a webhook again for a week at most."""


def read(app: App, session: Session) -> set[str]:
    """Handle a batch of the waiting webhooks, and return the names of their events."""
    app.github.serves("")  # This may call GitHub, so it comes before any lock is taken.
    waiting = select(WebhookDelivery).filter_by(handled=False).order_by(WebhookDelivery.id)
    # One body at a time is in memory: a batch of the largest would take 5 GB.
    deliveries = session.scalars(waiting.options(defer(WebhookDelivery.body)).limit(_BATCH)).all()
    if not deliveries:
        return set()
    batch = update(WebhookDelivery).where(WebhookDelivery.id.in_([each.id for each in deliveries]))
    batch = batch.execution_options(synchronize_session=False)
    session.execute(batch.values(handled=True))
    for delivery in deliveries:
        if delivery.event in EVENTS:
            try:
                with session.begin_nested():
                    _route(app, session, delivery)
            except (ValueError, TypeError, KeyError, OverflowError, DataError):
                log.warning("Ignored the %s webhook %r: unreadable", delivery.event, delivery.guid)
    session.execute(batch.values(body=b""))
    session.commit()
    return {each.event for each in deliveries}


def prune(app: App, session: Session) -> None:
    old = WebhookDelivery.received_at < app.clock.now() - _REMEMBERED
    session.execute(delete(WebhookDelivery).where(WebhookDelivery.handled, old))


def _route(app: App, session: Session, delivery: WebhookDelivery) -> None:
    body = session.scalars(select(WebhookDelivery.body).filter_by(id=delivery.id)).one()
    event = EVENTS[delivery.event].model_validate_json(body)
    info = event.repository
    if event.installation and app.github.serves(info.owner):
        # A webhook may be out of date, so it can add a repository but never update one.
        repository = session.get(Repository, info.id)
        repository = repository or repair.serve(app, session, info, event.installation)
        event.route(Work(app, session, repository), delivery)
