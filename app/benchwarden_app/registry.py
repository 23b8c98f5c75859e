"""The registry of task handlers and routers. Add new ones here."""

from collections.abc import Callable

from fastapi import APIRouter

from benchwarden_app import posts
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.context import App
from benchwarden_app.dashboard import routes
from benchwarden_app.dashboard.queries import history
from benchwarden_app.events import branches, buttons, commit_log, labels, pulls, repair
from benchwarden_app.scheduling import legs, queue, runs
from benchwarden_app.store.database import Database
from benchwarden_app.watches import acceptances, culprits, notifications, sync, undo, verdicts
from benchwarden_app.web import health, setup, webhook

ROUTERS: list[APIRouter] = [webhook.router, health.router, setup.router, *routes.ROUTERS]
_HANDLERS: dict[str, Callable[..., None]] = {
    "accept": buttons.accept,
    "accepted": acceptances.apply_to_breakages,
    "blame": culprits.comment_on_culprit,
    "branch": branches.sync,
    "cancel": runs.cancel_by_id,
    "commits": commit_log.fetch,
    "conclude": culprits.record_bisection,
    "follow": legs.follow,
    "judge": verdicts.apply_result,
    "mention": notifications.comment_on_commit,
    "note": posts.post_comment,
    "post": posts.post_checks,
    "pull": pulls.sync,
    "push": branches.on_push,
    "ran": verdicts.after_run,
    "re-run": buttons.re_run,
    "repair": repair.repair,
    "schedule": queue.schedule,
    "summarise": history.summarise,
    "survey": sync.sync_watches,
    "unaccepted": undo.apply_to_watches,
    "unlabel": labels.remove,
    "untested": verdicts.record_untested,
    "watch": sync.check_watches,
}


def open_app(config: Config, clock: Clock) -> App:
    database = Database(config.database_url)
    database.migrate()
    return App(config, database, clock, _HANDLERS)
