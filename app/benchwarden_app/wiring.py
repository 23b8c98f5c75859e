"""Where the parts are put together. A new task, periodic duty or set of pages plugs in here."""

from fastapi import APIRouter

from benchwarden_app import posting
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.dashboard import fetching, history, routers
from benchwarden_app.events import branches, buttons, labels, pulls, repair
from benchwarden_app.scheduling import legs, queue, runs
from benchwarden_app.store.database import Database
from benchwarden_app.watching.tasks import WATCHING
from benchwarden_app.web import health, webhook
from benchwarden_app.work import App, Wiring

ROUTERS: list[APIRouter] = [
    webhook.router,
    health.router,
    *routers.ROUTERS,
]


def wiring(config: Config) -> Wiring:
    return Wiring(
        handlers={
            "accept": buttons.accept,
            "branch": branches.sync,
            "cancel": runs.cancel_by_id,
            "commits": fetching.fetch,
            "follow": legs.follow,
            "note": posting.note,
            "post": posting.post,
            "pull": pulls.sync,
            "push": branches.on_push,
            "re-run": buttons.re_run,
            "repair": repair.repair,
            "schedule": queue.schedule,
            "summarise": history.summarise,
            "unlabel": labels.remove,
            **WATCHING,
        },
        periodic={
            "commits": fetching.FETCH_EVERY,
            "repair": config.repair_every,
        },
        after_run=["ran", "summarise"],
    )


def open_app(config: Config, clock: Clock) -> App:
    database = Database(config.database_url)
    database.migrate()
    return App(config, database, clock, wiring(config))
