import pytest

from tests.support.app_process import environment
from tests.support.github.server import FakeGitHub
from tests.support.postgres import running_postgres
from tests.support.story import ManualClock, Story


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """To use only one: `@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)`."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/app.db"
    return request.getfixturevalue("postgres").emptied_database()


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def github(clock):
    with FakeGitHub(clock.now) as github:
        yield github


@pytest.fixture
def story(github, clock, database_url, tmp_path, caplog):
    story = Story(github, clock, environment(github, tmp_path, database_url))
    yield story
    story.close()
    # The worker outlives a bug in a handler, and logs its traceback.
    records = [*caplog.get_records("setup"), *caplog.get_records("call")]
    assert not [caplog.handler.format(record) for record in records if record.exc_info]
