"""The queues: received webhooks, tasks to run, and mail to send."""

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
    """GitHub's id of the delivery, which stays the same when it is redelivered."""
    event: Mapped[str]
    body: Mapped[bytes] = mapped_column(CompressedBytes)
    """The body is emptied once the webhook is handled."""
    received_at: Mapped[datetime]
    handled: Mapped[bool] = mapped_column(default=False, index=True)


class QueuedTask(BaseTable):
    """A call of a handler. It is stored with the change that needs it, and retried on failure."""

    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("repository_id", "key"),
        Index(None, "repository_id", "kind", "due_at"),
    )

    id: Mapped[Id]
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    kind: Mapped[str]
    arguments: Mapped[str]
    """JSON with sorted keys, so that equal tasks can be found and run once."""
    key: Mapped[str | None]
    """A task with a key keeps its row when it is done, so that it is never added again."""
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """None once the task is done."""
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


class QueuedMail(BaseTable):
    """A mail to one address. It is stored with the change it reports, and deleted once sent."""

    __tablename__ = "letters"

    id: Mapped[Id]
    token: Mapped[str]
    """The Message-ID, by which a mailbox recognises a mail that was sent twice after a crash."""
    thread: Mapped[str]
    """An id that all mails about one breakage share."""
    recipient: Mapped[str]
    subject: Mapped[str]
    body: Mapped[str]
    written_at: Mapped[datetime]
    due_at: Mapped[datetime] = mapped_column(index=True)
    error: Mapped[str | None]
    """Why the last try failed."""
