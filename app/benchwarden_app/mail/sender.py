"""The thread that sends queued mail, oldest first, and retries until the server accepts it."""

import logging
import smtplib
import threading
import time
from datetime import timedelta
from typing import NoReturn

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from benchwarden.report.markup import one_line
from benchwarden_app.context import App
from benchwarden_app.mail.smtp import SmtpServer
from benchwarden_app.store.queues import QueuedMail

log = logging.getLogger(__name__)

_IDLE_SECONDS = 2
_AFTER_OUTAGE = timedelta(minutes=1)
_AFTER_REFUSAL = timedelta(minutes=30)
"""This is also how long a mail waits if its process died while sending it."""
_REFUSED_FOR = timedelta(days=7)
"""A mail is dropped only if the server refuses it permanently and it is older than this."""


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
