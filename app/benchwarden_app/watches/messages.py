"""The messages about watched tests, as mail and as comments. Users' text never becomes markup."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from sqlalchemy import select

from benchwarden.github.action.artifact import packed_name
from benchwarden.github.checks import TEXT_BYTES
from benchwarden.github.outcome import on_platform
from benchwarden.report import bisections
from benchwarden.report.markdown import bisection_blocks
from benchwarden.report.markup import code_block, document, link, one_line, reason_text, text
from benchwarden.result.state import State
from benchwarden.result.versions import listed_versions, version_changes
from benchwarden.words import counted, duration, listing
from benchwarden_app.context import Work
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, BreakageCause, EndReason, Watch

_PARAGRAPH_BYTES = 2500


@dataclass(frozen=True)
class ShellCommand:
    line: str


@dataclass(frozen=True)
class Message:
    title: str
    paragraphs: Sequence[str | ShellCommand]
    links: Mapping[str, str] = field(default_factory=dict)
    """URLs by their labels."""

    @property
    def plain(self) -> str:
        blocks = [
            f"    {one_line(each.line, _PARAGRAPH_BYTES)}"
            if isinstance(each, ShellCommand)
            else one_line(each, _PARAGRAPH_BYTES)
            for each in (f"{self.title}.", *self.paragraphs)
        ]
        links = "\n".join(f"{label}: {url}" for label, url in self.links.items())
        return "\n\n".join(filter(None, [*blocks, links])) + "\n"

    @property
    def markdown(self) -> str:
        blocks = [
            code_block(each.line)
            if isinstance(each, ShellCommand)
            else reason_text(each, _PARAGRAPH_BYTES)
            for each in self.paragraphs
        ]
        links = " · ".join(link(label, url) for label, url in self.links.items())
        return "\n\n".join(filter(None, [f"### {text(self.title)}", *blocks, links]))


_CAUSES = {
    BreakageCause.PLATFORM: "The failure is technical, and of the platform: no commit is to blame.",
    BreakageCause.TECHNICAL: (
        "The failure is technical: the code or the test does not build or run."
    ),
    BreakageCause.STOCHASTIC: (
        "The failure looks stochastic: the code has not been shown to be any worse. "
        "If it lasts, look for a change outside git, such as in data or packages."
    ),
    BreakageCause.SCIENTIFIC: (
        "The failure is scientific: the test runs, but its results fall short."
    ),
}
_IF_INTENDED = (
    "If the change is intended, accept the failure on the dashboard or on the test's check, "
    "or commit what `benchwarden accept` writes."
)


def broke(work: Work, breakage: Breakage) -> Message:
    return _about(work, breakage, f"{_name(breakage)} broke: {breakage.state}", breakage.result)


def bisected(work: Work, breakage: Breakage) -> Message:
    pull = f" of pull request {breakage.culprit_pull}" if breakage.culprit_pull else ""
    culprit = f"commit {(breakage.culprit or '')[:7]}{pull}: {breakage.culprit_subject}"
    titles = {
        "culprit": f"was broken by {culprit}",
        "range": "was broken by one of several commits",
        "no real change": "is red, but bisecting found no real change",
    }
    title = titles.get(breakage.answer or "", "is red, and bisecting is undecided")
    return _about(work, breakage, f"{_name(breakage)} {title}", breakage.bisection)


def still_red(work: Work, breakage: Breakage) -> Message:
    title = f"{_name(breakage)} has been red for {_age(work, breakage)}"
    return _about(work, breakage, title, breakage.result)


def ended(work: Work, breakage: Breakage, by: StoredResult | None) -> Message:
    name, now = _name(breakage), f"{_where(by)}: {by.state}. {by.reason}" if by else ""
    title, news = {
        EndReason.RECOVERED: (f"{name} has recovered", now),
        EndReason.RUNS_AGAIN: (f"{name} gets further, but is still red", now),
        EndReason.ACCEPTED: (
            f"{name}: the change was accepted",
            f"{_acceptance(by)} Later runs are compared with it." if by else "",
        ),
        EndReason.UNWATCHED: (
            f"{name} is no longer watched, and never recovered",
            "The test or its branch was deleted, or benchwarden.yml no longer picks it.",
        ),
    }[breakage.ending or EndReason.RECOVERED]
    kind = (
        "technical, of the platform" if breakage.cause is BreakageCause.PLATFORM else breakage.cause
    )
    past = f"It was red for {_age(work, breakage)}. The failure was {kind}: {breakage.reason}"
    paragraphs = [news, past, *_replay(breakage.result)]
    return Message(title, paragraphs, _links(work, breakage, by or breakage.result))


def reopened(work: Work, breakage: Breakage, login: str) -> Message:
    paragraphs = [
        f"{login} undid the acceptance of its change.",
        f"{_where(breakage.result)}: {breakage.reason}",
    ]
    links = _links(work, breakage, breakage.result)
    return Message(f"{_name(breakage)} is red again", paragraphs, links)


def drifting(work: Work, watch: Watch, stored: StoredResult) -> Message:
    paragraphs = [
        watch.drift or "",
        "The test still passes, since no single step was large enough to fail it. "
        "The drift is scientific: chance does not explain it.",
    ]
    return Message(f"{_name(watch)} is drifting", paragraphs, _links(work, watch, stored))


def needs_calibration(work: Work, watch: Watch, stored: StoredResult, often: str) -> Message:
    paragraphs: list[str | ShellCommand] = [
        f"It has had {often}. Its cutoffs may be too tight for its noise. To write new ones:",
        ShellCommand(shlex.join(["benchwarden", "calibrate", watch.test])),
    ]
    return Message(f"{_name(watch)} needs calibration", paragraphs, _links(work, watch, stored))


def culprit_comment(work: Work, broken: Sequence[Breakage]) -> str:
    """The Markdown of the comment on the culprit of these breakages."""
    first = broken[0]
    handles = [who for who in first.culprit_authors if who.startswith("@")]
    tests = text(listing(map(_name, broken)), 1000)
    blocks = [" ".join([*handles, f"Bisecting found that commit {first.culprit} broke {tests}."])]
    for breakage in broken:
        told = _about(work, breakage, _name(breakage), breakage.bisection)
        blocks.append(told.markdown)
        if breakage.bisection and (bisection := breakage.bisection.result.bisection):
            _, *tables = bisection_blocks(bisection)
            blocks += [f"#{each}" if each.startswith("#") else each for each in tables]
    return document(blocks, TEXT_BYTES)


def _acceptance(stored: StoredResult) -> str:
    people = listing(dict.fromkeys(entry.by for entry in stored.result.accepted if entry.by))
    return f"{stored.reason} Accepted by {people}." if people else stored.reason


def _about(work: Work, breakage: Breakage, title: str, shown: StoredResult | None) -> Message:
    paragraphs = [
        f"{_where(breakage.result)}: {breakage.reason}",
        _CAUSES[breakage.cause],
        " ".join(filter(None, _culprit_sentences(breakage))),
        _other_versions(work, breakage),
        _IF_INTENDED if breakage.cause is BreakageCause.SCIENTIFIC else "",
        *_replay(breakage.result),
    ]
    return Message(title, paragraphs, _links(work, breakage, shown or breakage.result))


def _culprit_sentences(breakage: Breakage) -> Iterator[str]:
    """The sentences that say what is known about the culprit."""
    good, bad, stored = breakage.good, breakage.bad, breakage.bisection
    if breakage.cause is BreakageCause.PLATFORM:
        return
    bisection = stored.result.bisection if stored else None
    if bisection and bisection.answer == breakage.answer:
        yield bisections.answer(bisection)
        yield from bisections.remarks(bisection)
        if stored and bisection.answer in ("undecided", "no real change"):
            yield stored.reason
    elif stored and breakage.answer:
        yield f"Bisecting gave no answer that can be used ({stored.state}): {stored.reason}"
    elif not bad:
        yield "A force push has replaced the commits, and it has yet to run on the new ones."
    elif not good:
        yield "No earlier commit is known on which it worked, so there is nothing to bisect."
    elif good == bad:
        yield f"It worked on this very commit before, {good[:7]}, so there is nothing to bisect."
    else:
        yield f"It last worked at {good[:7]}. Any later commit up to {bad[:7]} may be the cause."
        if stored or breakage.awaits_bisection:
            yield "They are being bisected."


def _other_versions(work: Work, breakage: Breakage) -> str:
    """How the environment has changed since the test worked, unless a commit is to blame."""
    now = breakage.result
    if breakage.culprit or not (breakage.good and now.document):
        return ""
    same = {key: getattr(now, key) for key in ("repository_id", "branch", "test", "platform")}
    earlier = select(StoredResult).filter_by(**same, head=breakage.good).join(StoredRun)
    earlier = earlier.where(StoredRun.kind != RunKind.BISECT, StoredResult.id < now.id)
    worked = earlier.where(
        StoredResult.state.in_([s for s in State if s.has_verdict and not s.exit_code])
    )
    if not (then := work.session.scalar(worked.order_by(StoredResult.id.desc()).limit(1))):
        return ""
    old, new = then.result.environment, now.result.environment
    # A test that failed before its environment was installed has no versions.
    are_known = (old.python or old.image) and (new.python or new.image)
    if not (are_known and (changes := version_changes(old, new))):
        return ""
    is_blameless = breakage.good == breakage.bad or breakage.answer == "no real change"
    lead = "No commit is to blame, but its" if is_blameless else "Its"
    return f"{lead} environment has changed since it last worked: {listed_versions(changes, 20)}."


def _replay(stored: StoredResult) -> Iterator[str | ShellCommand]:
    if stored.document:
        yield (
            "To replay the failure with its seeds, unpack the workflow run's artifact "
            "benchwarden-results-… as benchwarden-results in a clone, and run:"
        )
        folder = f"benchwarden-results/{packed_name(stored.test)}"
        yield ShellCommand(shlex.join(["benchwarden", "replay", folder]))
    options = {"--rev": stored.head, "--base": stored.run.base, "--platform": stored.platform}
    words = [word for name, value in options.items() if value for word in (name, value)]
    yield "To run it afresh:"
    yield ShellCommand(shlex.join(["benchwarden", "run", stored.test, *words]))


def _links(work: Work, of: Watch | Breakage, shown: StoredResult) -> dict[str, str]:
    config, repository = work.app.config, work.repository
    on_github = f"{config.github_url}/{repository.name}"
    page = quote(f"/r/{repository.name}/tests/{of.test}")
    if of.branch != repository.default_branch:
        page += f"?{urlencode({'branch': of.branch})}"
    failed = of.result if isinstance(of, Breakage) else shown
    numbers = [leg.workflow_run for leg in failed.run.legs if leg.workflow_run and not leg.cancels]
    links = {
        "Report": f"{config.url}/results/{shown.id}/" if config.url else shown.report_url,
        "History": config.url and config.url + page,
        "Workflow run": f"{on_github}/actions/runs/{numbers[-1]}" if numbers else None,
    }
    if isinstance(of, Breakage) and of.culprit:
        place = f"pull/{of.culprit_pull}" if of.culprit_pull else f"commit/{of.culprit}"
        links["Culprit"] = f"{on_github}/{place}"
    elif isinstance(of, Breakage) and of.good and of.bad and of.good != of.bad:
        links["Commits"] = f"{on_github}/compare/{of.good}...{of.bad}"
    return {label: url for label, url in links.items() if url}


def _where(stored: StoredResult) -> str:
    """A comparison covers all commits since its base, so the head alone must not be blamed."""
    head, base = stored.head[:7], stored.run.base
    return f"From commit {base[:7]} to {head}" if base else f"At commit {head}"


def _name(of: Watch | Breakage) -> str:
    return f"{on_platform(of.test, of.platform)} on {of.branch}"


def _age(work: Work, breakage: Breakage) -> str:
    age = work.now - breakage.since
    return counted(age.days, "day") if age.days else duration(age.total_seconds())
