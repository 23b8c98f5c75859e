"""Notifications: an address gets mail, and a handle is mentioned in a comment on a commit."""

import logging
import secrets
from collections.abc import Iterable
from contextlib import suppress

from benchwarden.github.transport import Refused
from benchwarden_app.context import Work
from benchwarden_app.store.queues import QueuedMail
from benchwarden_app.store.watches import Breakage, Watch
from benchwarden_app.watches.messages import Message

log = logging.getLogger(__name__)


def observers(work: Work, watch: Watch) -> list[str]:
    """The first group with someone who can be reached: owners, leads, or maintainers."""
    lines = (watch.owners, watch.leads, work.settings.maintainers)
    has_mail = bool(work.app.config.smtp_url)
    return next((each for each in lines if any(has_mail or _is_handle(w) for w in each)), [])


def escalation_groups(work: Work, breakage: Breakage) -> dict[str, list[str]]:
    """The people of each step of `escalate`."""
    watch = work.session.get_one(Watch, breakage.watch_key)
    return {
        "observers": observers(work, watch),
        "lead": watch.leads,
        "author": breakage.culprit_authors,
        "maintainers": work.settings.maintainers,
    }


def notify_of(work: Work, breakage: Breakage, message: Message) -> None:
    """Notify the observers, and everyone to whom the breakage has been escalated."""
    every = escalation_groups(work, breakage)
    people = [who for step in ("observers", *breakage.escalated) for who in every.get(step, ())]
    thread = f"breakage-{breakage.id}-{breakage.first_seen[:12]}"
    notify(work, people, message, breakage.first_seen, thread)


def notify(
    work: Work, people: Iterable[str], message: Message, commit: str, thread: str | None = None
) -> None:
    """Queue the notifications, so that they are sent only if the transaction is committed."""
    everyone = list({who.lower(): who for who in people}.values())
    handles = [who for who in everyone if _is_handle(who)]
    addresses = [who for who in everyone if not _is_handle(who) and work.app.config.smtp_url]
    if handles:
        mark = f"<!-- benchwarden mention {secrets.token_hex(8)} -->"
        body = f"{mark}\n{' '.join(handles)}\n\n{message.markdown}"
        work.add_task("mention", commit=commit, mark=mark, body=body)
    for address in addresses:
        token = secrets.token_hex(16)
        mail = QueuedMail(token=token, thread=thread or token, recipient=address)
        mail.subject, mail.body = f"[{work.repository.name}] {message.title}", message.plain
        mail.written_at = mail.due_at = work.now
        work.session.add(mail)
    if not (handles or addresses):
        fix = "Name observers or maintainers; for mail, set BENCHWARDEN_SMTP_URL."
        log.warning("%s: nobody was notified of %r. %s", work.repository.name, message.title, fix)


def comment_on_commit(work: Work, commit: str, mark: str, body: str) -> None:
    """Comment on a commit, or if GitHub refuses that, on its pull request or in an issue."""
    github = work.github
    with suppress(Refused):
        return github.comment_on_commit(commit, mark, body)
    with suppress(Refused):  # Its conversation may be locked.
        if pull := github.merged_as(commit):
            return github.comment_on_pull(pull.number, mark, body)
    return github.comment_in_issue(f"Scientific tests of commit {commit[:7]}", mark, body)


def _is_handle(who: str) -> bool:
    return who.startswith("@")
