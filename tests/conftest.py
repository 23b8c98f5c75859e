import pytest
from hypothesis import settings

from tests.support.browser import running_browser
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def browser():
    with running_browser() as browser:
        yield browser
