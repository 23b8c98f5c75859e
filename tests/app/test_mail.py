"""Sending mail, against a real SMTP server."""

import secrets
import smtplib
import socket

import httpx
import pytest

from benchwarden.errors import UserError
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config
from benchwarden_app.doctor import examine
from benchwarden_app.mail import MailSender, SmtpServer
from benchwarden_app.registry import open_app
from benchwarden_app.store.queues import QueuedMail
from tests.support.app_process import AppProcess, signed
from tests.support.github.workflow import LABEL
from tests.support.processes import wait_until
from tests.support.smtp import HOST, SENDER, Mailbox, certified, only

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class MailSetup:
    def __init__(self, mailbox, clock, env):
        self.mailbox, self.clock, self.env = mailbox, clock, mailbox.env | env
        self.apps = []
        self.mail_sender = self.new_sender()

    def new_sender(self, **env):
        self.apps.append(open_app(Config.from_environment(self.env | env), self.clock))
        return MailSender(self.apps[-1])

    def write(self, subject, to="ada@example.org", body="Größe"):
        letter = QueuedMail(token=secrets.token_hex(), thread="a", recipient=to, subject=subject)
        letter.body, letter.written_at, letter.due_at = body, self.clock.now(), self.clock.now()
        with self.apps[0].database.session() as session:
            session.add(letter)
            session.commit()

    def delivered(self, **later):
        self.clock.advance(**later)
        self.mail_sender.deliver()
        return [message["Subject"] for message in self.mailbox.messages]


@pytest.fixture
def mail(clock, database_url, tmp_path):
    with Mailbox() as mailbox:
        env = {"DATABASE_URL": database_url, "BENCHWARDEN_DATA": str(tmp_path)}
        yield (mail := MailSetup(mailbox, clock, env))
    for app in mail.apps:
        app.database.engine.dispose()


def test_an_outage_of_weeks_loses_nothing_and_keeps_the_order(mail):
    mail.mailbox.stop()
    for subject in ("broke", "recovered"):
        mail.write(subject)
        assert mail.delivered(days=10) == []

    mail.mailbox.start()
    mail.mail_sender = mail.new_sender()

    assert mail.delivered() == mail.delivered(days=1) == ["broke", "recovered"]
    assert mail.mailbox.messages[0].get_content().strip() == "Größe"


@on_sqlite
def test_a_body_arrives_as_it_was_written(mail):
    lines = ["From commit a to b", ".", ">From here", "x" * 75 + "From there", "From " * 40]
    mail.write("broke", body="\n".join(lines))

    mail.delivered()

    assert mail.mailbox.messages[0].get_content().splitlines() == lines


@on_sqlite
def test_a_subject_arrives_as_it_was_written(mail):
    subjects = ["a" * 200, "long " * 40 + "end", "Å " * 60 + "=?utf-8?q?a=0ABcc:_b?= " + "x" * 40]
    subjects.append(f"{'x' * 70} =?utf-8?q?a=0ABcc:_b?=")
    for subject in subjects:
        mail.write(subject)

    assert [each.strip() for each in mail.delivered()] == subjects


def test_two_processes_send_each_mail_once(mail, monkeypatch):
    for subject in "abc":
        mail.write(subject)
    other, send = mail.new_sender(), smtplib.SMTP.send_message

    def let_the_other_in(*arguments):
        monkeypatch.undo()
        other.deliver()
        send(*arguments)

    monkeypatch.setattr(smtplib.SMTP, "send_message", let_the_other_in)

    assert mail.delivered() == ["b", "c", "a"]


@on_sqlite
def test_a_refused_address_holds_up_no_other_and_only_a_permanent_refusal_drops_the_mail(
    mail, caplog
):
    mail.mailbox.refusals |= {"gone@example.org": "550 No", "full@example.org": "452 Later"}
    for name in ("gone", "full", "ada"):
        mail.write(name, f"{name}@example.org")
    assert mail.delivered() == mail.delivered(days=8) == ["ada"]
    assert "gone@example.org was given up" in caplog.text

    mail.mailbox.refusals.clear()

    assert mail.delivered(hours=1) == ["ada", "full"]


@on_sqlite
@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
def test_mail_waits_for_a_trusted_certificate_and_the_right_password(
    mail, scheme, tmp_path, monkeypatch, caplog
):
    context, mailbox = certified(tmp_path / "server.pem"), mail.mailbox
    tls = {"ssl_context": context, "auth_require_tls": False}
    mailbox.stop()
    mailbox.start(
        authenticator=only("me@lab", "se/cret"),
        auth_required=True,
        **tls if scheme == "smtps" else {"tls_context": context},
    )
    mail.write("a")

    def delivered_with(password):
        url = f"{scheme}://me@lab:{password}@{HOST}:{mailbox.port}"
        mail.mail_sender = mail.new_sender(BENCHWARDEN_SMTP_URL=url)
        return mail.delivered()

    assert delivered_with("se%2Fcret") == []
    assert "CERTIFICATE_VERIFY_FAILED" in caplog.text
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    assert delivered_with("wrong") == []
    assert delivered_with("se%2Fcret") == ["a"]


@on_sqlite
def test_the_service_sends_mail_and_dispatches_while_the_server_hangs(mail, story, tmp_path):
    mail.clock = Clock()
    story.github.now = story.repo.now = mail.clock.now
    mail.write("waited")
    with socket.create_server((HOST, 0)) as silent:
        hanging = {"BENCHWARDEN_SMTP_URL": f"smtp://{HOST}:{silent.getsockname()[1]}"}
        silent.settimeout(60)
        with (
            AppProcess(story.env | mail.env | hanging, tmp_path / "log") as app,
            silent.accept()[0],
        ):
            with story.github.lock:
                pull = story.open_pull(labels=[LABEL])
            webhook = signed(story.github.app.webhook_secret, *story.repo.webhooks[-1])
            httpx.post(f"{app.url}/webhook", **webhook, timeout=60).raise_for_status()
            wait_until(lambda: story.jobs)

    with AppProcess(story.env | mail.env, tmp_path / "log"):
        wait_until(lambda: mail.mailbox.messages)
    assert story.jobs[0]["head"] == pull.head


@on_sqlite
def test_the_doctor_tries_the_server(mail, story):
    def findings():
        story.restart(**mail.env)
        return [(each.level, each.text[:10]) for each in examine(story.app)]

    assert ("ok", "Mail goes ") in findings()
    mail.mailbox.stop()
    assert ("warning", "Mail waits") in findings()


@pytest.mark.parametrize(
    ("url", "sender", "fix"),
    [
        ("mail.example.org", SENDER, "write BENCHWARDEN_SMTP_URL as"),
        ("https://mail.example.org:25", SENDER, "write BENCHWARDEN_SMTP_URL as"),
        ("smtps://me:hunter/2@mail.example.org", SENDER, "%2F"),
        ("smtps://me:12#hunter@mail.example.org", SENDER, "%23"),
        ("smtps://me:hunterä@mail.example.org", SENDER, "ASCII"),
        ("smtp://me:hunter@mail.example.org", SENDER, "smtp+starttls://"),
        ("smtp://mail.example.org", None, "set BENCHWARDEN_MAIL_FROM"),
    ],
)
def test_a_mistake_in_the_settings_names_its_fix_and_not_the_password(url, sender, fix):
    with pytest.raises(UserError) as raised:
        SmtpServer.parse(url, sender)

    assert fix in str(raised.value)
    assert "hunter" not in str(raised.value)
