"""Who is told, and how: an address by mail, a handle in a comment on a commit."""

import logging
import secrets
from collections.abc import Iterable

from benchwarden.github.transport import Refused
from benchwarden_app.store.queues import QueuedMail
from benchwarden_app.store.watches import Breakage, Watch
from benchwarden_app.watches.messages import Message
from benchwarden_app.work import Work

log = logging.getLogger(__name__)


def observers(work: Work, watch: Watch) -> list[str]:
    """If none of them can be reached, the next in line who can."""
    lines = (watch.owners, watch.leads, work.settings.maintainers)
    has_mail = bool(work.app.config.smtp_url)
    return next((each for each in lines if any(has_mail or _is_handle(w) for w in each)), [])


def circles(work: Work, breakage: Breakage) -> dict[str, list[str]]:
    """The people of each step of `escalate`."""
    watch = work.session.get_one(Watch, breakage.watch_key)
    return {
        "observers": observers(work, watch),
        "lead": watch.leads,
        "author": breakage.culprit_authors,
        "maintainers": work.settings.maintainers,
    }


def tell_of(work: Work, breakage: Breakage, message: Message) -> None:
    """The observers, and all to whom it has been escalated."""
    every = circles(work, breakage)
    people = [who for step in ("observers", *breakage.escalated) for who in every.get(step, ())]
    thread = f"breakage-{breakage.id}-{breakage.first_seen[:12]}"
    tell(work, people, message, breakage.first_seen, thread)


def tell(
    work: Work, people: Iterable[str], message: Message, commit: str, thread: str | None = None
) -> None:
    """Only stores what is to be sent, so it is sent if and only if the change behind it is kept."""
    everyone = list({who.lower(): who for who in people}.values())
    handles = [who for who in everyone if _is_handle(who)]
    addresses = [who for who in everyone if not _is_handle(who) and work.app.config.smtp_url]
    if handles:
        mark = f"<!-- benchwarden mention {secrets.token_hex(8)} -->"
        body = f"{mark}\n{' '.join(handles)}\n\n{message.markdown}"
        work.soon("mention", commit=commit, mark=mark, body=body)
    for address in addresses:
        token = secrets.token_hex(16)
        letter = QueuedMail(token=token, thread=thread or token, recipient=address)
        letter.subject, letter.body = f"[{work.repository.name}] {message.title}", message.plain
        letter.written_at = letter.due_at = work.now
        work.session.add(letter)
    if not (handles or addresses):
        mend = "Name observers or maintainers; for mail, set BENCHWARDEN_SMTP_URL."
        log.warning("%s: nobody could be told %r. %s", work.repository.name, message.title, mend)


def comment_on_commit(work: Work, commit: str, mark: str, body: str) -> None:
    """The task 'mention'. Where commits take no comments, the commit's pull request gets it."""
    github = work.github
    try:
        github.comment_on_commit(commit, mark, body)
    except Refused:
        if not (pull := github.merged_as(commit)):
            raise
        if not github.find_comment(pull.number, github.bot, mark):
            github.add_comment(pull.number, github.bot, mark, body)


def _is_handle(who: str) -> bool:
    return who.startswith("@")
