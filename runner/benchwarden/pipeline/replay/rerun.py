"""Runs a test again from its protocol capture, with the same files and seeds."""

import tempfile
from collections import Counter
from dataclasses import dataclass, replace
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
from benchwarden.pipeline.engine.other_commit import place_of
from benchwarden.pipeline.engine.seeds import Seeds
from benchwarden.pipeline.files.judge import plain_judge
from benchwarden.pipeline.output.capture import find_uncommitted, restore_test
from benchwarden.pipeline.planners.plain import PlainPlanner
from benchwarden.pipeline.planners.sampling import SAMPLED, SamplingPlanner, is_sampled_by_count
from benchwarden.pipeline.planners.stages import BUILT_IN_SUBMIT, Batch, Move, Planner, Quota
from benchwarden.pipeline.records.journal_state import Cell, JournalState, Origin, SecondDraw
from benchwarden.pipeline.replay.differences import rows_of
from benchwarden.pipeline.verdicts.decision import BaseEvidence, judge
from benchwarden.pipeline.verdicts.failures import Strict
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.capture import CapturedSample, captured_samples, read_capture
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import CAPTURE_FOLDER
from benchwarden.words import sample_name, sentence


class Replay:
    """A replay of one test's result folder, or only of the sample that had `seed`."""

    def __init__(
        self,
        folder: Path,
        result: Result,
        seed: int | None,
        checkout: Path,
        state: Path,
        on_base: bool,
    ):
        self.result, self._on_base = result, on_base
        self._checkout, self._state = checkout, state
        self.capture = read_capture(folder / CAPTURE_FOLDER)
        self._captured = folder / CAPTURE_FOLDER
        samples = list(captured_samples(folder / CAPTURE_FOLDER))
        self._seeds = {sample[:4]: sample.seed for sample in samples}
        self._only = next((sample for sample in samples if sample.seed == seed), None)
        if on_base:
            self._check_base(folder, seed)
        if seed is not None and (on_base or not self._only):
            of_base = self._sample_of_base(folder, seed)
            if not (of_base or self._only):
                raise UserError(f"no sample had the seed {seed}. They are in samples.csv.", folder)
            if not on_base:
                raise UserError(f"only the base had the seed {seed}. Add --base.", folder)
            self._only = of_base or self._only

    def _check_base(self, folder: Path, seed: int | None) -> None:
        if not (base := self.result.run.base):
            raise UserError("this run had no base. Leave out --base.", folder)
        if seed is None:
            raise UserError("--base runs one sample. Name it with --seed, from samples.csv.")
        if not find_commit(self._checkout, base):
            raise UserError(f"this clone lacks the base, {base[:12]}. Fetch it.", self._checkout)

    def _sample_of_base(self, folder: Path, seed: int) -> CapturedSample | None:
        """The base may have seeds that the head lacks, and other numbers for those they share."""
        stage = self._only.stage if self._only else BUILT_IN_SUBMIT
        keys = rows_of(folder, base=True) if self.result.run.base else {}
        for variant, target, draw, number, its_seed in keys:
            if its_seed == str(seed) and draw.isdecimal() and number.isdecimal():
                return CapturedSample(variant, target, int(draw), int(number), seed, stage, "")
        return None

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
        if self._on_base:
            self._turn_to_base(commit_runs)
        head, test, debug = commit_runs.head, commit_runs.test, commit_runs.run.settings.debug
        scripts = {Origin(name, draw): seed for name, draw, seed in self.capture.script_seeds}
        head.seeds = _CapturedSeeds(self._seeds, scripts, self._only, head.seeds)
        plain = PlainPlanner(test, plain_judge(commit_runs), debug)
        if self._only:
            as_defined = head.workspace.as_defined
            if self._on_base:
                plain = PlainPlanner(as_defined, plain_judge(commit_runs), debug)
            return (yield from head.follow(_OneSample(plain, self._only, as_defined)))
        if not (self.result.comparison and is_sampled_by_count(test)):
            return (yield from head.follow(plain))
        # A comparison may have stopped early, and cutoffs do not hold for fewer samples.
        counts = Counter(Cell(v, t) for v, t, draw, _ in self._seeds if draw == 1)
        sampled = yield from head.follow(SamplingPlanner(test, counts, Strict(test)))
        if sampled is not SAMPLED:
            return sampled
        short = {cell for cell, count in counts.items() if count < test.keys.samples}
        # A comparison that found a regression made no second draw, whatever cutoff was missed.
        drew_again = any(draw > 1 for _, _, draw, _ in self._seeds)

        def judging(journal: JournalState) -> tuple[Verdict, SecondDraw | None]:
            against = BaseEvidence(short=short)
            verdict, second_draw = judge(test, journal, commit_runs.false_alarm, against=against)
            return verdict, second_draw if drew_again else None

        verdict = yield from head.follow(PlainPlanner(test, judging))
        if verdict.state.is_technical:
            return verdict
        reason = "The head's samples ran again. To judge them, run against the base."
        values = [each.without_unneeded_cutoff() for each in verdict.values]
        return replace(verdict, state=State.MEASURED, reason=reason, values=values)

    def _turn_to_base(self, commit_runs: CommitRuns) -> None:
        """Set the base up as the comparison did."""
        commit, how = str(self.result.run.base), self.result.comparison
        if commit_runs.test.keys.under_test and place_of(commit_runs.head.workspace) is None:
            raise UserError(
                "the test is not as it was, so the base's `under_test` files cannot be put into "
                "it. Fetch the head's commit."
            )
        own = commit_runs.commit(commit).with_own_command() if how and how.own_command else None
        commit_runs.open("base", commit, None, own, bool(how and how.heads_environment))
        commit_runs.make_head("base")


@dataclass(frozen=True)
class _CapturedSeeds:
    """The captured seeds. A second draw that the original did not have gets new ones."""

    samples: dict[tuple[str, str, int, int], int]
    scripts: dict[Origin, int]
    only: CapturedSample | None
    fresh: Seeds

    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        if self.only and origin.stage == self.only.stage:
            return self.only.seed if key[1:] == self.only[:4] else None
        return self.samples.get(key[1:]) or self.fresh.of_sample(key, origin)

    def of_script(self, origin: Origin) -> int:
        return self.scripts.get(origin) or self.fresh.of_script(origin)


class _OneSample:
    """Follows the plain planner up to the sample's stage, since it may need earlier stages."""

    def __init__(self, plain: Planner, sample: CapturedSample, test: Definition):
        self._plain, self._test = plain, test
        self._sample = sample
        self._origin = Origin(sample.stage, sample.draw)

    def next_move(self, journal: JournalState) -> Move | Verdict:
        if self._origin in journal.batches:
            return self._verdict(journal)
        move = self._plain.next_move(journal)
        if isinstance(move, Batch) and move.origin.stage == self._origin.stage:
            if self._origin.stage != BUILT_IN_SUBMIT:
                return move._replace(origin=self._origin)
            # A comparison may have numbered its samples beyond `samples`.
            cell, command = Cell(*self._sample[:2]), self._test.keys.command or ""
            return Batch(self._origin, [Quota(command, [cell], self._sample.sample)])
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
