"""A bisection in words: its answer, and the commits that bear on it."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from benchwarden.report.changes import change_row
from benchwarden.report.styles import BLUE, GREY, RED, YELLOW, StatusStyle
from benchwarden.report.text import beginning, percent
from benchwarden.result.bisection import Bisection, Suspect
from benchwarden.words import counted, figure, listing

ENDS = ("Good end", "Bad end")
SHORT_SHA = 10

_CULPRIT = StatusStyle("first bad commit", "✗", RED)
_CANDIDATE = StatusStyle("candidate", "?", BLUE)
_SKIPPED = StatusStyle("skipped", "!", YELLOW)
_FAILS = StatusStyle("fails", "!", YELLOW)
_GOOD_END, _BAD_END = StatusStyle("good end", "", GREY), StatusStyle("bad end", "", GREY)


@dataclass(frozen=True)
class CommitRow:
    """A commit, or with an empty `sha` a stretch of commits that are left out."""

    sha: str
    subject: str
    probability: float = 0.0
    value: str = ""
    samples: int = 0
    styles: tuple[StatusStyle, ...] = ()
    problem: str = ""

    @property
    def chance(self) -> str:
        return percent(self.probability) if self.probability >= 0.0005 else ""

    @property
    def remark(self) -> str:
        labels = "; ".join(f"{style.symbol} {style.label}".strip() for style in self.styles)
        return f"{labels}: {self.problem}" if self.problem else labels


def answer(bisection: Bisection) -> str:
    chance = bisection.probability
    odds = f", with probability {percent(chance)}" if chance else ""
    if bisection.answer == "culprit":
        return f"The first bad commit is {_named(bisection, bisection.culprit or '')}{odds}."
    if bisection.answer == "no real change":
        return "No real change between the two ends."
    if not bisection.candidates:
        return "The search is undecided."
    first, last = (bisection.candidates[at][:SHORT_SHA] for at in (0, -1))
    among = f"{counted(len(bisection.candidates), 'commit')}, from {first} to {last}"
    undecided = "The search is undecided. " * (bisection.answer == "undecided")
    return f"{undecided}The first bad commit is among {among}{odds}."


def remarks(bisection: Bisection) -> Iterator[str]:
    """What was looked for, and what was skipped."""
    if bisection.sought != "metric":
        yield f"The search was for the first {bisection.sought}."
    elif bisection.followed:
        row = change_row(bisection.followed)
        count = row.change.samples
        seen = f" in the first {counted(count, 'sample')} of each end" * (count > 1)
        yield f"It followed {followed(bisection)}, which went from {row.base} to {row.head}{seen}."
    if bisection.sought == "metric" and (skipped := [c for c in bisection.commits if c.problem]):
        names = listing(each.sha[:SHORT_SHA] for each in skipped)
        yield f"Skipped for not building or running: {names}."


def followed(bisection: Bisection) -> str:
    if not (change := bisection.followed):
        return ""
    return f"{beginning(change.metric, 80)} of {change_row(change).target}"


def styles(bisection: Bisection) -> list[tuple[StatusStyle, ...]]:
    """For each commit, what it is to the answer."""
    candidates = set(bisection.candidates if bisection.answer != "no real change" else ())
    broken = _SKIPPED if bisection.sought == "metric" else _FAILS
    ends = {0: _GOOD_END, len(bisection.commits) - 1: _BAD_END}
    found = []
    for at, commit in enumerate(bisection.commits):
        blame = _CULPRIT if commit.sha == bisection.culprit else _CANDIDATE
        is_blamed = commit.sha == bisection.culprit or commit.sha in candidates
        roles = (is_blamed and blame, commit.problem and broken, ends.get(at))
        found.append(tuple(role for role in roles if isinstance(role, StatusStyle)))
    return found


def commit_rows(bisection: Bisection, limit: int) -> list[CommitRow]:
    """From the good end on: at most `limit` commits that matter, and a row for each gap."""
    commits, roles = bisection.commits, styles(bisection)

    def interest(at: int) -> tuple[bool, bool, float]:
        is_landmark = bool({_CULPRIT, _GOOD_END, _BAD_END} & {*roles[at]})
        return (
            is_landmark,
            bool(commits[at].samples or commits[at].problem),
            commits[at].probability,
        )

    telling = (at for at, each in enumerate(commits) if roles[at] or each.samples)
    rows, previous = [], -1
    for at in sorted(heapq.nlargest(limit, telling, key=interest)):
        if gap := commits[previous + 1 : at]:
            kind = "more" if any(each.samples or each.problem for each in gap) else "untested"
            chance = sum(each.probability for each in gap)
            rows.append(CommitRow("", counted(len(gap), f"{kind} commit"), chance))
        rows.append(_row(commits[at], roles[at]))
        previous = at
    return rows


def as_table(rows: list[CommitRow]) -> list[list[str]]:
    """A header and then the rows, in plain text."""
    body = [
        [r.sha or "…", r.subject, r.chance, r.value, f"{r.samples:,}" * bool(r.samples), r.remark]
        for r in rows
    ]
    return [["Commit", "Subject", "Probability", "Value", "Samples", "Note"], *body]


def _row(commit: Suspect, roles: tuple[StatusStyle, ...]) -> CommitRow:
    return CommitRow(
        sha=commit.sha[:SHORT_SHA],
        subject=beginning(commit.subject, 100),
        probability=commit.probability,
        value="" if commit.value is None else figure(commit.value),
        samples=commit.samples,
        styles=roles,
        problem=beginning(commit.problem or ""),
    )


def _named(bisection: Bisection, sha: str) -> str:
    subject = next((each.subject for each in bisection.commits if each.sha == sha), "")
    return sha[:SHORT_SHA] + (f" ({beginning(subject, 100)})" if subject else "")
