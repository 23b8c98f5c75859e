"""What has come in and what has yet to be done."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import Id, Squeezed, Table
from benchwarden_app.store.repositories import Repository


class Delivery(Table):
    """A webhook, stored before it is answered."""

    __tablename__ = "deliveries"

    id: Mapped[Id]
    guid: Mapped[str] = mapped_column(unique=True)
    """GitHub's, which a redelivery repeats."""
    event: Mapped[str]
    body: Mapped[bytes] = mapped_column(Squeezed)
    """Emptied once it is handled."""
    received_at: Mapped[datetime]
    handled: Mapped[bool] = mapped_column(default=False, index=True)


class Task(Table):
    """A call of a handler, stored with the change that calls for it and tried until it works."""

    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("repository_id", "key"),
        Index(None, "repository_id", "kind", "due_at"),
    )

    id: Mapped[Id]
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    kind: Mapped[str]
    arguments: Mapped[str]
    """As JSON with sorted keys, so that equal calls can be found and made as one."""
    key: Mapped[str | None]
    """If it has one, the row stays when it is done, and no other task can have that key."""
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """None once it is done."""
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
