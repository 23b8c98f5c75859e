import time

import pytest

from tests.support.github.results import HEAD
from tests.support.github.server import FakeGitHub
from tests.support.github.workflow import job_variables


@pytest.fixture
def github():
    with FakeGitHub() as github:
        github.repo.push(HEAD)
        yield github


@pytest.fixture
def waits(monkeypatch):
    """The seconds of every sleep in this process, none of which is slept."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def enter_job(github, waits, monkeypatch, tmp_path_factory):
    """Make this process a workflow's job, and return the folder of its summary and outputs."""

    def enter(event, **how):
        folder = tmp_path_factory.mktemp("job")
        for name, value in job_variables(github, folder, event, **how).items():
            monkeypatch.setenv(name, value)
        return folder

    return enter
