"""What failed samples mean for a test."""

import math
from collections import Counter
from collections.abc import Collection, Iterator

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.worker.system import describe_status
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.comparison import FailureCount
from benchwarden.result.failure_causes import first_of_commonest
from benchwarden.result.state import State
from benchwarden.words import counted, listing, sample_name, sentence

FAILURES_TO_GIVE_UP = 10
_NOT_THE_MODEL = describe_status(PlatformError.exit_code)
"""How `test-model` ends when a download, the network or the machine failed."""


def failed_keys(test: Definition, journal: JournalState) -> Iterator[SampleKey]:
    """The failed samples in the planned order, with the unexpected ones first."""
    for expected in (False, True):
        for key in journal.planned:
            outcome = journal.outcomes.get(key)
            if outcome and outcome.problem and (key.target in test.expected_failures) == expected:
                yield key


class CellFailures:
    """How many of each cell's samples ended, and how many of those failed."""

    def __init__(self, journal: JournalState):
        outcomes = journal.outcomes if journal.counts.failed else {}
        self.ended = Counter(map(Cell.of, outcomes))
        self._failed = Counter(Cell.of(key) for key, outcome in outcomes.items() if outcome.problem)

    def among(self, cells: Collection[Cell]) -> FailureCount | None:
        if not (failed := sum(self._failed[cell] for cell in cells)):
            return None
        return FailureCount(failed=failed, of=sum(self.ended[cell] for cell in cells))


def count_expected(journal: JournalState) -> int:
    return journal.counts.failed - journal.failed.total()


def unexpected_passes(test: Definition, journal: JournalState) -> list[str]:
    listed = [key for key in journal.planned if key.target in test.expected_failures]
    outcomes = journal.outcomes
    unproven = {key.target for key in listed if key not in outcomes or outcomes[key].problem}
    return list(dict.fromkeys(key.target for key in listed if key.target not in unproven))


def script_failure(journal: JournalState) -> Verdict | None:
    """The verdict if a script has called `fail`."""
    reasons = journal.script_failures
    return Verdict(State.FAILED, reasons[0]) if reasons else None


class Strict:
    """Fails a test that exceeds its `allowed_failed_samples`."""

    def __init__(self, test: Definition, in_full: int = 0):
        """`in_full` is the number of samples that a sequential run has if it never stops early."""
        self._test, self._in_full = test, in_full

    def verdict(self, journal: JournalState) -> Verdict | None:
        return _beyond(self._allowed(journal), self._test, journal)

    def gives_up(self, journal: JournalState) -> bool:
        """Give up only once the verdict is certain, so that giving up never turns a test red."""
        return bool(_never_worked(journal)) and journal.failed.total() > self._allowed(journal)

    def _allowed(self, journal: JournalState) -> int:
        allowance, planned = self._test.keys.allowed_failed_samples, len(journal.planned)
        allowed = allowance.count_of(max(planned, self._in_full))
        if 0 < self._in_full < planned:  # a number of failures is meant for `samples`, not for more
            times = journal.first_draw().total() / self._in_full
            return max(allowed, math.ceil(allowance.count_of(self._in_full) * times))
        return allowed


class Lenient:
    """The rule for a base or a bisected commit, which fails only if no sample succeeds."""

    def __init__(self, test: Definition):
        self._test = test

    def verdict(self, journal: JournalState) -> Verdict | None:
        return None if journal.succeeded.total() else _beyond(0, self._test, journal)

    def gives_up(self, journal: JournalState) -> bool:
        return False


FailureRule = Strict | Lenient


def _never_worked(journal: JournalState) -> list[str]:
    """The variants whose command, at some stage, has done nothing but fail."""
    return [
        variant
        for (origin, variant), count in journal.failed.items()
        if count >= FAILURES_TO_GIVE_UP and not journal.succeeded[origin, variant]
    ]


def _beyond(allowed: int, test: Definition, journal: JournalState) -> Verdict | None:
    """The verdict if more samples failed than are allowed to."""
    if (failed := journal.failed.total()) <= allowed:
        return None
    keys = [key for key in failed_keys(test, journal) if key.target not in test.expected_failures]
    ends = [(Cell.of(e), str(journal.outcomes[e].problem), journal.outcomes[e].log) for e in keys]
    told = keys[first_of_commonest(ends, map(Cell.of, journal.outcomes))]
    cause = f"{sample_name(told.number, told.target)}: {journal.outcomes[told].problem}"
    is_new_crash = test.keys.expected_failures is not None
    if journal.has_pending:
        which = f" of {listing(_never_worked(journal))}" if len(test.variants) > 1 else ""
        reason = f"The first samples{which} all failed, so the rest were not run."
    elif is_new_crash:
        targets = dict.fromkeys(key.target for key in keys)
        reason = f"{counted(len(targets), 'target')} newly failed: {listing(targets)}."
    else:
        may = f", and only {allowed:,} may" if allowed else ""
        reason = f"{failed:,} of {counted(len(journal.planned), 'sample')} failed{may}."
    state = State.FAILED if is_new_crash else State.SCRIPT_FAILED
    if test.keys.model and all(
        str(journal.outcomes[key].problem).partition(",")[0] == _NOT_THE_MODEL for key in keys
    ):
        state = State.ERROR
    return Verdict(state, f"{reason} {sentence(cause)}", retry_samples=not is_new_crash)
