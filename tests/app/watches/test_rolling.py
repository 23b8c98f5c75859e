"""What runs when a slot is free."""

from datetime import UTC, datetime

import pytest

from benchwarden_app.store.watches import Watch, WatchSync
from benchwarden_app.watches.budget import MonthlyBudget, budgets
from tests.support.github import runners
from tests.support.github.workflow import LABEL

ALL = "branches: {main: {rolling: ['*'], repeat_after: 2d}}\n"
MORE = {f"scientific/{name}/test.yml": "command: x" for name in ("a", "b")}


def platform(settings):
    return f"platforms: {{hpc: {{runs_on: [hpc], {settings}}}}}\n"


def waiting(story):
    story.settle()
    return [run.job for run in story.waiting]


def go_to(story, *day):
    story.wait(seconds=(datetime(2027, *day, tzinfo=UTC) - story.clock.now()).total_seconds())


def test_the_test_that_has_waited_longest_runs_on_the_newest_commit(lab, story):
    story.configure(ALL)
    heads = []
    for _ in range(4):
        story.clock.advance(hours=1)
        story.push()
        heads.append(story.push())
        lab.run_next()

    assert [job["tests"][0] for job in story.jobs] == (["docking/vina", "lj"] * 3)[:5]
    assert [job["head"] for job in story.jobs[1:]] == heads
    assert not story.repo.check_runs


def test_an_unchanged_commit_is_repeated_only_after_the_set_time(lab, story):
    lab.watch("rolling: [lj], repeat_after: 2d")
    lab.wait(hours=47)
    assert len(story.jobs) == 1

    lab.wait(hours=1)

    assert [job["base"] for job in story.jobs] == [None, None]


def test_reserved_slots_stay_free_for_pull_requests(lab, story):
    story.push(MORE)
    story.configure(ALL + platform("slots: 4, reserved_slots: 2"))
    assert len(waiting(story)) == 2

    story.open_pull(labels=[LABEL])

    assert [job["low_priority"] for job in waiting(story)] == [True, True, False]


def test_a_rolling_run_is_preempted_by_a_pull_request_and_resumes_under_its_id(lab, story):
    story.configure(ALL + platform("executor: slurm"))
    [rolling] = waiting(story)

    pull = story.open_pull(labels=[LABEL])
    started = {job["operation"]: job for job in waiting(story)}
    assert (started["cancel"]["id"], started["run"]["head"]) == (rolling["id"], pull.head)

    for run in story.waiting:
        lab.finish(run, "passed")
    assert [(job["operation"], job["id"]) for job in waiting(story)] == [("run", rolling["id"])]


@pytest.mark.parametrize(("state", "goes_on"), [("script failed", False), ("cancelled", True)])
def test_a_run_that_ends_as_it_is_preempted_keeps_a_verdict(lab, story, state, goes_on):
    story.configure(ALL)
    [rolling] = story.waiting

    # The App hears of the label before it hears that the workflow has ended.
    story.open_pull(labels=[LABEL])
    heard = list(story.repo.webhooks)
    runners.finish(rolling, {rolling.job["tests"][0]: state})
    story.repo.webhooks = heard
    story.settle()
    lab.run_next("passed")
    story.wait(minutes=1)

    assert ([job["id"] for job in waiting(story)] == [rolling.job["id"]]) == goes_on
    assert [each.state for each in lab.broken] == [state] * (not goes_on)


def test_bisections_and_rolling_runs_take_turns(lab, story):
    story.push(MORE)
    lab.watch("rolling: ['*'], on_push: [a, b]")
    story.push({"code/a": "0.1", "code/b": "0.1"})
    before = len(story.jobs)
    lab.run_all()

    background = [job["operation"] for job in story.jobs[before:] if job["low_priority"]]
    assert background == ["bisect", "run", "bisect", "run", "run", "run"]


@pytest.mark.parametrize("where", ["", "hpc"])
def test_the_budget_is_spread_over_the_month_and_never_holds_up_a_pull_request(lab, story, where):
    limit = "monthly_cpu_hours: 100"
    go_to(story, 3, 1)
    story.configure(ALL + (platform(limit) if where else limit))
    lab.run_next(cpu_hours=30)
    go_to(story, 3, 20)
    assert not story.waiting

    go_to(story, 3, 21)
    lab.run_next(cpu_hours=30)
    story.open_pull(labels=[LABEL])
    lab.run_next(cpu_hours=1)
    go_to(story, 3, 31, 23)
    assert not story.waiting
    with story.app.database.session() as session:
        settings = story.work(session).settings
        found = budgets(session, story.repo.id, settings, story.clock.now())
    assert found[-1] == MonthlyBudget(where or None, used=62, limit=100)

    go_to(story, 4, 9)
    assert story.waiting


def test_the_budget_saves_up_for_a_costly_test_but_not_for_one_that_it_never_allows(lab, story):
    story.push(MORE)
    story.configure("branches: {main: {rolling: [a, b, lj]}}")
    for hours in (500, 40, 1):
        story.clock.advance(hours=1)
        lab.run_next(cpu_hours=hours)
    story.configure("branches: {main: {rolling: [a, b, lj]}}\nmonthly_cpu_hours: 100")

    go_to(story, 3, 2)
    assert not story.waiting
    go_to(story, 3, 13)

    assert [job["tests"] for job in waiting(story)] == [["b"]]
    [problem] = story.rows(WatchSync)[0].problems
    assert problem.startswith("a takes about 500 CPU hours")

    story.push({"scientific/a/test.yml": "command: x\nsamples: 2"})
    lab.run_next(cpu_hours=1)
    assert [job["tests"] for job in waiting(story)] == [["a"]]


def test_a_test_is_watched_on_each_platform_that_it_names(lab, story):
    story.push({"scientific/lj/test.yml": "platforms: [gpu]"})
    story.configure(ALL + "platforms: {cpu: {runs_on: [c]}, gpu: {runs_on: [g]}}")
    lab.run_all()

    ran = {(job["tests"][0], job["platform"]) for job in story.jobs}
    assert ran == {("docking/vina", "cpu"), ("docking/vina", "gpu"), ("lj", "gpu")}


def test_a_mistake_is_named_and_the_observers_that_were_known_are_kept(lab, story):
    lab.watch("rolling: [lj, ljj]")
    lab.push({"scientific/lj/Observers": "# who\nAda Lovelace", "scientific/lj/observers": None})

    pattern, observers = story.rows(WatchSync)[0].problems
    assert "no test matches 'ljj'" in pattern
    assert observers.startswith("scientific/lj/Observers, line 2: 'Ada' is neither")
    assert [each.owners for each in story.rows(Watch)] == [["owner@example.org"]]
    assert len(story.jobs) == 2


def test_the_budget_still_grows_on_the_last_day_of_a_month():
    budget = MonthlyBudget(None, used=0, limit=1000)
    last_day = [budget.allowance(datetime(2027, 3, 31, hour, tzinfo=UTC)) for hour in (0, 23)]
    assert 870 < last_day[0] < last_day[1] - 20 < 880
