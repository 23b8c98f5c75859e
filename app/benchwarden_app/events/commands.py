"""The comment commands `/benchwarden run`, `cancel` and `accept`, each handled once, in order."""

import re
import shlex
from datetime import timedelta

from benchwarden.errors import UserError
from benchwarden.report.markup import code_block, text
from benchwarden.words import sentence, suggestion
from benchwarden_app.events import buttons
from benchwarden_app.events.pull_view import PullView
from benchwarden_app.github.payloads import Comment
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import matches_any
from benchwarden_app.store.repositories import Trigger

_COMMAND = re.compile(r"\s*/benchwarden(?![\w-])(.*)", re.IGNORECASE)
_VERBS = ("run", "cancel", "accept")
_REASON = re.compile(r"\s--reason(?:[\s=]|$)")
_SHA = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
_BEFORE_INSTALLING = timedelta(hours=1)


def is_command(body: str) -> bool:
    return bool(_COMMAND.match(body))


def handle_new(view: PullView) -> bool:
    """Handle the new commands. False if one is too new to be handled yet."""
    work, pull = view.work, view.pull
    earliest = work.repository.added_at - _BEFORE_INSTALLING
    for comment in work.github.comments(pull.number):
        found = _COMMAND.match(comment.body)
        if not found or comment.id <= pull.last_comment or comment.created_at < earliest:
            continue
        if view.is_too_new(comment.created_at):
            return False
        if work.github.may_write(comment.user):
            try:
                _handle(view, comment, found[1])
            except UserError as error:
                answer = f"@{comment.user} {text(sentence(str(error)), 2000)}"
                work.add_comment(pull.number, f"command-{comment.id}", answer)
        else:
            # Each person gets one reply, so that a stranger cannot use up the App's rate limit.
            answer = f"@{comment.user} Commands take write permission. Ask a maintainer."
            work.add_comment(pull.number, f"stranger-{comment.user}", answer)
        pull.last_comment = comment.id
    return True


def _handle(view: PullView, comment: Comment, line: str) -> None:
    # A reason is the rest of the line, so it needs no quotes and may hold commas.
    line, *reason = _REASON.split(line, maxsplit=1)
    try:
        verb, *words = shlex.split(line.replace(",", " ")) or [""]
    except ValueError:
        raise UserError("a quote is not closed. Close it in a new comment.") from None
    if verb not in _VERBS:
        raise UserError(f"there is no command '{verb}'. {suggestion(verb, _VERBS)}")
    if verb == "accept":
        _accept(view, comment, words, "".join(reason).strip().strip('"'))
    elif reason:
        raise UserError("only accept takes a --reason. Leave it out in a new comment.")
    elif verb == "run":
        _run(view, comment, words)
    else:
        _cancel(view, comment, words)


def _run(view: PullView, comment: Comment, words: list[str]) -> None:
    """If the command starts nothing, record why, so that the commit does not look green."""
    try:
        _start(view, comment, words)
    except UserError as error:
        if not (view.runs or view.pull.awaits_approval):
            view.set_problem(Trigger.COMMAND, str(error))
        raise


def _start(view: PullView, comment: Comment, words: list[str]) -> None:
    head = view.pull.head
    view.pull.awaits_approval |= view.from_fork and not view.runs
    named, patterns = _split(words, head)
    # Seven digits of a hash can be forged in minutes.
    if view.from_fork and named != head:
        command = code_block(shlex.join(["/benchwarden", "run", *patterns, head]))
        ask = f"@{comment.user} For a fork, name in full the commit that you have read:"
        view.work.add_comment(view.pull.number, f"command-{comment.id}", f"{ask}\n{command}")
        return
    if view.settings_problem:
        raise UserError(view.settings_problem)
    labelled = [pattern for each in view.label_patterns.values() for pattern in each]
    if judged := view.request_tests(patterns or labelled or ["*"], comment.user):
        raise UserError(buttons.final_verdict_reply(judged, head))


def _cancel(view: PullView, comment: Comment, words: list[str]) -> None:
    if words:
        raise UserError("cancel takes no arguments: it cancels all tests of the pull request.")
    if view.may_predate_head(comment.created_at):
        raise UserError(
            f"the pull request has moved on to commit {view.pull.head[:7]}, which cancelled the "
            "earlier tests. To cancel that commit's too, comment again."
        )
    for run in view.runs:
        runs.cancel(view.work, run, f"{comment.user} cancelled the run.")
    view.stop_waiting()


def _accept(view: PullView, comment: Comment, words: list[str], reason: str) -> None:
    _, patterns = _split(words, view.pull.head)
    results = [each for run in view.runs for each in run.results]
    chosen = [each for each in results if matches_any(each.test, patterns or ["*"])]
    if not buttons.accept_results(view.work, chosen, comment.user, comment.created_at, reason):
        raise UserError("there is no failed or inconclusive test of this commit to accept.")


def _split(words: list[str], head: str) -> tuple[str | None, list[str]]:
    """Split the words into the commit that the last one names, if any, and the patterns."""
    if not (words and _SHA.fullmatch(words[-1])):
        return None, words
    if not head.startswith(named := words[-1].lower()):
        raise UserError(
            f"the head of the pull request is {head[:7]}, not {named}. Nothing was done."
        )
    return named, words[:-1]
