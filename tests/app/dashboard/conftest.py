import socket
import threading

import pytest

from benchwarden_app.server import server_of
from tests.support.dashboard import ON_PUSH, Visitor, measured
from tests.support.processes import wait_until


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


@pytest.fixture
def address(watched):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = server_of(watched.web.app)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
