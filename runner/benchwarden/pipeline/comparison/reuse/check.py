"""Checks an earlier run's samples before a verdict relies on them.

A tool or a file outside git may have changed since. Running a few seeds again shows that. If a
program does not repeat itself by seed, ruling out a drift would take as many samples as the
comparison does, so its base is simply sampled again.
"""

import math
from collections.abc import Collection, Generator, Sequence
from typing import TypeVar

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.analysis.target_rows import metrics_used
from benchwarden.pipeline.comparison.stages import CannotRun
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.seeds import Seeds
from benchwarden.pipeline.planners.sampling import SAMPLED, is_sampled_by_count
from benchwarden.pipeline.planners.stages import BUILT_IN_SUBMIT, Batch, Move, Quota, Stages
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.records.rows import Part
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.tables.column_units import column_units
from benchwarden.tables.numbers import parse_number
from benchwarden.words import sample_name

T = TypeVar("T")

_FEWEST_OF_A_PAIR = 8
Cells = dict[str, list[str]]
"""The text of a sample's rows, by column. Each column ends with its units."""


def is_cacheable(test: Definition) -> bool:
    """Whether rerunning a few samples can validate a cached base.

    It cannot for a script's summary of all samples, nor if each sample is a separate case.
    """
    return is_sampled_by_count(test) and test.keys.samples > 1 and not test.keys.deterministic


def to_check(ordered: Sequence[T], count: int | None = None, fewest: int = 1) -> list[T]:
    """Choose `count` of the n samples, or else √n, evenly spread from the first to the last.

    The share of samples that must change to alter a verdict also falls with √n.
    """
    count = min(len(ordered), count or max(fewest, math.ceil(math.sqrt(len(ordered)))))
    return [ordered[at * (len(ordered) - 1) // max(count - 1, 1)] for at in range(count)]


class ReuseCheck:
    def __init__(self, test: Definition):
        self._test = test
        self.remark = ""
        """The sentences to append to the verdict if samples were dropped."""

    def holds(
        self, whose: str, stored: JournalState, commit_run: CommitRun, count: int | None = None
    ) -> Generator[float, None, bool]:
        """Whether a few of the stored samples repeat in `commit_run`. Raises CannotRun.

        `count` is the number of each target's samples to run again, if not √n.
        """
        if not is_sampled_by_count(self._test):
            return False
        keys = self._keys(stored, count)
        if not keys:
            return True
        planner = Rerun(self._test, stored, keys, commit_run)
        verdict = yield from commit_run.follow(planner)
        if verdict.state is State.ERROR:
            raise CannotRun("", verdict)
        why = planner.difference if verdict is SAMPLED else "its code no longer builds"
        if why and not self.remark:
            cause = "Something outside git changed, or the program does not repeat itself by seed."
            self.remark = f" The samples of {whose} were dropped, since {why}. {cause}"
        return not why

    def _keys(self, stored: JournalState, count: int | None) -> list[SampleKey]:
        """Choose samples of each target, from low values to high, as a change may affect only some.

        A resumed run chooses the same ones, since the samples that this run added are skipped.
        """
        by_cell: dict[Cell, list[SampleKey]] = {}
        for key in sorted(key for key in stored.outcomes if key.draw == 1):
            cell = Cell(key.variant, key.target)
            if not stored.is_reused or key.number <= stored.reused[cell]:
                by_cell.setdefault(cell, []).append(key)
        if not is_cacheable(self._test):
            # Only an accepted run gets here. Its two sides were measured together, and so fairly.
            every = [key for keys in by_cell.values() for key in keys]
            return to_check(every, fewest=_FEWEST_OF_A_PAIR)
        columns = _JudgedColumns(self._test)
        for keys in by_cell.values():
            keys.sort(key=lambda key: _sums(columns.of(stored, key)))
        return [key for keys in by_cell.values() for key in to_check(keys, count)]


def _sums(cells: Cells | None) -> list[float]:
    return [sum(filter(None, map(parse_number, column))) for column in (cells or {}).values()]


class _JudgedColumns:
    """The part of a sample's output that a verdict depends on. A timing column is no part of it."""

    def __init__(self, test: Definition):
        self._test, limits = test, test.limits()
        judged = [m for m in test.metrics.values() if m.better != "none" or limits.sides(m)]
        across = [each for each in judged if each.over == "targets"]
        judged += [used for each in across for used in metrics_used(test, each, test.metrics)]
        of_rows = [each for each in judged if each.over != "targets"]
        # A test's own measure does not say which columns it reads.
        self._reads_all = any(each.measure and each.measure.is_own for each in of_rows)
        self._names = sorted({name for each in of_rows for name in each.inputs(test.derived)})

    def of(self, journal: JournalState, key: SampleKey) -> Cells | None:
        """The judged columns of one sample. None if it failed."""
        outcome = journal.outcomes[key]
        if (table := outcome.table) is None:
            return None if outcome.problem else {}
        parameters = self._test.parameters(key.variant, key.target)
        part = Part(table, key, journal.planned[key].seed, parameters)
        names = table.names if self._reads_all else filter(part.own_column, self._names)
        units = column_units(table.names, table.text, table.units)
        return {
            name: [*part.text(name), *sorted(units.get(part.own_column(name) or "", ()))]
            for name in names
        }


class Rerun:
    """Plans the samples that are run again, and gives them their old seeds in `commit_run`."""

    def __init__(
        self,
        test: Definition,
        stored: JournalState,
        keys: Collection[SampleKey],
        commit_run: CommitRun,
    ):
        self.difference: str | None = None
        self._columns, self._stored = _JudgedColumns(test), stored
        # A key starts with the commit, which an accepted run's head does not share with this one.
        self._keys = {key[1:]: key for key in keys}
        self._unchecked = dict(self._keys)
        self._sampled = commit_run.workspace.as_defined
        self._other_seeds: Seeds = commit_run.seeds
        commit_run.seeds = self

    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        old = self._keys.get(key[1:])
        return self._stored.planned[old].seed if old else None

    def of_script(self, origin: Origin) -> int:
        return self._other_seeds.of_script(origin)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        origin = Origin(BUILT_IN_SUBMIT, 1)
        if origin in journal.batches:
            self._check(journal)
            return SAMPLED
        in_order = sorted(self._keys.values(), key=lambda key: key.number)
        last = {Cell(key.variant, key.target): key.number for key in in_order}
        command = self._sampled.keys.command or ""
        quotas = [Quota(command, [cell], number) for cell, number in last.items()]
        return Stages(self._sampled).building(journal) or Batch(origin, quotas)

    def gives_up(self, journal: JournalState) -> bool:
        self._check(journal)
        return bool(self.difference)

    def _check(self, journal: JournalState) -> None:
        for key in journal.outcomes:
            if not self.difference and (old := self._unchecked.pop(key[1:], None)):
                before, now = self._columns.of(self._stored, old), self._columns.of(journal, key)
                if before != now:
                    self.difference = f"{sample_name(key.number, key.target)} {_how(before, now)}"


def _how(before: Cells | None, now: Cells | None) -> str:
    if before is None or now is None:
        return "now fails" if now is None else "no longer fails"
    name = next(each for each in before | now if before.get(each) != now.get(each))
    return f"now gives another {name} with the same seed"
