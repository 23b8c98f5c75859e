"""PBS and LSF, which are not to be had, as the stateful stand-ins of batch_commands.py."""

import os
import sys
from pathlib import Path

from tests.support.scheduler import Scheduler


class _StandIn(Scheduler):
    commands = ()

    def __init__(self, folder):
        super().__init__(folder, PATH=f"{folder}/bin:{os.environ['PATH']}")
        (folder / "bin").mkdir(parents=True)
        program = f'"{sys.executable}" -IS "{Path(__file__).with_name("batch_commands.py")}"'
        for name in (*self.commands, "administer"):
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {program} "{folder}" {name} "$@"')
            (folder / "bin" / name).chmod(0o755)

    def jobs(self):
        known = (path.parent for path in self.folder.glob("jobs/*/about"))
        return [each.name for each in known if not (each / "ended").exists()]

    def remove(self, jobs):
        for job in jobs:
            self.end(job, "removed")

    def end(self, job, why):
        self("administer", job, "order", why)

    def release(self, job):
        self("administer", job, "held", "")

    def evict(self, job):
        self.end(job, "again")


class Pbs(_StandIn):
    executor, hold_option = "pbs", "-h"
    commands = ("qsub", "qselect", "qstat", "qdel")

    def limit_to(self, seconds):
        return f"-l walltime={seconds}"


class Lsf(_StandIn):
    executor, hold_option = "lsf", "-H"
    commands = ("bsub", "bjobs", "bkill")

    def limit_to(self, seconds):
        """bsub counts in minutes, so the limit is the queue's."""
        (self.folder / "run-limit").write_text(str(seconds))
        return ""
