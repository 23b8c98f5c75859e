"""Sending queued mail, oldest first, and retrying until the SMTP server accepts it.

Mail is sent by its own thread, so that SMTP blocks nothing else.
"""

import logging
import re
import smtplib
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from typing import NoReturn, Self
from urllib.parse import unquote, urlsplit

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from benchwarden.definitions.files.observers import is_address
from benchwarden.errors import UserError
from benchwarden.report.markup import one_line
from benchwarden_app.context import App
from benchwarden_app.store.queues import QueuedMail

_PORTS = {"smtps": 465, "smtp+starttls": 587, "smtp": 25}
_TIMEOUT_SECONDS = 60
_SUBJECT_BYTES = 250
# The value is not shown, since it holds a password.
_BAD_URL = (
    "write BENCHWARDEN_SMTP_URL as smtps://USER:PASSWORD@HOST, smtp+starttls://USER:PASSWORD@HOST "
    "or smtp://HOST:PORT. Within USER and PASSWORD write / ? # as %2F %3F %23."
)
log = logging.getLogger(__name__)

_IDLE_SECONDS = 2
_AFTER_OUTAGE = timedelta(minutes=1)
_AFTER_REFUSAL = timedelta(minutes=30)
"""This is also how long a mail waits if its process died while sending it."""
_REFUSED_FOR = timedelta(days=7)
"""A mail is dropped only if the server refuses it permanently and it is older than this."""


@dataclass(frozen=True)
class SmtpServer:
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    sender_name: str
    sender: str

    @classmethod
    def parse(cls, url: str, sender: str | None) -> Self:
        try:
            parts = urlsplit(url)
            port = parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise UserError(_BAD_URL) from None
        has_more = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in _PORTS or not parts.hostname or has_more:
            raise UserError(_BAD_URL)
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if user and parts.scheme == "smtp":
            raise UserError(
                "BENCHWARDEN_SMTP_URL would send its password unencrypted. "
                "Start it with smtp+starttls:// or smtps://."
            )
        if not (user + password).isascii():
            raise UserError("BENCHWARDEN_SMTP_URL needs a user and a password that are all ASCII.")
        name, address = parseaddr(sender or "")
        if not (is_address(address) and address.isascii()):
            raise UserError("set BENCHWARDEN_MAIL_FROM to the sender, such as tests@example.org.")
        return cls(parts.scheme, parts.hostname, port, user, password, name, address)

    @contextmanager
    def connection(self) -> Iterator[smtplib.SMTP]:
        """Connect and log in. Every failure raises an `OSError`."""
        with closing(self._connect()) as smtp:
            if self.scheme == "smtp+starttls":
                smtp.starttls(context=ssl.create_default_context())
            if self.user:
                smtp.login(self.user, self.password)
            yield smtp
            with suppress(OSError):
                smtp.quit()

    def _connect(self) -> smtplib.SMTP:
        where = self.host, self.port, self._domain
        if self.scheme != "smtps":
            return smtplib.SMTP(*where, timeout=_TIMEOUT_SECONDS)
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(*where, timeout=_TIMEOUT_SECONDS, context=context)

    def message(self, mail: QueuedMail) -> EmailMessage:
        message = EmailMessage()
        message["From"] = formataddr((self.sender_name or "benchwarden", self.sender))
        message["To"] = mail.recipient
        message.set_raw("Subject", _subject(mail.subject))
        message["Date"] = format_datetime(mail.written_at)
        message["Message-ID"] = f"<{mail.token}@{self._domain}>"
        message["References"] = f"<{mail.thread}@{self._domain}>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(mail.body, cte="quoted-printable")
        # smtplib and mailboxes put a ">" before such a line, unless its F is encoded.
        message.set_payload(re.sub("(?m)^F(?=rom )", "=46=\n", str(message.get_payload())))
        return message

    @property
    def _domain(self) -> str:
        return self.sender.rpartition("@")[2]


def _subject(words: str) -> str:
    """Encode a subject, since `EmailMessage` would decode `=?…?=` in it, even to line breaks."""
    line = one_line(words, _SUBJECT_BYTES)
    charset = "us-ascii" if line.isascii() and "=?" not in line else "utf-8"
    return Header(line, charset, header_name="Subject").encode(maxlinelen=76)


class MailSender:
    def __init__(self, app: App):
        self._app = app
        config = app.config
        self._server = (
            SmtpServer.parse(config.smtp_url, config.mail_from) if config.smtp_url else None
        )
        self._paused_until = app.clock.now()

    def start(self) -> None:
        if self._server:
            threading.Thread(target=self._run, name="mail", daemon=True).start()

    def _run(self) -> NoReturn:
        while True:
            try:
                self.deliver()
            except Exception:
                log.exception("The mail sender will try again")
                self._pause()
            time.sleep(_IDLE_SECONDS)

    def deliver(self) -> None:
        now = self._app.clock.now()
        if not self._server or now < self._paused_until:
            return
        with self._app.database.session() as session:
            mails = session.scalars(select(QueuedMail).where(QueuedMail.due_at <= now)).all()
            session.commit()
            if not mails:
                return
            try:
                with self._server.connection() as smtp:
                    for mail in sorted(mails, key=lambda mail: mail.id):
                        if self._claim(session, mail):
                            self._send(session, self._server, smtp, mail)
            except OSError as error:
                log.warning("Mail waits for %s: %s", self._server.host, _error_text(error))
                self._pause()

    def _pause(self) -> None:
        self._paused_until = self._app.clock.now() + _AFTER_OUTAGE

    def _claim(self, session: Session, mail: QueuedMail) -> bool:
        """Reserve a mail for this process. False if another process has reserved it."""
        now = self._app.clock.now()
        free = update(QueuedMail).where(QueuedMail.id == mail.id, QueuedMail.due_at <= now)
        taken = session.scalar(free.values(due_at=now + _AFTER_REFUSAL).returning(QueuedMail.id))
        session.commit()
        return taken is not None

    def _send(
        self, session: Session, server: SmtpServer, smtp: smtplib.SMTP, mail: QueuedMail
    ) -> None:
        try:
            smtp.send_message(server.message(mail), server.sender, [mail.recipient])
        except smtplib.SMTPRecipientsRefused as error:
            self._refused(session, mail, error, error.recipients[mail.recipient][0] >= 500)
        except smtplib.SMTPDataError as error:
            self._refused(session, mail, error, error.smtp_code >= 500)
        except (smtplib.SMTPNotSupportedError, ValueError) as error:
            self._refused(session, mail, error, is_permanent=True)
        except OSError as error:
            # The server is at fault, so the mail keeps its place in the queue.
            mail.due_at, mail.error = mail.written_at, _error_text(error)
            raise
        else:
            session.delete(mail)
        finally:
            session.commit()

    def _refused(
        self, session: Session, mail: QueuedMail, error: Exception, is_permanent: bool
    ) -> None:
        mail.error = _error_text(error)
        is_over = is_permanent and self._app.clock.now() - mail.written_at > _REFUSED_FOR
        fate = "was given up" if is_over else "will be tried again"
        log.warning("A mail to %s %s: %s", mail.recipient, fate, mail.error)
        if is_over:
            session.delete(mail)


def _error_text(error: Exception) -> str:
    return one_line(str(error), 500)
