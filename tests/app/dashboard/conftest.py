import pytest

from tests.support.dashboard import ON_PUSH, Visitor, measured


@pytest.fixture
def watched(story):
    """Every push runs both tests, and the first has passed."""
    story.push(
        {"benchwarden.yml": ON_PUSH, "scientific/lj/observers": "@ada\nlead: pi@example.org"}
    )
    story.finish({"lj": measured(0.9)})
    return story


@pytest.fixture
def ada(watched):
    """A visitor with write access."""
    return Visitor(watched, "ada")
