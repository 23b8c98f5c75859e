"""Who may read and change a repository, according to GitHub and the visitor's own token."""

import hashlib
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum

from fastapi import HTTPException
from github import Auth
from pydantic import BaseModel, Field

from benchwarden.github.transport import Call, Connection, Json, Refused, Unavailable
from benchwarden_app.context import App
from benchwarden_app.store.repositories import Repository

_GOOD_FOR = timedelta(minutes=2)
_REMEMBERED = 10_000
_ASKED_AT_ONCE = 8


class AccessLevel(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


_answers: dict[tuple[bytes, int, str], tuple[AccessLevel, datetime]] = {}
"""A cache of access levels, keyed by a token's hash and a repository."""


class Person(BaseModel):
    login: str
    token: str = Field(repr=False)
    csrf: str = Field(default_factory=secrets.token_urlsafe, repr=False)
    """The CSRF token that each form must carry."""


@dataclass(frozen=True)
class Visitor:
    app: App
    person: Person | None = None
    """None for an anonymous visitor, and for a program that sends its own token."""
    token: str | None = field(default=None, repr=False)
    notice: str = ""
    """A banner shown above every page."""
    failures: list[Refused | Unavailable] = field(default_factory=list)
    """The requests of this visit that left the visitor's access unknown."""

    @property
    def doubt(self) -> HTTPException | None:
        """Why access may have been denied wrongly. It names no repository, which may be private."""
        if not self.failures:
            return None
        if isinstance(failure := self.failures[0], Refused):
            return HTTPException(401, "GitHub no longer accepts your login. Log in again.")
        return HTTPException(
            503,
            f"GitHub does not answer properly ({failure.trouble}), so the App cannot tell what "
            "you may read or change. Try again in a moment.",
        )

    def may_read(self, repository: Repository) -> bool:
        # Once the App is uninstalled, it no longer learns if the repository becomes private.
        is_public = repository.active and not repository.private
        return is_public or self.level(repository) >= AccessLevel.READ

    def readable(self, repositories: Sequence[Repository]) -> list[Repository]:
        with ThreadPoolExecutor(_ASKED_AT_ONCE) as pool:
            answers = pool.map(self.may_read, repositories)
        return [each for each, may in zip(repositories, answers, strict=True) if may]

    def gets_forms(self, repository: Repository) -> bool:
        return self.person is not None and self.may_change(repository)

    def may_change(self, repository: Repository) -> bool:
        return repository.active and self.level(repository) is AccessLevel.WRITE

    def owner_of_token(self, repository: Repository) -> str:
        """The login behind a program's token. It raises unless the token itself can write."""
        # A login's cookie does not count, since a browser sends it without being asked.
        if self.token and not self.person:
            connection = Connection(self.app.config.api_url, Auth.Token(self.token))
            with suppress(Refused):
                login = connection.send(Call("GET", "/user"))[1]["login"]
                # GitHub reports the owner's role even for a token that only reads. Storing the
                # empty blob tries the token, and changes no branch.
                path = f"/repos/{repository.name}/git/blobs"
                connection.send(Call("POST", path, body={"content": ""}))
                return str(login)
        raise HTTPException(
            403, "This takes a person's GitHub token that can write the repository's contents."
        )

    def level(self, repository: Repository) -> AccessLevel:
        if not self.token:
            return AccessLevel.NONE
        key = hashlib.sha256(self.token.encode()).digest(), repository.id, repository.name
        now = self.app.clock.now()
        level, until = _answers.get(key, (AccessLevel.NONE, now))
        if until <= now:
            try:
                level = _ask(self.app, self.token, repository)
            except (Refused, Unavailable) as error:
                # A program's bad token is treated like none.
                if self.person or isinstance(error, Unavailable):
                    self.failures.append(error)
                return AccessLevel.NONE
            if len(_answers) >= _REMEMBERED:
                _answers.clear()
            _answers[key] = level, now + _GOOD_FOR
        return level


def as_person(app: App, token: str, path: str) -> Json:
    return Connection(app.config.api_url, Auth.Token(token)).send(Call("GET", path))[1]


def _ask(app: App, token: str, repository: Repository) -> AccessLevel:
    try:
        found = as_person(app, token, f"/repos/{repository.name}")
    except Refused as refusal:
        if refusal.status == 401:
            raise
        return AccessLevel.NONE
    if found.get("id") != repository.id:  # Another repository has taken its name.
        return AccessLevel.NONE
    return AccessLevel.WRITE if found.get("permissions", {}).get("push") else AccessLevel.READ
