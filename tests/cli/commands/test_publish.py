import pytest

from benchwarden.result.store import write_result
from tests.support.github.results import HEAD, result
from tests.support.github.server import READ_ONLY_TOKEN, TOKEN, FakeGitHub
from tests.support.github.workflow import job_variables, pull_request_event


@pytest.fixture
def github(project):
    write_result(result(state="failed"), project.out / "lj")
    with FakeGitHub() as github:
        github.repo.push(HEAD)
        project.env |= {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": TOKEN}
        yield github


def test_in_a_workflow_it_posts_on_the_head_and_not_the_merge_commit(project, github, tmp_path):
    job = job_variables(github, tmp_path / "job", pull_request_event(HEAD))

    done = project.benchwarden("publish", project.out, env=job)

    assert (done.returncode, done.stdout) == (0, "Scientific tests: lj failed\n")
    assert github.repo.conclusions(HEAD)["benchwarden / lj"] == "failure"
    assert len(github.repo.pulls[7].comments) == 1


@pytest.mark.parametrize(
    ("arguments", "env", "code", "message"),
    [
        ([], {}, 2, "OWNER/NAME"),
        (["--repo", "acme/lab"], {"GITHUB_TOKEN": ""}, 2, "GITHUB_TOKEN is not set"),
        (["--repo", "acme/lab", "--commit", "main"], {}, 2, "full SHA"),
        (["--repo", "acme/lab"], {"GITHUB_TOKEN": READ_ONLY_TOKEN}, 3, "`checks: write`"),
        (["--repo", "acme/typo"], {}, 3, "acme/typo"),
    ],
)
def test_outside_a_workflow_what_is_missing_is_named(
    project, github, arguments, env, code, message
):
    done = project.benchwarden("publish", project.out, *arguments, env=env)

    assert done.returncode == code
    assert message in done.stdout
    assert not github.repo.check_runs
