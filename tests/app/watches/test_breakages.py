"""When a watched test turns red, and what it takes to turn green."""

import pytest

from benchwarden.result.comparison import Comparison
from benchwarden.result.model import EnvironmentInfo
from benchwarden.result.state import State
from benchwarden_app.events.buttons import accept_results
from benchwarden_app.store.runs import StoredResult
from benchwarden_app.store.watches import Breakage
from tests.support.github.results import result
from tests.support.github.workflow import LABEL

WORSE, MISSES, HEALTHY = ({"code/lj": value} for value in ("0.7", "0.3", "0.9"))
UNSURE = Comparison(verdict="inconclusive", reason="Too few samples.", false_alarm=0.01)
BOTH = "rolling: [lj], on_push: [lj]"


def accept(lab):
    [breakage] = lab.broken
    with lab.story.app.database.session() as session:
        failure = session.get_one(StoredResult, breakage.result_id)
        assert accept_results(lab.story.work(session), [failure], "grace", lab.story.clock.now())
        session.commit()
    lab.run_all()


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_observers_hear_once_of_the_break_the_culprit_and_the_recovery(lab, story):
    good = lab.watch(observers="owner@example.org @olga\nrelease: other@example.org")
    story.push()
    culprit = story.merge(pull := story.open_pull(WORSE))
    pull.title, story.repo.second_parents[culprit] = "Take smaller steps", pull.head
    bad = story.push()
    lab.run_next()

    [broke] = lab.mail()
    assert broke["To"] == "owner@example.org"
    assert broke["Subject"] == "[acme/lab] lj on main broke: failed"
    assert "The failure is scientific" in (body := broke.get_content())
    assert f"benchwarden run lj --rev {bad} --base {good}" in body
    assert "benchwarden replay benchwarden-results/results/lj" in body
    assert f"From commit {good[:7]} to {bad[:7]}: " in body
    assert f"https://tests.example.org/results/{lab.broken[0].result_id}/" in body
    assert "https://tests.example.org/r/acme/lab/tests/lj" in body

    search = lab.run_next()
    assert (search["operation"], search["base"], search["head"]) == ("bisect", good, bad)
    assert search["low_priority"]
    for _ in range(2):
        lab.push()
        assert story.jobs[-1]["base"] == good
    [named] = lab.mail()
    assert f"was broken by commit {culprit[:7]} of pull request 1: {pull.title}" in named["Subject"]
    assert named["References"] == broke["References"]
    [comment] = story.replies(pull)
    assert f"@ada Bisecting found that commit {culprit} broke lj on main." in comment
    assert "went from 0.9 to 0.7" in comment
    assert "| Commit |" in comment

    fixed = lab.push(HEALTHY)
    lab.push()
    assert lab.subjects() == [" has recovered"]
    assert (lab.broken, story.jobs[-1]["base"]) == ([], fixed)
    assert [body.splitlines()[1] for body in lab.mentions] == ["@olga"] * 3


def test_a_test_that_stays_bad_stays_red_when_its_commit_is_repeated(lab, story):
    good = lab.watch()
    lab.push(WORSE)
    lab.wait(days=8)

    assert [job["base"] for job in story.jobs] == [None, good, good, good]
    assert lab.broken[0].regression_id


def test_a_comparison_that_cannot_tell_does_not_end_a_regression(lab, story):
    good = lab.watch()
    lab.push(WORSE)
    story.push()
    lab.run_next(state=State.PASSED, comparison=UNSURE)

    assert lab.broken
    assert lab.watched.base == good


def test_passing_its_cutoffs_on_a_push_neither_hides_nor_ends_a_regression(lab, story):
    good = lab.watch(BOTH, "platforms: {hpc: {runs_on: [hpc], slots: 2}}")
    story.push(WORSE)
    story.settle()
    _, rolling = story.waiting
    story.push()
    while pushed := [run for run in story.waiting if run is not rolling]:
        lab.finish(pushed[0])
    assert (lab.broken, lab.watched.base) == ([], good)

    lab.finish(rolling)
    assert lab.broken
    lab.push()
    assert len(story.rows(Breakage)) == len(lab.broken) == 1


def test_a_late_result_of_an_older_push_changes_nothing(lab, story):
    lab.watch("on_push: [lj]", "platforms: {hpc: {runs_on: [hpc], slots: 2}}")
    story.push(MISSES)
    story.push(HEALTHY)
    story.settle()

    for run in story.waiting[::-1]:
        lab.finish(run)

    assert not story.rows(Breakage)


def test_a_miss_that_the_base_shares_is_not_forgiven(lab, story):
    lab.watch("rolling: [lj], bisect: false")
    tightened = lab.push({"scientific/lj/cutoffs": "0.95"})
    lab.push()

    assert [(job["head"], job["base"]) for job in story.jobs][2] == (tightened, None)
    assert story.jobs[-1]["base"] is None
    assert lab.subjects() == [" broke: failed"]

    lab.push({"scientific/lj/cutoffs": "0.8"})
    assert lab.subjects() == [" has recovered"]


def test_new_cutoffs_do_not_end_a_regression(lab, story):
    good = lab.watch()
    lab.push(WORSE)
    lab.push({"scientific/lj/cutoffs": "0.6"})

    assert (len(lab.broken), lab.watched.base) == (1, good)


def test_an_accepted_result_is_the_new_base_and_its_misses_are_excused(lab, story):
    lab.watch(BOTH)
    accepted = lab.push(MISSES)
    lab.mail()

    accept(lab)
    assert lab.watched.base == accepted
    lab.push()
    lab.wait(days=8)
    assert lab.subjects() == [": the change was accepted"]
    assert not lab.broken

    lab.push({"code/lj": "0.1"})
    assert lab.broken


@pytest.mark.parametrize("later", [[{"code/lj": "0.1"}], [HEALTHY, MISSES]])
def test_an_accepted_miss_holds_up_to_its_size_and_until_the_cutoff_is_met(lab, story, later):
    lab.watch("on_push: [lj], bisect: false")
    lab.push(MISSES)
    accept(lab)
    again = lab.push({"code/lj": "0.28"})
    assert (lab.broken, story.check(again, "benchwarden / lj")["conclusion"]) == ([], "neutral")

    for changes in later:
        lab.push(changes)
    assert lab.broken


def test_a_run_against_the_old_base_is_dropped_when_a_change_is_accepted(lab, story):
    lab.watch()
    accepted = lab.push(WORSE)
    head = story.push()
    story.settle()
    [stale] = story.waiting

    accept(lab)

    assert stale.conclusion == "cancelled"
    assert (story.jobs[-1]["head"], story.jobs[-1]["base"], lab.broken) == (head, accepted, [])


def accepted_pull(lab, story, changes, state=None):
    pull = story.open_pull(changes, labels=[LABEL])
    lab.run_next(state)
    story.press(pull.head, "benchwarden / lj", "Accept")
    story.settle()
    return pull


def test_a_change_that_was_accepted_before_its_merge_alarms_nobody(lab, story):
    lab.watch()
    pull = accepted_pull(lab, story, WORSE)
    merged = story.merge(pull)
    lab.push()

    assert (lab.broken, lab.mail(), len(story.replies(pull))) == ([], [], 1)
    assert story.jobs[-1]["base"] == merged
    assert {job["operation"] for job in story.jobs} == {"run"}
    assert "up_to: -0.2" in story.check(pull.head, "benchwarden / lj")["summary"]


def test_a_merge_that_loses_more_than_was_accepted_is_blamed(lab, story):
    lab.watch()
    merged = story.merge(accepted_pull(lab, story, WORSE))
    story.repo.trees[merged]["code/lj"] = "0.55"
    lab.push({"code/lj": "0.55"})

    assert [each.culprit for each in lab.broken] == [merged]


def test_accepting_a_pull_request_after_its_merge_ends_the_breakage(lab, story):
    lab.watch()
    pull = story.open_pull(WORSE, labels=[LABEL])
    lab.run_all()
    merged = story.merge(pull)
    lab.push()
    assert lab.broken

    story.press(pull.head, "benchwarden / lj", "Accept")
    lab.run_all()

    assert (lab.broken, story.jobs[-1]["base"]) == ([], merged)
    assert "Accepted by grace" in lab.mail()[-1].get_content()


def test_letting_an_inconclusive_pull_request_through_accepts_no_loss(lab, story):
    lab.watch()
    merged = story.merge(accepted_pull(lab, story, WORSE, "inconclusive"))
    lab.run_all()

    assert [each.culprit for each in lab.broken] == [merged]


def test_an_accepted_change_excuses_no_later_commit_and_is_not_blamed_for_it(lab, story):
    lab.watch()
    story.merge(pull := accepted_pull(lab, story, WORSE))
    culprit = lab.push({"code/lj": "0.55"})

    assert [each.culprit for each in lab.broken] == [culprit]
    assert f"was broken by commit {culprit[:7]}" in lab.subjects()[-1]
    assert len(story.replies(pull)) == 1


def test_an_accepted_change_excuses_no_earlier_commit(lab, story):
    lab.watch()
    pull = accepted_pull(lab, story, WORSE)
    culprit = story.push({"code/lj": "0.75"})
    story.repo.trees[story.merge(pull)]["code/lj"] = "0.55"
    lab.run_all()

    assert [each.culprit for each in lab.broken] == [culprit]


def test_a_broken_build_has_its_own_culprit_during_a_regression(lab, story):
    lab.watch()
    first = lab.push(WORSE)
    second = lab.push({"code/lj": "broken"})
    assert [(each.cause, each.culprit) for each in lab.broken] == [
        ("scientific", first),
        ("technical", second),
    ]
    assert "The failure is technical" in lab.mail()[2].get_content()

    lab.push(WORSE)

    assert lab.subjects() == [" gets further, but is still red"]
    assert [each.culprit for each in lab.broken] == [first]


def test_an_error_of_the_platform_is_resumed_and_has_no_culprit(lab, story):
    lab.watch()
    story.push()
    first = lab.run_next("error")
    assert [each.cause for each in lab.broken] == ["platform"]
    assert not lab.mail()
    assert not story.waiting

    story.wait(minutes=61)
    assert lab.run_next("error")["id"] == first["id"]
    [broke] = lab.mail()
    assert "no commit is to blame" in broke.get_content()

    lab.wait(hours=2)
    assert lab.subjects() == [" has recovered"]
    assert {job["operation"] for job in story.jobs} == {"run"}


def test_a_failure_on_a_commit_that_had_passed_is_stochastic(lab, story):
    lab.watch()
    story.wait(days=8)
    lab.run_next("failed")
    assert "looks stochastic" in lab.mail()[0].get_content()

    lab.run_all()

    assert "The failure was stochastic" in lab.mail()[0].get_content()
    assert [job["operation"] for job in story.jobs] == ["run"] * 3


def test_a_base_that_no_longer_runs_is_replaced_after_a_run_without_it(lab, story):
    old = lab.watch()
    story.repo.trees[old]["code/lj"] = "broken"
    head = story.push(HEALTHY)
    lab.run_next(state=State.INCONCLUSIVE)

    assert lab.run_next()["base"] is None
    assert (story.rows(Breakage), lab.watched.base) == ([], head)


def test_a_force_push_moves_the_base_back_and_a_red_test_stays_red_until_it_has_run(lab, story):
    kept = lab.watch()
    lab.push()
    story.push(WORSE)
    lab.run_next()
    [search] = story.waiting

    head = story.force_push(kept, WORSE)
    story.settle()
    assert search.conclusion == "cancelled"
    assert lab.broken
    lab.run_all()

    assert [(job["base"], job["head"]) for job in story.jobs[-2:]] == [(kept, head)] * 2
    assert [each.culprit for each in story.rows(Breakage)] == [head]

    story.repo.branches["main"] = kept
    lab.wait(minutes=6)
    assert not lab.broken


@pytest.mark.parametrize("what", ["test", "setting", "branch"])
def test_what_is_deleted_is_no_longer_watched_and_its_observers_are_notified(lab, story, what):
    story.push({"scientific/lj/observers": "owner@example.org"})
    story.push(branch="release")
    story.configure("branches: {release: {rolling: [lj]}}")
    lab.wait(minutes=6)
    story.push(WORSE, "release")
    lab.run_next()
    [search] = story.waiting

    if what == "test":
        story.push({"scientific/lj/test.yml": None}, "release")
    elif what == "setting":
        story.push({"benchwarden.yml": ""})
    else:
        story.delete_branch("release")
    story.settle()

    assert (search.conclusion, story.waiting, lab.broken) == ("cancelled", [], [])
    last = lab.mail()[-1]
    assert "lj on release is no longer watched" in last["Subject"]
    assert "/tests/lj?branch=release" in last.get_content()


def test_observers_hear_of_a_mistake_that_keeps_a_push_from_being_tested(lab, story):
    lab.watch("on_push: [lj, docking/vina]")

    lab.push({"scientific/docking/vina/test.yml": None})
    assert [(each.test, each.state) for each in lab.broken] == [("lj", "error")]
    assert "no test matches 'docking/vina'" in lab.broken[0].reason
    lab.wait(days=1)
    lab.watch("on_push: [lj]")

    assert lab.subjects() == [" broke: error", " has recovered"]


def test_a_break_without_a_new_commit_names_the_packages_that_changed(lab, story):
    def with_numpy(version):
        return EnvironmentInfo(python="3.12.1", packages={"numpy": version, "scipy": "1"})

    lab.watch()
    story.push()
    lab.run_next(environment=with_numpy("1.26.4"))
    story.wait(days=8)
    lab.run_next(result("lj", "failed"), environment=with_numpy("2.0.2"))

    [broke] = lab.mail()
    said = "No commit is to blame, but its environment has changed since it last worked"
    assert f"{said}: numpy 1.26.4 → 2.0.2." in broke.get_content()
