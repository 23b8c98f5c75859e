"""The artifact that a job hands to the job that publishes its results, or to the App."""

import json
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError, model_validator

from benchwarden.errors import UserError
from benchwarden.execution.worker.disk import link_or_copy
from benchwarden.result.model import Result
from benchwarden.result.next_steps import IN_ARTIFACT
from benchwarden.result.state import State
from benchwarden.result.store import RESULT_FILE, read_results, result_files, write_whole

JOB_FILE = "benchwarden-job.json"
RESULTS = IN_ARTIFACT
PAGE_PREFIX = "benchwarden-report-"
EXTRACT_PREFIX = "benchwarden-app-"
"""Names the App's artifact, which holds the job's record, the results and `EXTRACT_FILES`."""
EXTRACT_FILES = ("index.html", "samples.csv")
EXTRACT_FILE_BYTES = 30_000_000
EXTRACT_BYTES = 200_000_000

# actions/upload-artifact refuses a whole upload for one name that has any of these.
_REFUSED_IN_NAMES = re.compile(r'["<>|*?:%\r\n]')


class StopCause(StrEnum):
    """Why a job stopped early. The App's next step depends on it."""

    COMMIT = "commit"
    """The commit under test has a mistake."""
    WORKFLOW = "workflow"
    """The job could not be planned, as with a mistake in the default branch's settings."""
    PLATFORM = "platform"
    """The machine or the cluster failed."""
    ALREADY_RUNNING = "already running"
    """Another process is working on the same run."""

    @classmethod
    def of_exit_code(cls, code: int) -> "StopCause":
        causes = {UserError.exit_code: cls.COMMIT, State.RUNNING.exit_code: cls.ALREADY_RUNNING}
        return causes.get(code, cls.PLATFORM)


class JobRecord(BaseModel):
    """A job's record. It is written before the tests start, so that a missing result shows."""

    name: str
    attempt: int
    platform: str
    patterns: list[str]
    base: str | None = None
    """The commit that its tests are to be compared with."""
    tests: list[str] = []
    """The tests that the patterns picked."""
    elsewhere: list[str] = []
    """The tests that they also picked, but that run on other platforms."""
    available: list[str] | None = None
    """All tests of the commit, once they have been listed."""
    problem: str | None = None
    """The error that stopped the job."""
    cause: StopCause | None = None
    report_url: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _convert_exit_code(cls, fields: object) -> object:
        """The action of version 0.1.0 gives an exit code instead of the cause."""
        if isinstance(fields, dict) and isinstance(code := fields.get("exit_code"), int):
            return {"cause": StopCause.of_exit_code(code)} | fields
        return fields

    def save(self, folder: Path) -> None:
        (folder / JOB_FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "JobRecord":
        try:
            return cls.model_validate_json((folder / JOB_FILE).read_bytes())
        except ValidationError:
            raise UserError(
                "not written by this version of benchwarden. Use one version in all jobs.", JOB_FILE
            ) from None


@dataclass(frozen=True)
class JobResults:
    job: JobRecord
    results: list[Result]


def results_in(folder: Path) -> list[Result]:
    """Read the results in a folder. A job that stopped early has none."""
    return read_results(folder) if folder.is_dir() and any(result_files(folder)) else []


def pack(job: JobRecord, results: Path, artifact: Path) -> None:
    """Lay out the archive: the job, and the results without the page that is uploaded alone."""
    artifact.mkdir()
    job.save(artifact)
    for parent, _, names in os.walk(results):
        for file in (Path(parent, name) for name in names):
            if _is_plain(file) and file != results / "index.html":
                _place(file, artifact / packed_name(file.relative_to(results).as_posix()))


def extract(delivery: JobResults, results: Path, artifact: Path) -> None:
    """Lay out what the App reads, within its limits, however much the samples have kept."""
    artifact.mkdir()
    delivery.job.save(artifact)
    room = EXTRACT_BYTES * 0.9
    for result in delivery.results:
        # The format is always named, so that an older App refuses what it cannot read in full.
        text = json.dumps(
            {"format": result.format} | result.model_dump(mode="json", exclude_defaults=True),
            separators=(",", ":"),
        )
        write_whole(artifact / packed_name(f"{result.test}/{RESULT_FILE}"), text)
        room -= len(text.encode())
    for path in (f"{result.test}/{name}" for name in EXTRACT_FILES for result in delivery.results):
        file = results / path
        if _is_plain(file) and file.stat().st_size <= min(room, EXTRACT_FILE_BYTES):
            _place(file, artifact / packed_name(path))
            room -= file.stat().st_size


def packed_name(path: str) -> str:
    """Where a file of the result folder is in an artifact."""
    return f"{RESULTS}/{_REFUSED_IN_NAMES.sub(_escape, path)}"


def unpack(downloads: Path) -> list[JobResults]:
    """Read each job's newest attempt. A lone artifact is downloaded without its own folder."""
    folders = [file.parent for depth in ("", "*/") for file in downloads.glob(depth + JOB_FILE)]
    jobs = sorted(
        ((JobRecord.load(folder), folder) for folder in folders), key=lambda j: j[0].attempt
    )
    newest = {job.name: (job, folder) for job, folder in jobs}
    return [JobResults(job, results_in(folder / RESULTS)) for job, folder in newest.values()]


def _is_plain(file: Path) -> bool:
    """An upload would follow a link to anything on the runner."""
    return file.is_file() and not file.is_symlink()


def _escape(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def _place(file: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    link_or_copy(file, copy)
