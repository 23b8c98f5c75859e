"""Many pull requests through real App processes, while everything that can go wrong does.

The seed fixes the sequence of faults. Which request each one strikes depends on timing.
"""

import random
import re
import time
import uuid
from collections import Counter
from contextlib import ExitStack

import httpx

from tests.support.app_process import AppProcess, FastClock, environment, signed
from tests.support.github import runners
from tests.support.github.people import People
from tests.support.github.server import DROP, FakeGitHub
from tests.support.github.workflow import LABEL
from tests.support.story import FILES, ROLL_UP

SETTINGS = "platforms: {hpc: {runs_on: [self-hosted, hpc], executor: slurm, slots: 8}}"
SPEED = 60
"""A minute of the App's and of GitHub's passes in a second."""
_WRITES = ["POST .*/dispatches", "POST .*/check-runs", "PATCH .*/check-runs", "POST .*/comments"]
_PATIENCE_SECONDS = 300
"""The App counts as stuck after this long without a new check or workflow run."""


class RandomFault:
    """A fault of the fake GitHub's that strikes at random."""

    message = "Trouble"

    def __init__(self, run):
        self._run = run
        self.kill_at = None
        """The next request of this kind takes effect, and an App dies before it is answered."""

    def strikes(self, request):
        run, self.headers, self.after_effect = self._run, {}, False
        roll = run.chance.random() / (1 if request.startswith("GET") else 5)
        if self.kill_at and re.match(self.kill_at, request):
            self.kill_at, self.status, self.after_effect = None, DROP, True
            run.kill()
        elif roll < 0.002:
            reset = int(run.github.now().timestamp()) + 30
            hourly = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
            self.status, self.headers = run.chance.choice(
                [(403, hourly), (429, {"Retry-After": 20})]
            )
            run.seen["rate limits"] += 1
        elif roll < 0.02:
            self.status = run.chance.choice([500, 502, 503, DROP])
            self.after_effect = run.chance.random() < 0.5
            run.seen[f"failures {'after' if self.after_effect else 'before'} the effect"] += 1
        elif roll < 0.024:
            for token in run.github.tokens.values():
                token.expired = True
            run.seen["tokens expired early"] += 1
            return False
        else:
            return False
        return True


class FaultRun:
    def __init__(self, folder, database_url, pulls, kills, processes=1, seed=1):
        self.clock = FastClock(SPEED)
        self.github = FakeGitHub(self.clock.now)
        self.repo, self.chance, self.seen = self.github.repo, random.Random(seed), Counter()
        self._count, self._kills = pulls, kills
        env = environment(self.github, folder, database_url) | {"BENCHWARDEN_REPAIR_EVERY": "2m"}
        self.apps = [AppProcess(env, folder / f"log-{n}", self.clock) for n in range(processes)]
        self._people = People(self.github, self.repo)
        self._random_fault = RandomFault(self)
        self._undelivered, self._first_heads = [], {}

    def run(self):
        """Return a list of what went wrong."""
        self._people.push(FILES | {"benchwarden.yml": SETTINGS})
        self.github.app.install(self.repo)
        with ExitStack() as stack:
            self._http = stack.enter_context(httpx.Client(timeout=60))
            for each in (self.github, *self.apps):
                stack.enter_context(each)
            self.github.faults.append(self._random_fault)
            made, made_at = 0, time.monotonic()
            while not self._step() and time.monotonic() < made_at + _PATIENCE_SECONDS:
                if (now_made := len(self.repo.check_runs) + len(self.repo.workflow_runs)) > made:
                    made, made_at = now_made, time.monotonic()
            # Time for a second run or post to show, if one is on its way.
            self.github.faults.clear()
            quiet_until = time.monotonic() + 5
            while time.monotonic() < quiet_until:
                self._step()
        return list(self._faults())

    def kill(self):
        app = self.apps[self.seen["SIGKILLs"] % len(self.apps)]
        app.kill()
        app.start()
        self.seen["SIGKILLs"] += 1

    def _step(self):
        """Let people, runners and webhooks act once. Return whether everything has ended."""
        time.sleep(0.05)
        with self.github.lock:
            if len(self.repo.pulls) < self._count:
                self._people.open_pull(labels=[LABEL])
            for run in runners.waiting(self.repo):
                if self.chance.random() < 0.3:
                    number = int(re.match(r"pr(\d+)", run.job["id"])[1])
                    self._act_on(run, self.repo.pulls[number])
            self._post(self.repo.webhooks)
            self.repo.webhooks = []
            killed, started = self.seen["SIGKILLs"], len(self.repo.workflow_runs)
            if killed < self._kills and started >= killed * self._count / self._kills:
                self._random_fault.kill_at = _WRITES[killed % len(_WRITES)]
            commented = sum(bool(pull.comments) for pull in self.repo.pulls.values())
            done = commented == self._count and not self._pending() and self._all_cancelled()
            arriving = self._take_some()
        self._deliver(arriving)
        return done

    def _act_on(self, run, pull):
        """Every fifth pull request gets a push during its run, which the App must then cancel."""
        if pull.number % 5 == 0 and pull.number not in self._first_heads:
            self._first_heads[pull.number] = pull.head
            self._people.push_to(pull)
        elif run.job["head"] == pull.head or run.job["operation"] == "cancel":
            goes_on = pull.number % 4 == 0 and run.job["leg"] == 1
            runners.finish(run, {"lj": "running" if goes_on else _verdict(pull.number)})

    def _all_cancelled(self):
        jobs = [run.job for run in self.repo.workflow_runs if run.status == "completed"]
        stopped = {job["head"] for job in jobs if job["operation"] == "cancel"}
        checked = {run["head_sha"] for run in self.repo.check_runs}
        return stopped & checked >= set(self._first_heads.values())

    def _pending(self):
        return [run for run in self.repo.check_runs if run["status"] != "completed"]

    def _post(self, webhooks):
        for webhook in webhooks:
            copies = self.chance.choices([0, 1, 2], [2, 6, 2])[0]
            self.seen[f"webhooks sent {['never', 'once', 'twice'][copies]}"] += 1
            guid = str(uuid.UUID(int=self.chance.getrandbits(128)))
            self._undelivered += [signed(self.github.app.webhook_secret, *webhook, guid)] * copies

    def _take_some(self):
        self.chance.shuffle(self._undelivered)
        some = self.chance.randint(0, len(self._undelivered))
        arriving, self._undelivered = self._undelivered[:some], self._undelivered[some:]
        return [(self.chance.choice(self.apps), request) for request in arriving]

    def _deliver(self, arriving):
        for app, request in arriving:
            try:
                url = app.url
                stored = url and self._http.post(f"{url}/webhook", **request).status_code == 202
            except httpx.TransportError:
                stored = False
            self.seen["webhooks lost to a dead App"] += not stored

    def _faults(self):
        if self.seen["SIGKILLs"] != self._kills:
            yield f"the App was killed {self.seen['SIGKILLs']} times"
        yield from (app.log for app in self.apps if "Traceback" in app.log)
        for run in self._pending():
            yield f"the check {run['name']} of {run['head_sha']} is left {run['status']}"
        for number, head in self._first_heads.items():
            own = [run.job for run in self.repo.workflow_runs if run.job["head"] == head]
            checks = [run["conclusion"] for run in self.repo.check_runs if run["head_sha"] == head]
            if [job["operation"] for job in own] != ["run", "cancel"] or checks != ["cancelled"]:
                yield f"the first commit of #{number} had the jobs {own} and the checks {checks}"
        for number, pull in self.repo.pulls.items():
            jobs = [run.job for run in self.repo.workflow_runs if run.job["head"] == pull.head]
            legs = [job["leg"] for job in jobs]
            if len({job["id"] for job in jobs}) != 1 or legs != [1, 2][: 1 + (number % 4 == 0)]:
                yield f"#{number} had the workflow runs {jobs}"
            own = [run for run in self.repo.check_runs if run["head_sha"] == pull.head]
            checks = sorted((run["name"], str(run["conclusion"])) for run in own)
            conclusion = {"failed": "failure", "passed": "success"}[_verdict(number)]
            if checks != [
                (ROLL_UP, conclusion),
                ("benchwarden / docking/vina (hpc)", "success"),
                ("benchwarden / lj (hpc)", conclusion),
            ]:
                yield f"#{number} has the checks {checks}"
            if len(pull.comments) != 1:
                yield f"#{number} has the comments {pull.comments}"


def _verdict(number):
    return "failed" if number % 3 == 0 else "passed"
