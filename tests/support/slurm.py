"""A real Slurm of a test process's own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import is_alive, wait_until
from tests.support.scheduler import Scheduler
from tests.support.tools import ROOT, missing

SCRIPT = ROOT / ".ci" / "slurm-local"
_PROGRAMS = ("slurmctld", "slurmd", "slurmdbd", "sbatch", "munged", "mariadbd", "ps")
EXTRA = """\
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
PartitionName=high Nodes=node1 PriorityTier=10
PartitionName=short Nodes=node1 MaxTime=30
"""


class Slurm(Scheduler):
    executor = "slurm"

    def __init__(self, folder):
        super().__init__(folder, SLURM_CONF=str(folder / "slurm.conf"))

    def jobs(self, *only):
        return self("squeue", "-h", "-o", "%i", *only).split()

    def remove(self, jobs):
        self("scancel", *jobs)

    def stop_controller(self):
        pid = (self.folder / "slurmctld.pid").read_text().strip()
        self("scontrol", "shutdown", "slurmctld")
        wait_until(lambda: not is_alive(pid))

    def start_controller(self):
        self("slurmctld")


@contextmanager
def running_slurm(**settings):
    """`settings` are those of the script, such as `nodes=2`."""
    search = f"{os.environ['PATH']}:/usr/sbin"
    if not all(shutil.which(name, path=search) for name in _PROGRAMS):
        missing("Slurm, which `sudo .ci/slurm-local install` installs")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        missing("a host name that resolves to loopback, or its Slurm would listen on the network")
    # Not below pytest's folder: the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as name, _reserved_ports() as port:
        settings = {"port": port, "extra": EXTRA} | settings
        env = os.environ | {f"SLURM_LOCAL_{key.upper()}": str(to) for key, to in settings.items()}
        subprocess.run([SCRIPT, "start", name], env=env, check=True, stdout=subprocess.DEVNULL)
        try:
            yield Slurm(Path(name))
        finally:
            subprocess.run([SCRIPT, "stop", name], check=True)


def use_slurm(project, slurm, **settings):
    slurm.serve(project, **settings)


@contextmanager
def _reserved_ports():
    """The first of five, which lie below those that the kernel hands out.

    The port before them stays bound, so that no other Slurm takes them while this one starts.
    """
    for first in range(20001 + os.getpid() % 1800 * 6, 32000, 6):
        with socket.socket() as reservation:
            try:
                reservation.bind(("127.0.0.1", first - 1))
                for port in range(first, first + 5):
                    with socket.socket() as trial:
                        trial.bind(("127.0.0.1", port))
            except OSError:
                continue
            yield first
            return
    raise AssertionError("no free ports")
