"""A simulated month of a watched branch: 40 tests, a budget that binds, planted regressions.

An argument is the seed.
"""

import logging
import sys
import tempfile
from pathlib import Path

from benchwarden_app.store.watches import Breakage, Watch
from tests.benchmarks.measurement import verdict
from tests.support.app_process import environment
from tests.support.github.server import FakeGitHub
from tests.support.lab import Lab
from tests.support.month import CPUS, Month
from tests.support.smtp import Mailbox
from tests.support.story import ManualClock, Story


def report(month):
    story, counts = month.story, [len(month.ran[test]) for test in month.tests]
    print(
        f"{month.commits} commits, {month.pulls} labelled pull requests, {len(story.jobs):,} legs"
    )
    print(f"{sum(counts):,} rolling verdicts, {min(counts)} to {max(counts)} a test")
    print(f"longest wait {month.longest_wait} h; an even round takes {month.fair_wait:.0f} h")
    print(f"{month.spent:,} of {month.budget:,} CPU hours;", end=" ")
    print(f"the slots could have used {month.slots * CPUS * month.hours:,}")
    print(
        f"{sum(job['operation'] == 'cancel' for job in story.jobs)} runs were cancelled or paused"
    )
    delays = [each.reported and each.reported - each.hour for each in month.planted]
    print(f"hours from merge to the culprit's comment: {delays}")
    answers = [each.answer for each in story.rows(Breakage)]
    print(f"{answers.count('no real change')} false alarms were reported as no real change")
    print(f"{len(month.letters)} letters")
    drifting = {each.test for each in story.rows(Watch) if each.drift}
    return [
        verdict("most rounds that others ran while one test waited", month.most_overtaking, 2),
        verdict("hours that pull requests waited behind background work", month.held_up, 0),
        verdict("share of the budget spent", month.spent / month.budget, 1),
        verdict("culprits not reported once, or wrongly", len(month.misreported), 0),
        verdict("tests whose drift flag is wrong", len(drifting ^ {month.drifting}), 0),
        verdict("tasks that failed", len(story.task_errors), 0),
    ]


def main(seed=1):
    logging.getLogger("benchwarden_app.mail").setLevel(logging.ERROR)
    clock = ManualClock()
    with tempfile.TemporaryDirectory() as name, FakeGitHub(clock.now) as github, Mailbox() as box:
        story = Story(github, clock, environment(github, Path(name), f"sqlite:///{name}/app.db"))
        month = Month(Lab(story, box), 40, days=31, slots=5, budget=20_000, planted=8, seed=seed)
        met = report(month.live())
        story.close()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
