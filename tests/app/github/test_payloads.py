"""The fake gives only what the App reads, so the App must read GitHub's own answers too."""

import pytest

from benchwarden.github.payloads import ActionsRun, IssueEvent, PullRequest
from benchwarden_app.config import Credentials
from benchwarden_app.github import payloads
from tests.support.github import spec
from tests.support.github.routes import REPO


@pytest.mark.parametrize(
    ("model", "request_line", "key"),
    [
        (payloads.AppInfo, "get /app", None),
        (Credentials, "post /app-manifests/{code}/conversions", None),
        (payloads.Installation, "get /app/installations", None),
        (payloads.RepositoryInfo, "get /installation/repositories", "repositories"),
        (payloads.PullInfo, f"get {REPO}/pulls", None),
        (payloads.PullInfo, f"get {REPO}/pulls/{{pull_number}}", None),
        (ActionsRun, f"get {REPO}/actions/runs", "workflow_runs"),
        (ActionsRun, f"get {REPO}/actions/runs/{{run_id}}", None),
        (PullRequest, f"get {REPO}/pulls", None),
        (IssueEvent, f"get {REPO}/issues/{{issue_number}}/events", None),
        (payloads.Comment, f"get {REPO}/issues/{{issue_number}}/comments", None),
        (payloads.Tree, f"get {REPO}/git/trees/{{tree_sha}}", None),
        (payloads.WorkflowRun, f"get {REPO}/actions/runs/{{run_id}}", None),
        (payloads.Artifact, f"get {REPO}/actions/runs/{{run_id}}/artifacts", "artifacts"),
    ],
)
def test_the_examples_of_githubs_description_are_read(model, request_line, key):
    answers = [each[key] if key else each for each in spec.examples(*request_line.split())]
    items = [item for each in answers for item in (each if isinstance(each, list) else [each])]

    read = [model.model_validate(item) for item in items]

    optional = {"label", "archived"}
    assert read
    assert all(set(model.model_fields) - optional <= each.model_fields_set for each in read)
