"""A look as the verdict of a comparison, with the sentence that gives it."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from benchwarden.pipeline.comparison.analysis.hypothesis import Question
from benchwarden.pipeline.comparison.analysis.interim_analysis import (
    NO_DIRECTION,
    ONE_DRAW,
    Doubt,
    Look,
)
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import (
    CASE_COUNT,
    FAILURE_RATE,
    Change,
    Comparison,
    Judgement,
    Spending,
)
from benchwarden.result.phrases import movement, open_loss, subject
from benchwarden.result.ranked_findings import largest_unnoticed
from benchwarden.words import counted, listing

NOTHING_TO_JUDGE = (
    "No metric is judged against the base. Give one `better: higher`, `lower` or `same`."
)

_GRAVEST_FIRST = (*get_args(Judgement), None)
_MOVES = (NO_DIRECTION.why, ONE_DRAW.why)
_NOTABLY_FASTER = 1.3
_TINY_SHARE, _NEAR_ZERO = 1e-5, 1e-9


def summarise(
    look: Look, false_alarm: float, cleared: Collection[Cell] = (), spending: Spending | None = None
) -> Comparison:
    answers = [look.change(at, cleared) for at in range(len(look.questions))]
    changes = sorted(_graver_way(change for change, _ in answers), key=_gravity)
    rows = [each for each in changes if each.is_row_count]
    if all(each.verdict in ("unchanged", None) for each in rows):
        changes = [each for each in changes if not each.is_row_count]
    other_rows = _other_rows([each for each in rows if each.verdict == "inconclusive"])
    doubts = [
        (change, doubt, question.unit)
        for (change, doubt), question in zip(answers, look.questions, strict=True)
        if doubt
    ]
    verdict = (changes[0].verdict if changes else None) or "inconclusive"
    alike = [change for change in changes if change.verdict == verdict]
    needed = None
    undirected = [change for change, doubt, _ in doubts if doubt is NO_DIRECTION]
    one_draw = [change for change, doubt, _ in doubts if doubt is ONE_DRAW]
    if verdict == "inconclusive" and other_rows:
        reason = f"This change cannot be compared with its base, since it gives {other_rows}"
    elif verdict == "inconclusive" and one_draw:
        causes = next(each.one_draw for each in look.questions if each.one_draw)
        moved = f"{movement(one_draw[0])}, but {ONE_DRAW.why}"
        reason = f"Whether this change matters cannot be told: {moved}. {causes}"
    elif verdict == "inconclusive" and undirected:
        reason = _without_direction(undirected)
    elif verdict == "inconclusive":
        reason, needed = _why_not(doubts) if doubts else (NOTHING_TO_JUDGE, None)
    elif verdict == "unchanged":
        reason = _unchanged(alike)
    else:
        reason = _moved(alike, spending) + _if_tiny(look.regressions)
        reason += f" It also gives {other_rows}" * bool(other_rows)
    return Comparison(
        verdict=verdict,
        reason=reason,
        false_alarm=false_alarm,
        changes=changes,
        samples_needed=needed,
        spending=spending,
    )


def _graver_way(changes: Iterable[Change]) -> list[Change]:
    """A metric that must stay the same was asked about in both directions."""
    ways: dict[tuple[str, str, str, bool], list[Change]] = {}
    for each in changes:
        ways.setdefault((each.variant, each.target, each.metric, each.averaged), []).append(each)

    def urgency(change: Change) -> tuple[int, bool, float]:
        return _gravity(change)[0], change.problem not in _MOVES, -(change.unnoticed or 0)

    return [min(two, key=urgency) for two in ways.values()]


def _gravity(change: Change) -> tuple[int, bool, float]:
    """Losses and gains are in the order of a result's findings; the rest stay in the test's."""
    has_moved = change.verdict in ("regressed", "accepted", "improved")
    size = (change.size or 0) * has_moved
    return _GRAVEST_FIRST.index(change.verdict), change.averaged and has_moved, -size


def _moved(changes: Sequence[Change], spending: Spending | None) -> str:
    first = changes[0]
    # A mean over the targets tells of the same loss again.
    named = {each.metric for each in changes if not each.averaged}
    others = [each for each in changes[1:] if not (each.averaged and each.metric in named)]
    verb = "moved" if first.verdict == "accepted" else first.verdict
    too = f", and {counted(len(others), 'other value')} {verb} too" if others else ""
    if first.verdict == "accepted":
        return f"This change does only what was accepted: {movement(first)}{too}."
    if first.verdict == "improved":
        return f"This change makes the results better: {movement(first)}{too}."
    speed = (spending and spending.speedup) or 0
    faster = f"runs {speed:.1f} times as fast, but " if speed >= _NOTABLY_FASTER else ""
    return f"This change {faster}makes the results worse: {movement(first)}{too}."


def _if_tiny(regressions: Sequence[Question]) -> str:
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


def _is_tiny(question: Question) -> bool:
    size = max(abs(question.base), abs(question.head))
    if question.reference is not None:
        return 0 < question.loss <= size <= max(_TINY_SHARE * abs(question.reference), _NEAR_ZERO)
    return question.loss > 0 and (question.loss <= _TINY_SHARE * size or size <= _NEAR_ZERO)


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
    for loss in map(open_loss, largest_unnoticed(changes)):
        return f"This change makes nothing measurably worse, though {loss} could go unnoticed."
    return "This change makes nothing worse."


def _why_not(doubts: Sequence[tuple[Change, Doubt, str]]) -> tuple[str, int | None]:
    change, doubt, unit = max(doubts, key=lambda each: (not each[1].needed, each[1].needed))
    others = listing(
        dict.fromkeys(subject(e) for e, _, _ in doubts if subject(e) != subject(change)), limit=2
    )
    reason = f"Whether this change makes {subject(change)} worse cannot be told: {doubt.why}."
    reason += f" Also open: {others}." if others else ""
    if not doubt.needed:
        return reason, None
    if unit != "sample":
        return f"{reason} About {counted(doubt.needed, unit)} would do.", None
    reason += f" `samples: {doubt.needed}` would do"
    no_noise = ", or `deterministic: true` if there is no noise" * (change.samples < 2)
    return f"{reason}{no_noise}.", doubt.needed
