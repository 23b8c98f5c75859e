import pytest

from tests.support.steps import Workflow


@pytest.fixture
def workflow(project, github, enter_job, monkeypatch):
    workflow = Workflow(project, github, enter_job, monkeypatch)
    workflow.add_test()
    return workflow
