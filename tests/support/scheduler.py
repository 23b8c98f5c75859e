"""What the tests' schedulers have in common, whether real or stand-ins."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.processes import is_alive, wait_until
from tests.support.tools import missing, program


class Scheduler:
    """A subclass adds `jobs()`, which lists the ids in the queue, and `remove(jobs)`.

    `evict(job)` has a running job start anew. `limit_to(seconds)` gives a platform's option.
    """

    executor = None
    hold_option = None
    """The option that submits a job on hold, which `release(job)` then lets run."""

    def __init__(self, folder, **env):
        self.folder, self.env = folder, env

    def __call__(self, *command, check=True, **how):
        env = os.environ | self.env
        env["PATH"] += ":/usr/sbin"
        words = list(map(str, command))
        ran = subprocess.run(words, env=env, text=True, stdout=subprocess.PIPE, check=check, **how)
        return ran.stdout.strip()

    def wait_until_empty(self):
        wait_until(lambda: not self.jobs(), 120)

    def clear(self):
        """A job may turn up meanwhile, if a driver was killed while it submitted one."""
        while jobs := set(self.jobs()):
            self.remove(jobs)
            wait_until(lambda: jobs.isdisjoint(self.jobs()), 120)

    def serve(self, project, **settings):
        """Give the project the platform `hpc`, quick enough for a test."""
        platform = {"executor": self.executor, "poll": "0.3s", "grace": "1s"} | settings
        project.write("benchwarden.yml", json.dumps({"platforms": {"hpc": platform}}))
        own = {name: value for name, value in self.env.items() if name != "PATH"}
        project.env |= own
        if "PATH" in self.env:
            project.env["PATH"] = f"{self.folder / 'bin'}:{project.env['PATH']}"


@contextmanager
def private_network(prefix, programs, user=None):
    """A scratch folder whose `bin` runs the programs in a network that has only loopback.

    Grid Engine cannot be told where to listen, and here no port is taken. With a `user` id, the
    programs see the caller and the caller's files as that user's.
    """
    if os.geteuid():
        missing("root, for a network namespace")
    as_user = f"unshare --map-user={user} --map-group={user}" if user else ""
    script = f"{program('busybox')} ip link set lo up && exec {as_user} sh -c 'echo; exec cat'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(prefix=prefix) as name,
        subprocess.Popen(["unshare", "--net", "sh", "-c", script], **pipes) as holder,
    ):
        assert holder.stdout.readline()
        enter = f"nsenter -t {holder.pid} --net {'--user --preserve-credentials' if user else ''}"
        (folder := Path(name, "bin")).mkdir()
        for each in programs:
            (folder / each.name).write_text(f'#!/bin/sh\nexec {enter} "{each}" "$@"\n')
            (folder / each.name).chmod(0o755)
        yield Path(name)


@contextmanager
def daemon(scheduler, *command, **env):
    """Run a program that stays in the foreground. It and its descendants are killed at the end."""
    with (scheduler.folder / f"{command[0]}.out").open("w") as log:
        env = os.environ | scheduler.env | env
        process = psutil.Popen(command, env=env, cwd=scheduler.folder, stdout=log, stderr=log)
    try:
        yield
    finally:
        family = [process, *process.children(recursive=True)]
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
        wait_until(lambda: not any(is_alive(each.pid) for each in family))
