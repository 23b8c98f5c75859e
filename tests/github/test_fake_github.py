"""The other tests prove little unless the fake refuses what GitHub refuses."""

import pytest
from github import Auth

from benchwarden.github.transport import Api, Connection, Refused
from tests.support.github.results import HEAD, NEWER
from tests.support.github.server import TOKEN
from tests.support.github.state import Token

CHECK_RUNS = "/repos/acme/lab/check-runs"
CHECK = {"name": "check", "head_sha": HEAD}
NOTE = {"path": "f", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}


def api(github, token):
    return Api(Connection(github.api_url, Auth.Token(token)).send)


@pytest.mark.parametrize(
    "mistake",
    [
        {"conclusion": "passed"},
        {"status": "completed"},
        {"details_url": None},
        {"sumary": "s"},
        {"head_sha": NEWER},
        {"output": {"summary": "no title"}},
        {"output": {"title": "t", "summary": "é" * 40_000}},
        {"output": {"title": "t", "summary": "s", "annotations": [NOTE] * 51}},
    ],
)
def test_a_check_run_that_breaks_a_rule_is_refused_and_noted(github, mistake):
    with pytest.raises(Refused, match="422"):
        api(github, TOKEN).write("POST", CHECK_RUNS, CHECK | mistake, None)

    assert github.violations.pop()
    assert not github.repo.check_runs


def test_only_the_app_that_made_a_check_run_may_change_it(github):
    github.tokens["other"] = Token({"checks": "write"}, app="other")
    run = api(github, TOKEN).write("POST", CHECK_RUNS, CHECK, None)

    with pytest.raises(Refused, match="Invalid app_id"):
        api(github, "other").write(
            "PATCH", f"{CHECK_RUNS}/{run['id']}", {"conclusion": "success"}, None
        )
