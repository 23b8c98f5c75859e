"""A test's stages in their order, and what each has yet to do."""

from collections.abc import Iterator
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.definitions.schema import MAX_SAMPLES
from benchwarden.errors import UserError
from benchwarden.pipeline.planners.planner import Batch, Move, Quota, ScriptMove
from benchwarden.pipeline.records.batches import Batching
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.records.requests import Submit
from benchwarden.result.model import DEFAULT_TARGET

_DEBUG_SIZE = 2
"""Targets, and samples of each."""

BUILT_IN_SUBMIT = "submit"


def sized(test: Definition, debug: bool) -> Definition:
    """The test as it is run."""
    if not debug:
        return test
    keys = test.keys.model_copy(update={"samples": min(test.keys.samples, _DEBUG_SIZE)})
    return replace(test.with_first_targets(_DEBUG_SIZE), keys=keys)


class Stages:
    def __init__(self, test: Definition, debug: bool = False):
        """`test` is `sized` already. `debug` holds what its scripts submit to that size too."""
        self._test = test
        self._debug = debug
        stages: list[Script | None] = [s for s in test.scripts if s.number < Stage.FINALIZE]
        if test.keys.command and not test.replaces(Stage.SUBMIT):
            stages.insert(sum(script.number < Stage.SUBMIT for script in test.scripts), None)
        self._stages = stages
        """None is the built-in stage that submits the samples of test.yml."""
        # They may tidy up what a second draw needs, so they come after it.
        self._closing = [script for script in test.scripts if script.number >= Stage.FINALIZE]

    def building(self, journal: JournalState) -> Move | None:
        early = (each for each in self._stages if each and each.number < Stage.SUBMIT)
        return next((move for each in early for move in self._open(each, 1, journal)), None)

    def drawing(self, journal: JournalState, draw: int) -> Move | None:
        return next(
            (move for each in self._stages for move in self._open(each, draw, journal)), None
        )

    def batching(self, journal: JournalState) -> Move | None:
        """Once the first draw's scripts have run, and again after the closing ones."""
        return None if self._debug else Batching(journal).next_run()

    def closing(self, journal: JournalState) -> Move | None:
        return next((move for each in self._closing for move in self._open(each, 1, journal)), None)

    def is_closing(self, journal: JournalState) -> bool:
        return bool(self._closing) and Origin(self._closing[0].name, 1) in journal.scripts

    def _open(self, script: Script | None, draw: int, journal: JournalState) -> Iterator[Move]:
        """What a stage has yet to do in a draw."""
        origin = Origin(script.name if script else BUILT_IN_SUBMIT, draw)
        submits = [Submit()]
        if script:
            again = (
                journal.second_draw and journal.second_draw.scripts and script.number > Stage.BUILD
            )
            if origin not in journal.scripts and (draw == 1 or again):
                yield ScriptMove(script, draw)
                return
            ran = journal.scripts.get(origin) or journal.scripts[origin._replace(draw=1)]
            submits = [each for each in ran.requests if isinstance(each, Submit)]
        if submits and origin not in journal.batches:
            yield Batch(origin, list(self._quotas(submits, origin, journal)))

    def _quotas(
        self, submits: list[Submit], origin: Origin, journal: JournalState
    ) -> Iterator[Quota]:
        """Counted as they are made, since each line of a script can stand for all targets."""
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
            submit.command or test.keys.command or "",
            [cell for cell in cells if journal.draw_of(cell, draw) == draw],
            min(samples, _DEBUG_SIZE) if self._debug else samples,
        )
