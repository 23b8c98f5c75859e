"""What can be accepted, the entry that accepts a result, and the result once it is accepted."""

import math
from collections.abc import Sequence
from datetime import date

from benchwarden.errors import UserError
from benchwarden.result.acceptance import Acceptance, AcceptedChange, AcceptedFile
from benchwarden.result.acceptance_coverage import accepted_for
from benchwarden.result.comparison import Change
from benchwarden.result.file_phrases import what_differs
from benchwarden.result.files import FileCheck
from benchwarden.result.finding import Kind, Place
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.phrases import MIXED_UNITS, OTHER_SAMPLES, missed
from benchwarden.result.ranked_findings import MAX_PER_KIND, RawFinding, place_of, rank_result
from benchwarden.result.state import Outcome, State
from benchwarden.words import counted, sentence

_DIGITS = 3
_MARGIN_FOR_UNKNOWN_NOISE = 1.5
_BLOCKING = ("regressed", "inconclusive")
_ACCEPTABLE_STATES = (State.FAILED, State.INCONCLUSIVE)

Values = dict[Place | None, MetricValue]


def acceptance_of(result: Result, reason: str, today: date, by: str | None = None) -> Acceptance:
    """The entry that accepts the result. Raises UserError if it would not clear a new run.

    `by` is a person in the App. Their word clears this one result, so nothing is refused.
    """
    found = [each for each in rank_result(result) if each.kind.state in _ACCEPTABLE_STATES]
    if not by:
        _check_acceptable(result, found)
        found = _acceptable(result, found)
    changes = [_accepted_change(change, result) for change in _changes_to_accept(result, found)]
    compared = {_key(each) for each in changes}
    values = (each.about for each in found if by and isinstance(each.about, MetricValue))
    misses = (_accepted_miss(value, result) for value in values if _key(value) not in compared)
    unjudged = result.goalposts.unjudged if result.goalposts else []
    known = {edit for entry in result.accepted for edit in entry.edits}
    return Acceptance(
        reason=reason,
        date=today,
        by=by,
        run=result.run.id,
        changes=[*changes, *filter(None, misses)],
        files=list({each.path: _accepted_file(each) for each in files_to_accept(result)}.values()),
        edits=[edit for edit in unjudged if edit not in known],
        base_cannot_run=any(each.kind is Kind.NO_BASE for each in found),
    )


def files_to_accept(result: Result) -> list[FileCheck]:
    checks = result.files.checks if result.files else []
    return [each for each in checks if each.outcome not in ("accepted", "unmatched")]


def _accepted_file(check: FileCheck) -> AcceptedFile:
    change, first = what_differs(check.difference), check.outcome == "no reference"
    return AcceptedFile(path=check.path, sha256=check.head, change=change, first=first)


def accepted_reason(entries: Sequence[Acceptance], findings: Sequence[str]) -> str:
    """The verdict's sentences for findings that the entries accept."""
    reason = " ".join(dict.fromkeys(sentence(entry.reason) for entry in entries))
    reason += f" This is accepted: {findings[0]}" if findings else ""
    if others := len(findings[1:]):
        reason += f" So {'are' if others > 1 else 'is'} {counted(others, 'other finding')}."
    return reason


def with_accepted(result: Result, entries: Sequence[Acceptance]) -> Result:
    """The result with all that kept it red accepted, for the reasons of the entries."""
    cleared = [
        each.model_copy(update={"kind": Kind.ACCEPTED, "command": None})
        for each in result.findings
        if each.kind.state
    ]
    reason = accepted_reason(entries, [each.text for each in cleared])
    comparison = result.comparison
    if comparison and comparison.verdict in _BLOCKING:
        update = {"verdict": "accepted", "reason": reason, "samples_needed": None}
        comparison = comparison.model_copy(update=update)
    if comparison:
        changes = [
            each.model_copy(update={"verdict": "accepted"}) if each.verdict in _BLOCKING else each
            for each in comparison.changes
        ]
        comparison = comparison.model_copy(update={"changes": changes})
    if files := result.files:
        checks = [
            each.model_copy(update={"outcome": "accepted"}) if each.outcome == "changed" else each
            for each in files.checks
        ]
        files = files.model_copy(update={"checks": checks})
    accepted = {"outcome": Outcome.ACCEPTED}
    return result.model_copy(
        update={
            "state": State.ACCEPTED,
            "reason": reason,
            "findings": cleared[:MAX_PER_KIND] + [e for e in result.findings if not e.kind.state],
            "comparison": comparison,
            "files": files,
            "metrics": [
                each.model_copy(update=accepted) if each.outcome < Outcome.ACCEPTED else each
                for each in result.metrics
            ],
            "accepted": result.accepted + [e for e in entries if e not in result.accepted],
        }
    )


def _check_acceptable(result: Result, found: list[RawFinding]) -> None:
    name, base = result.test, (result.run.base or "")[:12]
    if result.state not in _ACCEPTABLE_STATES:
        hint = " Only a scientific failure or doubt can be." if result.state.exit_code else ""
        raise UserError(
            f"the state of {name} is '{result.state}', so there is nothing to accept.{hint}"
        )
    if result.run.targets:
        raise UserError(
            "a partial run cannot show all that the change does. Run it again without --target."
        )
    if not (base or result.files) or result.bisection:
        raise UserError(
            f"this result has no base. Run `{result.command('run')} --base REV`, "
            f"or set new cutoffs with `{result.command('calibrate')}`."
        )
    if not found or any(each.kind in (Kind.FAIL, Kind.NO_VALUE) for each in result.findings):
        raise UserError(
            f"a crash, a missing value or a script's `fail` cannot be accepted. {result.reason}"
        )
    if value := next(filter(has_mixed_units, result.metrics), None):
        raise UserError(f"accepting would not clear this. {missed([value])}")
    if result.comparison and result.comparison.left_open:
        raise UserError(
            "the comparison stopped early, and left some values open. "
            f"First run `{result.command('run')} --base {base} --full`."
        )


def has_mixed_units(value: MetricValue) -> bool:
    return value.outcome is Outcome.UNDECIDED and (value.problem or "").startswith(MIXED_UNITS)


def unacceptable_values(result: Result) -> Values:
    """The values that stay red whatever an entry says, since no comparison bears on them."""
    comparison = result.comparison
    changes = comparison.changes if comparison else []
    compared = {_key(each) for each in changes if not each.averaged}
    waives_the_base = comparison and comparison.base_problem
    is_new = result.goalposts and result.goalposts.is_new

    def stays_red(value: MetricValue) -> bool:
        if has_mixed_units(value):
            return True
        if value.outcome not in (Outcome.MISSED, Outcome.UNDECIDED) or value.value is None:
            return False
        if value.cutoff is None or (value.problem or "").startswith(OTHER_SAMPLES):
            return True
        may_be_the_bases = waives_the_base and not (value.line or is_new)
        return _key(value) not in compared and not may_be_the_bases

    return {place_of(each): each for each in result.metrics if stays_red(each)}


def _acceptable(result: Result, found: list[RawFinding]) -> list[RawFinding]:
    stuck = unacceptable_values(result)
    rest = [e for e in found if isinstance(e.about, Change) or place_of(e.about) not in stuck]
    if not rest:
        raise UserError(
            f"accepting would not clear this. {missed(list(stuck.values()))} Fix the code, "
            f"or make new cutoffs with `{result.command('calibrate')}`."
        )
    return rest


def _changes_to_accept(result: Result, found: list[RawFinding]) -> list[Change]:
    """The changes that were found, and those that new samples could show to be the same loss."""
    cells = {_key(each.about) for each in found if isinstance(each.about, Change | MetricValue)}
    losses = [
        each.about
        for each in found
        if isinstance(each.about, Change)
        and (each.kind is Kind.REGRESSION or each.about.is_row_count)
    ]
    metrics = {(each.variant, each.metric) for each in losses}
    losses = [each for each in losses if not each.is_row_count]
    targets = {(each.variant, each.target) for each in losses}

    def is_named(change: Change) -> bool:
        if _key(change) in cells:
            return True
        if change.verdict != "unchanged" or not change.interval or not change.unnoticed:
            return False
        is_harmed = (change.variant, change.target) in targets or (change.averaged and bool(losses))
        return is_harmed or ((change.variant, change.metric) in metrics and _is_a_loss(change))

    return list(filter(is_named, result.comparison.changes if result.comparison else []))


def _key(about: Change | AcceptedChange | MetricValue) -> tuple[str, str, str]:
    return about.metric, about.variant, about.target


def _is_a_loss(change: Change) -> bool:
    moved = (change.head or 0) - (change.base or 0)
    return {"higher": moved < 0, "lower": moved > 0}.get(change.better, moved != 0)


def _accepted_change(change: Change, result: Result) -> AcceptedChange:
    place = change.model_dump(include={"metric", "variant", "target", "averaged"})
    if change.base is None or change.head is None:
        return AcceptedChange(**place)
    moved = far = change.head - change.base
    if change.interval:
        # Noise may have made a gain of what new samples show as a loss.
        worse = {"higher": 0, "lower": 1}.get(change.better) if change.unnoticed else None
        far = _rounded_outwards(change.interval[moved > 0 if worse is None else worse])
    elif change.problem and not result.definition.deterministic:
        far = _rounded_outwards(_MARGIN_FOR_UNKNOWN_NOISE * moved)
    # Entries add up, so this one holds only what the earlier ones of this change do not.
    up_to = far - sum(each.up_to for each in accepted_for(change, result.accepted))
    base, head = (
        _rounded(each) if change.interval else each for each in (change.base, change.head)
    )
    return AcceptedChange(**place, base=base, head=head, up_to=up_to)


def _accepted_miss(value: MetricValue, result: Result) -> AcceptedChange | None:
    """Accept a miss that was not compared, from its cutoff on. The draws estimate its noise."""
    if value.value is None or value.cutoff is None:
        return None
    misses = [each - value.cutoff for each in (value.value, *value.draws) if each is not None]
    far = max(misses, key=abs)
    if not result.definition.deterministic:
        far += math.copysign(max(abs(far) / 2, 2 * (max(misses) - min(misses))), far)
    place = value.model_dump(include={"metric", "variant", "target"})
    up_to = far if math.isfinite(far) else 0.0
    return AcceptedChange(**place, base=value.cutoff, head=value.value, up_to=up_to)


def _rounded_outwards(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - _DIGITS + 1)
    return _rounded(math.copysign(math.ceil(abs(value) / step) * step, value))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
