"""One small job that reports on its node, and then waits to be found and cancelled."""

import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchwarden.definitions.command import parse_command
from benchwarden.errors import PlatformError
from benchwarden.execution.backend import Backend, BackendContext, Executor
from benchwarden.execution.worker.container import APPTAINER, DOCKER, PODMAN
from benchwarden.execution.worker.journal import JournalReader, Record
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings
from benchwarden.execution.worker.variables import Variables
from benchwarden.pipeline.doctor.checks import DoctorCheck, Needs
from benchwarden.words import counted, duration, sentence

_SAMPLE_SECONDS = 180
_SECONDS_TO_END = 90
_LONGEST_POLL, _LONGEST_GRACE = 2, 20
_PROBE = """
cd {folder}
try() {{ "${{@:2}}" > "$1.log" 2>&1 && touch "$1.ok" || true; }}
uname -n > node.log
{tries}
while :; do echo >> beats; sleep 0.1; done
"""
_CONFINED = "--unshare-user --unshare-pid --unshare-net --ro-bind / / --proc /proc true"


class TrialJob:
    def __init__(
        self,
        backend: type[Backend],
        context: BackendContext,
        variables: Variables,
        needs: Needs,
        bwrap: str | None,
    ):
        """`bwrap` is the sandbox's program, if it works on this machine."""
        platform = context.platform
        quick = {"poll": min(platform.poll, _LONGEST_POLL), "retries": 0}
        quick["grace"] = min(platform.grace, _LONGEST_GRACE)
        self._context = replace(context, platform=platform.model_copy(update=quick))
        self._backend = backend(self._context)
        self._variables, self._needs, self._bwrap = variables, needs, bwrap
        self._folder = context.cache.state
        self._journal = self._folder / "journal"

    def run(self, seconds: float) -> Iterator[DoctorCheck]:
        asked = self._needs.resources
        settings = TaskSettings(
            self._variables,
            asked.cpus,
            asked.ranks,
            asked.gpus,
            asked.memory,
            _SAMPLE_SECONDS,
            [],
            1,
        )
        if command := self._backend.describe(settings):
            self._context.say(f"submitting one job: {command}")
        tries = (f"try {name} {shlex.join(words)}" for name, words in self._tries().items())
        probe = _PROBE.format(folder=shlex.quote(str(self._folder)), tries="\n".join(tries))
        task = Task(SampleKey("", "", "", 1, 1), 1, probe, str(self._folder / "kept"), None)
        executor = self._backend.executor(self._journal, "doctor")
        try:
            executor.submit([task], settings)
            self._wait(lambda: not executor.poll() or self._beats() > 0, seconds)
            if not self._beats():
                yield self._why_silent(seconds)
                return
            yield from self._on_the_node()
            yield from self._poll_and_cancel(executor)
        except PlatformError as error:
            yield self._why_lost(str(error))
        finally:
            executor.cancel()

    def _tries(self) -> dict[str, list[str]]:
        asked, platform = self._needs.resources, self._context.platform
        launcher = parse_command(platform.launcher or self._backend.mpi_launcher)
        launch = shlex.split(launcher.fill({"ranks": str(asked.ranks), "cpus": str(asked.cpus)}))
        engines = [APPTAINER, PODMAN, DOCKER] if self._backend.uses_this_machine else [APPTAINER]
        tries = {
            "python": [sys.executable, "--version"],
            "containers": ["sh", "-c", " || ".join(f"{each} --version" for each in engines)],
        }
        if self._bwrap and platform.sandbox != "never":
            either = f'exec "$(command -v "$0" || echo bwrap)" {_CONFINED}'
            tries["sandbox"] = ["sh", "-c", either, self._bwrap]
        return tries | {"launcher": [*launch, "echo", "rank"]}

    def _on_the_node(self) -> Iterator[DoctorCheck]:
        needs, node = self._needs, self._said("node")
        yield DoctorCheck("ok", "job", f"It runs on {node}.")
        yield DoctorCheck("ok", "state folder", f"{node} reads and writes {self._folder.parent}.")
        if self._context.platform.setup:
            yield DoctorCheck("ok", "setup", "It works here and in the job.")
        fixes = {
            "python": (
                True,
                f"Samples and their environments use {sys.executable}. Install benchwarden with "
                "a Python that the nodes see too.",
            ),
            "containers": (
                needs.containers,
                "A test in a container needs Apptainer. Install it, or load it in `setup`.",
            ),
            "sandbox": (
                needs.sandbox,
                "A fork's code needs bubblewrap and user namespaces on the nodes too.",
            ),
            "launcher": (
                needs.launcher,
                "A test with several `ranks` needs it. Load MPI in `setup`, or set `launcher`.",
            ),
        }
        for name in self._tries():
            is_needed, fix = fixes[name]
            if not (self._folder / f"{name}.ok").exists():
                text = f"On {node}, {self._said(name).rstrip('.') or 'it fails'}. {fix}"
                yield DoctorCheck.lacking(name, text, is_needed)
            elif name == "launcher":
                yield self._count_ranks()
            else:
                yield DoctorCheck("ok", name, sentence(self._said(name) or "it works"))

    def _count_ranks(self) -> DoctorCheck:
        wanted = self._needs.resources.ranks
        started = sum(line.endswith("rank") for line in self._lines("launcher"))
        if started == wanted:
            return DoctorCheck("ok", "launcher", f"It starts {counted(wanted, 'rank')}.")
        text = f"It starts {counted(started, 'rank')}, not {wanted}. Use {{ranks}} in `launcher`."
        return DoctorCheck.lacking("launcher", text, self._needs.launcher)

    def _poll_and_cancel(self, executor: Executor) -> Iterator[DoctorCheck]:
        """A second backend finds the job as a later leg would."""
        if self._backend.outlives_driver:
            complaints: list[str] = []
            later = type(self._backend)(replace(self._context, say=complaints.append))
            if later.has_stored_jobs([self._journal]) and not complaints:
                yield DoctorCheck("ok", "polling", "The scheduler lists the job.")
            else:
                problem = complaints[0] if complaints else "the scheduler does not list the job"
                fix = "Look for a wrapper or a setting that changes what its status command prints."
                yield DoctorCheck("error", "polling", f"{sentence(problem)} {fix}")
        executor.cancel()
        if self._wait(self._has_stopped, _SECONDS_TO_END):
            yield DoctorCheck("ok", "cancelling", "The job has ended.")
        else:
            fix = "Cancel it yourself, and ask the site whether this machine may cancel jobs."
            yield DoctorCheck("error", "cancelling", f"Job {self._job_id()} goes on. {fix}")

    def _has_stopped(self) -> bool:
        before, complaints = self._beats(), list[str]()
        time.sleep(1)
        later = type(self._backend)(replace(self._context, say=complaints.append))
        # If the scheduler gives no list, the job's silence must do.
        is_listed = later.has_stored_jobs([self._journal]) and not complaints
        return self._beats() == before and not is_listed

    def _why_silent(self, seconds: float) -> DoctorCheck:
        if started := [name for name in self._tries() if (self._folder / f"{name}.log").exists()]:
            command = shlex.join(self._tries()[started[-1]])
            return DoctorCheck("error", started[-1], f"`{command}` does not end. Try it in a job.")
        if problem := self._last("sample").get("problem"):
            return DoctorCheck("error", "job", f"Its sample failed: {sentence(problem)}")
        if self._last("job_began") or self._backend.uses_this_machine:
            return DoctorCheck("error", "setup", "It has not ended in the job. Try it there.")
        if not (job := self._job_id()):
            return DoctorCheck(
                "error", "job", "The scheduler has not taken it, for the reason above."
            )
        reason = self._backend.why_waiting(job)
        text = (
            f"It has not started in {duration(seconds)}. If the cluster is busy, give a longer "
            f"--max-wait. Else check the platform's `queue`, `options` and `request`.\n{reason}"
        )
        return DoctorCheck("error", "job", text.strip())

    def _why_lost(self, error: str) -> DoctorCheck:
        if not (fault := self._last("job_end").get("fault")):
            fix = "Check the platform's `executor`, `queue`, `account`, `options` and `request`."
            return DoctorCheck("error", "job", f"{error.rstrip('.')}. {fix}")
        if "setup failed" in fault:
            subject, fix = "setup", "Fix `setup`, which must work on the nodes too."
        elif "needs Python" in fault:
            subject, fix = "python", "Install benchwarden with a Python that the nodes see too."
        elif self._last("job_began"):
            subject, fix = "job", "If it happens again, show this to the site."
        else:
            subject = "state folder"
            fix = (
                f"It wrote nothing in {self._folder.parent}. Set the platform's `state` to a "
                "folder that the nodes can write at the same path."
            )
        return DoctorCheck("error", subject, f"{sentence(fault)} {fix}")

    def _wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(self._backend.poll_interval)
        return True

    def _beats(self) -> int:
        return len(self._read("beats"))

    def _lines(self, name: str) -> list[str]:
        secrets = self._variables.secrets(self._variables.resolve())
        return secrets.mask(self._read(f"{name}.log")).strip().splitlines()

    def _said(self, name: str) -> str:
        """Its last line, without the place in our script that a shell puts first."""
        return re.sub(r"^\S+: (line )?\d+: ", "", "".join(self._lines(name)[-1:]))[:300]

    def _read(self, name: str) -> str:
        # Listing the folder makes NFS forget that a file was missing.
        found = (path for path in self._folder.iterdir() if path.name == name)
        return "".join(path.read_text(encoding="utf-8", errors="replace") for path in found)

    def _job_id(self) -> str | None:
        return self._last("job_id").get("id")

    def _last(self, kind: str) -> Record:
        records = JournalReader(self._journal).read_new()
        return [{}, *(record for record in records if record["kind"] == kind)][-1]
