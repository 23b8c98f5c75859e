"""`benchwarden-app doctor`: what is wrong with the set-up, and how to fix it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from benchwarden.definitions.project import Settings
from benchwarden.errors import BenchwardenError
from benchwarden.execution.backend import backend_class
from benchwarden.github.client import parse_settings
from benchwarden.github.templates import WORKFLOW_FILE
from benchwarden.github.transport import Refused
from benchwarden.words import counted, duration, listing
from benchwarden_app.context import App
from benchwarden_app.github import manifest
from benchwarden_app.github.client import RepositoryClient
from benchwarden_app.github.payloads import Installation, RepositoryInfo
from benchwarden_app.mail import SmtpServer
from benchwarden_app.store.queues import QueuedMail, QueuedTask, WebhookDelivery
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.watches import WatchSync

_INIT = "Run `benchwarden init --app --force --action OWNER/benchwarden@COMMIT` there, and push."
_OVERDUE = timedelta(minutes=10)

_Level = Literal["ok", "warning", "missing"]


@dataclass(frozen=True)
class Diagnosis:
    level: _Level
    text: str


def examine(app: App) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", f"The database is {app.database}.")
    try:
        yield from _registration(app)
        if not (installations := app.github.installations()):
            page = f"{app.github.app.html_url}/installations/new"
            yield Diagnosis("missing", f"The App is installed nowhere. Install it at {page}")
        for installation in installations:
            yield from _installation(app, installation)
    except BenchwardenError as error:
        is_key = isinstance(error, Refused) and error.status in (401, 404)
        fix = " Check the App's id, its key, and this machine's clock." if is_key else ""
        yield Diagnosis("missing", f"{error}{fix}")
    with app.database.session() as session:
        yield from _webhooks(app, session)
        yield from _tasks(app, session)
        yield from _watching(app, session)


def _registration(app: App) -> Iterator[Diagnosis]:
    info = app.github.app
    yield Diagnosis("ok", f"GitHub knows the App as {info.slug}, of {info.owner}.")
    if lacking := manifest.missing_permissions(info.permissions):
        level: _Level = "warning" if manifest.lets_tests_run(info.permissions) else "missing"
        yield Diagnosis(level, f"The App lacks {lacking}. Grant it in its GitHub settings.")
    if unsubscribed := [event for event in manifest.EVENTS if event not in info.events]:
        events = listing(unsubscribed, limit=10)
        yield Diagnosis("warning", f"The App is not subscribed to {events}. Change its settings.")


def _installation(app: App, installation: Installation) -> Iterator[Diagnosis]:
    owner, problem = installation.owner, manifest.permission_problem(installation)
    if not app.github.serves(owner):
        yield Diagnosis("warning", f"{owner} has installed it, but is not in BENCHWARDEN_OWNERS.")
    elif installation.suspended_at:
        yield Diagnosis("missing", f"{owner} has suspended the App. Lift that in its settings.")
    elif problem and not manifest.lets_tests_run(installation.permissions):
        yield Diagnosis("missing", problem)
    else:
        if problem:
            yield Diagnosis("warning", problem)
        for info in app.github.repositories(installation.id):
            github = RepositoryClient(app.github, installation.id, info.full_name, lambda: None)
            for each in list(_repository(github, info)) or [Diagnosis("ok", "ready.")]:
                yield Diagnosis(each.level, f"{info.full_name}: {each.text}")


def _repository(github: RepositoryClient, info: RepositoryInfo) -> Iterator[Diagnosis]:
    if not (workflow := github.file(WORKFLOW_FILE)):
        yield Diagnosis("missing", f"{info.default_branch} has no {WORKFLOW_FILE}. {_INIT}")
    elif b"inputs.job" not in workflow:
        yield Diagnosis("missing", f"{WORKFLOW_FILE} is not the App's. {_INIT}")
    elif not github.workflow_is_enabled():
        yield Diagnosis("missing", "the workflow is disabled. Enable it under Actions.")
    try:
        settings = parse_settings(github.settings())
    except BenchwardenError as error:
        yield Diagnosis("missing", str(error))
        return
    known = {name.casefold() for name in github.labels()}
    for label in (name for name in settings.labels if name.casefold() not in known):
        yield Diagnosis("warning", f"it has no label '{label}'. Create it under Issues, Labels.")
    yield from _platforms(settings, info.private)


def _platforms(settings: Settings, private: bool) -> Iterator[Diagnosis]:
    for name, platform in settings.platforms.items():
        if (
            platform.runs_on
            and backend_class(platform.executor).outlives_driver
            and not platform.state
        ):
            why = "Unless its runners share a home folder, a leg will not find the last one's jobs."
            yield Diagnosis("warning", f"the platform {name} has no state folder. {why}")
        if not private and "self-hosted" in platform.runs_on:
            why = "A fork's own workflow can name its runners: see docs/security.md."
            yield Diagnosis("warning", f"it is public, and {name} is self-hosted. {why}")


def _webhooks(app: App, session: Session) -> Iterator[Diagnosis]:
    if not (credentials := app.config.credentials):
        return
    every = duration(app.config.repair_every.total_seconds())
    without = f"The App asks GitHub every {every}, but does not hear of Re-run or Accept."
    if not credentials.webhook_secret:
        yield Diagnosis("warning", f"BENCHWARDEN_WEBHOOK_SECRET is not set. {without}")
    elif last := session.scalar(select(func.max(WebhookDelivery.received_at))):
        yield Diagnosis("ok", f"The last webhook came at {last:%Y-%m-%d %H:%M} UTC.")
    else:
        fix = "Its settings on GitHub show deliveries under Advanced."
        yield Diagnosis("warning", f"No webhook has come lately. {without} {fix}")


def _tasks(app: App, session: Session) -> Iterator[Diagnosis]:
    waiting = select(QueuedTask, Repository.name).join(Repository).where(Repository.active)
    tasks = session.execute(waiting.where(QueuedTask.due_at.is_not(None))).all()
    if any(task.due_at and task.due_at < app.clock.now() - _OVERDUE for task, _ in tasks):
        yield Diagnosis("missing", "Tasks are overdue. Is `benchwarden-app serve` running?")
    failing = sorted((each for each in tasks if each[0].failures > 1), key=lambda t: -t[0].failures)
    for task, name in failing[:5]:
        times = counted(task.failures, "time")
        yield Diagnosis(
            "warning", f"{name}: the task '{task.kind}' has failed {times}: {task.error}"
        )


def _watching(app: App, session: Session) -> Iterator[Diagnosis]:
    syncs = select(WatchSync, Repository.name).join(Repository).where(Repository.active)
    watched = session.execute(syncs).all()
    for synced, name in watched:
        yield from (Diagnosis("warning", f"{name}, {synced.branch}: {p}") for p in synced.problems)
    if url := app.config.smtp_url:
        try:
            with (server := SmtpServer.parse(url, app.config.mail_from)).connection():
                yield Diagnosis("ok", f"Mail goes through {server.host}.")
        except (BenchwardenError, OSError) as error:
            yield Diagnosis("warning", f"Mail waits, since it cannot be sent: {error}")
    elif watched:
        yield Diagnosis("warning", "BENCHWARDEN_SMTP_URL is not set, so no mail is sent.")
    for mail in session.scalars(select(QueuedMail).where(QueuedMail.error.is_not(None)).limit(5)):
        yield Diagnosis("warning", f"A mail to {mail.recipient} waits: {mail.error}")
