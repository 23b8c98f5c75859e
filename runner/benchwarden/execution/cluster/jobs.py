"""The jobs of one journal, read from its records."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchwarden.execution.cluster.commands import Cluster
from benchwarden.execution.worker.journal import JournalReader, JournalWriter, Record

_OWN_FOLDER = "../jobs"
_TRIES_ON_A_NODE = 3
"""How often a sample may say that a node failed before jobs avoid that node."""

Seconds = dict[tuple[str, str], list[float]]
"""How long the samples of each variant and target took."""


@dataclass
class ClusterJob:
    name: str
    seeds: list[int]
    """The seeds of its samples, in the order in which it runs them."""
    attempt: int
    offered_at: float
    time_limit: float
    cluster: Cluster | None = None
    is_shared: bool = False
    """It also runs the samples of other journals."""
    folder: str = _OWN_FOLDER
    """The path from the journal to its files, which are with the side that submitted it."""
    is_on_turn: bool = True
    """The sample that it started last is one of this journal's."""
    id: str | None = None
    withdrawn: bool = False
    """Whether we cancelled it, in which case its end counts as no loss."""
    began_at: float | None = None
    node: str | None = None
    seconds: float = 0
    """The seconds that its finished samples took."""
    done: bool = False
    problem: str | None = None
    finished: set[int] = field(default_factory=set)
    gone_since: float | None = None
    blocked_by: str | None = None
    """The reason for which the scheduler says that it cannot start."""
    blocked_since: float = 0

    @property
    def unfinished(self) -> list[int]:
        return [seed for seed in self.seeds if seed not in self.finished]

    def update(self, record: Record) -> None:
        match record["kind"]:
            case "job_id":
                self.id, self.cluster = record["id"], _cluster_in(record) or self.cluster
            case "job_blocked":
                self.blocked_by, self.blocked_since = record["reason"], record["at"]
            case "job_began":
                self.began_at, self.node = record["at"], record["node"]
            case "job_turn":
                self.is_on_turn = record["own"]
            case "job_gone":
                self.gone_since = record["at"]
            case "job_done":
                self.done, self.problem = True, record["problem"]


class JobBook:
    """A job is open from before it is submitted until a driver has written its end."""

    def __init__(self, folder: Path, role: str = "*"):
        self.open: dict[str, ClusterJob] = {}
        self.given_up: dict[str, ClusterJob] = {}
        """The jobs that were closed although their worker never reported their end."""
        self.finished: set[tuple[int, int]] = set()
        """The attempt and seed of each sample that has an outcome."""
        self.losses: Counter[int] = Counter()
        """For each seed, how often a job was lost while it ran that sample."""
        self.faulty_nodes: dict[str, str] = {}
        self.seconds: Seconds = {}
        self._machine_failures: Counter[tuple[int, str]] = Counter()
        self._reader = JournalReader(folder, role)
        self._writer = JournalWriter(folder, "scheduler")
        self.refresh()

    def write(self, record: Record) -> None:
        self._writer.append(record, durable=True)
        self.refresh()

    def note_withdrawal(self) -> None:
        """Note that the open jobs were cancelled on purpose, and forget earlier losses."""
        if self.open or self.losses:
            self.write({"kind": "withdrawn"})

    def close(self) -> None:
        self._writer.close()

    def refresh(self) -> None:
        for record in self._reader.read_new():
            self._read(record, self.open.get(record.get("job", "")))

    def _read(self, record: Record, job: ClusterJob | None) -> None:
        match record["kind"]:
            case "job":
                name, seeds, attempt = record["job"], record["seeds"], record["attempt"]
                about = (record["at"], record["time_limit"], _cluster_in(record))
                sharing = record.get("shared", False), record.get("folder", _OWN_FOLDER)
                self.open[name] = ClusterJob(name, seeds, attempt, *about, *sharing)
            case "sample":
                self._read_sample(record, job)
            case "machine_failure" if job and job.node:
                self._read_machine_failure(record["seed"], job.node)
            case "job_end" if job:
                self._read_end(record, job)
            case "withdrawn":
                self.losses.clear()
                self.faulty_nodes.clear()
                self._machine_failures.clear()
                for each in self.open.values():
                    each.withdrawn = True
            case _ if job:
                job.update(record)

    def _read_end(self, record: Record, job: ClusterJob) -> None:
        del self.open[job.name]
        self.losses.update(record["lost"])
        if not (record["done"] or record.get("refused")):
            self.given_up[job.name] = job
        if record["faulty_node"]:
            self.faulty_nodes[record["faulty_node"]] = record["fault"]

    def _read_machine_failure(self, seed: int, node: str) -> None:
        self._machine_failures[seed, node] += 1
        if self._machine_failures[seed, node] == _TRIES_ON_A_NODE:
            self.faulty_nodes[node] = f"a sample exited with 75 {_TRIES_ON_A_NODE} times"

    def _read_sample(self, record: Record, job: ClusterJob | None) -> None:
        self.finished.add((record["attempt"], record["seed"]))
        _, variant, target, *_ = record["key"]
        self.seconds.setdefault((variant, target), []).append(record["seconds"])
        if job:
            job.finished.add(record["seed"])
            job.seconds += record["seconds"]


def _cluster_in(record: Record) -> Cluster | None:
    if not record.get("cluster"):
        return None
    executor, name, variables, default = record["cluster"]
    return Cluster(executor, name, tuple(map(tuple, variables)), default)
