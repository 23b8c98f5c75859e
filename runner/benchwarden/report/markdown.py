"""A result as Markdown: `summary.md`, and the body of its check run."""

from collections.abc import Iterable, Iterator, Sequence

from benchwarden.report import behaviour, bisections, changes, comparisons, failures, files
from benchwarden.report.highlights import Highlight, highlights
from benchwarden.report.margins import margin_of, nearest, nearest_first
from benchwarden.report.markup import code_block, code_span, document, reason_text, table, text
from benchwarden.report.styles import (
    STATE_STYLES,
    style_for,
    style_of,
)
from benchwarden.report.verdicts import listed_values, sample_counts
from benchwarden.result.comparison import Change, Comparison, DefinitionEdits
from benchwarden.result.model import DEFAULT_VARIANT, Bisection, MetricValue, Result
from benchwarden.result.phrases import noisy_figure, remarks_on
from benchwarden.result.state import State
from benchwarden.result.versions import NAMED_IN_VERDICT
from benchwarden.words import counted, duration, figure, listing, sample_name, sentence

SUMMARY_BYTES = 60_000
_ROWS = 40
_FAILURE_LOGS = 3
_NOTES = 10


def summary(result: Result) -> str:
    """The verdict, then what failed, then the rest, in at most `SUMMARY_BYTES`."""
    return document([heading(result), *details(result)], SUMMARY_BYTES)


def heading(result: Result) -> str:
    style = style_of(result)
    return f"## {style.emoji} {text(result.test)}: {style.label.lower()}"


def sign(state: State) -> str:
    return STATE_STYLES[state].emoji


def details(result: Result) -> Iterator[str]:
    """The blocks below the heading, the most important first."""
    yield reason_text(result.reason, 2000)
    if result.goalposts:
        yield edits_alert(result.goalposts)
    yield failure_causes(result, _NOTES)
    yield ranked_findings(result, _NOTES)
    yield clues(result)
    yield _facts(result)
    if step := result.failed_step:
        yield f"**Failed step:** {text(step.name)}: {text(step.reason, 1000)}"
        yield _command_and_log(step.command, step.log)
    yield from _notes("Reported failures", result.script_failures)
    values = listed_values(result)
    if behaviour.is_identical(result):
        values = [each for each in values if each.outcome.needs_a_look]
    if result.files and result.files.checks:
        yield "### Files"
        yield _table([files.header(result.files), *files.rows(result.files)])
        yield text(" ".join(files.remarks(result.files)))
    if result.bisection:
        yield from bisection_blocks(result.bisection)
    elif result.comparison:
        yield from comparison_blocks(result, result.comparison)
        yield "### Against the cutoffs" if values else ""
    yield from _metrics(values)
    if (versions := result.environment.differences)[NAMED_IN_VERDICT:]:
        yield from _notes("Versions that differ from the base's", [each.text for each in versions])
    yield from _failure_logs(result)
    yield from _notes("Expected to fail, but passed", result.unexpected_passes)
    yield from _notes("Warnings", result.warnings)


def ranked_findings(result: Result, limit: int) -> str:
    """What the page's first screen has: the worst findings, and if green the narrowest margin."""
    found = highlights(result, limit)
    lines = [f"{number}. {_finding(each)}" for number, each in enumerate(found.first, 1)]
    blocks = [f"**{style.label.capitalize()}:** {text(names, 600)}." for style, names in found.rest]
    if result.state.exit_code == 0 and (margin := nearest(result.metrics)):
        blocks.append(f"**Nearest its cutoff:** {text(margin.text, 500)}.")
    return "\n\n".join(filter(None, ["\n".join(lines), *blocks]))


def _finding(found: Highlight) -> str:
    words = found.text
    if found.row and found.row.interval:
        sureness = ", ".join(filter(None, [f"95% interval {found.row.interval}", found.evidence]))
        words = f"{words.removesuffix('.')} ({sureness})."
    also = f" Also {text(found.also, 300)}." if found.also else ""
    return f"**{found.style.label.capitalize()}:** {text(words, 600)}{also}"


def clues(result: Result) -> str:
    """What moved, and how to replay the first pair that differs."""
    sentences, commands = behaviour.clues(result.comparison)
    said = " ".join(text(each, 1000) for each in sentences)
    return said + "\n\n" + code_block("\n".join(commands), 4000) if commands else said


def subject(metric: MetricValue) -> str:
    """The target, and the variant if it has a name, as plain text."""
    variant = "" if metric.variant == DEFAULT_VARIANT else f" ({metric.variant})"
    return metric.target + variant


def shown_value(metric: MetricValue) -> str:
    if metric.value is None:
        return "no value"
    return noisy_figure(metric, metric.cutoff, metric.at_least, metric.at_most)


def shown_cutoff(metric: MetricValue) -> str:
    bounds = [("≥ ", metric.at_least), ("≤ ", metric.at_most)]
    if metric.at_least is None and metric.at_most is None:
        bounds = [("", metric.cutoff)]
    return " and ".join(
        relation + figure(bound, metric.value) for relation, bound in bounds if bound is not None
    )


def _facts(result: Result) -> str:
    run = result.run
    facts = [
        result.samples.planned and sample_counts(result),
        result.wall_seconds and duration(result.wall_seconds),
        result.cpu_hours and f"{result.cpu_hours:,.2f} CPU hours",
        run.head and f"commit {text(run.head[:7])}{' with local changes' if run.dirty else ''}",
        run.base and f"base {text(run.base[:7])}",
        run.platform and f"platform {text(run.platform)}",
        run.debug and "debug run",
        run.is_partial and "partial run",
    ]
    return " · ".join(str(fact) for fact in facts if fact)


def _metrics(metrics: list[MetricValue]) -> Iterator[str]:
    if not metrics:
        return
    flagged = [each for each in metrics if each.outcome.needs_a_look]
    calm = (each for each in metrics if not each.outcome.needs_a_look)
    first = [*flagged, *sorted(calm, key=lambda each: nearest_first(margin_of(each)))][:_ROWS]
    yield table(["Target", "Metric", "Value", "Cutoff", "Outcome"], map(_row, first))
    if len(metrics) > len(first):
        yield f"The report has {counted(len(metrics) - len(first), 'more value')}."


def _row(metric: MetricValue) -> list[str]:
    value = shown_value(metric)
    if metric.draws and metric.draws[0] is not None and metric.draws[0] != metric.value:
        value += f" (first draw {figure(metric.draws[0], metric.cutoff)})"
    problem = f": {text(metric.problem)}" if metric.problem else ""
    outcome = "; ".join([style_for(metric).text + problem, *map(text, remarks_on(metric))])
    return [text(subject(metric)), text(metric.metric), value, shown_cutoff(metric), outcome]


def failure_causes(result: Result, limit: int, test: str = "") -> str:
    """Each cause with its targets and command. Pass `test` if a post covers several."""
    if not (causes := failures.causes(result)):
        return ""
    lines = [f"**{f'{text(test)}: ' if test else ''}{failures.title(causes)}:**\n"]
    for cause in causes[:limit]:
        why = ": ".join(text(each, 300) for each in (cause.reason, cause.message) if each)
        lines.append(f"- **{cause.failed:,}×** {why} · {text(failures.where(cause), 400)}  ")
        lines.append(f"  {failures.to_replay(cause)}: {code_span(cause.command)}")
    if rest := causes[limit:]:
        lines.append(f"- The report has {counted(len(rest), 'more cause')}.")
    return "\n".join(lines)


def _failure_logs(result: Result) -> Iterator[str]:
    samples = [cause.first for cause in failures.causes(result) if cause.first.log.strip()]
    if samples:
        yield "### What failed samples printed"
    for sample in samples[:_FAILURE_LOGS]:
        name = text(
            sentence(f"{sample_name(sample.sample, sample.target)}, with seed {sample.seed}")
        )
        yield f"{name}\n\n{code_block(sample.log)}"


def _command_and_log(command: str, log: str) -> str:
    return "\n".join(code_block(part) for part in (command, log) if part.strip())


def _notes(title: str, notes: list[str]) -> Iterator[str]:
    if notes:
        shown = [text(note, 500) for note in notes[:_NOTES]]
        rest = [f"and {len(notes) - _NOTES:,} more"] if len(notes) > _NOTES else []
        yield f"### {title}\n\n" + "\n".join(f"- {note}" for note in shown + rest)


_CHANGE_ROWS = 30


def edits_alert(edits: DefinitionEdits, test: str = "") -> str:
    """A GitHub alert that the test is new or was edited. Pass `test` if a post covers several."""
    name = f"{text(test)}: " if test else ""
    files = text(listing((edit.path for edit in edits.edits), limit=10), 2000)
    lines = [
        f"**{name}{text(comparisons.edits_title(edits))}.**",
        *(text(remark, 1000) for remark in comparisons.edits_remarks(edits)),
        *([f"Edited: {files}. The report has the diff."] if files else []),
    ]
    return f"> [!{'NOTE' if edits.is_new else 'WARNING'}]\n> " + "\n>\n> ".join(lines)


def comparison_blocks(result: Result, comparison: Comparison) -> Iterator[str]:
    yield "### Against the base"
    if comparison.reason not in result.reason:
        yield text(comparison.reason, 2000)
    yield _bullets(comparisons.remarks(comparison))
    yield from _changes(behaviour.marked_changes(comparison), comparisons.SIDES)
    costs = comparisons.costs(comparison, result.cpu_hours)
    yield _bullets(f"{label}: {words}" for label, words in costs)


def bisection_blocks(bisection: Bisection) -> Iterator[str]:
    yield _bullets(bisections.remarks(bisection))
    if rows := bisections.commit_rows(bisection, _CHANGE_ROWS):
        yield "### Along the history"
        yield _table(bisections.as_table(rows))
    if bisection.ends:
        yield "### Between the ends"
        yield from _changes(bisection.ends, bisections.ENDS)


def _changes(all_changes: Iterable[Change], sides: tuple[str, str]) -> Iterator[str]:
    rows, left_out = changes.first_rows(all_changes, _CHANGE_ROWS)
    if rows:
        yield _table(changes.as_table(rows, sides))
    if left_out:
        yield f"The report has {counted(left_out, 'more change')}."


def _table(lines: Sequence[Sequence[str]]) -> str:
    header, *rows = ([text(cell) for cell in line] for line in lines)
    return table(header, rows)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {text(line, 1500)}" for line in lines)
