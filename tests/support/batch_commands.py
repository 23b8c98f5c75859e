"""PBS's and LSF's commands, for a queue in a folder. They print what the real ones are said to.

It is called as `batch_commands.py FOLDER COMMAND ARGUMENTS`. An option that it does not know is an
error. Jobs really run, each under a process that ends it as its scheduler would.
"""

import getopt
import json
import os
import pwd
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

FOLDER, COMMAND, ARGUMENTS = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
USER = pwd.getpwuid(os.getuid()).pw_name
QUEUE_SECONDS = 12 * 3600
SECONDS_BETWEEN_SIGNALS = 10
ENDINGS = {
    "pbs": {"": 0, "removed": 271, "time": -29, "memory": -27},
    "lsf": {
        "": "",
        "removed": "job killed by owner",
        "time": "job killed after reaching LSF run time limit",
        "memory": "job killed after reaching LSF memory usage limit",
    },
}


class Job:
    """Its state is in the files `held`, `runs`, `order` and `ended`."""

    def __init__(self, job_id):
        self.number = job_id.partition(".")[0]
        self.folder = FOLDER / "jobs" / self.number

    @classmethod
    def all(cls):
        return [cls(path.parent.name) for path in sorted(FOLDER.glob("jobs/*/about"))]

    def get(self, name):
        with suppress(FileNotFoundError):
            return json.loads((self.folder / name).read_text())
        return None

    def set(self, name, value):
        (part := self.folder / f"part-{os.getpid()}").write_text(json.dumps(value))
        part.replace(self.folder / name)

    @property
    def state(self):
        has_ended = self.get("ended") is not None
        return (
            "ended"
            if has_ended
            else "held"
            if self.get("held")
            else "runs"
            if self.get("runs")
            else "waits"
        )


def fail(text, code):
    print(text, file=sys.stderr)
    sys.exit(code)


def submit(script, is_held, **about):
    for number in count(101):
        with suppress(FileExistsError):
            (job := Job(str(number))).folder.mkdir(parents=True)
            break
    (job.folder / "script").write_text(script)
    job.set("held", is_held)
    # The supervisor comes first, so that a submission that is killed leaves no job without one.
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    command = [sys.executable, "-IS", __file__, FOLDER, "supervise", job.number]
    with subprocess.Popen(
        command, start_new_session=True, cwd="/", stdin=subprocess.PIPE, **quiet
    ).stdin:
        job.set("about", about)
    return job.number


def supervise():
    sys.stdin.read()
    if not (about := (job := Job(ARGUMENTS[0])).get("about")):
        return
    while (job.get("held") or about.get("comment")) and not job.get("order"):
        time.sleep(0.1)
    ending = job.get("order") or run(job, about)
    job.set("ended", run(job, about) if ending == "again" else ending)


def run(job, about):
    env = os.environ | {"PBS_JOBID": f"{job.number}.server", "LSB_JOBID": job.number}
    process = subprocess.Popen(["bash", job.folder / "script"], env=env, start_new_session=True)
    job.set("runs", True)
    deadline = time.monotonic() + about["seconds"]
    while process.poll() is None:
        if order := job.get("order") or ("time" if time.monotonic() > deadline else None):
            job.set("order", None)
            is_lsf, is_late = about["kind"] == "lsf", order == "time"
            first = (signal.SIGUSR2 if is_late else signal.SIGINT) if is_lsf else signal.SIGTERM
            # A job that is just starting may miss a signal, so schedulers send stronger ones.
            for number in dict.fromkeys([first, signal.SIGTERM, signal.SIGKILL]):
                os.killpg(process.pid, number)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SECONDS_BETWEEN_SIGNALS)
                    break
            return order
        time.sleep(0.05)
    return ""


def directives(script, prefix):
    return [word for line in re.findall(rf"(?m)^{prefix} (.*)", script) for word in line.split()]


def qsub():
    script = sys.stdin.read()
    pairs, strays = getopt.getopt(directives(script, "#PBS") + ARGUMENTS, "A:e:hl:N:o:p:q:r:V")
    given = dict(pairs)
    asked = dict(e.split("=", 1) for flag, to in pairs if flag == "-l" for e in to.split(","))
    assert not strays
    assert len(given["-N"]) <= 15
    if "select" in asked and (FOLDER / "refuses-select").exists():
        fail("qsub: Error: The select resource is not supported. Use -l ncpus.", 32)
    if "select" in asked and asked.keys() & {"ncpus", "mem", "ngpus"}:
        fail('qsub: "-lresource=" cannot be used with "select" or "place", resource is: mem', 118)
    parts = reversed(asked["walltime"].split(":"))
    if (
        seconds := sum(int(part) * 60**n for n, part in enumerate(parts))
    ) > QUEUE_SECONDS and "-q" in given:
        fail("qsub: Job violates queue and/or server resource limits", 188)
    too_many = "ncpus=64" in asked.get("select", "")
    comment = too_many and "Can Never Run: Insufficient amount of resource: ncpus (R: 64 A: 8 T: 8)"
    about = {"name": given["-N"], "seconds": seconds, "comment": comment, "asked": asked}
    print(f"{submit(script, '-h' in given, kind='pbs', **about)}.server")


def qselect():
    given, strays = getopt.getopt(ARGUMENTS, "u:q:")
    assert not strays
    if dict(given).get("-u") != USER:
        print("7.server")
        return
    print(*(f"{job.number}.server" for job in Job.all() if job.state != "ended"), sep="\n")


def for_each_pbs_job(ids, act, with_history=False):
    code = 0
    for job_id in ids:
        if not (job := Job(job_id)).get("about"):
            code = 153
            print(f"{COMMAND}: Unknown Job Id {job_id}", file=sys.stderr)
        elif job.state == "ended" and not with_history:
            code, hint = 35, ", use -x or -H to obtain historical job information"
            said = f"qstat: {job_id} Job has finished{hint}"
            print(
                said if COMMAND == "qstat" else f"qdel: Job has finished {job_id}", file=sys.stderr
            )
        else:
            act(job)
    sys.exit(code)


def qstat():
    pairs, ids = getopt.getopt(ARGUMENTS, "fQx")
    if "-Q" in (given := dict(pairs)):
        print(f"Queue: {ids[0]}\n    queue_type = Execution\n    resources_max.walltime = 12:00:00")
        return
    assert ids, "this would list everybody's jobs"

    def show(job):
        about, state = job.get("about"), job.state
        shown = {"Job_Name": about["name"], "Job_Owner": f"{USER}@login"}
        shown["job_state"] = {"ended": "F", "held": "H", "runs": "R", "waits": "Q"}[state]
        shown["Variable_List"] = f'PBS_O_HOME={Path.home()},PS1=\\"${"x" * 80}'
        shown["comment"] = about["comment"] or "Job run at Mon Jan 04 at 09:00 on (node1:ncpus=1)"
        if state == "ended":
            shown["Exit_status"] = ENDINGS["pbs"][job.get("ended")]
        print(f"Job Id: {job.number}.server")
        for name, value in shown.items():
            print("\n\t".join(re.findall(".{1,70}", f"    {name} = {value}")))
        print()

    for_each_pbs_job(ids, show, "-x" in given)


def qdel():
    for_each_pbs_job(ARGUMENTS, lambda job: job.set("order", "removed"))


def bsub():
    script = sys.stdin.read()
    words, given = directives(script, "#BSUB") + ARGUMENTS, {}
    while words:
        if (flag := words.pop(0)) == "-G":
            fail("Bad user group name. Job not submitted.", 255)
        is_switch = flag in ("-H", "-rn", "-x")
        assert is_switch or flag in ("-gpu", "-J", "-M", "-n", "-o", "-P", "-q", "-R", "-W"), flag
        given[flag] = is_switch or words.pop(0)
    limit = FOLDER / "run-limit"
    seconds = int(limit.read_text()) if limit.exists() else 60 * int(given["-W"])
    number = submit(script, "-H" in given, kind="lsf", name=given["-J"], seconds=seconds)
    print(f"Job <{number}> is submitted to default queue <normal>.")


def bjobs():
    assert ARGUMENTS[:-1] == ["-a", "-json", "-o"]
    if not (jobs := Job.all()):
        fail("No job found", 255)
    records = []
    for job in jobs:
        state, ending = job.state, job.get("ended")
        states = {"held": "PSUSP", "runs": "RUN", "waits": "PEND"}
        known = {"jobid": job.number, "job_name": job.get("about")["name"]}
        known["stat"] = states.get(state, "EXIT" if ending else "DONE")
        known["exit_reason"] = ENDINGS["lsf"][ending or ""]
        records.append({field.upper(): known[field] for field in ARGUMENTS[-1].split()})
    print(json.dumps({"COMMAND": "bjobs", "JOBS": len(records), "RECORDS": records}, indent=2))


def bkill():
    code = 0
    for job in map(Job, ARGUMENTS):
        if job.state == "ended":
            code = 255
            print(f"Job <{job.number}>: Job has already finished", file=sys.stderr)
        else:
            job.set("order", "removed")
            print(f"Job <{job.number}> is being terminated")
    sys.exit(code)


def administer():
    """For the tests: set a file of a job's state."""
    Job(ARGUMENTS[0]).set(ARGUMENTS[1], ARGUMENTS[2])


globals()[COMMAND]()
