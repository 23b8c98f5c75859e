"""Mail that waits to be sent."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import Id, Table


class Letter(Table):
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
