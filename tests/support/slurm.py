"""A real one-node Slurm of a test process's own, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import is_alive, wait_until
from tests.support.tools import ROOT, missing

SCRIPT = ROOT / ".ci" / "slurm-local"
_PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ps")
EXTRA = """\
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
PartitionName=high Nodes=node1 PriorityTier=10
PartitionName=short Nodes=node1 MaxTime=30
"""


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        env = os.environ | self.env | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        return subprocess.check_output(list(map(str, command)), env=env, text=True).strip()

    def jobs(self, *only):
        return self("squeue", "-h", "-o", "%i", *only).split()

    def wait_until_empty(self):
        wait_until(lambda: not self.jobs())

    def stop_controller(self):
        pid = (self.folder / "slurmctld.pid").read_text().strip()
        self("scontrol", "shutdown", "slurmctld")
        wait_until(lambda: not is_alive(pid))

    def start_controller(self):
        self("slurmctld")


@contextmanager
def running_slurm():
    search = f"{os.environ['PATH']}:/usr/sbin"
    if not all(shutil.which(name, path=search) for name in _PROGRAMS):
        missing("Slurm, which `sudo .ci/slurm-local install` installs")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        missing("a host name that resolves to loopback, or its Slurm would listen on the network")
    # Not below pytest's folder: the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:
        env = os.environ | {"SLURM_LOCAL_PORT": str(_two_ports()), "SLURM_LOCAL_EXTRA": EXTRA}
        subprocess.run([SCRIPT, "start", name], env=env, check=True, stdout=subprocess.DEVNULL)
        try:
            yield Slurm(Path(name))
        finally:
            subprocess.run([SCRIPT, "stop", name], check=True)


def use_slurm(project, slurm, **settings):
    """Give the project the platform `hpc`, quick enough for a test."""
    platform = {"executor": "slurm", "poll": "0.3s", "grace": "1s"} | settings
    project.write("benchwarden.yml", json.dumps({"platforms": {"hpc": platform}}))
    project.env |= slurm.env


def _two_ports():
    # Below the ports that the kernel hands out, and apart from those of other test processes.
    for port in range(20000 + os.getpid() % 4000 * 2, 32000, 2):
        with socket.socket() as first, socket.socket() as second:
            try:
                first.bind(("127.0.0.1", port))
                second.bind(("127.0.0.1", port + 1))
            except OSError:
                continue
        return port
    raise AssertionError("no free ports")
