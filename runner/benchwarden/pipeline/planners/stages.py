"""The moves that a planner can return, and the next one that each of a test's stages needs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Protocol

from benchwarden.definitions.command import in_shell
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.definitions.schema import MAX_SAMPLES
from benchwarden.errors import UserError
from benchwarden.pipeline.records.batches import Batching, RunOnBatch
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin, SecondDraw
from benchwarden.pipeline.records.requests import Submit
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import DEFAULT_TARGET

_DEBUG_SIZE = 2
"""The number of targets in a debug run, and of samples per target."""

BUILT_IN_SUBMIT = "submit"


class Quota(NamedTuple):
    """A number of further samples of a command, for each of the cells."""

    command: str
    cells: Sequence[Cell]
    samples: int


class Batch(NamedTuple):
    origin: Origin
    quotas: list[Quota]


class ScriptMove(NamedTuple):
    script: Script
    draw: int


Move = Batch | ScriptMove | RunOnBatch | SecondDraw


class Planner(Protocol):
    def next_move(self, journal: JournalState) -> Move | Verdict:
        """It is called whenever no sample is running."""

    def gives_up(self, journal: JournalState) -> bool:
        """Whether the remaining samples would be wasted. It is called while samples run."""


def sized(test: Definition, debug: bool) -> Definition:
    """The test, cut down if this is a debug run."""
    if not debug:
        return test
    keys = test.keys.model_copy(update={"samples": min(test.keys.samples, _DEBUG_SIZE)})
    kept = dict(islice(test.targets.items(), _DEBUG_SIZE))
    left_out = test.left_out | (test.targets.keys() - kept)
    return replace(test, keys=keys, targets=kept, left_out=left_out)


class Stages:
    def __init__(self, test: Definition, debug: bool = False):
        """`test` is `sized` already. `debug` limits what its scripts submit in the same way."""
        self._test = test
        self._debug = debug
        stages: list[Script | None] = [s for s in test.scripts if s.number < Stage.FINALIZE]
        if test.keys.command and not test.replaces(Stage.SUBMIT):
            stages.insert(sum(script.number < Stage.SUBMIT for script in test.scripts), None)
        self._stages = stages
        """None is the built-in stage that submits the samples of test.yml."""
        # Closing scripts may delete files that a second draw needs, so they run after it.
        self._closing = [script for script in test.scripts if script.number >= Stage.FINALIZE]

    def building(self, journal: JournalState) -> Move | None:
        early = (each for each in self._stages if each and each.number < Stage.SUBMIT)
        return self._first_move(early, 1, journal)

    def drawing(self, journal: JournalState, draw: int) -> Move | None:
        return self._first_move(self._stages, draw, journal)

    def batching(self, journal: JournalState) -> Move | None:
        """The next run on a batch. It is due after the first draw, and after closing scripts."""
        return None if self._debug else Batching(journal).next_run()

    def closing(self, journal: JournalState) -> Move | None:
        return self._first_move(self._closing, 1, journal)

    def is_closing(self, journal: JournalState) -> bool:
        return bool(self._closing) and Origin(self._closing[0].name, 1) in journal.scripts

    def _first_move(
        self, stages: Iterable[Script | None], draw: int, journal: JournalState
    ) -> Move | None:
        reruns_scripts = journal.second_draw and journal.second_draw.scripts
        for script in stages:
            origin = Origin(script.name if script else BUILT_IN_SUBMIT, draw)
            submits = [Submit()]
            if script:
                is_due = draw == 1 or (reruns_scripts and script.number > Stage.BUILD)
                if is_due and origin not in journal.scripts:
                    return ScriptMove(script, draw)
                ran = journal.scripts.get(origin) or journal.scripts[origin._replace(draw=1)]
                submits = [each for each in ran.requests if isinstance(each, Submit)]
            if submits and origin not in journal.batches:
                return Batch(origin, list(self._quotas(submits, origin, journal)))
        return None

    def _quotas(
        self, submits: list[Submit], origin: Origin, journal: JournalState
    ) -> Iterator[Quota]:
        """Quotas are counted as they are made, since one request can cover all targets."""
        planned = sum(key.draw == origin.draw for key in journal.planned)
        for submit in submits:
            yield (quota := self._quota(submit, origin.draw, journal))
            planned += len(quota.cells) * quota.samples
            if planned > MAX_SAMPLES:
                raise UserError(
                    f"the stage '{origin.stage}' takes the test over the limit of "
                    f"{MAX_SAMPLES:,} samples. Submit fewer, or let one sample write many rows."
                )

    def _quota(self, submit: Submit, draw: int, journal: JournalState) -> Quota:
        test = self._test
        targets = [submit.target] if submit.target else list(test.targets or [DEFAULT_TARGET])
        variants = [submit.variant] if submit.variant else test.variants
        cells = [Cell(v, t) for v in variants for t in targets if t not in test.left_out]
        samples = submit.samples or test.keys.samples
        return Quota(
            in_shell(test.keys.shell, submit.command) or test.keys.command or "",
            [cell for cell in cells if journal.draw_of(cell, draw) == draw],
            min(samples, _DEBUG_SIZE) if self._debug else samples,
        )
