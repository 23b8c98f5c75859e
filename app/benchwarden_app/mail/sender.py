"""Sending the stored letters, oldest first, until the server has taken each."""

import logging
import smtplib
import threading
import time
from datetime import timedelta
from typing import NoReturn

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from benchwarden.report.markup import one_line
from benchwarden_app.mail.smtp import SmtpServer
from benchwarden_app.store.queues import QueuedMail
from benchwarden_app.work import App

log = logging.getLogger(__name__)

_REST_SECONDS = 2
_AFTER_OUTAGE = timedelta(minutes=1)
_AFTER_REFUSAL = timedelta(minutes=30)
"""Also how long a letter waits whose process died while sending it."""
_REFUSED_FOR = timedelta(days=7)
"""Only a letter that the server calls hopeless is given up, and not before this age."""


class MailSender:
    def __init__(self, app: App):
        self._app = app
        config = app.config
        self._server = (
            SmtpServer.parse(config.smtp_url, config.mail_from) if config.smtp_url else None
        )
        self._resting_until = app.clock.now()

    def start(self) -> None:
        if self._server:
            threading.Thread(target=self._run, name="postman", daemon=True).start()

    def _run(self) -> NoReturn:
        while True:
            try:
                self.deliver()
            except Exception:
                log.exception("The postman will try again")
                self._rest()
            time.sleep(_REST_SECONDS)

    def deliver(self) -> None:
        now = self._app.clock.now()
        if not self._server or now < self._resting_until:
            return
        with self._app.database.session() as session:
            letters = session.scalars(select(QueuedMail).where(QueuedMail.due_at <= now)).all()
            session.commit()
            if not letters:
                return
            try:
                with self._server.connection() as smtp:
                    for letter in sorted(letters, key=lambda letter: letter.id):
                        if self._claim(session, letter):
                            self._send(session, self._server, smtp, letter)
            except OSError as error:
                log.warning("Mail waits for %s: %s", self._server.host, _said(error))
                self._rest()

    def _rest(self) -> None:
        self._resting_until = self._app.clock.now() + _AFTER_OUTAGE

    def _claim(self, session: Session, letter: QueuedMail) -> bool:
        """False if another process has it."""
        now = self._app.clock.now()
        free = update(QueuedMail).where(QueuedMail.id == letter.id, QueuedMail.due_at <= now)
        taken = session.scalar(free.values(due_at=now + _AFTER_REFUSAL).returning(QueuedMail.id))
        session.commit()
        return taken is not None

    def _send(
        self, session: Session, server: SmtpServer, smtp: smtplib.SMTP, letter: QueuedMail
    ) -> None:
        try:
            smtp.send_message(server.message(letter), server.sender, [letter.recipient])
        except smtplib.SMTPRecipientsRefused as error:
            self._refused(session, letter, error, error.recipients[letter.recipient][0] >= 500)
        except smtplib.SMTPDataError as error:
            self._refused(session, letter, error, error.smtp_code >= 500)
        except (smtplib.SMTPNotSupportedError, ValueError) as error:
            self._refused(session, letter, error, is_hopeless=True)
        except OSError as error:
            # No fault of this letter's, so it keeps its place.
            letter.due_at, letter.error = letter.written_at, _said(error)
            raise
        else:
            session.delete(letter)
        finally:
            session.commit()

    def _refused(
        self, session: Session, letter: QueuedMail, error: Exception, is_hopeless: bool
    ) -> None:
        letter.error = _said(error)
        is_over = is_hopeless and self._app.clock.now() - letter.written_at > _REFUSED_FOR
        fate = "was given up" if is_over else "will be tried again"
        log.warning("A letter to %s %s: %s", letter.recipient, fate, letter.error)
        if is_over:
            session.delete(letter)


def _said(error: Exception) -> str:
    return one_line(str(error), 500)
