"""From a result to the record that accepts it. `benchwarden accept` and the App both use this."""

import math
from datetime import date

from benchwarden.errors import UserError
from benchwarden.result.acceptance import Acceptance, AcceptedChange
from benchwarden.result.comparison import Change
from benchwarden.result.finding import Kind
from benchwarden.result.model import Result
from benchwarden.result.ranking import Found, rank
from benchwarden.result.state import State

_DIGITS = 3


def acceptance_of(result: Result, reason: str, today: date) -> Acceptance:
    """Raises UserError, with what to do, if accepting would not clear the result."""
    parts = (result.comparison, result.goalposts, result.accepted)
    found = [each for each in rank(result.metrics, result.script_failures, *parts) if _blocks(each)]
    _refuse(result, found)
    unjudged = result.goalposts.unjudged if result.goalposts else []
    known = {edit for entry in result.accepted for edit in entry.edits}
    return Acceptance(
        reason=reason,
        date=today,
        run=result.run.id,
        changes=[_up_to(change, result) for change in _to_name(result, found)],
        edits=[edit for edit in unjudged if edit not in known],
        base_cannot_run=any(each.kind is Kind.NO_BASE for each in found),
    )


def _blocks(found: Found) -> bool:
    return found.kind.state in (State.FAILED, State.INCONCLUSIVE)


def _refuse(result: Result, found: list[Found]) -> None:
    name, base = result.test, (result.run.base or "")[:12]
    if result.state not in (State.FAILED, State.INCONCLUSIVE):
        hint = " Only a scientific failure or doubt can be." * bool(result.state.exit_code)
        raise UserError(
            f"the state of {name} is '{result.state}', so there is nothing to accept.{hint}"
        )
    if not base or result.bisection:
        raise UserError(
            f"this result has no base. Run `benchwarden run {name} --base REV`, or set new cutoffs "
            f"with `benchwarden calibrate {name}`."
        )
    if not found or any(each.kind in (Kind.FAIL, Kind.NO_VALUE) for each in result.findings):
        raise UserError(
            f"a crash, a missing value or a script's `fail` cannot be accepted. {result.reason}"
        )
    if result.comparison and result.comparison.left_open:
        raise UserError(
            "the comparison stopped early, and left some values open. "
            f"First run `benchwarden run {name} --base {base} --full`."
        )


def _to_name(result: Result, found: list[Found]) -> list[Change]:
    """What was found, and what new samples could show to be part of the same loss."""
    cells = {
        (e.about.metric, e.about.variant, e.about.target)
        for e in found
        if not isinstance(e.about, str)
    }
    losses = [
        each.about
        for each in found
        if each.kind is Kind.REGRESSION and isinstance(each.about, Change)
    ]
    metrics = {(each.variant, each.metric) for each in losses}
    targets = {(each.variant, each.target) for each in losses}

    def is_named(change: Change) -> bool:
        if (change.metric, change.variant, change.target) in cells:
            return True
        if change.verdict != "unchanged" or not change.interval or not change.unnoticed:
            return False
        is_harmed = (change.variant, change.target) in targets or (change.averaged and bool(losses))
        return is_harmed or ((change.variant, change.metric) in metrics and _is_a_loss(change))

    return list(filter(is_named, result.comparison.changes if result.comparison else []))


def _is_a_loss(change: Change) -> bool:
    moved = (change.head or 0) - (change.base or 0)
    return {"higher": moved < 0, "lower": moved > 0}.get(change.better, moved != 0)


def _up_to(change: Change, result: Result) -> AcceptedChange:
    place = change.model_dump(include={"metric", "variant", "target", "averaged"})
    if change.base is None or change.head is None:
        return AcceptedChange(**place)
    moved = far = change.head - change.base
    if change.interval:
        # Noise may have made a gain of what new samples show as a loss.
        worse = {"higher": 0, "lower": 1}.get(change.better) if change.unnoticed else None
        far = _rounded_outwards(change.interval[moved > 0 if worse is None else worse])
    # Entries add up, so this one holds only what the earlier ones of this change do not.
    earlier = (
        c
        for entry in result.accepted
        for c in entry.changes
        if c.model_dump(include=set(place)) == place
    )
    up_to = far - sum(each.up_to for each in earlier)
    base, head = (_short(each) if change.interval else each for each in (change.base, change.head))
    return AcceptedChange(**place, base=base, head=head, up_to=up_to)


def _rounded_outwards(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - _DIGITS + 1)
    return _short(math.copysign(math.ceil(abs(value) / step) * step, value))


def _short(value: float) -> float:
    return float(f"{value:.6g}")
