"""A test's journal in memory, in the form that planners and verdicts need."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple, TypeVar

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker.journal import JournalReader, JournalWriter, Record
from benchwarden.execution.worker.sample import MACHINE_FAILURE
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.best_structures import RunningBest
from benchwarden.pipeline.records.requests import REQUEST, AddRows, Fail, RecordValue, Request
from benchwarden.pipeline.records.sample_output import OutputParser, SampleOutcome
from benchwarden.result.model import DEFAULT_TARGET, DEFAULT_VARIANT, SampleCounts
from benchwarden.tables.formats.array_columns import ArrayReader
from benchwarden.tables.formats.junit import failed_cases
from benchwarden.words import counted, sentence

R = TypeVar("R", bound=Request)

_MOST_FAILED_CASES = 100


class Cell(NamedTuple):
    variant: str
    target: str

    @classmethod
    def of(cls, item: SampleKey | AddRows | RecordValue) -> "Cell":
        return cls(str(item.variant), str(item.target))


class Origin(NamedTuple):
    """The stage that ran or asked for something: a script's name, or that of a built-in one."""

    stage: str
    draw: int


class Planned(NamedTuple):
    seed: int
    command: str
    origin: Origin


class ScriptRun(NamedTuple):
    requests: list[Request]
    state: dict[str, Any]
    seed: int


class ScriptBatch(NamedTuple):
    """What the scripts recorded on one batch of the samples."""

    values: dict[tuple[str, str, Cell], float]
    """Keyed by script, metric and cell."""
    problem: str | None


class MachineFailure(NamedTuple):
    """A call of a sample that said that its machine failed, and so has to run again."""

    key: SampleKey
    seed: int
    log: str


class SecondDraw(NamedTuple):
    cells: frozenset[Cell]
    scripts: bool
    """Whether the scripts run again too, because they gave a number that missed."""


class JournalState:
    """It changes only by reading the journal, so a resumed run sees the same state."""

    def __init__(self, folder: Path, test: Definition, arrays: ArrayReader):
        self.planned: dict[SampleKey, Planned] = {}
        self.outcomes: dict[SampleKey, SampleOutcome] = {}
        self.batches: set[Origin] = set()
        self.scripts: dict[Origin, ScriptRun] = {}
        self.script_batches: dict[tuple[bool, int], list[ScriptBatch]] = {}
        """Keyed by whether the closing scripts ran too, and by the batch size."""
        self.work_before_samples: dict[str, list[int]] = {}
        self.second_draw: SecondDraw | None = None
        self.breakdown: Record | None = None
        """The technical failure that ended the test, until a later attempt retries it."""
        self.source_changes: set[str] = set()
        """The repository's files that changed while the samples ran. Any change voids them all."""
        self.new_in_source: set[str] = set()
        self.attempt = 1
        """It counts only the run's attempts that retried failed samples."""
        self.succeeded: Counter[tuple[Origin, str]] = Counter()
        self.failed: Counter[tuple[Origin, str]] = Counter()
        """Both are keyed by stage and variant. Expected failures are not counted."""
        self.retried = 0
        """The number of samples that failed in earlier attempts."""
        self.machine_failures: list[MachineFailure] = []
        self.earlier_machine_failures: Counter[int] = Counter()
        """How many of those were in earlier attempts, by seed."""
        self.reused: Counter[Cell] = Counter()
        """The number of samples in each cell that were copied from an earlier run."""
        self.is_reused = False
        self.sample_seconds = self.prepare_seconds = 0.0
        self.seconds: dict[Cell, list[float]] = {}
        self.systems: set[str] = set()
        """The operating systems on which the samples ran."""
        self.withheld: set[str] = set()
        """The checksums of the compared files that may hide a secret."""
        self.structures = RunningBest(test)
        self._failed_cases: dict[str, str] = {}
        self.folder, self.test = folder, test
        self._parser = OutputParser(test, arrays)
        self._reader = JournalReader(folder)
        # "driver" sorts before "worker", so a sample's plan is read before its outcome.
        self._writer = JournalWriter(folder, "driver")
        self.refresh()
        self.has_grown = False
        """Whether anything was added to the journal since it was opened."""

    def write(self, record: Record) -> None:
        self._writer.append(record, durable=True)
        self.refresh()

    def refresh(self) -> None:
        for record in self._reader.read_new():
            self.has_grown = True
            self.is_reused |= "reused" in record
            if "system" in record:
                self.systems.add(record["system"])
            if record["kind"] == "preparation":
                self.prepare_seconds = record["seconds"]
            if record["kind"] == MACHINE_FAILURE:
                self.sample_seconds += record["seconds"]
                failure = MachineFailure(_key(*record["key"]), record["seed"], record["log"])
                self.machine_failures.append(failure)
            self._read(record)

    def close(self) -> None:
        self._writer.close()

    @property
    def counts(self) -> SampleCounts:
        done = self.succeeded.total()
        return SampleCounts(planned=len(self.planned), done=done, failed=len(self.outcomes) - done)

    @property
    def has_pending(self) -> bool:
        return len(self.outcomes) < len(self.planned)

    @property
    def script_failures(self) -> list[str]:
        """Why scripts called `fail`, and which cases of a suite failed."""
        cases = sorted(self._failed_cases.items())[:_MOST_FAILED_CASES]
        reasons = [sentence(f"the case {name} failed: {why}") for name, why in cases]
        if others := len(self._failed_cases) - bool(cases):
            reasons[0] += f" So did {counted(others, 'other case')}."
        return [*(failure.reason for _, failure in self.requests(Fail)), *reasons]

    def first_draw(self) -> Counter[Cell]:
        """The number of samples planned for each cell in the first draw."""
        return Counter(Cell.of(key) for key in self.planned if key.draw == 1)

    def pending(self) -> list[SampleKey]:
        """The samples still to run. Targets are interleaved, so the first few are typical."""
        waiting = (key for key in self.planned if key not in self.outcomes)
        return sorted(waiting, key=lambda key: (key.number, self.planned[key].seed))

    def requests(self, kind: type[R], draw: int | None = None) -> Iterator[tuple[Origin, R]]:
        for origin, run in self.scripts.items():
            if draw in (None, origin.draw):
                yield from ((origin, each) for each in run.requests if isinstance(each, kind))

    def draw_of(self, cell: Cell, newest: int) -> int:
        """The draw whose samples count for a cell, ignoring any after `newest`."""
        return 2 if newest > 1 and self.second_draw and cell in self.second_draw.cells else 1

    def _read(self, record: Record) -> None:
        """Records of other kinds are an executor's own bookkeeping, and are ignored."""
        match record["kind"]:
            case "batch":
                self._read_batch(record)
            case "sample":
                self._read_sample(record)
            case "script":
                requests = [REQUEST.validate_python(each) for each in record["requests"]]
                origin = Origin(*record["origin"])
                self.scripts[origin] = ScriptRun(requests, record["state"], record["seed"])
            case "script_batch":
                values = {(s, m, Cell(v, t)): value for s, m, v, t, value in record["values"]}
                runs = self.script_batches.setdefault((record["closing"], record["size"]), [])
                runs.append(ScriptBatch(values, record["problem"]))
            case "second_draw":
                cells = frozenset(Cell(*cell) for cell in record["cells"])
                self.second_draw = SecondDraw(cells, record["scripts"])
            case "job_end":
                self.sample_seconds += record["seconds"]
            case "breakdown":
                self.breakdown = record
            case "source_changed":
                self.source_changes.update(record["files"])
                self.new_in_source.update(record["new"])
            case "retry":
                self._read_retry(record)

    def _read_batch(self, record: Record) -> None:
        origin = Origin(*record["origin"])
        self.batches.add(origin)
        self.work_before_samples |= record.get("work", {})
        for command, samples in record["samples"].items():
            for variant, target, number, seed in samples:
                key = _key(record["commit"], variant, target, origin.draw, number)
                self.planned[key] = Planned(seed, command, origin)
                if "reused" in record:
                    self.reused[Cell(variant, target)] += 1

    def _read_sample(self, record: Record) -> None:
        self.sample_seconds += 0 if "reused" in record else record["seconds"]
        key = _key(*record["key"])
        self.seconds.setdefault(Cell.of(key), []).append(record["seconds"])
        if (planned := self.planned.get(key)) is None or planned.seed != record["seed"]:
            return  # its batch record was cut short by a crash, so it is planned again
        outcome = self._parser.read(key, planned.command, record)
        if "files" in record:
            outcome = outcome._replace(files=record["files"])
            self.withheld.update(record.get("withheld", ()))
        if "structures" in record:
            self.structures.add(key, record, outcome, not (outcome.problem or key in self.outcomes))
        if outcome.problem and record["attempt"] < self.attempt:
            self.retried += 1
        elif key not in self.outcomes:
            self.outcomes[key] = outcome
            if not outcome.problem:
                self.succeeded[planned.origin, key.variant] += 1
                self._note_failed_cases(key, outcome)
            elif key.target not in self.test.expected_failures:
                self.failed[planned.origin, key.variant] += 1

    def _note_failed_cases(self, key: SampleKey, outcome: SampleOutcome) -> None:
        if outcome.table and self.test.keys.read.is_suite:
            cell = ((key.target, DEFAULT_TARGET), (key.variant, DEFAULT_VARIANT))
            place = "".join(f" of {name}" for name, default in cell if name != default)
            for name, why in failed_cases(outcome.table):
                self._failed_cases.setdefault(name + place, why)

    def _read_retry(self, record: Record) -> None:
        self.breakdown = None
        self.earlier_machine_failures = Counter(record.get("machine_failures", ()))
        if record["samples"]:
            kept = {key: outcome for key, outcome in self.outcomes.items() if not outcome.problem}
            self.retried += len(self.outcomes) - len(kept)
            self.outcomes = kept
            self.failed.clear()
            self.attempt += 1


def _key(commit: str, variant: str, target: str, draw: int, number: int) -> SampleKey:
    """Names are interned, since a copy for each sample would be a quarter of a run's memory."""
    return SampleKey(intern(commit), intern(variant), intern(target), draw, number)


def all_counts(journals: Sequence[JournalState]) -> SampleCounts:
    counts = [journal.counts for journal in journals]
    return SampleCounts(
        planned=sum(each.planned for each in counts),
        done=sum(each.done for each in counts),
        failed=sum(each.failed for each in counts),
    )
