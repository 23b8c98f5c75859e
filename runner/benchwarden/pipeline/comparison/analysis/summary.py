"""The verdict of a comparison, and the sentence that states it."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, get_args

from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour
from benchwarden.pipeline.comparison.analysis.hypothesis import Hypothesis
from benchwarden.pipeline.comparison.analysis.interim_analysis import (
    LIKELY_LOSS,
    NO_DIRECTION,
    ONE_DRAW,
    Doubt,
    InterimAnalysis,
)
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import (
    CASE_COUNT,
    FAILURE_RATE,
    Change,
    Comparison,
    Judgement,
    SeedDifference,
    Shift,
    Spending,
)
from benchwarden.result.phrases import movement, open_loss, shifted, subject
from benchwarden.result.ranked_findings import largest_unnoticed
from benchwarden.words import counted, listing

IDENTICAL = "The results are identical."
NOTHING_TO_JUDGE = (
    "No metric is judged against the base. Give one `better: higher`, `lower` or `same`."
)

_FILES_LEFT_OUT = "The files that `keep` chose were not compared."
_WORST_FIRST = (*get_args(Judgement), None)
_MOVES = (NO_DIRECTION.why, ONE_DRAW.why, LIKELY_LOSS.why)
_CLEAR_SHARE = 0.1
"""A metric must move at this share of the false-alarm rate to prove a change by itself.

Losses and gains each have the whole rate, so counting them all would more than double it.
"""
_NOTABLY_FASTER = 1.3
_TINY_SHARE, _NEAR_ZERO = 1e-5, 1e-9


def summarise(
    look: InterimAnalysis,
    false_alarm: float,
    cleared: Collection[Cell] = (),
    spending: Spending | None = None,
) -> Comparison:
    answers = [look.change(at, cleared) for at in range(len(look.hypotheses))]
    changes = sorted(_worse_direction(change for change, _ in answers), key=_severity)
    rows = [each for each in changes if each.is_row_count]
    if all(each.verdict in ("unchanged", None) for each in rows):
        changes = [each for each in changes if not each.is_row_count]
    other_rows = _other_rows([each for each in rows if each.verdict == "inconclusive"])
    doubts = [
        (change, doubt, hypothesis)
        for (change, doubt), hypothesis in zip(answers, look.hypotheses, strict=True)
        if doubt
    ]
    verdict = (changes[0].verdict if changes else None) or "inconclusive"
    alike = [change for change in changes if change.verdict == verdict]
    needed, behaviour = None, _behaviour(look)
    likely = [change for change, doubt, _ in doubts if doubt is LIKELY_LOSS]
    undirected = [change for change, doubt, _ in doubts if doubt is NO_DIRECTION]
    one_draw = [change for change, doubt, _ in doubts if doubt is ONE_DRAW]
    if verdict == "inconclusive" and other_rows:
        reason = f"This change cannot be compared with its base, since it gives {other_rows}"
    elif verdict == "inconclusive" and one_draw:
        causes = next(each.one_draw for each in look.hypotheses if each.one_draw)
        moved = f"{movement(one_draw[0])}, but {ONE_DRAW.why}"
        reason = f"Whether this change matters cannot be told: {moved}. {causes}"
    elif verdict == "inconclusive" and undirected:
        reason = _without_direction(undirected)
    elif verdict == "inconclusive" and likely:
        reason = _likely_worse(
            min(likely, key=lambda each: (each.averaged, each.p_value)), behaviour
        )
    elif verdict == "inconclusive":
        reason, needed = _why_not(doubts) if doubts else (NOTHING_TO_JUDGE, None)
    elif verdict == "unchanged":
        reason = _not_worse(alike, behaviour, look.behaviour)
    else:
        reason = _moved(alike, spending) + _if_tiny(look.regressions)
        reason += f" It also gives {other_rows}" if other_rows else ""
    return Comparison(
        verdict=verdict,
        reason=reason,
        false_alarm=false_alarm,
        changes=changes,
        samples_needed=needed,
        spending=spending,
        **behaviour._asdict(),
    )


class _BehaviourFields(NamedTuple):
    """The fields of a `Comparison` that say whether the results are identical or changed."""

    behaviour: str | None = None
    pairs: int = 0
    differing_pairs: int = 0
    could_differ: float | None = None
    first_difference: SeedDifference | None = None
    moved: Sequence[Shift] = ()


def _behaviour(look: InterimAnalysis) -> _BehaviourFields:
    if not (found := look.behaviour):
        return _BehaviourFields()
    pairs, differences = found.pairs, found.differences
    if found.is_identical(look.hypotheses):
        share = 1 - 0.025 ** (1 / pairs) if pairs and not found.is_deterministic else None
        return _BehaviourFields("identical", pairs, could_differ=share)
    answer = "same" if found.is_testable and not found.is_deterministic else None
    if found.shifts or (found.is_deterministic and differences):
        answer = "changed"
    elif _a_result_has_moved(look, found):
        is_clear = _a_result_has_moved(look.at_rate(_CLEAR_SHARE * found.rate), found)
        answer = "changed" if is_clear else None
    first = SeedDifference(**differences[0]._asdict()) if differences else None
    return _BehaviourFields(answer, pairs, len(differences), None, first, found.shifts)


def _a_result_has_moved(look: InterimAnalysis, behaviour: Behaviour) -> bool:
    return any(not behaviour.is_timing(each.metric.name) for each in look.moves)


def _not_worse(changes: Sequence[Change], found: _BehaviourFields, rows: Behaviour | None) -> str:
    if not rows or found.behaviour != "identical":
        change = f" It does change the results: {_what_moved(found)}." if found.moved else ""
        return _unchanged(changes) + change
    reason = IDENTICAL
    if found.could_differ:
        reason = (
            f"The results are identical on {counted(found.pairs, 'seed')}, so at most "
            f"{math.ceil(1000 * found.could_differ) / 10:g}% of all samples could still differ."
        )
    if rows.leaves_out_files:
        reason = f"{reason.replace('The results', 'The printed results')} {_FILES_LEFT_OUT}"
    if left_out := rows.left_out():
        names = listing(left_out, limit=3)
        reason += f" Only what is named like a timing or metadata differs: {names}."
    timings = [each for each in changes if each.base != each.head and not each.is_failure_rate]
    return f"{reason} {_unchanged(timings)}" if timings else reason


def _likely_worse(change: Change, found: _BehaviourFields) -> str:
    return (
        f"This change probably makes the results worse, though that is not proven: "
        f"{movement(change)}. It does change them: {_what_moved(found)}. "
        "A higher `max_samples` could decide it."
    )


def _what_moved(found: _BehaviourFields) -> str:
    first, *others = found.moved
    columns = dict.fromkeys(each.column for each in others if each.column != first.column)
    return shifted(first) + (f", and {listing(columns, limit=3)} moved too" if columns else "")


def key_of(change: Change) -> tuple[str, str, str, bool]:
    return change.variant, change.target, change.metric, change.averaged


def _worse_direction(changes: Iterable[Change]) -> list[Change]:
    """A two-sided metric was tested in both directions. Keep the more serious answer."""
    ways: dict[tuple[str, str, str, bool], list[Change]] = {}
    for each in changes:
        ways.setdefault(key_of(each), []).append(each)

    def urgency(change: Change) -> tuple[int, bool, float]:
        return _severity(change)[0], change.problem not in _MOVES, -(change.unnoticed or 0)

    return [min(two, key=urgency) for two in ways.values()]


def _severity(change: Change) -> tuple[int, bool, float]:
    """Losses and gains sort like a result's findings. The rest keep the test's order."""
    has_moved = change.verdict in ("regressed", "accepted", "improved")
    size = (change.size or 0) if has_moved else 0
    return _WORST_FIRST.index(change.verdict), change.averaged and has_moved, -size


def _moved(changes: Sequence[Change], spending: Spending | None) -> str:
    first = changes[0]
    # A mean over the targets would only repeat the same loss.
    named = {each.metric for each in changes if not each.averaged}
    others = [each for each in changes[1:] if not (each.averaged and each.metric in named)]
    verb = "moved" if first.verdict == "accepted" else first.verdict
    noun = "other case" if all(each.is_case_outcome for each in changes) else "other value"
    too = f", and {counted(len(others), noun)} {verb} too" if others else ""
    if first.verdict == "accepted":
        return f"This change does only what was accepted: {movement(first)}{too}."
    if first.verdict == "improved":
        return f"This change makes the results better: {movement(first)}{too}."
    speed = (spending and spending.speedup) or 0
    faster = f"runs {speed:.1f} times as fast, but " if speed >= _NOTABLY_FASTER else ""
    return f"This change {faster}makes the results worse: {movement(first)}{too}."


def _if_tiny(regressions: Sequence[Hypothesis]) -> str:
    """Name the tolerance that would allow losses which may be no more than numerical noise."""
    if not regressions or not all(map(_is_tiny, regressions)):
        return ""
    # Around a reference, the tolerance is also the largest distance that is allowed.
    largest = max(each.loss if each.reference is None else each.head for each in regressions)
    names = listing(dict.fromkeys(each.metric.name for each in regressions), limit=3)
    return (
        f" If that is numerical noise, `tolerance: {10.0 ** math.ceil(math.log10(2 * largest)):g}` "
        f"on {names} allows it, once the base has it too."
    )


def _is_tiny(hypothesis: Hypothesis) -> bool:
    size = max(abs(hypothesis.base), abs(hypothesis.head))
    if hypothesis.reference is not None:
        return (
            0 < hypothesis.loss <= size <= max(_TINY_SHARE * abs(hypothesis.reference), _NEAR_ZERO)
        )
    return hypothesis.loss > 0 and (hypothesis.loss <= _TINY_SHARE * size or size <= _NEAR_ZERO)


def _other_rows(changes: Sequence[Change]) -> str:
    if not changes:
        return ""
    first, *others = [each for each in changes if not each.averaged] or changes
    how = "fewer" if (first.head or 0) < (first.base or 0) else "more"
    how = "other" if first.metric.startswith(CASE_COUNT) else how
    too = f", and {counted(len(others), 'other count')} moved too" if others else ""
    return (
        f"{how} rows: the {movement(first).removeprefix('the ')}{too}. If the rows may differ, as "
        "with one for each iteration, `ignore: [rows]` in test.yml allows it, once the base has "
        "it too."
    )


def _without_direction(changes: Sequence[Change]) -> str:
    first = min(changes, key=lambda each: (each.averaged, -(each.size or 0)))
    has_risen = (first.head or 0) > (first.base or 0)
    loss, gain = ("lower", "higher") if has_risen else ("higher", "lower")
    others = dict.fromkeys(each.metric for each in changes if each.metric != first.metric)
    too = f" {listing(others, limit=3)} moved too, with no `better`." if others else ""
    return (
        f"This change moves the results: {movement(first)}, and the test does not say whether "
        f"that is worse. Give {first.metric} `better: {loss}` if it is, or `better: {gain}` if "
        f"it is a gain.{too}"
    )


def _unchanged(changes: Sequence[Change]) -> str:
    judged = [each for each in changes if not each.averaged and each.metric != FAILURE_RATE]
    if judged and all(each.tolerance for each in judged):
        return "This change leaves the results as good as they were, within their tolerances."
    if loss := next(map(open_loss, largest_unnoticed(changes)), None):
        return f"This change makes nothing measurably worse, though {loss} could go unnoticed."
    return "This change makes nothing worse."


def _why_not(doubts: Sequence[tuple[Change, Doubt, Hypothesis]]) -> tuple[str, int | None]:
    change, doubt, about = max(doubts, key=lambda each: (not each[1].needed, each[1].needed))
    others = listing(
        dict.fromkeys(subject(e) for e, _, _ in doubts if subject(e) != subject(change)), limit=2
    )
    question = "{} still passes" if change.is_case_outcome else "this change makes {} worse"
    reason = f"Whether {question.format(subject(change))} cannot be told: {doubt.why}."
    reason += f" Also open: {others}." if others else ""
    if not doubt.needed:
        return reason, None
    if about.unit != "sample":
        return f"{reason} About {counted(doubt.needed, about.unit)} would do.", None
    reason += f" `samples: {doubt.needed}` would do"
    may_be_exact = change.samples < 2 and not about.timing
    no_noise = ", or `deterministic: true` if there is no noise" if may_be_exact else ""
    return f"{reason}{no_noise}.", doubt.needed
