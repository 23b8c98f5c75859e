"""The SMTP server's settings and connection, and the encoding of messages."""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from typing import Self
from urllib.parse import unquote, urlsplit

from benchwarden.definitions.files.observers import is_address
from benchwarden.errors import UserError
from benchwarden.report.markup import one_line
from benchwarden_app.store.queues import QueuedMail

_PORTS = {"smtps": 465, "smtp+starttls": 587, "smtp": 25}
_TIMEOUT_SECONDS = 60
_SUBJECT_BYTES = 250
# The value is not shown, since it holds a password.
_BAD_URL = (
    "write BENCHWARDEN_SMTP_URL as smtps://USER:PASSWORD@HOST, smtp+starttls://USER:PASSWORD@HOST "
    "or smtp://HOST:PORT. Within USER and PASSWORD write / ? # as %2F %3F %23."
)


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
