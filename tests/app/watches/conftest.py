import pytest

from tests.support.lab import Lab
from tests.support.smtp import Mailbox


@pytest.fixture
def database_url(request, tmp_path):
    """SQLite, unless a test is given 'postgresql'. The simulation runs on both."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").emptied_database()
    return f"sqlite:///{tmp_path}/app.db"


@pytest.fixture
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def lab(story, mailbox):
    yield Lab(story, mailbox)
    assert not story.task_errors
