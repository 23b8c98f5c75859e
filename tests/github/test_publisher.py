import time

import pytest

from benchwarden.errors import PlatformError
from benchwarden.github import publisher
from benchwarden.github.context import WorkflowContext
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State
from tests.support.github.results import HEAD, NEWER, miss, result
from tests.support.github.server import DROP, READ_ONLY_TOKEN, TOKEN
from tests.support.github.state import Token
from tests.support.github.workflow import pull_request_event

PAGE = "https://github.example/acme/lab/actions/runs/1/artifacts/2"
ROLL_UP = "Scientific tests"
MANY_MISSES = result(state="failed", metrics=[miss(f"T{n}", line=n) for n in range(1, 121)])


@pytest.fixture
def publish(enter_job):
    """Publish as a job does, and return its summary."""

    def post(*results, commit=HEAD, fork=False, **job):
        post.summary = enter_job(pull_request_event(commit, fork=fork), **job) / "summary.md"
        context = WorkflowContext.from_environment()
        reports = tuple(Report(each, PAGE) for each in results)
        outcome = CommitOutcome(commit, reports, run_url=context.run_url)
        publisher.publish(outcome, context, context.client())
        return post.summary.read_text()

    return post


@pytest.fixture
def announce(enter_job):
    def post(**job):
        enter_job(pull_request_event(HEAD), **job)
        context = WorkflowContext.from_environment()
        outcome = CommitOutcome(HEAD, awaited=("*",), run_url=context.run_url)
        publisher.announce(outcome, context, context.client())

    return post


def comments(github):
    return [comment["body"] for comment in github.repo.pulls[7].comments]


def annotated_lines(github):
    return [a["start_line"] for a in github.repo.checks(HEAD)["benchwarden / lj"]["annotations"]]


def test_each_post_links_to_the_page_and_a_miss_marks_its_line(github, publish):
    summary = publish(result("vina", platform="hpc"), result(state="failed", metrics=[miss()]))

    assert github.repo.conclusions(HEAD) == {
        "benchwarden / vina (hpc)": "success",
        "benchwarden / lj": "failure",
        ROLL_UP: "failure",
    }
    posts = [run["output"]["summary"] for run in github.repo.check_runs]
    assert all(f"]({PAGE})" in post for post in [*posts, *comments(github), summary])
    assert github.repo.statuses[HEAD][0]["target_url"].startswith(f"{PAGE}#")
    [annotation] = github.repo.checks(HEAD)["benchwarden / lj"]["annotations"]
    assert (annotation["path"], annotation["start_line"]) == ("scientific/lj/cutoffs", 2)
    assert annotation["message"] == "LJ13: hit_rate is 0.25; the cutoff is ≥ 0.8."


def test_publishing_again_adds_nothing(github, publish):
    publish(MANY_MISSES)
    publish(MANY_MISSES, attempt=2)

    assert len(github.repo.statuses[HEAD]) == 1
    assert (len(github.repo.check_runs), len(comments(github))) == (1, 1)
    assert annotated_lines(github) == list(range(1, 121))


@pytest.mark.parametrize("status", [502, DROP])
@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("request_", ["POST .*check-runs", "PATCH .*check-runs", "POST .*comments"])
def test_a_retry_never_posts_twice(github, publish, request_, after_effect, status):
    github.fail(request_, status=status, after_effect=after_effect, times=2 - after_effect)
    github.fail("GET", skip=1)

    publish(MANY_MISSES)

    assert not any(fault.times for fault in github.faults)
    assert (len(github.repo.check_runs), len(comments(github))) == (1, 1)
    assert annotated_lines(github) == list(range(1, 121))


def test_an_outage_is_an_error_that_keeps_the_summary_and_a_rerun_finishes(github, publish):
    github.fail("PATCH", skip=1, times=99)
    with pytest.raises(PlatformError, match="502"):
        publish(MANY_MISSES)
    assert "lj failed" in publish.summary.read_text()

    github.faults.clear()
    publish(MANY_MISSES, attempt=2)

    assert len(github.repo.check_runs) == 1
    assert annotated_lines(github) == list(range(1, 121))


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"status": 403, "headers": {"Retry-After": 17}}, [17, 17]),
        ({"status": 429}, [60, 120]),
        ({"status": 403, "message": "You have exceeded a secondary rate limit"}, [60, 120]),
        (
            {"status": 403, "headers": {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1900}},
            [901, 901],
        ),
    ],
)
def test_a_rate_limit_is_waited_out(github, publish, waits, monkeypatch, fault, expected):
    monkeypatch.setattr(time, "time", lambda: 1000)
    github.fail("POST .*check-runs", times=2, **fault)

    publish(result())

    assert [seconds for seconds in waits if seconds > 1] == expected
    assert github.repo.conclusions(HEAD) == {"benchwarden / lj": "success", ROLL_UP: "success"}


def test_a_forks_read_only_token_falls_back_to_the_job_summary(github, publish):
    summary = publish(result(state="failed", metrics=[miss()]), token=READ_ONLY_TOKEN, fork=True)

    assert not github.repo.conclusions(HEAD)
    assert "| LJ13 | hit_rate | 0.25 |" in summary
    assert "a second workflow" in summary


def test_a_personal_token_fails_but_still_keeps_one_comment(github, publish):
    github.tokens["mine"] = Token(github.tokens[TOKEN].permissions, app=None, user="ada")

    for state in ("failed", "passed"):
        with pytest.raises(PlatformError, match="`checks: write` and `statuses: write`"):
            publish(result(state=state), token="mine")

    [comment] = comments(github)
    assert "lj passed" in comment
    assert not github.repo.statuses


@pytest.mark.parametrize("state", State)
def test_only_what_allows_a_merge_is_a_successful_status(github, publish, state):
    publish(result(state=state))

    is_green = state in ("passed", "accepted", "measured")
    assert github.repo.required(HEAD, ROLL_UP) == ("success" if is_green else "failure")


def test_a_repository_that_was_renamed_meanwhile_gets_every_post(github, publish):
    github.rename(github.repo, "acme/laboratory")

    publish(result(state="failed"))

    assert github.repo.conclusions(HEAD) == {"benchwarden / lj": "failure", ROLL_UP: "failure"}
    assert len(comments(github)) == 1


@pytest.mark.parametrize(
    ("status", "path", "requests"), [(307, None, 1), (307, "/api/v3/comments", 4), (303, "/", 1)]
)
def test_a_redirect_that_is_not_followed_is_no_success(github, publish, status, path, requests):
    headers = {"Location": github.url + path} if path else {}
    github.fail("POST .*comments", status=status, headers=headers, times=9)

    with pytest.raises(PlatformError, match=str(status)):
        publish(result())

    assert github.faults[0].times == 9 - requests


@pytest.mark.parametrize(
    ("setting", "counts"), [("always", [1, 1]), ("on_failure", [0, 1]), ("never", [0, 0])]
)
def test_the_settings_say_which_verdicts_get_a_comment(github, publish, setting, counts):
    github.repo.files["benchwarden.yml"] = f"comment: {setting}"

    for state, count in zip(("passed", "inconclusive"), counts, strict=True):
        publish(result(state=state))
        assert len(comments(github)) == count


@pytest.mark.parametrize("settings", ["comment: on_failure", "comment: never", "comment: ["])
def test_a_red_comment_is_brought_up_to_date_whatever_the_settings(github, publish, settings):
    publish(result(state="failed"))
    github.repo.files["benchwarden.yml"] = settings
    github.repo.push(NEWER)

    publish(result(head=NEWER), commit=NEWER, run=2)

    [comment] = comments(github)
    assert "lj passed" in comment


def test_an_expired_token_is_explained(github, publish):
    github.tokens[TOKEN].expired = True
    with pytest.raises(PlatformError, match="24 hours"):
        publish(result())


def test_only_our_own_comment_is_updated_however_far_down_it_is(github, publish):
    for number in range(130):
        github.repo.add_comment(7, {"login": "eve"}, f"<!-- benchwarden -->\ncopy {number}")
    github.repo.add_comment(7, None, "<!-- benchwarden --> by a deleted account")
    github.repo.add_comment(7, {"login": "github-actions[bot]"}, "Coverage: <!-- benchwarden -->")
    others = comments(github)
    publish(result(state="failed"))

    github.repo.push(NEWER)
    publish(result(head=NEWER), commit=NEWER, run=2)

    *rest, ours = comments(github)
    assert rest == others
    assert "lj passed" in ours


def test_an_older_run_that_ends_late_leaves_the_newer_comment(github, publish):
    github.repo.push(NEWER)
    publish(result(state="failed", head=NEWER), commit=NEWER, run=2)

    publish(result(), run=1)

    [comment] = comments(github)
    assert "lj failed" in comment
    assert github.repo.conclusions(HEAD)[ROLL_UP] == "success"


def test_without_tests_the_roll_up_says_so_and_nobody_gets_a_comment(github, publish):
    publish()

    assert github.repo.statuses[HEAD][-1]["description"] == "No tests were asked for"
    assert github.repo.conclusions(HEAD) == {ROLL_UP: "success"}
    assert not comments(github)


@pytest.mark.parametrize("later", [[], [result("vina")], [result(platform="laptop")]])
def test_a_later_run_of_other_tests_or_none_does_not_hide_a_failure(github, publish, later):
    publish(result(state="failed"), run=1)
    publish(*later, run=2)

    assert github.repo.conclusions(HEAD)[ROLL_UP] == "failure"
    assert "lj" in comments(github)[0]


@pytest.mark.parametrize("between", ["passed", "measured", "error", "cancelled", "running"])
@pytest.mark.parametrize("red", ["failed", "inconclusive"])
def test_no_series_of_later_results_replaces_a_verdict_that_blocks(github, publish, red, between):
    publish(result(state=red), run=1)
    publish(result(state=between), run=2)
    publish(result(), run=3)

    title = github.repo.checks(HEAD)["benchwarden / lj"]["output"]["title"]
    assert title.startswith(red.capitalize())
    assert github.repo.conclusions(HEAD)[ROLL_UP] == "failure"


def test_a_fixed_technical_failure_turns_green(github, publish):
    publish(result(state="error"))
    publish(result(), attempt=2)

    assert set(github.repo.conclusions(HEAD).values()) == {"success"}


def test_the_roll_up_runs_until_the_last_run_that_was_asked_for_ends(github, publish, announce):
    publish(run=1)
    announce(run=2)
    announce(run=3)
    publish(result(), run=2)
    assert github.repo.conclusions(HEAD)[ROLL_UP] == "pending"

    publish(result(), result("vina"), run=3)

    assert github.repo.conclusions(HEAD)[ROLL_UP] == "success"


def test_the_verdict_arrives_even_if_github_refuses_every_update(github, publish, announce):
    announce()
    github.fail("PATCH .*check-runs", status=403, message="Invalid app_id", times=99)

    publish(MANY_MISSES)

    assert github.repo.conclusions(HEAD) == {"benchwarden / lj": "failure", ROLL_UP: "failure"}
    assert len(annotated_lines(github)) == 50


def test_a_result_of_another_commit_gets_no_check_and_blocks(github, publish):
    publish(result(head=NEWER))

    assert github.repo.conclusions(HEAD) == {ROLL_UP: "failure"}
    assert "is for commit bbbbbbb, not for commit aaaaaaa" in comments(github)[0]


def test_huge_results_stay_within_the_limits_in_bytes(github, publish):
    long = "<🧪@" * 5000
    step = FailedStep(name=long, command=long, reason=long, log=long)
    misses = [miss(f"{n}{long}", metric=long, problem=long) for n in range(45)]
    fields = {"reason": long, "failed_step": step, "metrics": misses, "warnings": [long] * 11}

    summary = publish(*(result(f"{n}{long}", "failed", **fields) for n in range(20)))

    assert len(github.repo.check_runs) == 20
    assert 900_000 < len(summary.encode()) < 2**20
