"""The App's settings, from the environment and from what the set-up page stored."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import BaseModel, Field, ValidationError

from benchwarden.definitions.values import parse_duration
from benchwarden.errors import UserError, writing
from benchwarden.tables.text import read_typed
from benchwarden.words import listing

Environment = Mapping[str, str]

_IDENTITY = ("BENCHWARDEN_APP_ID", "BENCHWARDEN_PRIVATE_KEY_FILE")
_CREDENTIALS_FILE = "credentials.json"
_GITHUB_API = "https://api.github.com"
_AT_IN_PASSWORD = re.compile(r"^postgres[^:]*://[^:/]*:[^@]*@([^?]*|[^=]*)@")


class Credentials(BaseModel):
    """The App's id and secrets. The fields are named as in GitHub's manifest flow."""

    id: int
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)
    """Without a secret, every webhook is refused, and the App relies on polling."""
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    """The client id and secret are needed for logins to the dashboard."""

    def save(self, file: Path) -> Path:
        """Write to `file`, or beside it if it exists: GitHub never shows a key a second time."""
        if os.path.lexists(file):
            file = file.with_stem(f"{file.stem}-{self.id}")
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with writing(file), os.fdopen(descriptor, "w", encoding="utf-8") as content:
            content.write(self.model_dump_json(indent=1))
            content.flush()
            os.fsync(descriptor)
        return file


@dataclass(frozen=True)
class Config:
    data: Path
    """The folder of the SQLite database and of stored credentials."""
    database_url: str = field(repr=False)
    api_url: str = _GITHUB_API
    credentials: Credentials | None = None
    """None until the App is registered."""
    url: str | None = None
    """The App's public URL, without a trailing slash."""
    owners: tuple[str, ...] = ()
    """The accounts whose installations are served. If empty, only the App's own owner."""
    repair_every: timedelta = timedelta(minutes=5)
    leg: timedelta = timedelta(minutes=30)
    smtp_url: str | None = field(default=None, repr=False)
    mail_from: str | None = None

    @classmethod
    def from_environment(cls, environment: Environment = os.environ) -> Self:
        env = {name: value.strip() for name, value in environment.items() if value.strip()}
        _refuse_quotes(env)
        home = Path(env.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        data = Path(env.get("BENCHWARDEN_DATA") or home / "benchwarden-app").expanduser().absolute()
        return cls(
            data=data,
            database_url=_database_url(env) or f"sqlite:///{data / 'benchwarden.db'}",
            api_url=_address(env, "GITHUB_API_URL") or _GITHUB_API,
            credentials=_credentials(env, data / _CREDENTIALS_FILE),
            url=_address(env, "BENCHWARDEN_URL"),
            owners=tuple(re.findall(r"[^\s,;@]+", env.get("BENCHWARDEN_OWNERS", ""))),
            repair_every=time_setting(env, "BENCHWARDEN_REPAIR_EVERY", cls.repair_every),
            leg=time_setting(env, "BENCHWARDEN_LEG", cls.leg),
            smtp_url=env.get("BENCHWARDEN_SMTP_URL"),
            mail_from=env.get("BENCHWARDEN_MAIL_FROM"),
        )

    @property
    def credentials_file(self) -> Path:
        return self.data / _CREDENTIALS_FILE

    @property
    def github_url(self) -> str:
        """The URL of GitHub's web pages, as opposed to its API."""
        return self.api_url.removesuffix("/api/v3").replace("://api.", "://", 1)

    @property
    def root(self) -> str:
        """The path below which a proxy serves the App. It is usually empty."""
        return urlsplit(self.url or "").path

    def address(self, requested: object) -> str:
        """The App's public URL, or else the base URL of a request, without a trailing slash."""
        return self.url or str(requested).rstrip("/")


def time_setting(env: Environment, name: str, default: timedelta) -> timedelta:
    try:
        seconds = parse_duration(env[name]) if name in env else default.total_seconds()
    except ValueError as error:
        raise UserError(f"{name} {error}") from None
    if not 1 <= seconds <= 1e9:
        raise UserError(f"{name} is '{env[name]}'. Give a time of a second or more, such as 5m.")
    return timedelta(seconds=seconds)


def _refuse_quotes(env: Environment) -> None:
    """Docker's --env-file keeps quotes, and a quoted secret would fail silently."""
    for name, value in env.items():
        is_ours = name.startswith("BENCHWARDEN_") or name == "DATABASE_URL"
        if is_ours and re.fullmatch(r"""(["']).*\1""", value):
            raise UserError(f"{name} has quotes as part of its value. Remove them.")


def _database_url(env: Environment) -> str | None:
    # The rest of such a password would be parsed as the host, which error messages show.
    if _AT_IN_PASSWORD.search(env.get("DATABASE_URL", "")):
        raise UserError("write @ as %40 within the password of DATABASE_URL.")
    return env.get("DATABASE_URL")


def _address(env: Environment, name: str) -> str | None:
    if name not in env:
        return None
    if "@" in env[name]:
        raise UserError(f"{name} has a user or a password, which links would show. Remove it.")
    with suppress(ValueError):
        address = urlsplit(env[name])
        if address.scheme in ("http", "https") and address.hostname:
            return env[name].rstrip("/")
    raise UserError(f"{name} is '{env[name]}'. Give an address with https://.")


def _credentials(env: Environment, stored: Path) -> Credentials | None:
    secrets = {
        key: env[name]
        for key in ("webhook_secret", "client_id", "client_secret")
        if (name := f"BENCHWARDEN_{key.upper()}") in env
    }
    if any(name in env for name in _IDENTITY):
        return _given(env).model_copy(update=secrets)
    if not os.path.lexists(stored):
        return None
    try:
        return Credentials.model_validate_json(read_typed(stored)).model_copy(update=secrets)
    except ValidationError:
        raise UserError("it is damaged. Restore it, or delete it to set up anew.", stored) from None


def _given(env: Environment) -> Credentials:
    if not all(name in env for name in _IDENTITY):
        raise UserError(f"set both {listing(_IDENTITY)}, or neither to get the set-up page.")
    number, file = env[_IDENTITY[0]], Path(env[_IDENTITY[1]]).expanduser()
    if not number.isdecimal():
        raise UserError(f"{_IDENTITY[0]} must be the number called App ID on the App's page.")
    try:
        pem = read_typed(file)
        is_rsa = isinstance(load_pem_private_key(pem.encode(), password=None), RSAPrivateKey)
    except UserError as error:
        # The message omits the value, which may be the key itself, pasted in place of a path.
        raise UserError(f"{_IDENTITY[1]} must name the key's file: {error.problem}") from None
    except (ValueError, TypeError):
        is_rsa = False
    if not is_rsa:
        raise UserError("not a private key of an App. Generate one on the App's page.", file)
    return Credentials(id=int(number), pem=pem)
