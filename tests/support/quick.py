"""The choice of tests for `make quick`: the first of each file, unless it is slow."""

_SLOW_FIXTURES = {"browser", "postgres", "slurm"}


def quick_tests(tests):
    first = {}
    for test in tests:
        first.setdefault(test.path, test)
    return [test for test in first.values() if not _is_slow(test)]


def _is_slow(test):
    """Whether the test is marked as slow, or needs a browser or a server that is slow to start."""
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return bool(
        test.get_closest_marker("slow")
        or _SLOW_FIXTURES.intersection(test.fixturenames)
        or parameters.get("database_url") == "postgresql"
    )
