"""The causes of failed samples in words, as every report shows them."""

from collections.abc import Sequence

from benchwarden.report.text import beginning
from benchwarden.result.finding import Kind
from benchwarden.result.model import (
    DEFAULT_TARGET,
    DEFAULT_VARIANT,
    FailedCell,
    FailureCause,
    Result,
)
from benchwarden.result.next_steps import WITH_ARTIFACT
from benchwarden.result.structures import BestStructure
from benchwarden.words import counted

_NAMED_CELLS = 3


def causes(result: Result, expected: bool = False) -> list[FailureCause]:
    return [each for each in result.failure_causes if each.first.expected == expected]


def decided(result: Result) -> bool:
    """Whether failed samples are behind the worst finding."""
    kinds = (Kind.TECHNICAL, Kind.FAIL, Kind.NO_VALUE)
    return bool(causes(result)) and any(each.kind in kinds for each in result.findings[:1])


def uncounted(result: Result, expected: bool = False) -> int:
    """The failed samples that have no cause, since format 1 stored only the first 100."""
    known = result.expected_failures
    total = known if expected else result.samples.failed - known
    return max(0, total - sum(each.failed for each in causes(result, expected)))


def title(found: Sequence[FailureCause]) -> str:
    """'114 failed samples, with 2 causes'."""
    several = f", with {len(found):,} causes" if found[1:] else ""
    return counted(sum(each.failed for each in found), "failed sample") + several


def cell_name(cell: FailedCell | BestStructure) -> str:
    """The target, and the variant if it has a name. It is empty in a test with neither."""
    target = "" if cell.target == DEFAULT_TARGET else beginning(cell.target, 60)
    variant = "" if cell.variant == DEFAULT_VARIANT else beginning(cell.variant, 60)
    return f"{target} ({variant})" if target and variant else target or variant


def share(cell: FailedCell) -> str:
    return f"{cell.failed:,} of {cell.of:,}" if cell.of else f"{cell.failed:,}"


def where(cause: FailureCause) -> str:
    """'1ia1: 100 of 100, 2abc: 5 of 12, and 7 more'."""
    shown, rest = cause.cells[:_NAMED_CELLS], cause.cells[_NAMED_CELLS:]
    named = (": ".join(filter(None, [cell_name(each), share(each)])) for each in shown)
    return ", ".join([*named, *([f"and {len(rest):,} more"] if rest else [])])


def to_replay(cause: FailureCause) -> str:
    """The words before its command."""
    return f"To see it again, {WITH_ARTIFACT}" if cause.needs_artifact else "To see it again"
