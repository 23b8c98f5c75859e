"""Writing a job's script with PSI/J.

Its poll thread and its job states are not used: in 0.9.11 a job that has left the queue counts as
completed, and three failed polls count as a failure. Its private methods are why it is pinned.
"""

import pkgutil
import re
import shlex
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster.dialect import Dialect


class ScriptWriter:
    def __init__(self, dialect: Dialect, platform: Platform):
        from psij.executors.batch.batch_scheduler_executor import BatchSchedulerExecutorConfig

        no_polling = {"_start_queue_poll_thread": lambda _: None, "name": platform.executor}
        executor = type("Executor", (pkgutil.resolve_name(dialect.psij_class),), no_polling)
        self._psij: Any = executor(url=None, config=BatchSchedulerExecutorConfig())
        # Its templates put quoted values inside quotes, which breaks on a path with a space.
        self._psij.generator.renderer.escape = str
        self._platform = platform

    def write(self, script: Path, command: Sequence[str], seconds: float) -> None:
        """The job's output goes to JOB-ID.out beside the script."""
        from psij import Job, JobAttributes, JobSpec

        limit = timedelta(minutes=-(-seconds // 60))
        attributes = JobAttributes(limit, self._platform.queue, self._platform.account)
        # What it inherits is what the submit command was given, which is allow-listed.
        job = Job(JobSpec(attributes=attributes, inherit_environment=True))
        context = {
            "job": job,
            "formatted_job_duration": self._psij._format_duration(limit),
            "psij": {
                # With exec, the scheduler sees the worker's exit code and signals reach it.
                "launch_command": ["exec", *map(shlex.quote, command)],
                "script_dir": re.sub(r'[$`"\\]', r"\\\g<0>", str(script.parent)),
            },
        }
        with script.open("w", encoding="utf-8") as file:
            self._psij.generate_submit_script(job, context, file)
