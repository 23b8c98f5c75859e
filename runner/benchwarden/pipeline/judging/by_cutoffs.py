"""The verdict without a base: cutoffs decide, and a miss by chance gets one second draw."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.judging.failures import count_expected
from benchwarden.pipeline.judging.measuring import closing_scripts
from benchwarden.pipeline.judging.scoring import Score, Scorer
from benchwarden.pipeline.judging.verdict import Verdict, all_ran, failed_checks, met, missed
from benchwarden.pipeline.records.ledger import Cell, Ledger, SecondDraw
from benchwarden.pipeline.records.requests import Fail
from benchwarden.result.model import ALL, DEFAULT_TARGET, MetricValue
from benchwarden.result.state import State
from benchwarden.words import counted


class Waivers(NamedTuple):
    """The cutoffs that a comparison sets aside."""

    short: Collection[Cell] = ()
    """These have fewer samples than the cutoffs were made for."""
    missed_by_base: Collection[tuple[str, Cell]] = ()
    """By metric and cell."""


_NONE = Waivers()


def judge(
    test: Definition, ledger: Ledger, debug: bool = False, waivers: Waivers = _NONE
) -> tuple[Verdict, SecondDraw | None]:
    """The verdict as things stand, and the second draw that is owed before it is final."""
    try:
        scorer = Scorer(test, ledger, debug)
        scores = _excuse(test, scorer, [_if_short(each, waivers) for each in scorer.scores()])
    except UserError as error:
        return Verdict(State.SCRIPT_FAILED, str(error)), None
    scores = [_if_inherited(each, waivers) for each in scores]
    misses = [each for each in scores if is_miss(each.value)]
    state, reason = _decide(test, ledger, scores, misses, debug)
    values = [score.value for score in scores]
    verdict = Verdict(state, reason, values, list(scorer.metrics.values()))
    if ledger.second_draw or test.keys.deterministic or _is_final(test, ledger, misses):
        return verdict, None
    return verdict, _second_draw(scorer, misses)


def is_miss(value: MetricValue) -> bool:
    return value.passed is False and not value.excused and not value.inherited


def _if_short(score: Score, waivers: Waivers) -> Score:
    value = score.value
    if not waivers.short or value.cutoff is None or value.value is None:
        return score
    if not any(Cell(value.variant, target) in waivers.short for target in score.members):
        return score
    return score._replace(value=value.model_copy(update={"passed": None, "not_needed": True}))


def _if_inherited(score: Score, waivers: Waivers) -> Score:
    value = score.value
    is_shared = (value.metric, (value.variant, value.target)) in waivers.missed_by_base
    if not (is_shared and is_miss(value) and value.value is not None):
        return score
    return score._replace(value=value.model_copy(update={"inherited": True}))


def _excuse(test: Definition, scorer: Scorer, scores: list[Score]) -> list[Score]:
    """`allowed_misses` counts per variant. It covers no aggregate, and no missing value."""
    judged: dict[str, set[str]] = defaultdict(set)
    missing: dict[str, set[str]] = defaultdict(set)
    candidates = []
    for at, (value, _, _) in enumerate(scores):
        if value.cutoff is None or value.target == ALL or scorer.metrics[value.metric].over:
            continue
        judged[value.variant].add(value.target)
        if value.passed is False:
            missing[value.variant].add(value.target)
            candidates.append(at)
    for at in candidates:
        value = scores[at].value
        allowed = test.keys.allowed_misses.count_of(len(judged[value.variant]))
        if value.value is not None and len(missing[value.variant]) <= allowed:
            scores[at] = scores[at]._replace(value=value.model_copy(update={"excused": True}))
    return scores


def _is_final(test: Definition, ledger: Ledger, misses: list[Score]) -> bool:
    """Whether no second draw could turn the test green, so that it would be wasted."""
    if any(ledger.requests(Fail)):
        return True
    if closing := closing_scripts(test):
        # Until they have run, they may yet give what is missing.
        return any(origin.stage in closing for origin in ledger.scripts)
    excusable = bool(test.keys.allowed_misses.number)
    return any(not s.by_chance and (s.value.value is None or not excusable) for s in misses)


def _second_draw(scorer: Scorer, misses: list[Score]) -> SecondDraw | None:
    unlucky = [each for each in misses if each.by_chance and each.value.cutoff is not None]
    cells = frozenset(Cell(s.value.variant, target) for s in unlucky for target in s.members)
    holdings = scorer.first.holdings
    # Rows that a script made for a target without samples come from the unnamed target's.
    sources = {Cell(c.variant, DEFAULT_TARGET) for c in cells if not holdings.has_samples(c)}
    cells |= {c for c in sources if holdings.is_unnamed(c.target) and holdings.has_samples(c)}
    scripts = any(scorer.first.needs_scripts(scorer.metrics[s.value.metric]) for s in unlucky)
    return SecondDraw(cells, scripts) if cells else None


def _decide(
    test: Definition, ledger: Ledger, scores: list[Score], misses: list[Score], debug: bool
) -> tuple[State, str]:
    counts = ledger.counts
    if debug:
        return State.MEASURED, f"A debug run of {counted(counts.done, 'sample')}: too few to judge."
    for _, failure in ledger.requests(Fail):
        return State.FAILED, failure.reason
    if certain := [s.value for s in misses if s.value.cutoff is not None or not s.by_chance]:
        if test.keys.model and certain[0].value is None:
            return State.FAILED, failed_checks(certain)
        allowance = test.keys.allowed_misses
        beyond = f" The test allows misses on {allowance} of its targets." * bool(allowance.number)
        return State.FAILED, missed(certain) + beyond
    if misses:
        mend = "It has no cutoff, so look at the samples, then mend the metric or the code."
        return State.INCONCLUSIVE, f"{missed([misses[0].value])} {mend}"
    if any(score.value.passed is not None for score in scores):
        return State.PASSED, met([score.value for score in scores])
    if scores and test.keys.expected_failures is None:
        return State.MEASURED, "There are no cutoffs to judge the metrics by."
    expected = count_expected(ledger)
    return State.PASSED, all_ran(counts.done, counts.failed, expected, len(test.scripts))
