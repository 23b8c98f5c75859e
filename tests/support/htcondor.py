"""A real personal HTCondor pool of a test process's own, on loopback."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import wait_until
from tests.support.scheduler import Scheduler, daemon, private_network
from tests.support.tools import missing

_RELEASE = Path("/opt/benchwarden-htcondor/usr")
_DAEMON_USER = 1
"""A personal pool belongs to an ordinary user."""
_CONFIG = """
RELEASE_DIR = {release}
LIBEXEC = $(RELEASE_DIR)/libexec/condor
LOCAL_DIR = {folder}
LOG = {folder}/log
LOCK = $(LOG)
RUN = $(LOG)
SPOOL = {folder}/spool
EXECUTE = {folder}/execute
SEC_PASSWORD_DIRECTORY = $(SPOOL)
SEC_TOKEN_DIRECTORY = $(SPOOL)
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
CONDOR_VIEW_HOST =
BASE_CGROUP =
MOUNT_UNDER_SCRATCH =
FILETRANSFER_PLUGINS =
DOCKER =
SINGULARITY =
JAVA =
MAIL = /bin/true
RUNBENCHMARKS = false
STARTD_DETECT_GPUS = false
NUM_CPUS = {cpus}
MEMORY = 16000
use FEATURE : PartitionableSlot
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 2
PERIODIC_EXPR_INTERVAL = 1
PERIODIC_EXPR_TIMESLICE = 0.5
"""


class HtCondor(Scheduler):
    executor, hold_option = "htcondor", "hold=true"

    def jobs(self):
        return self("condor_q", "-af", "ClusterId").split()

    def remove(self, jobs):
        self("condor_rm", *jobs, check=False)

    def release(self, job):
        self("condor_release", job)

    def evict(self, job):
        self("condor_vacate_job", job)

    def limit_to(self, seconds):
        return f"allowed_job_duration={seconds}"


@contextmanager
def running_htcondor(cpus=8):
    if not _RELEASE.with_name("unpacked").exists():
        missing("HTCondor, which `sudo .ci/packages` unpacks")
    programs = [*_RELEASE.glob("bin/condor_*"), _RELEASE / "sbin/condor_master"]
    with private_network("htcondor-", programs, _DAEMON_USER) as folder:
        for name in ("log", "spool", "execute"):
            (folder / name).mkdir()
        (folder / "config").write_text(_CONFIG.format(release=_RELEASE, folder=folder, cpus=cpus))
        path = f"{folder}/bin:{os.environ['PATH']}"
        pool = HtCondor(folder, CONDOR_CONFIG=str(folder / "config"), PATH=path)
        with daemon(pool, "condor_master", "-f"):
            ready = ("condor_status", "-any", "-af", "MyType")
            wanted = {"Scheduler", "Machine", "Negotiator"}
            wait_until(
                lambda: wanted <= set(pool(*ready, check=False, stderr=subprocess.DEVNULL).split()),
                180,
            )
            yield pool
