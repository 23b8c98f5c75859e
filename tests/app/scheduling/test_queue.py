"""Order, slots, platforms, legs and cancelling."""

from benchwarden.result.model import SampleCounts
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.runs import RunKind, StoredRun
from tests.support.github import runners
from tests.support.github.workflow import LABEL
from tests.support.story import CLUSTER, ROLL_UP

RUNNING = {"lj": "running"}
TWO_PLATFORMS = """
platforms:
  hpc: {runs_on: [self-hosted, hpc], slots: 2}
  gpu: {runs_on: [self-hosted, gpu]}
  laptop: {}
"""


def test_pull_requests_go_before_pushes_before_rolling_runs_before_bisecting(story):
    story.open_pull(labels=[LABEL])
    good, bad = story.repo.branches["main"], story.push()
    story.settle()
    with story.app.database.session() as session:
        for kind, base in ((RunKind.BISECT, good), (RunKind.ROLLING, None)):
            runs.enqueue(story.work(session), RunRequest(kind, bad, base, "main"), "", ["lj"])
        session.commit()
    story.configure("branches: {main: {on_push: [lj]}}")
    story.open_pull(labels=[LABEL])

    for _ in range(5):
        story.finish()

    assert [(j["id"].split("-")[0], j["operation"], j["low_priority"]) for j in story.jobs] == [
        ("pr1", "run", False),
        ("pr2", "run", False),
        ("push", "run", False),
        ("rolling", "run", True),
        ("bisect", "bisect", True),
    ]
    assert not story.repo.checks(bad)


def test_each_platform_has_its_slots_and_a_test_goes_only_where_it_says(story):
    story.push({"scientific/docking/vina/test.yml": "command: dock\nplatforms: [gpu]"})
    story.configure(TWO_PLATFORMS)
    pulls = [story.open_pull(labels=[LABEL]) for _ in range(3)]
    lost = story.open_pull({"scientific/lj/test.yml": "platforms: laptop"}, labels=[LABEL])
    story.settle()

    assert sorted((job["platform"], job["runs_on"][1], job["tests"]) for job in story.jobs) == [
        ("gpu", "gpu", ["docking/vina", "lj"]),
        *[("hpc", "hpc", ["lj"])] * 2,
    ]
    assert "runs only on laptop" in story.check(lost.head)["title"]

    for run in story.waiting:
        runners.finish(run)
    story.settle()
    names = ["docking/vina (gpu)", "lj (gpu)", "lj (hpc)"]
    assert set(story.repo.checks(pulls[0].head)) == {
        ROLL_UP,
        *(f"benchwarden / {n}" for n in names),
    }


def test_a_file_too_large_for_githubs_usual_answer_is_not_taken_as_empty(story):
    story.push({"scientific/lj/test.yml": "platforms: [gpu]\n" + "# padding\n" * 110_000})
    story.configure(TWO_PLATFORMS)
    story.open_pull(labels=[LABEL])
    story.settle()

    assert [job["platform"] for job in story.jobs if "lj" in job["tests"]] == ["gpu"]


def test_a_queued_check_shows_its_place_and_an_estimate(story):
    story.configure(CLUSTER)
    *_, last = [story.open_pull(labels=[LABEL]) for _ in range(4)]
    story.settle()
    assert story.check(last.head)["status"] == "queued"
    assert "number 3 in line for hpc. There is no estimate" in story.check(last.head)["title"]

    story.wait(minutes=20)
    story.finish()

    assert (
        "number 2 in line for hpc, to start at about 10:00 UTC" in story.check(last.head)["title"]
    )


def test_a_run_that_returns_running_shows_its_progress_and_gets_its_next_leg(story):
    story.configure(CLUSTER)
    pull, other = story.open_pull(labels=[LABEL]), story.open_pull(labels=[LABEL])
    story.wait(minutes=30)

    story.finish(RUNNING, samples=SampleCounts(planned=100, done=40))

    assert story.check(pull.head)["title"] == "Running: 1 of 2 tests done, 80 of 200 samples"
    assert story.check(pull.head, "benchwarden / lj (hpc)")["status"] == "in_progress"
    assert story.check(other.head)["status"] == "queued"
    first, second = story.jobs
    assert second == first | {"leg": 2, "max_wait": 1800}

    story.finish()
    own = [run for run in story.repo.check_runs if run["head_sha"] == pull.head]
    assert [run["conclusion"] for run in own] == ["success"] * 3


def test_a_leg_that_finds_another_driver_is_followed_by_the_next_after_a_pause(story):
    story.configure(CLUSTER)
    story.open_pull(labels=[LABEL])

    nothing = dict.fromkeys(["lj", "docking/vina"])
    story.finish(nothing, job={"problem": "it is already running.", "cause": "already running"})
    assert not story.waiting

    story.wait(minutes=1)
    assert [run.job["leg"] for run in story.waiting] == [2]


def test_a_leg_that_used_its_time_limit_is_followed_at_once(story):
    story.restart(BENCHWARDEN_LEG="10s")
    story.configure(CLUSTER)
    story.open_pull(labels=[LABEL])
    story.wait(seconds=10)
    story.finish({"lj": "running"})
    assert [run.job["leg"] for run in story.waiting] == [2]


def test_a_cancellation_between_legs_bypasses_the_slots_and_is_tried_until_confirmed(story):
    story.configure(CLUSTER)
    pull = story.open_pull(labels=[LABEL])
    story.finish(RUNNING)
    assert not story.waiting
    old = pull.head

    story.push_to(pull)
    story.settle()

    assert [run.job["operation"] for run in story.waiting] == ["cancel", "run"]
    assert story.check(old, "benchwarden / lj (hpc)")["conclusion"] == "cancelled"
    for conclusion in ("failure", "cancelled", "success"):
        [cancel] = runners.waiting(story.repo, "cancel")
        assert cancel.job["id"] == story.jobs[0]["id"]
        assert story.rows(StoredRun)[0].stopping
        cancel.end(conclusion)
        story.wait(minutes=5)
    assert not runners.waiting(story.repo, "cancel")
    assert not story.rows(StoredRun)[0].stopping


def test_a_cancelled_run_resumes_only_once_its_old_jobs_are_gone(story):
    story.configure(CLUSTER)
    pull = story.open_pull(labels=[LABEL])
    for act in (story.unlabel, story.label):
        story.settle()
        act(pull)
    story.wait(minutes=5)

    assert story.finish().job["operation"] == "cancel"
    assert story.finish().job["operation"] == "run"
    assert story.check(pull.head)["conclusion"] == "success"


def test_a_run_that_never_started_is_cancelled_without_a_cancel_leg(story):
    story.configure(CLUSTER)
    _, queued = [story.open_pull(labels=[LABEL]) for _ in range(2)]
    story.settle()

    story.set_state(queued, "closed")
    story.finish()

    assert len(story.jobs) == 1
    assert story.repo.conclusions(queued.head) == {ROLL_UP: "cancelled"}
