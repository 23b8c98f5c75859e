"""`Work`, the context in which a task handler reads its repository and queues more tasks.

A handler takes a `Work` and keyword arguments that JSON can hold. It may be stopped at any
moment and called again, so it must check the database and GitHub, and do only what is missing.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from pydantic import JsonValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from benchwarden.definitions.project import Settings
from benchwarden.errors import UserError
from benchwarden.github.client import parse_settings
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.github.auth import GitHub
from benchwarden_app.github.client import RepositoryClient
from benchwarden_app.store.base import BaseTable
from benchwarden_app.store.database import Database
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.repositories import Repository

Row = TypeVar("Row", bound=BaseTable)


class RetryLater(Exception):
    """A handler raises this to commit its changes and be called again after `wait`."""

    def __init__(self, wait: timedelta):
        self.wait = wait


@dataclass
class App:
    config: Config
    database: Database
    clock: Clock
    handlers: Mapping[str, Callable[..., None]]
    """The handler of each kind of task."""
    permission_problems: dict[int, str | None] = field(default_factory=dict)
    """What each installation has not granted, as the last repair pass saw it."""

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
        """The repository's client, which commits the session before every request.

        So a change is on disk before its effect, and no lock is held while GitHub is slow.
        Changes that belong together must have no request between them.
        """
        installation, name = self.repository.installation, self.repository.name
        return RepositoryClient(self.app.github, installation, name, before=self.session.commit)

    @property
    def settings(self) -> Settings:
        """The last valid settings of the default branch."""
        return parse_settings(self.repository.settings)

    def refresh_settings(self) -> str | None:
        """Fetch the settings again. If they are invalid, keep the old ones and return the error."""
        content = self.github.settings()
        try:
            parse_settings(content)
        except UserError as error:
            return str(error)
        self.repository.settings = content
        return None

    def row(self, table: type[Row], *key: object) -> Row | None:
        """Get a row of a table whose primary key starts with the repository's id."""
        return self.session.get(table, (self.repository.id, *key))

    def rows(self, table: type[Row], **equal: object) -> Sequence[Row]:
        """The repository's rows that have these values, in the order of the primary key."""
        query = select(table).filter_by(repository_id=self.repository.id, **equal)
        return self.session.scalars(query.order_by(*table.__table__.primary_key)).all()

    def add_task(self, kind: str, **arguments: JsonValue) -> None:
        """Queue a task. Equal tasks that are waiting run only once."""
        self._insert_task(None, kind, arguments)

    def add_task_once(self, key: str, kind: str, **arguments: JsonValue) -> None:
        """Queue a task, unless this repository has ever had one with this key."""
        self._insert_task(key, kind, arguments)

    def add_comment(self, pull_request: int, key: str, markdown: str) -> None:
        """Queue a new comment on a pull request, at most once for each key."""
        name = f"note {pull_request} {key}"
        self.add_task_once(name, "note", pull_request=pull_request, name=key, markdown=markdown)

    def _insert_task(self, key: str | None, kind: str, arguments: dict[str, JsonValue]) -> None:
        task = {"repository_id": self.repository.id, "key": key, "kind": kind, "due_at": self.now}
        task["arguments"] = json.dumps(arguments, sort_keys=True)
        self.session.execute(self.app.database.insert_new(QueuedTask), task)
