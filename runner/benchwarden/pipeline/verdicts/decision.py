"""A test's verdict from its values and, with a base, its comparison."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from benchwarden.definitions.cutoffs.comments import CutoffUnits, calibrated_samples
from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.records.journal_state import Cell, JournalState, SecondDraw
from benchwarden.pipeline.verdicts.calibrated_rows import other_rows
from benchwarden.pipeline.verdicts.failures import CellFailures
from benchwarden.pipeline.verdicts.metric_units import in_unit
from benchwarden.pipeline.verdicts.metric_values import closing_scripts
from benchwarden.pipeline.verdicts.reasons import reason_for
from benchwarden.pipeline.verdicts.scores import Score, Scorer, cells_read
from benchwarden.pipeline.verdicts.verdict import JudgedFiles, Verdict
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Change, Comparison, DefinitionEdits
from benchwarden.result.model import ALL, DEFAULT_TARGET, MetricValue
from benchwarden.result.phrases import OTHER_SAMPLES, OTHER_UNIT
from benchwarden.result.ranked_findings import rank, state_of
from benchwarden.result.state import Outcome, State
from benchwarden.tables.formats.junit import PASSED
from benchwarden.words import counted, listing

_MOST_ERRORS = 20_000
"""Standard errors that are only shown are estimated for this many values, the worst first."""


class BaseEvidence(NamedTuple):
    """What a run with a base knows in addition to the head's values."""

    comparison: Comparison | None = None
    edits: DefinitionEdits | None = None
    accepted: Sequence[Acceptance] = ()
    short: Collection[Cell] = ()
    """The cells that stopped early, with fewer samples than their cutoffs need."""
    review: Callable[[Sequence[Score]], list[MetricValue]] | None = None
    """Gives missed cutoffs their outcomes in the light of the base."""


def judge(
    test: Definition,
    journal: JournalState,
    rate: float,
    debug: bool = False,
    against: BaseEvidence | None = None,
    files: JudgedFiles | None = None,
) -> tuple[Verdict, SecondDraw | None]:
    """The verdict so far, and the second draw that must run before it is final."""
    known = against or BaseEvidence()
    try:
        scorer = Scorer(test, journal, debug, rate)
        scores = _applicable(test, scorer, known.short)
        if known.short and known.comparison and known.comparison.behaviour == "identical":
            scores = [_unless_met(each) for each in scores]
        if not (known.comparison and known.comparison.changes):  # else it compares the rows
            scores = _on_the_same_rows(scores, other_rows(test, scorer.first.cell_rows))
        scores = _reviewed(_excuse(test, scorer, scores), known)
    except UserError as error:
        return Verdict(State.SCRIPT_FAILED, str(error)), None
    if journal.counts.failed:
        scores, known = _with_failures(scorer, scores, known, CellFailures(journal))
    values, metrics = [score.value for score in scores], list(scorer.metrics.values())
    if debug:
        reason = f"A debug run of {counted(journal.counts.done, 'sample')}: too few to judge."
        return Verdict(State.MEASURED, reason, values, metrics), None
    for at in sorted(range(len(values)), key=lambda at: values[at].outcome)[:_MOST_ERRORS]:
        values[at] = scorer.with_errors(scores[at])
    of_files = files.comparison if files else None
    found = rank(
        values, journal.script_failures, known.comparison, known.edits, known.accepted, of_files
    )
    state = state_of(found)
    is_judged = against or test.keys.expected_failures or any(v.cutoff is not None for v in values)
    is_judged = is_judged or bool(files) or test.keys.read.is_suite
    state = State.MEASURED if state is State.PASSED and values and not is_judged else state
    reason = reason_for(
        state, found, test, journal, values, known.comparison, known.accepted, of_files
    )
    if state is State.PASSED and not against and (unlisted := _unlisted_cases(test, values)):
        state = State.INCONCLUSIVE
        reason = (
            f"No case failed, but `cutoffs` does not list {listing(unlisted, limit=3)}. "
            "Without a base, only that list shows when a case is lost."
        )
    if muted := sorted(test.muted - test.left_out):
        reason += f" Muted, and so not judged: {listing(muted, limit=3)}."
    verdict = Verdict(
        state, reason, values, metrics, comparison=known.comparison, files=files, muted=muted
    )
    misses = [each for each in scores if _is_open(each)]
    has_regressed = known.comparison and known.comparison.verdict == "regressed"
    may_draw = not (journal.second_draw or test.is_exact or has_regressed)
    if not may_draw or _is_final(test, journal, misses):
        return verdict, None
    return verdict, _second_draw(scorer, misses)


def _with_failures(
    scorer: Scorer, scores: list[Score], against: BaseEvidence, failures: CellFailures
) -> tuple[list[Score], BaseEvidence]:
    """Note on each value and change how many of its samples failed. No outcome depends on it."""
    read: dict[tuple[str, str, str], set[Cell]] = defaultdict(set)
    marked = []
    for score in scores:
        value = score.value
        cells = cells_read(scorer.metrics[value.metric], value.variant, score.members)
        for target in (value.target, ALL):
            read[value.metric, value.variant, target] |= cells
        count = failures.among(cells)
        marked.append(_with(score, failures=count) if count else score)

    def noted(change: Change) -> Change:
        own = {Cell(change.variant, change.target)}
        count = failures.among(read.get((change.metric, change.variant, change.target), own))
        return change.model_copy(update={"failures": count}) if count else change

    if comparison := against.comparison:
        comparison = comparison.model_copy(update={"changes": [*map(noted, comparison.changes)]})
    return marked, against._replace(comparison=comparison)


def _unlisted_cases(test: Definition, values: Sequence[MetricValue]) -> list[str]:
    if not test.keys.read.is_suite:
        return []
    listed = {target for target, _ in (test.cutoffs.rows if test.cutoffs else ())}
    return sorted({each.target for each in values if each.metric == PASSED} - listed)


def _is_open(score: Score) -> bool:
    """Whether a better draw would help."""
    value = score.value
    if score.allows_for_noise and value.outcome is Outcome.UNDECIDED:
        return False
    is_beyond = value.value is None or not value.bounds.met_by(value.value, value.reference)
    return value.outcome <= Outcome.UNDECIDED and is_beyond


def _applicable(test: Definition, scorer: Scorer, short: Collection[Cell]) -> list[Score]:
    """Cutoffs hold only for the number of samples and the unit that they were made for."""
    made_for, samples = calibrated_samples(test.cutoffs) or test.declared_samples, test.keys.samples
    scores, units = list(scorer.scores()), CutoffUnits(test.cutoffs)
    for at, score in enumerate(scores):
        value, metric = score.value, scorer.metrics[score.value.metric]
        if value.cutoff is None or value.value is None:
            continue
        # More samples only narrow the scatter, unless the measure grows with their number.
        grows = not metric.measure or metric.measure.depends_on_size
        is_short = short and any(
            c in short for c in cells_read(metric, value.variant, score.members)
        )
        old_unit = units.other_than(value.unit, value.metric, (value.variant, value.target))
        if old_unit and not score.allows_for_noise:
            now = f"they are now printed {in_unit(value.unit)}"
            problem = f"{OTHER_UNIT} {old_unit}, and {now}"
            scores[at] = _undecided(score, problem)._replace(by_chance=False)
        elif score.allows_for_noise:
            place = (value.metric, value.variant, value.target, False)
            if is_short and grows:
                problem = "the sampling stopped early, and more samples would move it"
                scores[at] = _undecided(score, problem)
            elif value.outcome is Outcome.UNDECIDED and place in test.accepted:
                scores[at] = _with(score, outcome=Outcome.ACCEPTED)
        elif is_short:
            scores[at] = _with(score, outcome=Outcome.NOT_NEEDED)
        elif (
            value.line
            and (test.overridden_samples or not test.keys.deterministic)
            and (samples < made_for or (samples > made_for and grows))
        ):
            problem = f"{OTHER_SAMPLES} {counted(made_for, 'sample')}, not {samples:,}"
            scores[at] = _undecided(score, problem)._replace(by_chance=False)
    return scores


def _unless_met(score: Score) -> Score:
    """Identical results are as near to a reference as the base's, however few samples show it."""
    is_open = score.allows_for_noise and score.value.outcome is Outcome.UNDECIDED
    return _with(score, outcome=Outcome.NOT_NEEDED, problem=None) if is_open else score


def _on_the_same_rows(scores: list[Score], problems: Mapping[Cell, str]) -> list[Score]:
    """A cutoff that is met on other rows proves nothing."""

    def checked(score: Score) -> Score:
        cells = (Cell(score.value.variant, target) for target in score.members)
        problem = next(filter(None, map(problems.get, cells)), None)
        if problem and score.value.line and score.value.passed:
            return _undecided(score, problem)
        return score

    return list(map(checked, scores)) if problems else scores


def _reviewed(scores: list[Score], against: BaseEvidence) -> list[Score]:
    if against.review:
        missed = [at for at, each in enumerate(scores) if each.value.outcome is Outcome.MISSED]
        for at, value in zip(missed, against.review([scores[at] for at in missed]), strict=True):
            scores[at] = scores[at]._replace(value=value)
    return scores


def _undecided(score: Score, problem: str) -> Score:
    return _with(score, outcome=Outcome.UNDECIDED, problem=problem)


def _with(score: Score, **fields: object) -> Score:
    return score._replace(value=score.value.model_copy(update=fields))


def _excuse(test: Definition, scorer: Scorer, scores: list[Score]) -> list[Score]:
    """`allowed_misses` counts per variant. It covers no aggregate, and no missing value."""
    judged: dict[str, set[str]] = defaultdict(set)
    missing: dict[str, set[str]] = defaultdict(set)
    candidates = []
    for at, (value, *_) in enumerate(scores):
        if value.cutoff is None or value.target == ALL or scorer.metrics[value.metric].over:
            continue
        judged[value.variant].add(value.target)
        if value.outcome <= Outcome.MISSING:
            missing[value.variant].add(value.target)
            candidates.append(at)
    for at in candidates:
        value = scores[at].value
        allowed = test.keys.allowed_misses.count_of(len(judged[value.variant]))
        allowed = min(allowed, len(judged[value.variant]) - 1)  # or the cutoffs would judge nothing
        if value.value is not None and len(missing[value.variant]) <= allowed:
            scores[at] = _with(scores[at], outcome=Outcome.EXCUSED)
    return scores


def _is_final(test: Definition, journal: JournalState, misses: list[Score]) -> bool:
    """Whether no second draw could turn the test green, so that it would be wasted."""
    if journal.script_failures:
        return True
    if closing := closing_scripts(test):
        # Until they have run, they may yet give what is missing.
        return any(origin.stage in closing for origin in journal.scripts)
    excusable = bool(test.keys.allowed_misses.number)
    return any(not s.by_chance and (s.value.value is None or not excusable) for s in misses)


def _second_draw(scorer: Scorer, misses: list[Score]) -> SecondDraw | None:
    unlucky = [each for each in misses if each.by_chance and each.value.cutoff is not None]
    cells = frozenset[Cell]().union(
        *(cells_read(scorer.metrics[s.value.metric], s.value.variant, s.members) for s in unlucky)
    )
    cell_rows = scorer.first.cell_rows
    # Rows that a script made for a target without samples come from the unnamed target's.
    sources = {Cell(c.variant, DEFAULT_TARGET) for c in cells if not cell_rows.has_samples(c)}
    cells |= {c for c in sources if cell_rows.is_unnamed(c.target) and cell_rows.has_samples(c)}
    scripts = any(scorer.first.needs_scripts(scorer.metrics[s.value.metric]) for s in unlucky)
    return SecondDraw(cells, scripts) if cells else None
