"""A real one-node Grid Engine of a test process's own, on loopback."""

import os
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import wait_until
from tests.support.scheduler import Scheduler, daemon, private_network
from tests.support.tools import missing

_PROGRAMS = Path("/usr/lib/gridengine")
_SHARED = Path("/usr/share/gridengine")


class GridEngine(Scheduler):
    executor, hold_option = "sge", "-h"

    def jobs(self):
        return re.findall(r"(?m)^\s*(\d+) ", self("qstat"))

    def remove(self, jobs):
        self("qdel", *jobs, check=False)

    def release(self, job):
        self("qrls", job)

    def evict(self, job):
        """It returns once the job is removed, since a restart would race with its first run."""
        self("qmod", "-d", "main")
        try:
            self("qmod", "-f", "-rj", job)
            wait_until(lambda: job not in self.jobs(), 120)
        finally:
            self("qmod", "-e", "main")

    def limit_to(self, seconds):
        return f"-l h_rt={seconds}"

    def configure(self, flag, text, **changes):
        """Give qconf this description of an object, with some values replaced."""
        (self.folder / "object").write_text(_edited(text, **changes))
        self("qconf", flag, self.folder / "object", stderr=subprocess.DEVNULL)


@contextmanager
def running_sge(cpus=8):
    if not (_PROGRAMS / "sge_qmaster").exists():
        missing("Grid Engine, which `sudo .ci/packages` unpacks")
    programs = [*_PROGRAMS.glob("q*"), _PROGRAMS / "sge_qmaster", _PROGRAMS / "sge_execd"]
    with private_network("sge-", programs) as folder:
        ports = {"SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445"}
        path = f"{folder}/bin:{os.environ['PATH']}"
        sge = GridEngine(folder, SGE_ROOT=str(folder), SGE_CELL="default", PATH=path, **ports)
        _make_cell(sge)
        with daemon(sge, "sge_qmaster", SGE_ND="1"):
            quiet = {"check": False, "stderr": subprocess.DEVNULL}
            wait_until(lambda: sge("qconf", "-sh", **quiet), 180)
            _add_queue(sge, cpus)
            with daemon(sge, "sge_execd", SGE_ND="1"):
                wait_until(lambda: "<state>" not in sge("qstat", "-f", "-xml"), 180)
                yield sge


def _make_cell(sge):
    folder, common = sge.folder, sge.folder / "default/common"
    for each in (common, folder / "qmaster/job_scripts", folder / "execd"):
        each.mkdir(parents=True)
    spool = f"{common};{folder}/qmaster"
    bootstrap = _edited(
        (_SHARED / "default-bootstrap").read_text(),
        admin_user="none",
        ignore_fqdn="true",
        spooling_method="classic",
        spooling_lib="libspoolc",
        spooling_params=spool,
        binary_path=_PROGRAMS,
        qmaster_spool_dir=folder / "qmaster",
    )
    (common / "bootstrap").write_text(bootstrap)
    (common / "act_qmaster").write_text("localhost\n")
    (common / "host_aliases").write_text(f"localhost {socket.gethostname()}\n")
    configuration = _edited(
        (_SHARED / "default-configuration").read_text(),
        execd_spool_dir=folder / "execd",
        mailer="/bin/true",
        min_uid=0,
        min_gid=0,
        login_shells="none",
        load_report_time="00:00:02",
        # Grid Engine finds a job's processes by a group id, which no other cell here may use.
        gid_range=f"{(first := 100_000 + os.getpid() % 9000 * 100)}-{first + 99}",
        reporting_params="accounting=true reporting=false accounting_flush_time=00:00:00",
    )
    (folder / "global").write_text(configuration)
    sge(_PROGRAMS / "spoolinit", "classic", "libspoolc", spool, "init")
    for kind, source in {
        "configuration": folder / "global",
        "complexes": _SHARED / "util/resources/centry",
        "usersets": _SHARED / "util/resources/usersets",
        "managers": "root",
    }.items():
        sge(_PROGRAMS / "spooldefaults", kind, source)


def _add_queue(sge, cpus):
    sge("qconf", "-as", "localhost", stderr=subprocess.DEVNULL)
    at_once = {"flush_submit_sec": 1, "flush_finish_sec": 1, "schedule_interval": "0:0:1"}
    sge.configure("-Msconf", sge("qconf", "-ssconf"), job_load_adjustments="NONE", **at_once)
    sge.configure("-Ap", (_SHARED / "util/resources/pe/smp").read_text())
    queue = {"hostlist": "localhost", "slots": cpus, "load_thresholds": "NONE", "pe_list": "smp"}
    sge.configure("-Aq", sge("qconf", "-sq"), qname="main", h_rt="12:00:00", **queue)


def _edited(text, **changes):
    for name, value in changes.items():
        text = re.sub(rf"(?m)^{name}\s.*", f"{name} {value}", text)
    return f"{text.strip()}\n"
