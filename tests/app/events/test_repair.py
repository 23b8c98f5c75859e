"""Lost webhooks, a GitHub that fails, and an App that dies: each run and post is made once."""

import pytest
from sqlalchemy.exc import DBAPIError

from benchwarden.github.transport import Connection
from benchwarden_app.worker import TaskWorker
from tests.support.github import runners
from tests.support.github.actions_routes import WorkflowRun
from tests.support.github.people import People
from tests.support.github.server import DROP, TOKEN
from tests.support.github.workflow import LABEL
from tests.support.story import FILES, ROLL_UP


class Killed(BaseException):
    pass


def see_through(story):
    """Let time pass, and fail `lj` in every workflow run."""
    for _ in range(4):
        story.wait(minutes=4)
        for run in story.waiting:
            runners.finish(run, {"lj": "failed"})


def assert_done_once(story, pull):
    assert [job["head"] for job in story.jobs].count(pull.head) == 1
    own = [
        (r["name"], r["conclusion"]) for r in story.repo.check_runs if r["head_sha"] == pull.head
    ]
    assert sorted(own) == [
        (ROLL_UP, "failure"),
        ("benchwarden / docking/vina", "success"),
        ("benchwarden / lj", "failure"),
    ]
    assert len(story.replies(pull)) == 1


def test_labels_pushes_commands_and_results_are_found_without_any_webhook(story):
    story.webhooks_arrive = False
    story.configure("branches: {main: {on_push: [lj]}}")
    labelled, commented, closed = (story.open_pull() for _ in range(3))
    story.label(labelled)
    story.label(closed)
    story.wait(minutes=5)
    story.set_state(closed, "closed")
    story.comment(commented, "/benchwarden run")

    for _ in range(3):
        story.wait(minutes=5)
        story.finish()
    story.wait(minutes=5)

    for commit in (story.repo.branches["main"], labelled.head, commented.head):
        assert story.check(commit)["conclusion"] == "success"
    assert story.check(closed.head)["conclusion"] == "cancelled"


def test_a_pass_over_a_quiet_repository_costs_the_same_however_many_pull_requests_it_has(story):
    costs = []
    for more in (1, 8):
        for _ in range(more):
            story.open_pull()
        story.wait(steps=2, minutes=5)
        story.github.requests.clear()
        story.wait(minutes=5)
        costs.append(len(story.github.requests))

    assert costs[0] == costs[1] < 10


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_idle_repositories_take_turns_and_a_push_or_a_label_is_still_found_at_once(story, github):
    story.webhooks_arrive = False
    others = [github.add_repository(f"acme/idle{number}") for number in range(30)]
    for repo in others:
        People(github, repo).push(FILES)
        github.app.install(repo)
    pull = story.open_pull()
    story.wait(steps=2, hours=2)
    polled = []
    for _ in range(3):
        github.requests.clear()
        story.wait(minutes=5)
        polled.append({each for each in github.requests if each.endswith("/pulls")})

    assert list(map(len, polled)) == [12, 12, 12]
    assert len(set().union(*polled)) == 31
    github.requests.clear()
    story.restart()
    story.settle()
    # A new process asks about open pull requests, and takes only the turn that is left.
    assert "GET /repos/acme/lab/pulls" in github.requests
    assert sum(each.endswith("/pulls") for each in github.requests) == 2

    story.label(pull)
    for repo in others[::2]:
        People(github, repo).push({"benchwarden.yml": "branches: {main: {on_push: [lj]}}"})
    story.wait(minutes=5)

    assert all(repo.workflow_runs for repo in [story.repo, *others[::2]])


@pytest.mark.parametrize("after_effect", [False, True])
def test_every_write_that_fails_takes_effect_once(story, after_effect):
    for request, status in [
        ("POST .*/dispatches", 502),
        ("POST .*/check-runs", DROP),
        ("PATCH .*/check-runs", 500),
        ("POST .*/comments", 504),
        ("GET /signed/", 403),
    ]:
        story.github.fail(request, status=status, after_effect=after_effect)
    pull = story.open_pull(labels=[LABEL])

    story.wait(steps=4, seconds=10)
    see_through(story)

    assert not any(fault.times for fault in story.github.faults)
    assert_done_once(story, pull)


def test_dying_just_before_or_after_any_write_changes_nothing(story, monkeypatch):
    send, died = Connection.send, set()

    def send_or_die(connection, call):
        for moment in ("before", "after"):
            if moment == "after":
                answer = send(connection, call)
            point = (moment, str(call), str(call.body))
            if call.verb != "GET" and "/repos/" in call.path and point not in died:
                died.add(point)
                raise Killed
        return answer

    monkeypatch.setattr(Connection, "send", send_or_die)
    pull = story.open_pull(labels=[LABEL])
    for _ in range(50):
        try:
            see_through(story)
            break
        except Killed:
            story.restart()

    assert len(died) >= 12
    assert_done_once(story, pull)


def test_a_workflow_run_of_the_same_name_that_someone_else_started_is_ignored(story):
    story.github.fail("POST .*/dispatches", after_effect=True)
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    [real] = story.waiting
    forged = WorkflowRun(**vars(real) | {"id": 1, "actor": "ada"})
    story.repo.workflow_runs.insert(0, forged)

    runners.finish(forged)
    story.wait(minutes=5)

    assert story.check(pull.head)["status"] == "in_progress"


def test_a_check_that_a_workflow_posts_under_the_same_name_is_not_taken_for_the_apps(story):
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    forged = {"name": ROLL_UP, "head_sha": pull.head, "external_id": "benchwarden:0:x"}
    headers = {"Authorization": TOKEN, "X-GitHub-Api-Version": "2022-11-28"}
    story.github.answer("POST", "/api/v3/repos/acme/lab/check-runs", headers, forged)

    story.finish()

    assert story.repo.check_runs[0]["conclusion"] == "success"


def test_nothing_is_sent_during_a_rate_limit_and_an_expired_token_is_replaced(story):
    story.github.fail("POST .*/dispatches", status=403, headers={"Retry-After": "100"})
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    story.github.requests.clear()
    story.comment(pull, "/benchwarden run")

    story.wait(seconds=90)
    assert not story.github.requests

    for token in story.github.tokens.values():
        token.expired = True
    story.wait(seconds=10)
    assert len(story.jobs) == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_process_that_has_lost_its_lock_dispatches_nothing(story, postgres, monkeypatch):
    send, other = Connection.send, TaskWorker(story.app)

    def lose_the_lock(connection, call):
        if "/compare/" in call.path:
            monkeypatch.undo()
            postgres.execute(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory'"
            )
            while other.run_due_tasks():
                pass
        return send(connection, call)

    monkeypatch.setattr(Connection, "send", lose_the_lock)
    pull = story.open_pull(labels=[LABEL])
    with pytest.raises(DBAPIError):
        story.settle()

    see_through(story)
    assert_done_once(story, pull)
