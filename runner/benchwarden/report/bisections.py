"""A bisection as plain text: its answer, and the table of the commits that matter."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from benchwarden.report.changes import change_row
from benchwarden.report.styles import BLUE, GREY, RED, YELLOW, StatusStyle
from benchwarden.report.text import beginning, percent
from benchwarden.result.model import BisectedCommit, Bisection
from benchwarden.words import counted, figure, listing

ENDS = ("Good end", "Bad end")
_RESULTS = ("metric", "changed file")
SHORT_SHA = 10

_CULPRIT = StatusStyle("first bad commit", "✗", RED)
_CANDIDATE = StatusStyle("candidate", "?", BLUE)
_SKIPPED = StatusStyle("skipped", "!", YELLOW)
_FAILS = StatusStyle("fails", "!", YELLOW)
_GOOD_END, _BAD_END = StatusStyle("good end", "", GREY), StatusStyle("bad end", "", GREY)
_IDENTICAL = {end: StatusStyle(f"same rows as the {end} end", "", GREY) for end in ("good", "bad")}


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
        labels = "; ".join(style.text for style in self.styles)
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
    undecided = "The search is undecided. " if bisection.answer == "undecided" else ""
    return f"{undecided}The first bad commit is among {among}{odds}."


def remarks(bisection: Bisection) -> Iterator[str]:
    """Sentences on what the search looked for, and which commits it skipped."""
    if bisection.sought != "metric":
        yield f"The search was for the first {bisection.sought}."
    elif bisection.followed:
        row = change_row(bisection.followed)
        count = row.change.samples
        seen = f" in the first {counted(count, 'sample')} of each end" if count > 1 else ""
        yield f"It followed {followed(bisection)}, which went from {row.base} to {row.head}{seen}."
    if identical := sum(bool(each.identical_to) for each in bisection.commits):
        yield (
            f"{counted(identical, 'commit')} gave rows identical to one end's, on seeds where the "
            "ends differ, and so needed no statistics."
        )
    if bisection.sought in _RESULTS and (skipped := [c for c in bisection.commits if c.problem]):
        names = listing(each.sha[:SHORT_SHA] for each in skipped)
        yield f"Skipped for not building or running: {names}."


def followed(bisection: Bisection) -> str:
    if not (change := bisection.followed):
        return ""
    return f"{beginning(change.metric, 80)} of {change_row(change).target}"


def styles(bisection: Bisection) -> list[tuple[StatusStyle, ...]]:
    """Each commit's badges: culprit or candidate, skipped or failing, and an end or like one."""
    candidates = set(bisection.candidates if bisection.answer != "no real change" else ())
    broken = _SKIPPED if bisection.sought in _RESULTS else _FAILS
    ends = {0: _GOOD_END, len(bisection.commits) - 1: _BAD_END}
    found = []
    for at, commit in enumerate(bisection.commits):
        roles = []
        if commit.sha == bisection.culprit:
            roles.append(_CULPRIT)
        elif commit.sha in candidates:
            roles.append(_CANDIDATE)
        if commit.problem:
            roles.append(broken)
        if commit.identical_to:
            roles.append(_IDENTICAL[commit.identical_to])
        if at in ends:
            roles.append(ends[at])
        found.append(tuple(roles))
    return found


def commit_rows(bisection: Bisection, limit: int) -> list[CommitRow]:
    """Rows for the `limit` most relevant commits, oldest first, and one for each gap."""
    commits, roles = bisection.commits, styles(bisection)

    def relevance(at: int) -> tuple[bool, bool, float]:
        is_culprit_or_end = bool({_CULPRIT, _GOOD_END, _BAD_END} & {*roles[at]})
        was_tried = bool(commits[at].samples or commits[at].problem)
        return is_culprit_or_end, was_tried, commits[at].probability

    relevant = (at for at, each in enumerate(commits) if roles[at] or each.samples)
    rows, previous = [], -1
    for at in sorted(heapq.nlargest(limit, relevant, key=relevance)):
        if gap := commits[previous + 1 : at]:
            kind = "more" if any(each.samples or each.problem for each in gap) else "untested"
            chance = sum(each.probability for each in gap)
            rows.append(CommitRow("", counted(len(gap), f"{kind} commit"), chance))
        rows.append(_row(commits[at], roles[at]))
        previous = at
    return rows


def as_table(rows: list[CommitRow]) -> list[list[str]]:
    """A header and then the rows, in plain text."""
    lines = [["Commit", "Subject", "Probability", "Value", "Samples", "Note"]]
    for row in rows:
        samples = f"{row.samples:,}" if row.samples else ""
        lines.append([row.sha or "…", row.subject, row.chance, row.value, samples, row.remark])
    return lines


def _row(commit: BisectedCommit, roles: tuple[StatusStyle, ...]) -> CommitRow:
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
