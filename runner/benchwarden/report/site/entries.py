"""What the site keeps of a result to list it, so that its result.json is never read again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

from markdown_it import MarkdownIt
from pydantic import Field

from benchwarden.definitions.files.readme import read_readme
from benchwarden.errors import UserError
from benchwarden.report.behaviour import repeats_its_base
from benchwarden.report.text import beginning
from benchwarden.report.values import Values
from benchwarden.result.base import Model
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome, State
from benchwarden.words import HIDDEN_ADDRESS

MAX_TARGETS = 12
"""If a metric has more targets than this, its history shows only their mean."""
MAX_READINGS = 300
_WORD = r"[a-z0-9]+(?:[._-][a-z0-9]+)*"


Trouble = Literal["regressed", "missed", "accepted", "stochastic"]
"""What can be wrong with a value, the worst first."""

_TROUBLES: dict[Outcome, Trouble] = {
    Outcome.MISSED: "missed",
    Outcome.MISSING: "missed",
    Outcome.ACCEPTED: "accepted",
    Outcome.STOCHASTIC: "stochastic",
}


class HistoryValue(Model):
    """A point of a metric's history."""

    metric: str
    variant: str
    target: str | None
    """Null for the mean of all targets."""
    value: float | None
    """The first draw's value. A second draw would be biased, since only a miss gets one."""
    cutoffs: tuple[float, ...] = ()
    trouble: Trouble | None = None
    identical: bool = False
    """It only repeats the base's value, perhaps on few samples, so a chart leaves it out."""


class SiteCommit(Model):
    position: int
    """Its date in seconds, moved forward where needed so that it is later than its ancestors."""
    subject: str
    tags: tuple[str, ...] = ()
    missing_from: str | None = None
    """The default branch, if that does not have the commit."""


class SiteEntry(Model):
    format: Literal[1, 2] = 2
    test: str
    earlier_names: tuple[str, ...] = ()
    version: str
    """The name of its folder."""
    state: State
    reason: str = ""
    """The result's reason, which is kept only if the result was accepted."""
    started: datetime
    commit: str | None
    committed: datetime | None = None
    dirty: bool
    trusted: bool
    platform: str | None
    definition: str
    authors: str
    purpose: str
    measures: list[str]
    targets: int
    variants: int
    samples: int
    cpu_hours: float
    checksum: str | None
    """The SHA-256 of its protocol capture, if it has one."""
    readings: list[HistoryValue]
    in_git: SiteCommit | None = Field(default=None, exclude=True)
    """It is not stored with the entry, since a commit may get a tag or be merged later."""

    @property
    def slug(self) -> str:
        return slug(self.test)

    @property
    def author_names(self) -> str:
        hidden = rf"\s*[(<]?{re.escape(HIDDEN_ADDRESS)}[)>]?"
        return re.sub(hidden, "", self.authors).strip(" ,;.")

    @property
    def label(self) -> str:
        if self.in_git and self.in_git.tags:
            return self.in_git.tags[0]
        return (self.committed or self.started).date().isoformat()


def histories(entries: Iterable[SiteEntry]) -> dict[str, list[SiteEntry]]:
    """Each test's entries, those of the oldest commit first.

    A new name takes over what the old one has at that time, so a later test may use the old name.
    """
    found: dict[str, list[SiteEntry]] = {}
    followed = set()
    for each in sorted(entries, key=_age):
        names = (*reversed(each.earlier_names), each.test)
        for at, (old, new) in enumerate(pairwise(names)):
            if names[: at + 2] not in followed and (earlier := found.pop(old, None)):
                found[new] = sorted([*earlier, *found.get(new, ())], key=_age)
            followed.add(names[: at + 2])
        found.setdefault(each.test, []).append(each)
    return found


def main_line(entries: list[SiteEntry]) -> list[SiteEntry]:
    """A test's entries without those of other branches, unless a platform has only such."""
    merged = [each for each in entries if not (each.in_git and each.in_git.missing_from)]
    platforms, versions = {each.platform for each in merged}, {each.version for each in merged}
    return [each for each in entries if each.version in versions or each.platform not in platforms]


def _age(entry: SiteEntry) -> tuple[float, datetime, int, str]:
    """The run that first has a new name may also report the old one as deleted."""
    date = (entry.committed or entry.started).timestamp()
    position = entry.in_git.position if entry.in_git else date
    return position, entry.started, len(entry.earlier_names), entry.version


def slug(test: str) -> str:
    """A folder name for the test, which is unique even where case is ignored."""
    if len(test) <= 100 and re.fullmatch(f"{_WORD}(/{_WORD})*", test):
        return test.replace("/", "--")
    words = "-".join(re.findall("[a-z0-9]+", test.lower()))[:60] or "test"
    return f"{words}~{hashlib.sha256(test.encode(errors='replace')).hexdigest()[:10]}"


def started(result: Result) -> datetime:
    time = result.run.started
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def entry(
    result: Result, version: str, checksum: str | None, test_folder: Path | None
) -> SiteEntry:
    run, definition = result.run, result.definition
    answers = _readme_answers(test_folder) if test_folder else {}
    measures = (info.measure or info.name for info in definition.metrics)
    return SiteEntry(
        test=result.test,
        earlier_names=tuple(definition.earlier_names),
        version=version,
        state=result.state,
        reason=beginning(result.reason, 500) if result.state is State.ACCEPTED else "",
        started=started(result),
        commit=run.head,
        committed=run.committed and run.committed.astimezone(UTC),
        dirty=run.dirty,
        trusted=run.trusted,
        platform=run.platform,
        definition=definition.hash,
        authors=answers.get("author", ""),
        purpose=answers.get("purpose", ""),
        measures=list(dict.fromkeys(measures)),
        targets=definition.targets,
        variants=len(definition.variants),
        samples=result.samples.done,
        cpu_hours=result.cpu_hours,
        checksum=checksum,
        readings=readings_of(result),
    )


def readings_of(result: Result) -> list[HistoryValue]:
    readings = list(_readings(Values(result)))[:MAX_READINGS]
    return [each.model_copy(update={"identical": repeats_its_base(result)}) for each in readings]


def _readings(values: Values) -> Iterator[HistoryValue]:
    for info in values.metrics:
        for variant in values.variants:
            column = list(values.column(info.name, variant).values())
            if len(column) > MAX_TARGETS:
                yield _mean(column, values)
            else:
                yield from (_reading(value, values) for value in column)


def _reading(value: MetricValue, values: Values) -> HistoryValue:
    return HistoryValue(
        metric=value.metric,
        variant=value.variant,
        target=value.target,
        value=value.first_draw,
        cutoffs=tuple(bound for bound in (value.at_least, value.at_most) if bound is not None),
        trouble=_trouble([value], values),
    )


def _mean(column: list[MetricValue], values: Values) -> HistoryValue:
    # Without a target's value there is no mean: losing a hard target must not improve it.
    shares = [each.first_draw / len(column) for each in column if each.first_draw is not None]
    return HistoryValue(
        metric=column[0].metric,
        variant=column[0].variant,
        target=None,
        value=sum(shares) if len(shares) == len(column) else None,
        trouble=_trouble(column, values),
    )


def _trouble(column: list[MetricValue], values: Values) -> Trouble | None:
    found = {change.verdict for change in map(values.change, column) if change}
    missed = {_TROUBLES.get(value.outcome) for value in column}
    return next((each for each in get_args(Trouble) if each in found or each in missed), None)


def _readme_answers(test_folder: Path) -> dict[str, str]:
    """The readme's first paragraph on its authors and on its purpose, as plain text."""
    try:
        readme = read_readme(test_folder)
    except UserError:
        return {}
    if readme is None or readme.path.is_symlink():
        return {}
    paragraphs: dict[str, list[str]] = defaultdict(list)
    heading, tokens = "", MarkdownIt().parse(readme.markdown())
    for opening, token in pairwise(tokens):
        kept = (each for each in token.children or () if each.type != "html_inline")
        words = "".join(" " if "break" in each.type else each.content for each in kept)
        if opening.type == "heading_open":
            heading = words.lower()
        elif words:
            paragraphs[heading].append(beginning(words, 300))
    return {
        topic: found[0]
        for heading, found in reversed(paragraphs.items())
        for topic in ("author", "purpose")
        if topic in heading
    }
