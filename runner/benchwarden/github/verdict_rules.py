"""Which verdicts on a commit count. The action and the App both decide by these pure functions.

The checks on GitHub are the record, since they outlast a runner's state and the App's database.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from benchwarden.definitions.project import CommentSetting
from benchwarden.github.checks import NAME_PREFIX, allows_merging, check_name
from benchwarden.github.client import PostedCheck
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import ROLL_UP, roll_up
from benchwarden.result.model import Result
from benchwarden.result.state import State


def check_update(
    outcome: CommitOutcome, posted: Mapping[str, PostedCheck]
) -> tuple[dict[str, Report], CommitOutcome]:
    """Choose the reports to post under each check's name, so that no run hides a failure.

    The returned outcome also names the checks that stay as they are, and block a merge.
    """
    by_name: dict[str, list[Report]] = {}
    for report in outcome.own_reports:
        by_name.setdefault(check_name(report), []).append(report)
    to_post = {
        name: own[0]
        for name, own in reversed(by_name.items())
        if name not in posted or any(_may_replace(each, posted[name]) for each in own)
    }
    left_red = (
        name.removeprefix(NAME_PREFIX)
        for name, check in posted.items()
        if name not in to_post and name != ROLL_UP and not allows_merging(check.conclusion)
    )
    return to_post, replace(outcome, earlier_failures=tuple(left_red))


def _may_replace(report: Report, posted: PostedCheck) -> bool:
    """A technical failure may be retried. A scientific verdict yields only to an acceptance."""
    if posted.state not in (State.FAILED, State.INCONCLUSIVE) or allows_merging(posted.conclusion):
        return True
    return bool(report.accepted_by) or report.result.state in (posted.state, State.FAILED)


def may_notify(setting: CommentSetting, outcome: CommitOutcome) -> bool:
    """Whether the outcome gets a new comment. One that is there already is always kept current."""
    conclusion = roll_up(outcome).conclusion
    is_failure = conclusion is not None and not allows_merging(conclusion)
    return setting == "always" or (setting == "on_failure" and is_failure)


def foreign_bases(bases: Iterable[str | None], target_has: Callable[[str], bool]) -> set[str]:
    """Find the bases that the target lacks. A comparison with one says nothing about a merge."""
    return {base for base in set(bases) if base and not target_has(base)}


def wrong_base(result: Result, asked: str | None) -> str | None:
    """Describe the problem if the result was not compared with the base that was asked for."""
    # A commit is not compared with itself.
    if not asked or asked in (result.run.base, result.run.head):
        return None
    return f"{result.test} was not compared with commit {asked[:7]}, which was asked for"
