import pytest

from tests.support.pull_runs import PullRuns
from tests.support.steps import Workflow


@pytest.fixture
def workflow(project, github, enter_job, monkeypatch):
    workflow = Workflow(project, github, enter_job, monkeypatch)
    workflow.add_test()
    return workflow


@pytest.fixture
def runs(github, enter_job, monkeypatch):
    return PullRuns(github, enter_job, monkeypatch)
