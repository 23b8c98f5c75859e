"""What has come in and what has yet to be done."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import BaseTable, CompressedBytes, Id
from benchwarden_app.store.repositories import Repository


class WebhookDelivery(BaseTable):
    """A webhook, stored before it is answered."""

    __tablename__ = "deliveries"

    id: Mapped[Id]
    guid: Mapped[str] = mapped_column(unique=True)
    """GitHub's, which a redelivery repeats."""
    event: Mapped[str]
    body: Mapped[bytes] = mapped_column(CompressedBytes)
    """Emptied once it is handled."""
    received_at: Mapped[datetime]
    handled: Mapped[bool] = mapped_column(default=False, index=True)


class QueuedTask(BaseTable):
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


class QueuedMail(BaseTable):
    """To one address. It is stored with the change that it tells of, and goes once it is sent."""

    __tablename__ = "letters"

    id: Mapped[Id]
    token: Mapped[str]
    """Makes its Message-ID, by which a mailbox knows a letter that a crash has sent twice."""
    thread: Mapped[str]
    """The same for all letters about one matter."""
    recipient: Mapped[str]
    subject: Mapped[str]
    body: Mapped[str]
    written_at: Mapped[datetime]
    due_at: Mapped[datetime] = mapped_column(index=True)
    error: Mapped[str | None]
    """Why the last try failed."""
