"""A lab adopts the App, merges a harmful change, hears of it, and fixes it."""

import json
import re
import shlex
import time
from collections import defaultdict
from functools import partial

from benchwarden.github.rollup import ROLL_UP
from benchwarden.words import counted, duration
from tests.support.act import ACTION
from tests.support.actions import artifacts
from tests.support.app_process import benchwarden_app
from tests.support.browser import running_browser
from tests.support.examples import REGRESSIONS, copy_example, plant_regression
from tests.support.github.workflow import run_variables
from tests.trial.repository import Repository

OBSERVER = "observer@example.org"
SETTINGS = """
    branches:
      main: {{rolling: ["*"]}}
    platforms:
      hpc:
        runs_on: [self-hosted, hpc]
        slots: 1
        executor: slurm
        state: {state}
        max_jobs: 4
        job_time: 1m
        poll: 1s
        grace: 10s
"""


class Trial:
    def __init__(self, world, example, folder):
        self.world, self.example, self.folder = world, example, folder
        self.git = Repository(world.project, world.github)
        self.test = world.project.root / "scientific" / example
        self._began = time.monotonic()

    def tell(self):
        first = self.adopt()
        healthy, harmful = self.label_two_pull_requests(first)
        culprit = self.merge_among_others(healthy, harmful)
        self.hear_of_it(culprit, harmful)
        self.look_at_the_dashboard(culprit)
        self.replay_as_the_mail_says()
        self.fix(culprit)
        self.count_the_legs()

    def adopt(self):
        world = self.world
        copy_example(self.example, self.test)
        (self.test / "observers").write_text(f"{OBSERVER}\n")
        assert not world.project.benchwarden("init", "--app", "--action", ACTION).returncode
        settings = SETTINGS.format(state=json.dumps(str(world.project.state)))
        first = self.git.push("Add a scientific test", {"benchwarden.yml": settings})
        with world.github.lock:
            world.github.app.install(world.repo)
        world.wait_for(lambda: any(run.conclusion for run in world.repo.workflow_runs))
        doctor = benchwarden_app("doctor", env=world.env)
        assert not doctor.returncode, doctor.stdout
        self._say("The App is installed, and a rolling run has had its first leg.")
        return first

    def label_two_pull_requests(self, first):
        program = self.test / REGRESSIONS[self.example][0]
        spoil = partial(plant_regression, self.example, self.test)
        remark = f"{program.read_text()}# Each call makes one search.\n"
        healthy = self.git.propose("Explain the search", lambda: program.write_text(remark))
        harmful = self.git.propose("Tune the search", spoil)
        self._expect_checks(healthy, "success")
        self._expect_checks(harmful, "failure")
        assert "cancel" in [job["operation"] for job in self._jobs], "the rolling run kept its slot"
        self._expect_rolling_run(first, "passed")
        assert not self.world.mailbox.messages
        return healthy, harmful

    def merge_among_others(self, healthy, harmful):
        # They arrive at once, so that no rolling run sees the commits between.
        with self.world.github.lock:
            self._write_notes(1, 2)
            self.git.merge(healthy)
            self._write_notes(3)
            culprit = self.git.merge(harmful)
            head = self._write_notes(4, 5, 6)
        self._say(f"Both are merged among six other commits, the harmful one as {culprit[:7]}.")
        self._expect_rolling_run(head, "failed")
        return culprit

    def hear_of_it(self, culprit, pull):
        self._expect_mail(1, "broke: failed")
        named = f"commit {culprit[:7]} of pull request {pull.number}: {pull.title}"
        self._expect_mail(2, f"was broken by {named}")
        blame = f"Bisecting found that commit {culprit} broke"
        self.world.wait_for(lambda: any(blame in each["body"] for each in pull.comments))
        self._say(f"Pull request {pull.number} has a comment with the evidence.")

    def look_at_the_dashboard(self, culprit):
        self.world.github.logins.at_the_browser = "ada"
        with running_browser() as browser:
            tab = browser.new_page(base_url=self.world.app.url)
            tab.goto(f"/r/{self.world.repo.name}")
            tab.get_by_role("link", name="Log in with GitHub").click()
            for number, page in enumerate(("", f"/tests/{self.example}", "/commits"), 1):
                assert tab.goto(f"/r/{self.world.repo.name}{page}").ok
                tab.screenshot(path=self.folder / f"dashboard-{number}.png", full_page=True)
                shown = tab.locator("main").inner_text()
                assert culprit[:7] in shown, shown
                assert "culprit" in shown.lower(), shown
            assert tab.goto(_report_link(self.world.mailbox.messages[-1])).ok
            tab.screenshot(path=self.folder / "report.png", full_page=True)
            assert culprit[:7] in tab.frame_locator("iframe").locator("body").inner_text()
        self._say("The dashboard shows the culprit, and so does the report that the mail links to.")

    def replay_as_the_mail_says(self):
        project, body = self.world.project, self.world.mailbox.messages[0].get_content()
        workflow_run = re.search(r"/actions/runs/(\d+)", body)[1]
        env = run_variables(self.world.github, workflow_run)
        artifacts.download("benchwarden-results-*", project.root / "benchwarden-results", env)
        command = re.search(r"benchwarden (replay .*)", body)[1]
        replayed = project.benchwarden(*shlex.split(command))
        differences = replayed.stdout.partition("What differs:")[2].strip()
        # Here the test's Python is that of the trial, and there it was the action's.
        lines = [each.strip() for each in differences.splitlines() if " package" not in each]
        expected = ["the platform was hpc and is none", "the executor was slurm and is local"]
        assert lines == expected, replayed.stdout
        self._say("The mail's command replays the failure off the cluster, to the same values.")

    def fix(self, culprit):
        self._expect_rolling_run(self.git.revert(culprit), "passed")
        self._expect_mail(3, "has recovered")

    def count_the_legs(self):
        legs, slurm = defaultdict(int), self.world.slurm
        for job in self._jobs:
            legs[job["id"]] += job["operation"] != "cancel"
        slurm.wait_until_empty()
        jobs = counted(len((slurm.folder / "jobcomp.log").read_text().splitlines()), "Slurm job")
        self._say(f"It took {jobs}, and these legs: {dict(legs)}")
        assert min(legs.values()) > 1, "a run fitted into one leg"
        assert len(self.world.mailbox.messages) == 3

    @property
    def _jobs(self):
        return [run.job for run in self.world.repo.workflow_runs]

    def _write_notes(self, *numbers):
        return [self.git.push(f"Write note {n}", {f"notes/{n}.md": "Text.\n"}) for n in numbers][-1]

    def _expect_checks(self, pull, conclusion):
        repo, name = self.world.repo, f"benchwarden / {self.example} (hpc)"
        self.world.wait_for(lambda: repo.conclusions(pull.head).get(ROLL_UP) and pull.comments)
        check = repo.checks(pull.head)[name]["output"]
        expected = dict.fromkeys((name, ROLL_UP), conclusion)
        assert repo.conclusions(pull.head) == expected, check["summary"]
        (self.folder / f"comment-{pull.number}.md").write_text(pull.comments[0]["body"])
        self._say(f"Pull request {pull.number}, '{pull.title}': {check['title']}")

    def _expect_rolling_run(self, commit, state):
        def verdict():
            [standing] = self.world.ask_api("/tests")
            return (result := standing["result"]) and result["head"] == commit and result

        result = self.world.wait_for(verdict)
        assert result["state"] == state, result["reason"]
        self._say(f"The rolling run of {commit[:7]} {state}: {result['reason']}")

    def _expect_mail(self, number, subject):
        messages = self.world.mailbox.messages
        self.world.wait_for(lambda: len(messages) >= number)
        message = messages[number - 1]
        (self.folder / f"mail-{number}.eml").write_bytes(message.as_bytes())
        assert message["To"] == OBSERVER
        assert subject in message["Subject"], message["Subject"]
        self._say(f"Mail: {message['Subject']}")

    def _say(self, news):
        print(f"{duration(time.monotonic() - self._began):>12}  {news}", flush=True)


def _report_link(message):
    return re.search(r"http://\S+/results/\d+/", message.get_content())[0]
