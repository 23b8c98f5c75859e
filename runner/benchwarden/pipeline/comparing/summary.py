"""A look as the verdict of a comparison, with the sentence that gives it."""

from collections.abc import Collection, Iterable, Sequence

from benchwarden.pipeline.comparing.look import Doubt, Look
from benchwarden.pipeline.judging.verdict import subject
from benchwarden.pipeline.records.ledger import Cell
from benchwarden.result.comparison import FAILURE_RATE, Change, Comparison, Finding, Spending
from benchwarden.words import counted, figure, listing

NOTHING_TO_JUDGE = (
    "No metric can be judged against the base. Give one `better: higher`, `lower` or `same`, "
    "and a number that a script records a `tolerance` too."
)

_GRAVEST_FIRST: tuple[Finding | None, ...] = ("regressed", "inconclusive", "improved", "unchanged")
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
        reason = _unchanged(alike, look.questions[0].metric.name)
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


def movement(change: Change) -> str:
    """'hit_rate of LJ13 fell from 0.8 to 0.1'."""
    base, head = change.base or 0, change.head or 0
    verb = "fell" if head < base else "rose"
    looks_worse = (head < base) == (change.better == "higher")
    is_against_the_mean = change.verdict == ("improved" if looks_worse else "regressed")
    if change.averaged and is_against_the_mean and change.better != "same":
        of_most = subject(change.model_copy(update={"target": "most targets"}))
        return f"{of_most} {'rose' if head < base else 'fell'}"
    return f"{_subject(change)} {verb} from {_short(base, head)} to {_short(head, base)}"


def left_open(changes: Sequence[Change], headline: str) -> str | None:
    """'a loss of up to 0.2 in hit_rate of LJ19': the largest of the headline metric's."""
    known = [each for each in changes if each.unnoticed and each.metric != FAILURE_RATE]
    known = [each for each in known if each.metric == headline] or known
    of_one = [each for each in known if each.metric == known[0].metric]
    if not (worst := max(of_one, key=lambda each: each.unnoticed or 0, default=None)):
        return None
    return f"a loss of up to {_short(worst.unnoticed or 0, 0)} in {_subject(worst)}"


def _graver_way(changes: Iterable[Change]) -> list[Change]:
    """A metric that must stay the same was asked about in both directions."""
    ways: dict[tuple[str, str, str, bool], list[Change]] = {}
    for each in changes:
        ways.setdefault((each.variant, each.target, each.metric, each.averaged), []).append(each)
    return [min(two, key=lambda e: (_gravity(e), -(e.unnoticed or 0))) for two in ways.values()]


def _gravity(change: Change) -> tuple[int, float]:
    rank = (*_GRAVEST_FIRST, None).index(change.verdict)
    return rank, (change.p_value or 0) if change.verdict == "regressed" else 0


def _moved(changes: Sequence[Change], spending: Spending | None) -> str:
    # One target's figures tell a reader more than an average does.
    first = next((each for each in changes if not each.averaged), changes[0])
    others = dict.fromkeys(_subject(each) for each in changes if each is not first)
    too = f", and {counted(len(others), 'other value')} {first.verdict} too" if others else ""
    if first.verdict == "improved":
        return f"This change makes the results better: {movement(first)}{too}."
    speed = (spending and spending.speedup) or 0
    faster = f"runs {speed:.1f} times as fast, but " if speed >= _NOTABLY_FASTER else ""
    return f"This change {faster}makes the results worse: {movement(first)}{too}."


def _unchanged(changes: Sequence[Change], headline: str) -> str:
    judged = [each for each in changes if not each.averaged and each.metric != FAILURE_RATE]
    if judged and all(each.tolerance for each in judged):
        return "This change leaves the results as good as they were, within their tolerances."
    noisy = [each for each in changes if each.method != "tolerance"]
    if loss := left_open(noisy, headline):
        return f"This change makes nothing measurably worse, though {loss} could go unnoticed."
    return "This change makes nothing worse."


def _why_not(doubts: Sequence[tuple[Change, Doubt, str]]) -> tuple[str, int | None]:
    change, doubt, unit = max(doubts, key=lambda each: (not each[1].needed, each[1].needed))
    others = listing(
        dict.fromkeys(_subject(e) for e, _, _ in doubts if _subject(e) != _subject(change)), limit=2
    )
    reason = f"Whether this change makes {_subject(change)} worse cannot be told: {doubt.why}."
    reason += f" Also open: {others}." if others else ""
    if not doubt.needed:
        return reason, None
    if unit != "sample":
        return f"{reason} About {counted(doubt.needed, unit)} would do.", None
    reason += f" `samples: {doubt.needed}` would do"
    no_noise = ", or `deterministic: true` if there is no noise" * (change.samples < 2)
    return f"{reason}{no_noise}.", doubt.needed


def _subject(change: Change) -> str:
    return f"the mean {subject(change)}" if change.averaged else subject(change)


def _short(value: float, beside: float) -> str:
    """Noisy numbers deserve few digits, unless more are needed to tell them apart."""
    is_clear = abs(value - beside) > 0.05 * abs(value) and 1e-3 <= abs(value) < 1000
    return f"{value:.3g}" if is_clear else figure(value, beside)
