"""The Markdown of a comparison, of moved goalposts and of a bisection."""

from collections.abc import Iterable, Iterator, Sequence

from benchwarden.report import bisections, changes, comparisons
from benchwarden.report.markup import table, text
from benchwarden.result.bisection import Bisection
from benchwarden.result.comparison import Change, Comparison, Goalposts
from benchwarden.result.model import Result
from benchwarden.words import counted, listing

_ROWS = 30


def goalposts_alert(goalposts: Goalposts, test: str = "") -> str:
    """A box that GitHub draws in colour. Name the test where it stands among others."""
    title = f"{text(test)}: " * bool(test) + text(comparisons.goalposts_title(goalposts))
    files = text(listing((edit.path for edit in goalposts.edits), limit=10), 2000)
    lines = [
        f"**{title}.**",
        *(text(remark, 1000) for remark in comparisons.goalposts_remarks(goalposts)),
        *([f"Edited: {files}. The report has the diff."] if files else []),
    ]
    return f"> [!{'NOTE' if goalposts.is_new else 'WARNING'}]\n> " + "\n>\n> ".join(lines)


def comparison_blocks(result: Result, comparison: Comparison) -> Iterator[str]:
    yield "### Against the base"
    if comparison.reason not in result.reason:
        yield text(comparison.reason, 2000)
    yield _bullets(comparisons.remarks(comparison))
    yield from _changes(comparison.changes, comparisons.SIDES)
    costs = comparisons.costs(comparison, result.cpu_hours)
    yield _bullets(f"{label}: {words}" for label, words in costs)


def bisection_blocks(bisection: Bisection) -> Iterator[str]:
    yield _bullets(bisections.remarks(bisection))
    if rows := bisections.commit_rows(bisection, _ROWS):
        yield "### Along the history"
        yield _table(bisections.as_table(rows))
    if bisection.ends:
        yield "### Between the ends"
        yield from _changes(bisection.ends, bisections.ENDS)


def _changes(all_changes: Iterable[Change], sides: tuple[str, str]) -> Iterator[str]:
    rows, left_out = changes.first_rows(all_changes, _ROWS)
    if rows:
        yield _table(changes.as_table(rows, sides))
    if left_out:
        yield f"The report has {counted(left_out, 'more change')}."


def _table(lines: Sequence[Sequence[str]]) -> str:
    header, *rows = ([text(cell) for cell in line] for line in lines)
    return table(header, rows)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {text(line, 1500)}" for line in lines)
