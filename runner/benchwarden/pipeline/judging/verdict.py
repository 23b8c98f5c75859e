"""A test's state, with the sentence that gives its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchwarden.definitions.metrics import Metric
from benchwarden.errors import PlatformError
from benchwarden.result.bisection import Bisection
from benchwarden.result.comparison import Change, Comparison, Goalposts
from benchwarden.result.model import ALL, DEFAULT_TARGET, DEFAULT_VARIANT, FailedStep, MetricValue
from benchwarden.result.state import State
from benchwarden.words import counted, failures, figure, listing, sentence


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    values: list[MetricValue] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    """Those that were measured or recorded; empty if it never came to that."""
    failed_step: FailedStep | None = None
    retry_samples: bool = False
    """Failed samples are the cause, so resuming runs them again."""
    comparison: Comparison | None = None
    goalposts: Goalposts | None = None
    bisection: Bisection | None = None

    @classmethod
    def of_error(cls, error: PlatformError | OSError) -> "Verdict":
        said = PlatformError.from_os(error) if isinstance(error, OSError) else error
        return cls(State.ERROR, sentence(str(said)))


def missed(values: Sequence[MetricValue]) -> str:
    first, others = values[0], values[1:]
    more = f" Also missed: {listing(map(subject, others), limit=3)}." if others else ""
    if first.value is None or first.cutoff is None:
        return f"{subject(first)} has no value: {first.problem}.{more}"
    side = "below" if first.value < first.cutoff else "above"
    value, cutoff = figure(first.value, first.cutoff), figure(first.cutoff, first.value)
    if first.measured is not None and first.reference is not None:
        measured = figure(first.measured, first.reference)
        value = f"{measured}, which is {value} from {figure(first.reference, first.measured)}"
    twice = ", and it missed in both draws" if first.draws else ""
    return f"{subject(first)} is {value}, {side} its cutoff of {cutoff}{twice}.{more}"


def failed_checks(values: Sequence[MetricValue]) -> str:
    """Of models, where a group with a failed check has no value, and the problem names it."""
    first, *others = dict.fromkeys(value.target for value in values)
    more = f" Also failed: {listing(others, limit=3)}." if others else ""
    return f"{first}: {values[0].problem}.{more}"


def met(values: Sequence[MetricValue]) -> str:
    judged = [value for value in values if value.passed is not None]
    excused = dict.fromkeys(value.target for value in judged if value.excused)
    if excused:
        count = sum(bool(value.passed) for value in judged)
        reason = f"{count:,} of {len(judged):,} cutoffs were met. "
        reason += f"{listing(excused)} missed, which the test allows."
    else:
        reason = f"All {len(judged):,} cutoffs were met." if judged[1:] else "The cutoff was met."
    if lucky := [subject(value) for value in judged if value.stochastic]:
        reason += f" {listing(lucky, limit=3)} missed once and passed in a second draw."
    return reason


def subject(value: MetricValue | Change) -> str:
    where = {ALL: " over all targets", DEFAULT_TARGET: ""}.get(value.target, f" of {value.target}")
    variant = "" if value.variant == DEFAULT_VARIANT else f" ({value.variant})"
    return f"{value.metric}{where}{variant}"


def all_ran(done: int, failed: int, expected: int, scripts: int) -> str:
    if failed:
        allowed = ", which the test allows" if failed > expected else ""
        return f"{counted(done, 'sample')} succeeded and {failures(failed, expected)}{allowed}."
    ran = [counted(n, noun) for n, noun in ((done, "sample"), (scripts, "script")) if n]
    return f"{' and '.join(ran)} ran, and none failed."
