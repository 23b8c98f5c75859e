"""A fork's pull request, whose own workflow run can upload any green."""

import pytest

from benchwarden.github.templates import WORKFLOW_FILE
from tests.support.github.workflow import LABEL

PASSED, FAILED = {"lj": "passed"}, {"lj": "failed"}
CHECK = "benchwarden / lj"


@pytest.fixture
def fork(runs):
    runs.complete(runs.open(fork=True))
    assert runs.required == "success"
    return runs


def forge(fork, run):
    """The run uploads a green and no plan."""
    fork.publish(run)
    fork.finish(run, PASSED)


def assert_waits(fork):
    assert fork.required == "pending"
    assert "approval" in fork.status["description"]
    assert not fork.downloaded
    assert not fork.repo.checks(fork.pull.head)


@pytest.mark.parametrize(("states", "verdict"), [(PASSED, "success"), (FAILED, "failure")])
def test_a_writers_label_gets_a_status_a_check_and_a_comment(fork, states, verdict):
    run = fork.begin(fork.label())
    assert (fork.required, fork.status["description"]) == ("pending", "Running")

    fork.wait(86400)
    fork.finish(run, states)

    assert (fork.required, fork.repo.conclusions(run.head_sha)[CHECK]) == (verdict, verdict)
    [comment] = fork.comments
    assert f"lj {states['lj']}" in comment


def test_a_push_needs_a_new_label_and_the_old_comment_says_so(fork):
    fork.complete(fork.label(), FAILED)

    forge(fork, fork.push())
    assert_waits(fork)
    [comment] = fork.comments
    assert "add it again" in comment
    assert "failed" not in comment

    fork.people.unlabel(fork.pull)
    fork.complete(fork.label(), PASSED)
    assert fork.required == "success"


@pytest.mark.parametrize("by", ["tom", "eve"])
def test_a_label_without_write_permission_approves_nothing(fork, by):
    forge(fork, fork.label(by=by))

    assert_waits(fork)


def test_the_input_tests_approves_nothing(fork):
    fork.inputs["tests"] = "*"

    forge(fork, fork.label(by="tom"))

    assert_waits(fork)


def test_what_the_labeller_does_after_a_push_does_not_approve_it(fork):
    fork.label()
    fork.push()

    forge(fork, fork.label("bug"))

    assert_waits(fork)


def test_an_old_label_does_not_approve_a_push_that_started_no_run(fork):
    fork.label()
    fork.people.push_to(fork.pull)
    fork.wait(3600)

    forge(fork, fork.event("reopened", "grace"))

    assert_waits(fork)


def test_a_push_by_the_labeller_waits_for_a_label_too(fork):
    fork.label()
    fork.people.push_to(fork.pull)

    fork.complete(fork.event("synchronize", "grace"))

    assert (fork.required, "approval" in fork.status["description"]) == ("pending", True)


def test_a_label_that_is_removed_during_the_run_withdraws_the_approval(fork):
    run = fork.begin(fork.label())
    fork.people.unlabel(fork.pull)

    fork.finish(run, PASSED)

    assert_waits(fork)


def test_no_later_event_changes_a_verdict_without_an_approval(fork):
    fork.complete(fork.label(), {"lj": "error"})

    forge(fork, fork.event("reopened", "eve"))
    fork.people.unlabel(fork.pull)
    forge(fork, fork.event("reopened", "eve"))

    assert fork.required == "failure"
    assert fork.repo.conclusions(fork.pull.head)[CHECK] == "failure"


@pytest.mark.parametrize("is_before_the_verdict", [True, False])
def test_another_label_of_the_same_writer_leaves_the_verdict(fork, is_before_the_verdict):
    tested, other = fork.begin(fork.label()), fork.label("bug")
    if is_before_the_verdict:
        fork.complete(other)
        assert fork.required == "pending"

    fork.finish(tested, PASSED)
    if not is_before_the_verdict:
        fork.complete(other)

    assert fork.required == "success"


def test_a_run_that_ends_after_a_push_counts_for_no_commit(fork):
    run = fork.begin(fork.label())
    fork.complete(fork.push())

    fork.finish(run, PASSED)
    assert_waits(fork)
    assert not fork.comments

    forge(fork, fork.push(back_to=run.head_sha))
    assert_waits(fork)


def test_the_approval_of_one_pull_request_covers_no_other(fork):
    approved = fork.label()

    fork.open(fork=True)
    forge(fork, fork.label(by="tom"))
    assert_waits(fork)

    fork.complete(fork.label(), PASSED, head=approved.head_sha)
    assert fork.required == "failure"
    assert "is for commit" in fork.status["description"]


@pytest.mark.parametrize("path", [WORKFLOW_FILE, ".github/workflows/same-name.yml"])
def test_a_workflow_of_the_forks_own_gets_no_green_even_with_a_label(runs, path):
    for run in (runs.open({path: "name: benchwarden"}, fork=True), runs.label()):
        run.path = path
        forge(runs, run)

        assert (runs.required, runs.downloaded) == ("failure", False)
        assert path in runs.status["description"]


def test_a_fork_is_not_blamed_for_a_workflow_that_the_target_has_changed(fork):
    fork.people.push({WORKFLOW_FILE: "name: benchwarden # newer"})

    fork.complete(fork.label(), PASSED)

    assert fork.required == "success"


def test_a_review_is_no_label(fork):
    fork.begin(fork.label())
    run = fork.event("submitted", "grace")
    run.event = "pull_request_review"

    forge(fork, run)

    assert (fork.required, fork.downloaded) == ("pending", False)


def test_a_new_target_takes_a_green_away(fork):
    fork.people.push(branch="first")
    fork.pull.base = "first"
    fork.complete(fork.label(), PASSED, base=fork.repo.branches["first"])
    assert fork.required == "success"

    fork.pull.base = "main"
    fork.publish(fork.event("edited", "eve", changes={"base": {}}))

    assert fork.required == "failure"


@pytest.mark.parametrize("states", [PASSED, FAILED])
def test_a_fork_that_proposes_someone_elses_commit_leaves_its_verdict(runs, states):
    runs.people.push(branch="old")
    runs.open({WORKFLOW_FILE: "name: benchwarden # edited"})
    runs.complete(runs.label(), states, base=runs.repo.branches["main"])
    commit, before = runs.pull.head, runs.repo.conclusions(runs.pull.head)

    runs.open(fork=True)
    runs.pull.base = "old"
    forge(runs, runs.push(back_to=commit))

    assert runs.repo.conclusions(commit) == before


def test_a_fork_does_not_choose_where_the_posts_link_to(fork):
    for url, is_linked in (("{}/artifacts/12", True), ("{}/artifacts/../../x", False)):
        fork.push()
        run = fork.label(LABEL)
        fork.complete(run, PASSED, report_url=url.format(run.url))

        assert ("/artifacts/" in f"{fork.comments} {fork.status}") == is_linked


def test_a_run_that_waits_for_githubs_own_approval_is_not_red(fork):
    run = fork.label()
    run.end("action_required")

    fork.publish(run)

    assert fork.required == "pending"


def test_a_label_that_is_taken_back_leaves_the_verdict_to_the_first(fork):
    fork.people.push({"benchwarden.yml": "labels: {quick: [lj], scientific tests: ['*']}"})
    first = fork.begin(fork.label("quick"))
    fork.wait(3600)
    second = fork.begin(fork.label())
    fork.people.unlabel(fork.pull)

    fork.finish(second)
    assert fork.required == "pending"
    fork.finish(first, PASSED, patterns=["lj"])

    assert fork.required == "success"


@pytest.mark.parametrize("is_skipped", [False, True])
def test_a_run_that_tests_nothing_does_not_stay_running(fork, is_skipped):
    fork.people.label(fork.pull)
    run = fork.event("edited", "grace") if is_skipped else fork.label("bug")
    fork.begin(run)
    assert fork.status["description"] == "Running"

    run.end("skipped" if is_skipped else "success")
    fork.publish(run)

    assert (fork.required, "add it again" in fork.status["description"]) == ("pending", True)
