"""A backend that only the tests know: each job is a detached process on this machine.

As a program, this is the `benchwarden` command with the backend added to the registry.
"""

import os
import shlex
import signal
import subprocess
from contextlib import suppress

from benchwarden.backends import BACKENDS
from tests.support.processes import is_alive, lines_of, wait_until

if __name__ == "__main__":
    # The settings' schema reads the registry as it is imported.
    BACKENDS["detached"] = "__main__:DetachedBackend"

from benchwarden.execution.backend import Backend, Submission
from benchwarden.execution.cluster.job_files import JobPart, ship_worker, write_job_file


class DetachedBackend(Backend):
    poll_interval = 0.05

    def __init__(self, context):
        self.context = context
        self._journals = []

    def executor(self, journal, test):
        self._journals.append(journal)
        return DetachedExecutor(self, journal)

    def submit_together(self, submissions):
        parts = [JobPart(each.executor.journal, each.settings, each.tasks) for each in submissions]
        name = os.urandom(6).hex()
        file = parts[0].journal.with_name(f"{name}.json")
        write_job_file(file, name, parts, start_within=600)
        for part in parts:
            part.journal.mkdir(parents=True, exist_ok=True)
        # The job itself notes its id before it begins, since the driver may be interrupted.
        notes = shlex.join(str(part.journal.with_name("pid")) for part in parts)
        script = f'{{ pid=$BASHPID; tee {notes} <<< $pid; exec "$@" &> /dev/null; }} &'
        command = ["bash", "-c", script, "-", *ship_worker(self.context.cache), file]
        subprocess.check_output(command, start_new_session=True)

    def cancel(self, in_a_hurry=False):
        self.cancel_stored_jobs(self._journals)

    def has_stored_jobs(self, journals):
        return any(map(is_alive, _pids(journals)))

    def cancel_stored_jobs(self, journals):
        for pid in filter(is_alive, _pids(journals)):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGTERM)
        wait_until(lambda: not self.has_stored_jobs(journals))


class DetachedExecutor:
    def __init__(self, backend, journal):
        self.backend, self.journal = backend, journal

    def submit(self, tasks, settings):
        if not self.poll():
            self.backend.submit_together([Submission(self, list(tasks), settings)])

    def poll(self):
        return self.backend.has_stored_jobs([self.journal])

    def cancel(self):
        self.backend.cancel_stored_jobs([self.journal])


def _pids(journals):
    return {pid for journal in journals for pid in lines_of(journal.with_name("pid"))}


if __name__ == "__main__":
    from benchwarden.cli.main import main

    main()
