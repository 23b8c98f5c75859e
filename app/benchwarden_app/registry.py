"""Where the parts are put together. A new task, periodic duty or set of pages plugs in here."""

from fastapi import APIRouter

from benchwarden_app import posts
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.dashboard import routes
from benchwarden_app.dashboard.queries import history
from benchwarden_app.events import branches, buttons, commit_log, labels, pulls, repair
from benchwarden_app.scheduling import legs, queue, runs
from benchwarden_app.store.database import Database
from benchwarden_app.watches import acceptances, culprits, notifications, periodic, sync, verdicts
from benchwarden_app.web import health, webhook
from benchwarden_app.work import App, TaskRegistry

ROUTERS: list[APIRouter] = [
    webhook.router,
    health.router,
    *routes.ROUTERS,
]


def task_registry(config: Config) -> TaskRegistry:
    return TaskRegistry(
        handlers={
            "accept": buttons.accept,
            "branch": branches.sync,
            "cancel": runs.cancel_by_id,
            "commits": commit_log.fetch,
            "follow": legs.follow,
            "note": posts.note,
            "post": posts.post,
            "pull": pulls.sync,
            "push": branches.on_push,
            "re-run": buttons.re_run,
            "repair": repair.repair,
            "schedule": queue.schedule,
            "summarise": history.summarise,
            "unlabel": labels.remove,
            "accepted": acceptances.take_in,
            "blame": culprits.blame,
            "conclude": culprits.conclude,
            "judge": verdicts.judge,
            "mention": notifications.comment_on_commit,
            "ran": verdicts.after_run,
            "survey": sync.sync_watches,
            "untested": verdicts.untested,
            "watch": periodic.tend,
        },
        periodic={
            "commits": commit_log.FETCH_EVERY,
            "repair": config.repair_every,
        },
        after_run=["ran", "summarise"],
    )


def open_app(config: Config, clock: Clock) -> App:
    database = Database(config.database_url)
    database.migrate()
    return App(config, database, clock, task_registry(config))
