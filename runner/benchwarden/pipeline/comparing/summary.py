"""A look as the verdict of a comparison, with the sentence that gives it."""

from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from benchwarden.pipeline.comparing.look import Doubt, Look
from benchwarden.pipeline.records.ledger import Cell
from benchwarden.result.comparison import FAILURE_RATE, Change, Comparison, Judgement, Spending
from benchwarden.result.ranking import largest_unnoticed
from benchwarden.result.wording import movement, open_loss, subject
from benchwarden.words import counted, listing

NOTHING_TO_JUDGE = (
    "No metric is judged against the base. Give one `better: higher`, `lower` or `same`."
)

_GRAVEST_FIRST = (*get_args(Judgement), None)
_NOTABLY_FASTER = 1.3


def summarise(
    look: Look, false_alarm: float, cleared: Collection[Cell] = (), spending: Spending | None = None
) -> Comparison:
    answers = [look.change(at, cleared) for at in range(len(look.questions))]
    changes = sorted(_graver_way(change for change, _ in answers), key=_gravity)
    doubts = [
        (change, doubt, question.unit)
        for (change, doubt), question in zip(answers, look.questions, strict=True)
        if doubt
    ]
    verdict = (changes[0].verdict if changes else None) or "inconclusive"
    alike = [change for change in changes if change.verdict == verdict]
    needed = None
    if verdict == "inconclusive":
        reason, needed = _why_not(doubts) if doubts else (NOTHING_TO_JUDGE, None)
    elif verdict == "unchanged":
        reason = _unchanged(alike)
    else:
        reason = _moved(alike, spending)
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
    return [min(two, key=lambda e: (_gravity(e)[0], -(e.unnoticed or 0))) for two in ways.values()]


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
