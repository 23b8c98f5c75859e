"""The requests that 1,000 idle repositories cost in an hour, and the repair of lost webhooks."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measurement import verdict
from tests.support.app_process import environment
from tests.support.github.people import People
from tests.support.github.server import FakeGitHub
from tests.support.story import FILES, ManualClock, Story

REPOSITORIES = 1000
RATE_LIMIT = 12_500
"""GitHub's hourly limit for an installation of this size."""


def main():
    clock = ManualClock()
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(clock.now) as github:
        story = Story(github, clock, environment(github, Path(folder), f"sqlite:///{folder}/a.db"))
        story.webhooks_arrive = False
        pull = story.open_pull()
        for number in range(1, REPOSITORIES):
            (last := People(github, github.add_repository(f"acme/idle{number}"))).push(FILES)
            github.app.install(last.repo)
        story.wait(hours=2)
        github.requests.clear()
        story.wait(steps=12, minutes=5)
        requests = len(github.requests)

        story.label(pull)
        last.push({"benchwarden.yml": "branches: {main: {on_push: [lj]}}"})
        story.wait(minutes=5)
        story.close()
    missed = sum(not repo.workflow_runs for repo in (story.repo, last.repo))
    print(f"{REPOSITORIES:,} idle repositories: {requests:,} requests in an hour")
    results = [
        verdict("share of the rate limit", requests / RATE_LIMIT, 0.1),
        verdict("of a label and a push, not found by the next pass", missed, 0),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
