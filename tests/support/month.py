"""Simulated weeks of a project's work, which reach the App through the fake GitHub.

The App, its database and its mail are real. The cluster is made up: a run takes one or more legs,
and ends as `lab.outcome` says, unless chance gives it an error or a false alarm. All that is
measured is seen from outside the App.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from benchwarden.result.state import State
from benchwarden_app.mail import MailSender
from tests.support.github import runners
from tests.support.github.results import result
from tests.support.github.workflow import LABEL
from tests.support.lab import HEALTHY, outcome

START = datetime(2027, 3, 1, tzinfo=UTC)
CPUS, LEG_HOURS = 8, 2
COMMITS_A_DAY, PULLS_A_DAY = 5, 3
ERRORS = FALSE_ALARMS = 0.01
HOURS_TO_MEND = 24


@dataclass
class Planted:
    tests: list
    value: str
    hour: int
    pull: object = None
    reported: int | None = None
    """The hour at which its pull request got a comment."""


class Month:
    def __init__(self, lab, tests, days, slots, budget, planted, seed=1):
        self.lab, self.story, self.repo = lab, lab.story, lab.repo
        self.hours, self.slots, self.budget = days * 24, slots, budget
        self._random = random.Random(seed)
        self.tests = [f"suite{n % 4}/test{n}" for n in range(tests)]
        self._legs = {test: self._random.choice([1, 1, 1, 2, 2, 4]) for test in self.tests}
        self.drifting, *others = self.tests
        victims = iter(self._random.sample(others, planted + 1))
        self.planted = [
            # The first breaks the build of two tests.
            Planted([next(victims) for _ in range(1 + (n == 0))], "0.7" if n else "broken", hour)
            for n in range(planted)
            for hour in [LEG_HOURS * round(self.hours / LEG_HOURS * (0.2 + 0.4 * n / planted))]
        ]
        self.spent, self.held_up, self.commits, self.pulls = 0, 0, 0, 0
        self.ran = defaultdict(list)
        """The hours at which each test's rolling runs came to a verdict."""
        self.starts = []
        """For each background run: the hour at which it began, and the CPU hours spent by then."""
        self.letters = []
        self._done, self._unstarted = Counter(), []

    def live(self):
        self._set_up()
        for hour in range(0, self.hours, LEG_HOURS):
            self.hour = hour
            self._disturb()
            self._develop()
            self.story.settle()
            self._note_held_up()
            jobs = [run.job for run in self.story.waiting if run.job["operation"] != "cancel"]
            if any(job["low_priority"] and not self._done[job["id"]] for job in jobs):
                self.starts.append((hour, self.spent))
            self.story.clock.advance(hours=LEG_HOURS)
            for run in self.story.waiting:
                self._end_leg(run)
            self.story.settle()
            self.letters += self.lab.mail()
        return self

    def _set_up(self):
        clock = self.story.clock
        clock.advance(seconds=(START - clock.now()).total_seconds())
        files = {f"scientific/{test}/test.yml": "command: x" for test in self.tests}
        files |= {f"scientific/{test}/observers": _owner(test) for test in self.tests}
        files["benchwarden.yml"] = f"""
            labels: {{{LABEL}: [{self.tests[1]}, {self.tests[2]}]}}
            branches: {{main: {{rolling: ['suite*']}}}}
            platforms: {{hpc: {{runs_on: [hpc], executor: slurm, slots: {self.slots}}}}}
            monthly_cpu_hours: {self.budget}
            """
        self.story.push(files)

    def _disturb(self):
        """Mail is down while the first culprits are found, and the App is restarted daily."""
        down = self.planted[0].hour
        if self.hour == down:
            self.lab.mailbox.stop()
        elif self.hour == down + self.hours // 4:
            self.lab.mailbox.start()
        if self.hour % 24 == 12:
            self.story.restart()
            self.lab.mail_sender = MailSender(self.story.app)

    def _develop(self):
        story, chance = self.story, self._random.random
        for each in self.planted:
            self._follow(each)
        if chance() < COMMITS_A_DAY * LEG_HOURS / 24:
            self.commits += 1
            story.push({f"code/{self.drifting}": str(HEALTHY - 0.0002 * self.hour)})
        if chance() < PULLS_A_DAY * LEG_HOURS / 24 / 2:
            burst = [story.open_pull(labels=[LABEL]) for _ in range(self._random.randint(1, 3))]
            self._unstarted += burst
            self.pulls += len(burst)

    def _follow(self, planted):
        story = self.story
        if self.hour == planted.hour:
            planted.pull = story.open_pull({f"code/{t}": planted.value for t in planted.tests})
            story.merge(planted.pull)
            self.commits += 1
        elif planted.pull and not planted.reported and self._names_all(planted):
            planted.reported = self.hour
        elif planted.reported and self.hour == planted.reported + HOURS_TO_MEND:
            story.push({f"code/{test}": None for test in planted.tests})
            self.commits += 1

    def _names_all(self, planted):
        said = "".join(self.story.replies(planted.pull))
        return all(f"{test} (hpc)" in said for test in planted.tests)

    def _note_held_up(self):
        jobs = [run.job for run in runners.waiting(self.repo) if run.job["operation"] != "cancel"]
        started = {job["head"] for job in jobs}
        self._unstarted = [pull for pull in self._unstarted if pull.head not in started]
        self.held_up += LEG_HOURS * len(self._unstarted) * any(job["low_priority"] for job in jobs)

    def _end_leg(self, run):
        job = run.job
        if job["operation"] == "cancel":
            return run.end("success")
        self._done[job["id"]] += 1
        legs, results = self._done[job["id"]], {}
        is_error = self._random.random() < ERRORS
        for test in job["tests"]:
            needed = self._legs[test] * (2 if job["operation"] == "bisect" else 1)
            self.spent += CPUS * LEG_HOURS * (legs <= needed)
            if is_error or legs < needed:
                made = result(test, "error" if is_error else "running")
            else:
                made = self._verdict(job, test)
            results[test] = made.model_copy(
                update={"cpu_hours": CPUS * LEG_HOURS * min(legs, needed)}
            )
        return runners.finish(run, results)

    def _verdict(self, job, test):
        made = outcome(self.repo, job, test, noise=self._random.gauss(0, 0.01))
        if job["operation"] == "run" and job["low_priority"]:
            self.ran[test].append(self.hour + LEG_HOURS)
            if made.comparison and self._random.random() < FALSE_ALARMS:
                alarm = made.comparison.model_copy(update={"verdict": "regressed"})
                return made.model_copy(update={"state": State.FAILED, "comparison": alarm})
        return made

    @property
    def longest_wait(self):
        """The most hours that any test waited for its next verdict."""
        ends = ([0, *self.ran[test], self.hours] for test in self.tests)
        return max(later - earlier for hours in ends for earlier, later in pairwise(hours))

    @property
    def most_overtaking(self):
        """The most verdicts that others got while one test waited, in rounds of all the tests.

        Hours alone cannot tell starving from a budget that slows all tests alike.
        """
        everyone = [hour for hours in self.ran.values() for hour in hours]
        ends = ([0, *self.ran[test], self.hours] for test in self.tests)
        gaps = (gap for hours in ends for gap in pairwise(hours))
        return max(sum(a < hour < b for hour in everyone) for a, b in gaps) / len(self.tests)

    @property
    def fair_wait(self):
        """The longest wait if the same rolling runs had been shared out evenly."""
        return self.hours * len(self.tests) / sum(map(len, self.ran.values()))

    def told(self, test, words):
        own = (each for each in self.letters if each["To"] == _owner(test))
        return sum(words in each["Subject"] for each in own)

    @property
    def misreported(self):
        """Every culprit that was not reported exactly once, and every false one."""
        blamed = Counter(
            body.partition(" -->")[0].rpartition(" ")[2]
            for body in [*self.lab.mentions, *self._comments()]
            if body.startswith("<!-- benchwarden culprit")
        )
        culprits = Counter(each.pull.merged_as for each in self.planted)
        wrong = [*(blamed - culprits), *(culprits - blamed)]
        for test in self.tests:
            own = [each.pull.merged_as for each in self.planted if test in each.tests]
            counts = [self.told(test, f"was broken by commit {sha[:7]}") for sha in own]
            if counts != [1] * self.told(test, "was broken by"):
                wrong.append(test)
        return wrong

    def _comments(self):
        return [body for pull in self.repo.pulls.values() for body in self.story.replies(pull)]


def _owner(test):
    return f"{test.rpartition('/')[2]}@example.org"
