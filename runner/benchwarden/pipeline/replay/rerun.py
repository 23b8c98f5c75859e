"""Runs a test again from its protocol capture, with the same files and seeds."""

import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import Project, Settings
from benchwarden.definitions.schema import INHERITED
from benchwarden.errors import UserError
from benchwarden.execution.git import find_commit
from benchwarden.execution.source import Source, WorkingTree, checksums
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.seeds import Seeds
from benchwarden.pipeline.output.capture import find_uncommitted, restore_test
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.pipeline.planners.stages import Batch, Move, Planner
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin
from benchwarden.pipeline.verdicts.decision import BaseEvidence, judge
from benchwarden.pipeline.verdicts.failures import Strict
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.capture import CapturedSample, captured_samples, read_capture
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome, State
from benchwarden.result.store import CAPTURE_FOLDER
from benchwarden.words import sample_name, sentence


class Replay:
    """A replay of one test's result folder, or only of the sample that had `seed`."""

    def __init__(self, folder: Path, result: Result, seed: int | None, checkout: Path, state: Path):
        self.result = result
        self._checkout, self._state = checkout, state
        self.capture = read_capture(folder / CAPTURE_FOLDER)
        self._captured = folder / CAPTURE_FOLDER
        samples = list(captured_samples(folder / CAPTURE_FOLDER))
        self._seeds = {sample[:4]: sample.seed for sample in samples}
        self._only = next((sample for sample in samples if sample.seed == seed), None)
        if seed is not None and self._only is None:
            raise UserError(f"no sample had the seed {seed}. They are in samples.csv.", folder)

    def patch(self) -> bytes:
        """The edits that were not committed, if this machine has them."""
        if not (changes := self.capture.changes):
            return b""
        # Format 1 kept them in the capture.
        file = find_uncommitted(self._state, changes) or self._captured / "changes.patch"
        return file.read_bytes() if file.is_file() else b""

    def revision(self) -> str | None:
        """The captured commit. None means the working tree, if it matches or is all there is."""
        head, tree = self.result.run.head, WorkingTree(self._checkout)
        if self.capture.changes and (tree.commit, tree.changes) == (head, self.capture.changes):
            return None
        return find_commit(self._checkout, head) if head else None

    def choose(self, project: Project, source: Source, scratch: Path) -> list[Definition]:
        """Load the test in place if it is unchanged, since it may use files next to it."""
        given = Settings.model_validate(self.capture.model_dump(include=set(INHERITED)))
        captured = {key: getattr(given, key) for key in INHERITED}
        project = replace(project, settings=project.settings.model_copy(update=captured))
        folder = project.root / (self.result.definition.path or "")
        is_there = self.result.definition.path and folder.resolve().is_relative_to(project.root)
        found = checksums(source, folder) if is_there and folder.is_dir() else {}
        if found != self.capture.inputs:
            scratch.mkdir(parents=True, exist_ok=True)
            copy = Path(tempfile.mkdtemp(dir=scratch))
            own = self._checkout / (self.result.definition.path or "")
            restore_test(self._captured, copy, [folder, own], self._state)
            folder = copy
        return [load_definition(project, self.result.test, folder)]

    def plan(self, commit_runs: CommitRuns) -> Work:
        head, test, debug = commit_runs.head, commit_runs.test, commit_runs.run.settings.debug
        scripts = {Origin(name, draw): seed for name, draw, seed in self.capture.script_seeds}
        head.seeds = _CapturedSeeds(self._seeds, scripts, self._only, head.seeds)
        judging = partial(judge, test, rate=commit_runs.false_alarm, debug=debug)
        plain = PlainPlanner(test, judging, debug)
        if self._only:
            return (yield from head.follow(_OneSample(plain, self._only)))
        if not (self.result.comparison and is_sampled_by_count(test)):
            return (yield from head.follow(plain))
        # A comparison may have stopped early, and cutoffs do not hold for fewer samples.
        counts = Counter(Cell(v, t) for v, t, draw, _ in self._seeds if draw == 1)
        sampled = yield from head.follow(SamplingPlanner(test, counts, Strict(test)))
        if sampled is not SAMPLED:
            return sampled
        short = {cell for cell, count in counts.items() if count < test.keys.samples}
        judging = partial(judging, against=BaseEvidence(short=short))
        verdict = yield from head.follow(PlainPlanner(test, judging))
        if verdict.state.is_technical:
            return verdict
        reason = "The head's samples ran again. To judge them, run against the base."
        values = list(map(_without_skipped_cutoff, verdict.values))
        return replace(verdict, state=State.MEASURED, reason=reason, values=values)


def _without_skipped_cutoff(value: MetricValue) -> MetricValue:
    """Clear a cutoff that was skipped for a comparison, since a replay has no comparison."""
    blank = dict.fromkeys(("cutoff", "at_least", "at_most", "line")) | {"outcome": Outcome.UNJUDGED}
    return value.model_copy(update=blank) if value.outcome is Outcome.NOT_NEEDED else value


@dataclass(frozen=True)
class _CapturedSeeds:
    """The captured seeds. A second draw that the original did not have gets new ones."""

    samples: dict[tuple[str, str, int, int], int]
    scripts: dict[Origin, int]
    only: CapturedSample | None
    fresh: Seeds

    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        if self.only and origin.stage == self.only.stage and key[1:] != self.only[:4]:
            return None
        return self.samples.get(key[1:]) or self.fresh.of_sample(key, origin)

    def of_script(self, origin: Origin) -> int:
        return self.scripts.get(origin) or self.fresh.of_script(origin)


class _OneSample:
    """Follows the plain planner up to the sample's stage, since it may need earlier stages."""

    def __init__(self, plain: Planner, sample: CapturedSample):
        self._plain = plain
        self._sample = sample
        self._origin = Origin(sample.stage, sample.draw)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        if self._origin in journal.batches:
            return self._verdict(journal)
        move = self._plain.next_move(journal)
        if isinstance(move, Batch) and move.origin.stage == self._origin.stage:
            return move._replace(origin=self._origin)
        return move

    def gives_up(self, journal: JournalState) -> bool:
        return self._plain.gives_up(journal)

    def _verdict(self, journal: JournalState) -> Verdict:
        name = sample_name(self._sample.sample, self._sample.target)
        outcomes = (each for key, each in journal.outcomes.items() if key[1:] == self._sample[:4])
        outcome = next(outcomes, None)
        if outcome is None or outcome.problem:
            problem = outcome.problem if outcome else "its script no longer submits it"
            return Verdict(State.SCRIPT_FAILED, sentence(f"{name} failed: {problem}"))
        return Verdict(State.MEASURED, sentence(f"{name} ran again, alone"))
