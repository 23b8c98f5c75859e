"""The choice of tests for `make quick`: the first of each file, unless it is slow."""

from collections import Counter

# A test with a project runs the command, which takes a second or two.
_PROJECTS_PER_FOLDER = 2
_SLOW_FIXTURES = {"browser", "postgres", "scheduler", "slurm"}


def quick_tests(tests):
    first = {}
    for test in tests:
        first.setdefault(test.path, test)
    chosen, projects = [], Counter()
    for test in first.values():
        if _is_slow(test):
            continue
        if "project" in test.fixturenames:
            projects[test.path.parent] += 1
            if projects[test.path.parent] > _PROJECTS_PER_FOLDER:
                continue
        chosen.append(test)
    return chosen


def _is_slow(test):
    """Whether the test is marked as slow, or needs a browser or a server that is slow to start."""
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return bool(
        test.get_closest_marker("slow")
        or _SLOW_FIXTURES.intersection(test.fixturenames)
        or parameters.get("database_url") == "postgresql"
    )
