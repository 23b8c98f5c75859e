"""The status that the two workflows give a pull request from a branch of the repository."""

import pytest

from benchwarden.errors import PlatformError
from benchwarden.github import publisher
from benchwarden.github.templates import PUBLISH_FILE, WORKFLOW_FILE
from tests.support.github.workflow import LABEL, ConcurrencyGroup, add_run
from tests.support.steps import ROLL_UP

PASSED, FAILED = {"lj": "passed"}, {"lj": "failed"}
TWO_LABELS = {"benchwarden.yml": "labels: {quick: [lj], scientific tests: ['*']}"}


@pytest.mark.parametrize(("states", "verdict"), [(PASSED, "success"), (FAILED, "failure")])
def test_the_merge_box_follows_a_label_that_comes_after_opening(runs, states, verdict):
    opened = runs.begin(runs.open())
    assert runs.required == "success"
    runs.finish(opened)
    assert not runs.comments

    labelled = runs.begin(runs.label())
    assert runs.required == "pending"
    runs.finish(labelled, states)

    assert runs.required == verdict
    assert runs.repo.required(runs.pull.head, "benchwarden / lj") == "expected"
    [comment] = runs.comments
    assert f"lj {states['lj']}" in comment
    assert f"/actions/runs/{labelled.id})" in comment

    runs.complete(runs.label("bug"))
    assert (runs.required, runs.comments) == (verdict, [comment])


@pytest.mark.parametrize("cancelled", [1, 2])
@pytest.mark.parametrize("is_published_last", [False, True])
def test_a_job_that_a_third_one_cancels_leaves_the_verdict_to_the_others(
    runs, cancelled, is_published_last
):
    runs.people.push(TWO_LABELS)
    three = [runs.open(labels=["quick", LABEL])]
    three += [runs.event("labeled", "grace", name) for name in ("quick", LABEL)]
    group = ConcurrencyGroup()
    for number in (0, cancelled, 3 - cancelled):
        group.enter(runs.begin(three[number]))

    if not is_published_last:
        runs.publish(three[cancelled])
    for run in group.runs:
        runs.finish(run, PASSED, patterns=["*", "lj"])
    runs.publish(three[cancelled])

    assert runs.required == "success"
    assert "failure" not in [each["state"] for each in runs.repo.statuses[runs.pull.head]]
    [comment] = runs.comments
    assert "No results" not in comment


def test_runs_that_were_all_cancelled_end_red(runs):
    runs.open()
    both = runs.begin(runs.label()), runs.begin(runs.label())

    for run, expected in zip(both[::-1], ("pending", "failure"), strict=True):
        runs.finish(run)
        assert runs.required == expected

    assert runs.status["description"].startswith("No results came")
    assert f"/runs/{both[0].id}" not in runs.status["target_url"], "the summary is in another run"


def test_the_green_of_fewer_tests_does_not_stand_in_for_a_cancelled_run(runs):
    runs.people.push(TWO_LABELS)
    runs.open()
    fewer, more = runs.begin(runs.label("quick")), runs.begin(runs.label())

    runs.finish(more)
    runs.finish(fewer, PASSED, patterns=["lj"])

    assert runs.required == "failure"


def overtake(monkeypatch, post):
    """Let another job post between the next job's reading of the statuses and its own post."""
    read = publisher._roll_ups

    def read_and_be_overtaken(*arguments):
        monkeypatch.setattr(publisher, "_roll_ups", read)
        posted = read(*arguments)
        post()
        return posted

    monkeypatch.setattr(publisher, "_roll_ups", read_and_be_overtaken)


def test_a_green_that_is_posted_just_after_a_label_is_taken_back(runs, monkeypatch):
    opened = runs.open()
    overtake(monkeypatch, lambda: runs.begin(runs.label()))

    runs.begin(opened)

    assert runs.required == "pending"


def test_a_run_whose_plan_failed_is_red(runs):
    runs.complete(runs.open())

    runs.finish(runs.label())

    assert runs.required == "failure"
    assert "'plan'" in runs.status["description"]


def test_a_label_does_nothing_during_a_merge_conflict(runs):
    runs.complete(runs.open())
    runs.pull.conflicts = True
    assert runs.label() is None

    runs.pull.conflicts = False
    runs.begin(runs.push())
    assert runs.required == "pending"


def test_a_run_by_hand_is_published_for_the_tests_that_it_was_given(runs, github):
    commit = runs.repo.branches["main"]
    run = add_run(github, "ada", "By hand", head_sha=commit, payload={"after": commit})
    runs.begin(run, tests="lj")

    runs.finish(run, PASSED, patterns=["lj"])

    assert runs.repo.conclusions(commit) == {"benchwarden / lj": "success", ROLL_UP: "success"}


def test_a_run_of_the_apps_is_left_to_the_app(runs, github):
    runs.finish(add_run(github, "app[bot]", "benchwarden pr7-1 leg 2", head_sha="a" * 40))

    assert not runs.repo.statuses


@pytest.mark.parametrize("file", [WORKFLOW_FILE, PUBLISH_FILE])
def test_a_workflow_without_the_permission_fails_with_the_line_to_add(runs, file):
    runs.workflows[file] = runs.workflows[file].replace("statuses: write", "statuses: read")
    runs.open()

    with pytest.raises(PlatformError, match="`statuses: write` under `permissions:`"):
        runs.complete(runs.label(), PASSED)


def test_a_re_run_clears_the_red_of_a_plan_that_failed(runs):
    opened = runs.open()
    runs.finish(opened)
    assert runs.required == "failure"

    runs.complete(opened)

    assert runs.required == "success"


def test_corrected_settings_clear_the_red_of_a_pull_request_without_tests(runs):
    runs.people.push({"benchwarden.yml": "labels: 3"})
    runs.open()
    runs.complete(runs.label("bug"))
    assert runs.required == "failure"

    runs.people.push(TWO_LABELS)
    runs.complete(runs.label("docs"))

    assert runs.required == "success"


def test_a_pull_request_that_is_labelled_before_its_first_job_is_never_green(runs):
    opened, labelled = runs.open(), runs.label()

    runs.complete(opened)
    assert {each["state"] for each in runs.repo.statuses[runs.pull.head]} == {"pending"}

    runs.complete(labelled, PASSED)
    assert runs.required == "success"


def test_a_slow_first_run_leaves_the_labels_run_shown(runs):
    opened = runs.open()
    runs.begin(runs.label())

    runs.complete(opened)

    assert runs.status["description"] == "Running"


def test_the_next_run_notices_a_label_that_started_none(runs):
    runs.complete(runs.open())
    runs.people.label(runs.pull)

    runs.complete(runs.label("bug"))

    assert runs.required == "pending"
    assert "add it again" in runs.status["description"]


def propose_again(runs):
    """Open another pull request with the same head."""
    head = runs.pull.head
    runs.open()
    return runs.push(back_to=head)


@pytest.fixture
def both(runs):
    """The announced runs of two labelled pull requests with one head."""
    runs.open()
    first = runs.begin(runs.label())
    propose_again(runs)
    return first, runs.begin(runs.label())


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("states", "verdict"), [(PASSED, "success"), (FAILED, "failure")])
def test_two_pull_requests_of_one_commit_wait_for_each_other(runs, both, order, states, verdict):
    quick, slow = both[::order]

    runs.finish(quick, PASSED)
    assert runs.required == "pending"

    runs.finish(slow, states)
    assert runs.required == verdict
    assert all(run.pull.comments for run in both)


def test_a_second_pull_request_does_not_stand_in_for_missing_results(runs):
    runs.open()
    lost = runs.label()
    runs.complete(lost)

    runs.complete(propose_again(runs))
    assert runs.required == "failure", "without a label"
    runs.complete(runs.label(), PASSED)
    assert runs.required == "failure"
    assert runs.status["description"].startswith("#1 has this commit too")

    runs.complete(lost, PASSED)
    assert runs.required == "success"


@pytest.mark.parametrize("order", [1, -1])
def test_two_pull_requests_without_results_each_need_one_re_run(runs, both, order):
    for run in both:
        runs.finish(run)

    for run, expected in zip(both[::order], ("failure", "success"), strict=True):
        runs.finish(run, PASSED)
        assert runs.required == expected


@pytest.mark.parametrize(("order", "change"), [(1, {"head": "a" * 40}), (-1, {"state": "closed"})])
def test_missing_results_count_until_their_pull_request_has_left(runs, both, order, change):
    lost, other = both[::order]
    runs.finish(lost)
    runs.finish(other, PASSED)
    assert runs.required == "failure"

    vars(lost.pull).update(change)
    runs.complete(other, PASSED)

    assert runs.required == "success"


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_job_that_a_third_one_cancels_does_not_block_another_pull_request(runs, both, is_lost):
    first, second = both
    runs.complete(runs.label())
    if is_lost:
        runs.finish(first)
    runs.finish(second, PASSED)

    runs.finish(first, PASSED)

    assert runs.required == "success"


def test_a_red_that_only_repeats_a_check_ends_with_that_check(runs, both):
    other, broken = both
    runs.finish(broken, {"lj": "error"})
    runs.finish(other, {"vina": "passed"})
    assert runs.status["description"] == "Not passed on this commit: lj"

    runs.finish(broken, PASSED)

    assert runs.required == "success"


@pytest.mark.parametrize(("label", "verdict"), [(LABEL, "failure"), ("bug", "success")])
def test_a_run_with_bad_settings_holds_up_another_only_if_it_asked_for_tests(runs, label, verdict):
    runs.people.push({"benchwarden.yml": "labels: 3"})
    runs.open()
    runs.complete(runs.label(label))
    runs.people.push(TWO_LABELS)
    propose_again(runs)

    runs.complete(runs.label(), PASSED)

    assert runs.required == verdict


def test_fewer_tests_and_a_second_pull_request_do_not_add_up_to_a_cancelled_run(runs):
    runs.people.push(TWO_LABELS)
    runs.open()
    fewer = runs.begin(runs.label("quick"))
    runs.complete(runs.label())
    propose_again(runs)
    other = runs.begin(runs.label("quick"))

    for run in (fewer, other):
        runs.finish(run, PASSED, patterns=["lj"])

    assert runs.required == "failure"


def test_a_green_that_is_posted_just_after_anothers_missing_results_is_taken_back(
    runs, both, monkeypatch
):
    lost, other = map(runs.end, both, (None, PASSED))
    overtake(monkeypatch, lambda: runs.publish(lost))

    runs.publish(other)

    assert runs.required == "failure"


def test_a_run_by_hand_does_not_stand_in_for_a_pull_requests_tests(runs, github):
    runs.open()
    runs.complete(runs.label())
    head = runs.pull.head
    run = add_run(github, "ada", "By hand", head_sha=head, payload={"after": head})

    runs.finish(runs.begin(run, tests="lj"), PASSED, patterns=["lj"])

    assert runs.required == "failure"


def test_without_the_second_workflow_a_label_says_what_to_merge(runs):
    runs.people.push({PUBLISH_FILE: None})
    runs.begin(runs.open())
    assert runs.required == "success"

    runs.begin(runs.label())

    assert runs.required == "failure"
    assert runs.status["description"].endswith("has had no label.")
