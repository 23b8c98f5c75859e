"""Compares the head with the base's own version of a test that the change edits.

Both sides of the main comparison run the edited test, so it cannot show a loss from the edit.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.code_files import is_program
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.analysis.summary import key_of, summarise
from benchwarden.pipeline.comparison.sample_source import RunSampler
from benchwarden.pipeline.comparison.stages import IN_FULL, SideNames, StagedComparison, Stopping
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.result.comparison import Comparison
from benchwarden.result.phrases import movement
from benchwarden.words import listing


def in_common(test: Definition, base: Definition) -> Definition:
    """The test with only the targets, variants and metrics that the base defines alike."""
    return replace(
        test,
        targets={name: each for name, each in test.targets.items() if name in base.targets},
        variants={name: each for name, each in test.variants.items() if name in base.variants},
        metrics={
            name: metric
            for name, metric in test.metrics.items()
            if name.removesuffix(" (min)").removesuffix(" (max)") in base.metrics
            and name not in test.redefined
        },
    )


def compare_with_own_test(
    test: Definition, sampler: "SharedPartsSampler", rate: float, names: SideNames, full: bool
) -> Generator[float, None, Comparison | None]:
    """Compare the parts that both versions share. None unless there is a loss. Raises CannotRun."""
    if not test.variants or not (test.targets or not test.keys.command):
        return None
    stopping = IN_FULL if full else Stopping(if_identical=False)
    staged = yield from StagedComparison(test, sampler, rate, names, stopping).run()
    if staged.look.regressed and min(staged.counts.values()) < test.keys.samples:
        # Such a loss is often intended, and `accept` needs its size.
        names = names._replace(base=staged.base)
        staged = yield from StagedComparison(test, sampler, rate, names, IN_FULL).run()
    found = summarise(staged.look, rate)
    # The comparison of the code decides whether there are enough samples.
    doubts = (staged.look.change(at, ()) for at in range(len(staged.look.hypotheses)))
    lacking = {key_of(change) for change, doubt in doubts if doubt and doubt.needed}
    losses = [
        change
        for change in found.changes
        if change.verdict in ("regressed", "accepted")
        or (change.verdict == "inconclusive" and key_of(change) not in lacking)
    ]
    return found.model_copy(update={"changes": losses}) if losses else None


def with_loss_by_edit(of_code: Comparison, own: Comparison, edits: Sequence[str]) -> Comparison:
    """The loss is not the code's fault, so it is `inconclusive` until it is accepted."""
    why = "the edit of the test makes it worse"
    losses = [
        each.model_copy(update={"verdict": "inconclusive", "problem": f"{why}: {movement(each)}"})
        if each.verdict == "regressed"
        else each
        for each in own.changes
    ]
    places = set(map(key_of, losses))
    changes = [*losses, *(each for each in of_code.changes if key_of(each) not in places)]
    reason = f"This change {loss_by_edit(own, edits)}"
    update = {"changes": changes, "verdict": losses[0].verdict, "reason": reason}
    behaviour = {"behaviour": own.behaviour, "moved": own.moved, "could_differ": None}
    return of_code.model_copy(update=update | behaviour)


def loss_by_edit(own: Comparison, edits: Sequence[str]) -> str:
    """Describe the loss in words that follow "This change"."""
    first, edited = own.changes[0], listing(edits, limit=3) or "the environment"
    said = f"that makes the results worse: {movement(first)}."
    if first.verdict == "accepted":
        said = f"that does only what was accepted: {movement(first)}."
    elif first.verdict == "inconclusive":
        said = f"does not hold against the earlier version of it. {own.reason}"
    if program := next(filter(is_program, edits), None):
        said += f" If {program} is the code under test, say `under_test: {program}` in test.yml."
    return f"edits {edited} in the test, and {said}"


class SharedPartsSampler(RunSampler):
    def side(self, name: str, counts: Counts) -> JournalSide:
        side, test = super().side(name, counts), self._test
        side.targets = {
            variant: [each for each in targets if each in test.targets or not test.keys.targets]
            for variant, targets in side.targets.items()
            if variant in test.variants
        }
        return side
