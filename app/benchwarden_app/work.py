"""What a handler is given, and how it asks for more to be done.

A handler is a function of a `Work` and of keyword arguments that JSON can hold. It may be stopped
at any moment and called again, so it looks at the database and at GitHub, and does what is missing.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from pydantic import JsonValue
from sqlalchemy.orm import Session

from benchwarden.definitions.project import Settings
from benchwarden.errors import UserError
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.github.auth import GitHub
from benchwarden_app.github.client import RepositoryClient
from benchwarden_app.github.settings import parse_settings
from benchwarden_app.store.base import BaseTable
from benchwarden_app.store.database import Database
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.repositories import Repository

Row = TypeVar("Row", bound=BaseTable)


class RetryLater(Exception):
    """Raised by a handler that keeps what it has done, and wants to be called again."""

    def __init__(self, wait: timedelta):
        self.wait = wait


@dataclass(frozen=True)
class TaskRegistry:
    handlers: Mapping[str, Callable[..., None]]
    """By the kind of task."""
    periodic: Mapping[str, timedelta] = field(default_factory=dict)
    """Tasks without arguments that every repository gets at the start, and then this often."""
    after_run: Sequence[str] = ()
    """Tasks that are given `run`, the id of a run that has finished. A re-run finishes again."""


@dataclass
class App:
    config: Config
    database: Database
    clock: Clock
    wiring: TaskRegistry

    @cached_property
    def github(self) -> GitHub:
        if not self.config.credentials:
            raise UserError("the App is not registered. Start `benchwarden-app serve` to do that.")
        return GitHub(self.config, self.config.credentials, self.clock)


@dataclass
class Work:
    app: App
    session: Session
    repository: Repository

    @property
    def now(self) -> datetime:
        return self.app.clock.now()

    @property
    def github(self) -> RepositoryClient:
        """Every request commits the session first.

        So what was noted is on disk before its effect, and no lock is held while GitHub is slow.
        Changes that belong together must have no request between them.
        """
        api = self.app.github.api(self.repository.installation, before=self.session.commit)
        return RepositoryClient(self.app.github, api, self.repository.name)

    @property
    def settings(self) -> Settings:
        """The default branch's, as they last were without a mistake."""
        return parse_settings(self.repository.settings)

    def refresh_settings(self) -> str | None:
        """Read them anew, and return their mistake if they have one."""
        content = self.github.settings()
        try:
            parse_settings(content)
        except UserError as error:
            return str(error)
        self.repository.settings = content
        return None

    def row(self, table: type[Row], *key: object) -> Row | None:
        """Of a table whose primary key starts with the repository."""
        return self.session.get(table, (self.repository.id, *key))

    def soon(self, kind: str, **arguments: JsonValue) -> None:
        """Have a handler called. Equal calls that wait are made as one."""
        self._add_task(None, kind, arguments)

    def once(self, key: str, kind: str, **arguments: JsonValue) -> None:
        """The same, unless this repository has ever had a task with this key."""
        self._add_task(key, kind, arguments)

    def note(self, pull_request: int, key: str, markdown: str) -> None:
        """Post a new comment, which notifies: exactly one for each key."""
        name = f"note {pull_request} {key}"
        self.once(name, "note", pull_request=pull_request, name=key, markdown=markdown)

    def _add_task(self, key: str | None, kind: str, arguments: dict[str, JsonValue]) -> None:
        task = {"repository_id": self.repository.id, "key": key, "kind": kind, "due_at": self.now}
        task["arguments"] = json.dumps(arguments, sort_keys=True)
        self.session.execute(self.app.database.insert_new(QueuedTask), task)
