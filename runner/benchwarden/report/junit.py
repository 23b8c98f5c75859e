"""A result as JUnit XML, which is red exactly when the test is."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchwarden.report import behaviour, bisections, comparisons
from benchwarden.report.changes import ChangeRow, change_row, worth_counting
from benchwarden.report.styles import FINDING_STYLES
from benchwarden.report.values import cell
from benchwarden.report.verdicts import ranked_values
from benchwarden.result.model import FailedSample, FailedStep, MetricValue, Result
from benchwarden.result.state import Outcome, State
from benchwarden.words import legible

MAX_VALUES = 5000
"""A test can have far more values than JUnit viewers can load."""

_VERDICTS = {
    State.PASSED: None,
    State.ACCEPTED: "skipped",
    State.MEASURED: "skipped",
    State.FAILED: "failure",
    State.INCONCLUSIVE: "failure",
}
_DECISIVE = (("regressed", State.FAILED), ("inconclusive", State.INCONCLUSIVE))


def junit(result: Result) -> str:
    """A case for the verdict, then one for each change, each value and each failed sample."""
    cases = [_verdict(result), *_compared(result)]
    kept = ranked_values(behaviour.as_shown(result))[:MAX_VALUES]
    cases += [_value(result, value) for value in kept]
    firsts = (cause.first for cause in result.failure_causes)
    cases += [_sample(result, each) for each in dict.fromkeys([*result.failed_samples, *firsts])]
    if left_out := len(result.metrics) - len(kept):
        name = f"{left_out:,} more values"
        cases.append(_case(result, name, "skipped", "They are in result.json."))

    counts = {"tests": str(len(cases)), "time": f"{result.wall_seconds:.3f}"}
    for name, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        counts[name] = str(sum(case.find(tag) is not None for case in cases))
    root = Element("testsuites", counts)
    started = result.run.started.strftime("%Y-%m-%dT%H:%M:%S")
    SubElement(root, "testsuite", counts, name=result.test, timestamp=started).extend(cases)
    indent(root)
    xml = legible(tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _verdict(result: Result) -> Element:
    details = [f"{FINDING_STYLES[each.kind].label}: {each.text}" for each in result.findings]
    details += [_log(result.failed_step)] if result.failed_step else []
    if result.bisection:
        details += [bisections.answer(result.bisection), *bisections.remarks(result.bisection)]
    if result.comparison:
        sentences, commands = behaviour.clues(result.comparison)
        details += [*sentences, *commands, *comparisons.remarks(result.comparison)]
    tag = _VERDICTS.get(result.state, "error")
    case = _case(result, "verdict", tag, f"{result.state}: {result.reason}", "\n".join(details))
    case.set("time", f"{result.wall_seconds:.3f}")
    return case


def _compared(result: Result) -> Iterator[Element]:
    if edits := result.goalposts:
        lines = [*comparisons.edits_remarks(edits), *(e.path for e in edits.edits)]
        title = comparisons.edits_title(edits)
        yield _case(result, "edits of the test", "skipped", title, "\n".join(lines))
    if result.comparison:
        # Identical values keep their cases, since other systems follow each case over the runs.
        changes = worth_counting(behaviour.marked_changes(result.comparison))
        yield from (_change(result, change_row(each)) for each in changes[:MAX_VALUES])
        if left_out := len(changes[MAX_VALUES:]):
            yield _case(result, f"{left_out:,} more changes", "skipped", "They are in result.json.")


def _change(result: Result, row: ChangeRow) -> Element:
    message = f"{row.finding}: {row.base} to {row.head}, change {row.with_interval or '?'}"
    message += f"; unnoticed loss: {row.unnoticed}" if row.unnoticed else ""
    tag = None if row.change.verdict in ("unchanged", "improved") else "skipped"
    if (row.change.verdict, result.state) in _DECISIVE:
        tag = "failure"
    return _case(result, f"{row.target}: {row.change.metric} against the base", tag, message)


def _value(result: Result, value: MetricValue) -> Element:
    shown = cell(value)
    cutoff = f", cutoff {shown.cutoff}" if shown.cutoff else ""
    message = "; ".join([f"{shown.style.label}: {shown.value}{cutoff}", *shown.notes])
    tag: str | None = "skipped"
    if shown.outcome in (Outcome.MET, Outcome.STOCHASTIC):
        tag = None
    elif shown.outcome <= Outcome.UNDECIDED and result.state.exit_code:
        tag = "failure"
    return _case(result, f"{value.target} ({value.variant}): {value.metric}", tag, message)


def _sample(result: Result, sample: FailedSample) -> Element:
    name = f"{sample.target} ({sample.variant}): draw {sample.draw}, sample {sample.sample}"
    tag = "error" if result.state.exit_code and not sample.expected else "skipped"
    return _case(result, name, tag, f"{sample.reason} (seed {sample.seed})", _log(sample))


def _log(failed: FailedSample | FailedStep) -> str:
    return f"$ {failed.command}\n{failed.log}"


def _case(result: Result, name: str, tag: str | None, message: str, details: str = "") -> Element:
    case = Element("testcase", classname=result.test, name=name)
    if tag:
        SubElement(case, tag, message=message).text = details
    else:
        SubElement(case, "system-out").text = f"{message}\n{details}".strip()
    return case
