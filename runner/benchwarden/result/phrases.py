"""Values and changes as phrases of plain text."""

import math
from collections.abc import Sequence

from benchwarden.result.comparison import Change, SeedDifference, Shift
from benchwarden.result.finding import Place
from benchwarden.result.model import ALL, DEFAULT_TARGET, DEFAULT_VARIANT, MetricValue
from benchwarden.result.state import Outcome
from benchwarden.words import figure, listing

OTHER_SAMPLES = "its cutoff was made for"
"""The prefix of a value's `problem` if only a new calibration can judge it."""
OTHER_UNIT = f"{OTHER_SAMPLES} numbers in"
DEPENDENCY_EDIT = "alters the dependencies in "
"""The start of an unjudged edit, which the name of a file follows."""
MIXED_UNITS = "its units are mixed"
"""The prefix of a value's `problem` if its numbers are in several units."""
LIKELY_WORSE = "the results have changed, and a loss is likely but not proven"
"""The `problem` of a change that is probably a loss."""
TOO_FEW = "a side cannot tell a loss from chance"
OPEN_TOLERANCE = "a loss as large as its tolerance is neither shown nor ruled out"
"""The ends of a change's `problem` if it only lacks samples."""

_SUMMARIES = {
    "mean": "the mean {}",
    "least": "a sample's least {}",
    "greatest": "a sample's greatest {}",
    "spread": "the spread within a sample of {}",
    "scatter": "the scatter between samples of {}",
    "missing": "the share of rows without a number for {}",
}


def subject(value: MetricValue | Change | Place) -> str:
    """'pnear of 1ia1 (vina)'."""
    if isinstance(value, Change) and value.is_case_outcome:
        return f"the case {of_cell(value).removeprefix(' of ')}"
    mean = "the mean " if not isinstance(value, MetricValue) and value.averaged else ""
    return f"{mean}{value.metric}{of_cell(value)}"


def of_cell(value: MetricValue | Change | Place | Shift | SeedDifference) -> str:
    """' of 1ia1 (vina)', or nothing in a test without targets and variants."""
    # "x of 32" would read as a count.
    is_number = value.target.replace(".", "", 1).isdigit()
    named = f" of target {value.target}" if is_number else f" of {value.target}"
    where = {ALL: " over all targets", DEFAULT_TARGET: ""}.get(value.target, named)
    variant = "" if value.variant == DEFAULT_VARIANT else f" ({value.variant})"
    return f"{where}{variant}"


def movement(change: Change) -> str:
    """'hit_rate of LJ13 fell from 0.8 to 0.1'."""
    if change.base is None or change.head is None:
        return f"{subject(change)} could not be compared"
    base, head = change.base, change.head
    if change.is_case_outcome and {base, head} == {0, 1}:
        return f"{subject(change)} now {'passes' if head else 'fails'}"
    looks_worse = (head < base) == (change.better == "higher")
    is_against_the_mean = change.verdict == ("improved" if looks_worse else "regressed")
    if change.averaged and is_against_the_mean and change.better in ("higher", "lower"):
        of_most = subject(change.model_copy(update={"target": "most targets", "averaged": False}))
        return f"{of_most} {'rose' if head < base else 'fell'}"
    if change.is_distance:
        now, was = short(head, base), short(base, head)
        before = "as before" if base == head else f"{'down' if head < base else 'up'} from {was}"
        return f"{subject(change)} is {now} from its reference, {before}"
    return f"{subject(change)} {_from_to(base, head)}"


def shifted(shift: Shift) -> str:
    """'the mean energy of LJ13 rose from -41.2 to -39.8'."""
    what = _SUMMARIES[shift.summary].format(shift.column)
    return f"{what}{of_cell(shift)} {_from_to(shift.base, shift.head)}"


def _from_to(base: float, head: float) -> str:
    if base == head:
        return f"stayed at {short(base, head)}"
    return f"{'fell' if head < base else 'rose'} from {short(base, head)} to {short(head, base)}"


def open_loss(change: Change) -> str:
    """'a loss of up to 0.2 in hit_rate of LJ19'."""
    return f"a loss of up to {short(change.unnoticed or 0, 0)} in {subject(change)}"


def missed(values: Sequence[MetricValue]) -> str:
    """Describe the first missed value in full, and name the others."""
    first, others = values[0], values[1:]
    also = "undecided" if all(each.outcome is Outcome.UNDECIDED for each in others) else "missed"
    more = f" Also {also}: {listing(map(subject, others), limit=3)}." if others else ""
    if first.value is None:
        return f"{subject(first)} has no value: {first.problem}.{more}"
    is_other_unit = (first.problem or "").startswith(OTHER_UNIT)
    if first.cutoff is None or is_other_unit or first.bounds.met_by(first.value, first.reference):
        return f"{subject(first)} cannot be judged: {first.problem}.{more}"
    side = "below" if first.value < first.cutoff else "above"
    value, cutoff = figure(first.value, first.cutoff), figure(first.cutoff, first.value)
    if first.measured is not None and first.reference is not None:
        measured = with_error(first.measured, first.standard_error, first.reference)
        reference = with_error(first.reference, first.reference_error, first.measured)
        value = f"{measured}, which is {value} from {reference}"
    twice = ", and it missed in both draws" if first.draws else ""
    why = f": {first.problem}" if first.problem else ""
    return f"{subject(first)} is {value}, {side} its cutoff of {cutoff}{twice}{why}.{more}"


def with_error(number: float, error: float | None, *beside: float | None) -> str:
    """'0.5312 ± 0.021'. The number has the digits to resolve its standard error."""
    if not error:
        return figure(number, *beside)
    shown = figure(number, *beside, number + error / 2, number - error / 2)
    return f"{shown} ± {figure(float(f'{error:.2g}'))}"


def noisy_figure(value: MetricValue, *beside: float | None) -> str:
    """The value with its standard error. That of a distance includes its reference's."""
    error = math.hypot(value.standard_error or 0, value.reference_error or 0)
    return with_error(value.value or 0, error, *beside)


def beside_reference(value: MetricValue) -> str | None:
    """'measured -5.471 ± 0.003, reference -5.4689 ± 0.0004'."""
    if value.measured is None or value.reference is None:
        return None
    pair = (value.measured, value.reference)
    # The digits must resolve the cutoff: -32.77 beside -32.77 hides a distance of 0.0001.
    edge, errors = pair[1] + (value.at_most or 0), (value.standard_error, value.reference_error)
    measured, reference = (
        with_error(number, error, *pair, edge) for number, error in zip(pair, errors, strict=True)
    )
    return f"measured {measured}, reference {reference}"


def remarks_on(value: MetricValue | Change) -> list[str]:
    """Failed samples, the effective size of correlated rows, and what the measure has to say."""
    size = value.effective_samples
    found = [value.failures.text] if value.failures else []
    found += [f"effective sample size {size:,.0f}"] if size else []
    return [*found, value.remark] if isinstance(value, MetricValue) and value.remark else found


def short(value: float, beside: float) -> str:
    """A noisy number in three digits, unless it takes more to differ from `beside`."""
    is_clear = abs(value - beside) > 0.05 * abs(value) and 1e-3 <= abs(value) < 1000
    return f"{value:.3g}" if is_clear else figure(value, beside)
