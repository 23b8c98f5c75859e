"""The jobs of one journal, as its records tell of them."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchwarden.execution.journal import JournalReader, JournalWriter, Record


@dataclass
class Job:
    name: str
    seeds: list[int]
    """Its samples, in the order in which it runs them."""
    attempt: int
    offered_at: float
    time_limit: float
    id: str | None = None
    withdrawn: bool = False
    """We cancelled it, so its end is nobody's fault."""
    began_at: float | None = None
    node: str | None = None
    seconds: float = 0
    """Of its finished samples."""
    done: bool = False
    problem: str | None = None
    finished: set[int] = field(default_factory=set)
    gone_since: float | None = None

    @property
    def unfinished(self) -> list[int]:
        return [seed for seed in self.seeds if seed not in self.finished]


class JobBook:
    """A job is open from before it is submitted until a driver has written its end."""

    def __init__(self, folder: Path, role: str = "*"):
        self.open: dict[str, Job] = {}
        self.given_up: set[str] = set()
        """Jobs that were closed without a word from their worker."""
        self.finished: set[tuple[int, int]] = set()
        """The attempt and seed of each sample that has an outcome."""
        self.losses: Counter[int] = Counter()
        """How often a job died under the sample of this seed."""
        self.faulty_nodes: dict[str, str] = {}
        self.seconds: dict[tuple[str, str], list[float]] = {}
        """How long the samples of each variant and target took."""
        self._reader = JournalReader(folder, role)
        self._writer = JournalWriter(folder, "scheduler")
        self.refresh()

    def write(self, record: Record) -> None:
        self._writer.append(record, durable=True)
        self.refresh()

    def close(self) -> None:
        self._writer.close()

    def refresh(self) -> None:
        for record in self._reader.read_new():
            self._read(record, self.open.get(record.get("job", "")))

    def _read(self, record: Record, job: Job | None) -> None:
        match record["kind"]:
            case "job":
                about = (record[key] for key in ("job", "seeds", "attempt", "at", "time_limit"))
                self.open[record["job"]] = Job(*about)
            case "sample":
                self._read_sample(record, job)
            case "job_id" if job:
                job.id = record["id"]
            case "job_began" if job:
                job.began_at, job.node = record["at"], record["node"]
            case "job_gone" if job:
                job.gone_since = record["at"]
            case "job_done" if job:
                job.done, job.problem = True, record["problem"]
            case "job_end" if job:
                self._read_end(record, job)
            case "withdrawn":
                self.losses.clear()
                self.faulty_nodes.clear()
                for each in self.open.values():
                    each.withdrawn = True

    def _read_end(self, record: Record, job: Job) -> None:
        del self.open[job.name]
        self.losses.update(record["lost"])
        if not record["done"]:
            self.given_up.add(job.name)
        if record["faulty_node"]:
            self.faulty_nodes[record["faulty_node"]] = record["fault"]

    def _read_sample(self, record: Record, job: Job | None) -> None:
        self.finished.add((record["attempt"], record["seed"]))
        _, variant, target, *_ = record["key"]
        self.seconds.setdefault((variant, target), []).append(record["seconds"])
        if job:
            job.finished.add(record["seed"])
            job.seconds += record["seconds"]
