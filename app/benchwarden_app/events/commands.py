"""The comments `/benchwarden run`, `cancel` and `accept`, obeyed once each and in order."""

import re
import shlex
from collections.abc import Callable
from datetime import timedelta

from benchwarden.definitions.catalog import matches
from benchwarden.errors import UserError
from benchwarden.report.markup import code_block, text
from benchwarden.words import sentence, suggestion
from benchwarden_app.events import buttons
from benchwarden_app.events.pull_view import PullView
from benchwarden_app.github.payloads import Comment
from benchwarden_app.scheduling import runs
from benchwarden_app.store.repositories import Trigger

_COMMAND = re.compile(r"\s*/benchwarden(?![\w-])(.*)", re.IGNORECASE)
_REASON = re.compile(r"\s--reason(?:[\s=]|$)")
_SHA = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
_BEFORE_INSTALLING = timedelta(hours=1)


def is_command(body: str) -> bool:
    return bool(_COMMAND.match(body))


def obey(view: PullView) -> bool:
    """False if a command cannot be decided on yet."""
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
                _obey(view, comment, found[1])
            except UserError as error:
                answer = f"@{comment.user} {text(sentence(str(error)), 2000)}"
                work.note(pull.number, f"command-{comment.id}", answer)
        else:
            # Once for each person, so that a stranger cannot use up the App's posts.
            answer = f"@{comment.user} Commands take write permission. Ask a maintainer."
            work.note(pull.number, f"stranger-{comment.user}", answer)
        pull.last_comment = comment.id
    return True


def _obey(view: PullView, comment: Comment, line: str) -> None:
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
    else:
        _VERBS[verb](view, comment, words)


def _run(view: PullView, comment: Comment, words: list[str]) -> None:
    """If it starts nothing, the commit must not pass for one of which no tests were asked."""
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
        command = shlex.join(["/benchwarden", "run", *patterns, head])
        ask = f"@{comment.user} For a fork, name in full the commit that you have read:"
        view.work.note(view.pull.number, f"command-{comment.id}", f"{ask}\n{code_block(command)}")
        return
    if view.settings_problem:
        raise UserError(view.settings_problem)
    labelled = [pattern for each in view.label_patterns.values() for pattern in each]
    asked = view.ask(patterns or labelled or ["*"], comment.user)
    if asked.judged and not asked.queued:
        raise UserError(buttons.not_drawn_again(asked.judged, head))


def _cancel(view: PullView, comment: Comment, words: list[str]) -> None:
    if words:
        raise UserError("cancel takes no arguments: it cancels all tests of the pull request.")
    for run in view.runs:
        runs.cancel(view.work, run, f"{comment.user} cancelled the run.")
    view.stop_waiting()


def _accept(view: PullView, comment: Comment, words: list[str], reason: str = "") -> None:
    _, patterns = _split(words, view.pull.head)
    results = [each for run in view.runs for each in run.results]
    chosen = [each for each in results if any(matches(each.test, p) for p in patterns or ["*"])]
    if not buttons.accept_results(view.work, chosen, comment.user, comment.created_at, reason):
        raise UserError("there is no failed or inconclusive test of this commit to accept.")


def _split(words: list[str], head: str) -> tuple[str | None, list[str]]:
    """The commit that the last word names, if it does, and the patterns."""
    if not (words and _SHA.fullmatch(words[-1])):
        return None, words
    if not head.startswith(named := words[-1].lower()):
        raise UserError(
            f"the head of the pull request is {head[:7]}, not {named}. Nothing was done."
        )
    return named, words[:-1]


_VERBS: dict[str, Callable[[PullView, Comment, list[str]], None]] = {
    "run": _run,
    "cancel": _cancel,
    "accept": _accept,
}
