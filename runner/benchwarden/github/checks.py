"""The check run of one test."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, TypedDict

from benchwarden.definitions.files.accepted import as_text
from benchwarden.github.outcome import Report
from benchwarden.report import markdown
from benchwarden.report.markup import code_block, document, link, one_line, text
from benchwarden.report.verdicts import ranked_values, split_reason
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome, State

TEXT_BYTES = 65_000
"""GitHub's limit for a summary or a comment, which it counts in bytes, less a margin."""
TITLE_BYTES = 255
NAME_PREFIX = "benchwarden / "
RESUME = "Re-run the job to continue."
ACCEPT = "accept"
"""The identifier of the button Accept."""
ACCEPTABLE = (State.FAILED, State.INCONCLUSIVE)

_MOST_ANNOTATIONS = 500
_MISSES_PER_LINE = 20
_ENTRY_BYTES = 20_000

Conclusion = Literal["success", "neutral", "failure", "action_required", "cancelled"]

CONCLUSIONS: dict[State, Conclusion] = {
    State.CANCELLED: "cancelled",
    State.FAILED: "failure",
    State.BUILD_FAILED: "failure",
    State.SCRIPT_FAILED: "failure",
    State.ERROR: "failure",
    State.INCONCLUSIVE: "action_required",
    State.RUNNING: "action_required",
    State.QUEUED: "action_required",
    State.ACCEPTED: "neutral",
    State.MEASURED: "neutral",
    State.PASSED: "success",
}


class Annotation(TypedDict):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["warning", "failure"]
    title: str
    message: str


@dataclass(frozen=True)
class Check:
    name: str
    conclusion: Conclusion | None
    """None while its tests run."""
    title: str
    summary: str
    url: str | None = None
    annotations: tuple[Annotation, ...] = ()
    queued: bool = False
    acceptable: bool = False
    """Whether it has the button Accept."""
    state: State | None = None
    base: str | None = None
    """The result's base. The posted check stores it and the state, for later runs to read."""


def allows_merging(conclusion: str | None) -> bool:
    """GitHub lets a grey check satisfy a required check, just as a green one."""
    return conclusion in ("success", "neutral", "skipped")


def conclusion_of(report: Report) -> Conclusion | None:
    if report.managed and report.result.state.is_unfinished:
        return None
    conclusion = CONCLUSIONS[report.result.state]
    # A test's own check may be a required one too.
    is_incomplete = report.result.run.targets and allows_merging(conclusion)
    return "action_required" if is_incomplete else conclusion


def is_abandoned(report: Report) -> bool:
    """Whether the test is unfinished, and will not be resumed automatically."""
    return report.result.state.is_unfinished and not report.managed


def check_name(report: Report) -> str:
    return one_line(NAME_PREFIX + report.name, TITLE_BYTES)


def check_of(report: Report) -> Check:
    result, accepted_by = report.result, report.accepted_by
    state = f"Accepted by {accepted_by}" if accepted_by else result.state.capitalize()
    blocks = [
        link("Open the report", report.url) if report.url else "",
        f"**The test has not finished.** {RESUME}" if is_abandoned(report) else "",
        f"**{text(accepted_by)} accepted this as an intended change.**" if accepted_by else "",
        *markdown.details(result),
        _acceptance_entry(result) if accepted_by else "",
    ]
    return Check(
        name=check_name(report),
        conclusion=conclusion_of(report),
        title=one_line(f"{state}: {split_reason(result.reason)[0]}", TITLE_BYTES),
        summary=document(blocks, TEXT_BYTES),
        url=report.url,
        state=result.state,
        base=result.run.base,
        # GitHub keeps every annotation that a check was ever given, so only its verdict has any.
        annotations=_annotations(result) if conclusion_of(report) and not accepted_by else (),
        acceptable=report.managed and result.state in ACCEPTABLE,
    )


def _acceptance_entry(result: Result) -> str:
    """The App cannot write to the repository, so it shows what `benchwarden accept` would add."""
    if result.accepted and result.accepted[-1].files:
        return (
            "To keep it accepted on later commits, let `benchwarden accept` write the new "
            "references from this run's results artifact, and commit them."
        )
    entry = result.accepted[-1] if result.run.base and result.accepted else None
    if not (entry and (entry.changes or entry.edits or entry.base_cannot_run)):
        return ""
    if len((written := as_text(entry)).encode()) > _ENTRY_BYTES:
        return ""
    lead = "To keep it accepted on later commits, add this to the test's `accepted.yml`:"
    return f"{lead}\n{code_block(written, _ENTRY_BYTES)}"


def _annotations(result: Result) -> tuple[Annotation, ...]:
    """Annotate each missed line of the cutoffs file. A `*` line may stand for many targets."""
    path = result.definition.cutoffs_file
    if not path:
        return ()
    by_line: dict[int, list[MetricValue]] = defaultdict(list)
    for metric in ranked_values(result):
        if metric.passed is False and metric.line:
            by_line[metric.line].append(metric)
    lines = list(by_line.items())[:_MOST_ANNOTATIONS]
    return tuple(_annotation(result, path, line, misses) for line, misses in lines)


def _annotation(result: Result, path: str, line: int, misses: list[MetricValue]) -> Annotation:
    sentences = [_miss(metric) for metric in misses[:_MISSES_PER_LINE]]
    if len(misses) > _MISSES_PER_LINE:
        sentences.append(f"The report has {len(misses) - _MISSES_PER_LINE:,} more.")
    fatal = misses[0].outcome <= Outcome.UNDECIDED and not allows_merging(CONCLUSIONS[result.state])
    return Annotation(
        path=path,
        start_line=line,
        end_line=line,
        annotation_level="failure" if fatal else "warning",
        title=one_line(f"{result.test}: missed cutoff", TITLE_BYTES),
        message="\n".join(sentences),
    )


def _miss(metric: MetricValue) -> str:
    found = "has no value" if metric.value is None else f"is {markdown.shown_value(metric)}"
    cutoff = markdown.shown_cutoff(metric)
    sentence = f"{markdown.subject(metric)}: {metric.metric} {found}; the cutoff is {cutoff}."
    return one_line(f"{sentence} {metric.problem or ''}", 1000)
