"""The connection to SQLite or PostgreSQL, and the lock that lets one process work at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    Connection,
    Insert,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from benchwarden.errors import PlatformError, UserError, too_new
from benchwarden_app.store.base import BaseTable

# PostgreSQL's advisory locks are numbers, and each database has its own.
_MIGRATION_LOCK, _WORK_LOCK = 0x62_77_00, 0x62_77_01
# With keep-alives, either side notices within two minutes that the other's machine is gone.
_KEEP_ALIVE = {"connect_timeout": 10, "keepalives_idle": 60, "keepalives_interval": 5}
_SERVER_KEEP_ALIVE = "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 5"


class Database:
    def __init__(self, url: str):
        address = _address(url)
        self._file = Path(address.database or "") if address.drivername == "sqlite" else None
        if self._file:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = create_engine(
            address,
            connect_args={"timeout": 30} if self._file else _KEEP_ALIVE,
            pool_pre_ping=not self._file,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _prepare_sqlite if self._file else _prepare_postgresql)

    def __str__(self) -> str:
        return str(self._file or self.engine.url.set(drivername="postgresql", query={}))

    def session(self, connection: Connection | None = None) -> Session:
        return Session(connection or self.engine, expire_on_commit=False)

    def insert_new(self, table: type[BaseTable]) -> Insert:
        """An insert that skips a row whose unique key already exists."""
        if self._file:
            return sqlite.insert(table).on_conflict_do_nothing()
        return postgresql.insert(table).on_conflict_do_nothing()

    def migrate(self) -> None:
        """Apply all migrations in one transaction, in one process at a time."""
        try:
            with self.engine.begin() as connection:
                if self._file:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                upgrade(connection, ["heads"], self)
        except DBAPIError as error:
            raise PlatformError(
                f"cannot use {self} ({driver_message(error)}). Check DATABASE_URL."
            ) from None

    @contextmanager
    def worker_lock(self) -> Iterator[Connection | None]:
        """Take the worker's lock and yield a connection, or None if another process holds it.

        On PostgreSQL the lock belongs to that connection, so a process that has lost
        the lock cannot commit.
        """
        with self.engine.connect() as connection:
            lock = _file_lock(self._file) if self._file else _advisory_lock(connection)
            with lock as held:
                yield connection if held else None


def driver_message(error: DBAPIError) -> str:
    """The database driver's error message, on one line."""
    return " ".join(str(error.orig).split())


@contextmanager
def _file_lock(database: Path) -> Iterator[bool]:
    try:
        lock = FileLock(f"{database}.lock").acquire(timeout=0)
    except Timeout:
        yield False
    else:
        with lock:
            yield True


@contextmanager
def _advisory_lock(connection: Connection) -> Iterator[bool]:
    held = connection.execute(select(func.pg_try_advisory_lock(_WORK_LOCK))).scalar_one()
    connection.commit()
    try:
        yield held
    except BaseException:
        connection.invalidate()
        raise
    if held:
        connection.execute(select(func.pg_advisory_unlock(_WORK_LOCK)))
        connection.commit()


def _address(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = URL.create("unknown")
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.drivername == "sqlite" and address.database not in (None, "", ":memory:"):
        return address
    raise UserError("write DATABASE_URL as postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.")


def _prepare_sqlite(connection: Any, _: object) -> None:
    # FULL, since a dispatch must not be forgotten if the power fails.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgresql(connection: Any, _: object) -> None:
    connection.execute(_SERVER_KEEP_ALIVE)
    connection.commit()


def upgrade(connection: Connection, revisions: Sequence[str], source: object) -> None:
    """Migrate inside the connection's transaction. `source` is named if it is too new."""
    config = Config()
    config.set_main_option("script_location", "benchwarden_app.store:migrations")
    config.attributes["connection"] = connection
    try:
        for revision in revisions:
            command.upgrade(config, revision)
    except CommandError:
        raise too_new(source) from None
