"""The files that a job needs: the worker's code, the job file and the job's script."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from benchwarden.execution.cache import Cache, Checks
from benchwarden.execution.cluster.dialect import Dialect
from benchwarden.execution.source import copy_files, digest
from benchwarden.execution.worker.tasks import Task, TaskSettings

_PACKAGE = Path(__file__).parents[2]
_START = """\
# Starts the worker with the first Python of 3.9 or later that this node has.
here=$(dirname "$0")
for python in "$1" python3 /usr/bin/python3 python3.{9..20}; do
    if "$python" -ISc 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
        PYTHONPATH=$here exec "$python" -Ssm benchwarden.execution.worker.job "$2"
    fi
done
echo "benchwarden needs Python 3.9 or later on the nodes, and $(hostname) has none." >&2
exit 1
"""


def worker_files() -> list[Path]:
    """The worker's folder, and what is needed to import it."""
    around = (
        "__init__.py",
        "busy_files.py",
        "compression.py",
        "errors.py",
        "file_patterns.py",
        "execution/__init__.py",
    )
    return [*map(_PACKAGE.joinpath, around), *sorted(_PACKAGE.glob("execution/worker/**/*.py"))]


def ship_worker(cache: Cache) -> list[str]:
    """Copy the worker, which no upgrade then changes. Return the command that runs a job file."""
    files = worker_files()

    def make(folder: Path) -> None:
        copy_files(files, _PACKAGE, folder / "benchwarden", links=False)
        (folder / "start.sh").write_text(_START)

    key = digest([_START, *(file.read_text(encoding="utf-8") for file in files)])
    # The worker is small, so it is checked for every job, and remade after a purge.
    unchecked = replace(cache, checks=Checks(cache.checks.say))
    folder = unchecked.entry("workers", key).provide(make)
    return ["/bin/bash", str(folder / "start.sh"), os.path.realpath(sys.executable)]


class JobPart(NamedTuple):
    """The tasks that a job runs for one journal."""

    journal: Path
    settings: TaskSettings
    tasks: Sequence[Task]


def write_job_file(path: Path, name: str, parts: Sequence[JobPart], start_within: float) -> None:
    stored = [
        {"journal": str(journal), "settings": asdict(settings), "tasks": tasks}
        for journal, settings, tasks in parts
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    # It holds the values of `env`, such as licence keys.
    path.touch(mode=0o600)
    job = {"name": name, "start_within": start_within, "parts": stored}
    path.write_text(json.dumps(job), encoding="utf-8")


def write_script(
    path: Path, dialect: Dialect, terms: Sequence[str], command: Sequence[str]
) -> None:
    """The job's output goes to JOB-ID.out beside the script."""
    lines = ["#!/bin/bash", *(f"{dialect.directive} {term}" for term in terms if dialect.directive)]
    lines.append(f'exec >>{shlex.quote(str(path.parent))}/"{dialect.id_in_job}.out" 2>&1')
    # With exec, the scheduler sees the worker's exit code and signals reach it.
    lines.append(f"exec {shlex.join(command)}")
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
