"""The plan of a run without a base: the stages in order, a second draw for misses, the verdict."""

from collections.abc import Iterator
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.scripts import Script, Stage
from benchwarden.pipeline.failures import always_fails, failure_verdict
from benchwarden.pipeline.judging import judge
from benchwarden.pipeline.ledger import Cell, Ledger, Origin
from benchwarden.pipeline.planner import Batch, Order, RunScript, Step
from benchwarden.pipeline.requests import Submit
from benchwarden.pipeline.verdict import Verdict
from benchwarden.result.model import DEFAULT_TARGET

DEBUG_SIZE = 2
"""Targets, and samples of each."""

_BUILT_IN_SUBMIT = "submit"


class PlainPlanner:
    def __init__(self, test: Definition, debug: bool):
        self._test = test
        self._debug = debug
        stages: list[Script | None] = [s for s in test.scripts if s.number < Stage.FINALIZE]
        if test.keys.command and not test.replaces(Stage.SUBMIT):
            stages.insert(sum(script.number < Stage.SUBMIT for script in test.scripts), None)
        self._stages = stages
        """None is the built-in stage that submits the samples of test.yml."""
        # They may tidy up what a second draw needs, so they come after it.
        self._closing = [script for script in test.scripts if script.number >= Stage.FINALIZE]

    def next_step(self, ledger: Ledger) -> Step | Verdict:
        if verdict := failure_verdict(self._test, ledger):
            return self._with_values(verdict, ledger)
        if step := next(self._draws(ledger), None):
            return step
        closing = next((s for each in self._closing for s in self._open(each, 1, ledger)), None)
        if closing and (ledger.second_draw or self._has_begun(self._closing[0], ledger)):
            return closing
        verdict, second_draw = judge(self._test, ledger, self._debug)
        return second_draw or closing or verdict

    def gives_up(self, ledger: Ledger) -> bool:
        return always_fails(self._test, ledger)

    def _with_values(self, verdict: Verdict, ledger: Ledger) -> Verdict:
        """One failed sample in thousands must not hide what the others measured."""
        if self._test.scripts_see_samples or not ledger.succeeded:
            return verdict
        judged, _ = judge(self._test, ledger, self._debug)
        return replace(verdict, values=judged.values, metrics=judged.metrics)

    def _has_begun(self, script: Script, ledger: Ledger) -> bool:
        return Origin(script.name, 1) in ledger.scripts

    def _draws(self, ledger: Ledger) -> Iterator[Step]:
        for stage in self._stages:
            yield from self._open(stage, 1, ledger)
        for stage in self._stages if ledger.second_draw else ():
            yield from self._open(stage, 2, ledger)

    def _open(self, script: Script | None, draw: int, ledger: Ledger) -> Iterator[Step]:
        """What a stage has yet to do in a draw."""
        origin = Origin(script.name if script else _BUILT_IN_SUBMIT, draw)
        submits = [Submit()]
        if script:
            again = (
                ledger.second_draw and ledger.second_draw.scripts and script.number > Stage.BUILD
            )
            if origin not in ledger.scripts and (draw == 1 or again):
                yield RunScript(script, draw)
                return
            ran = ledger.scripts.get(origin) or ledger.scripts[origin._replace(draw=1)]
            submits = [each for each in ran.requests if isinstance(each, Submit)]
        if submits and origin not in ledger.batches:
            yield Batch(origin, [self._order(each, draw, ledger) for each in submits])

    def _order(self, submit: Submit, draw: int, ledger: Ledger) -> Order:
        test = self._test
        targets = [submit.target] if submit.target else list(test.targets or [DEFAULT_TARGET])
        variants = [submit.variant] if submit.variant else test.variants
        cells = [Cell(v, t) for v in variants for t in targets if t not in test.left_out]
        samples = submit.samples or test.keys.samples
        return Order(
            submit.command or test.keys.command or "",
            [cell for cell in cells if ledger.draw_of(cell, draw) == draw],
            min(samples, DEBUG_SIZE) if self._debug else samples,
        )
