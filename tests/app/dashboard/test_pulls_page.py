"""The page of pull requests agrees with their roll-up checks."""

import pytest

from benchwarden.github.checks import allows_merging
from tests.support.dashboard import API
from tests.support.github.workflow import LABEL

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_a_pull_request_waits_for_nothing_only_if_its_check_allows_a_merge(watched, ada):
    for debug, awaited in ((False, "nothing"), (True, "re-run")):
        pull = watched.open_pull(labels=[LABEL])
        watched.finish(debug=debug)
        watched.wait(minutes=5)

        shown = {each["number"]: each["waits_for"] for each in ada.json(f"{API}/pulls")}
        assert allows_merging(watched.check(pull.head)["conclusion"]) == (awaited == "nothing")
        assert shown[pull.number] == awaited
