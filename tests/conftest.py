import gc
import signal

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.browser import running_browser
from tests.support.project import Project
from tests.support.quick import quick_tests

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever modules are loaded, which depends on the order of
# the tests. It has no setting against that.
providers._get_local_constants = lambda: providers._local_constants


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run one test of each file")


def pytest_collection_modifyitems(config, items):
    # These mostly wait for a scheduler. At the end, they would leave the cores idle.
    items.sort(key=lambda test: test.path.parent.name != "cluster")
    if config.getoption("quick"):
        chosen = quick_tests(items)
        config.hook.pytest_deselected(items=list(set(items).difference(chosen)))
        items[:] = chosen


def pytest_collection_finish():
    # The garbage collector need not visit the loaded modules and collected tests again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """`nohup` and a script's `&` ignore signals that tests send, and children inherit that.

    They do not inherit a handler, so one that does nothing keeps only pytest itself immune.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def browser():
    with running_browser() as browser:
        yield browser
