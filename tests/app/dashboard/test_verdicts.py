"""Comparing commits and accepting a change, in a real browser."""

import pytest

from tests.support.dashboard import API, LAB, Visitor, logged_in, text_of
from tests.support.github import runners
from tests.support.lab import outcome

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def run_all(story):
    story.settle()
    while story.waiting:
        run = story.waiting[0]
        runners.finish(run, {test: outcome(story.repo, run.job, test) for test in run.job["tests"]})
        story.settle()


def push(story, changes=None):
    commit = story.push(changes)
    run_all(story)
    return commit


@pytest.fixture
def commits(watched):
    """A good commit, the culprit and a later one, each with a rolling run."""
    good = push(watched, {"benchwarden.yml": "branches: {main: {rolling: [lj]}}"})
    found = good, push(watched, {"code/lj": "0.7"}), push(watched)
    watched.wait(minutes=1)
    return found


@pytest.fixture
def tab(browser, watched, address, commits):
    with logged_in(browser, watched, address, java_script_enabled=False) as tab:
        yield tab


def compare(tab, base, head):
    tab.goto(f"{LAB}/compare?base={base}&head={head}")
    return text_of(tab, ".comparisons")


def follow(tab, name, role="link"):
    tab.get_by_role(role, name=name).first.click()
    return text_of(tab)


def test_a_pass_against_a_broken_commit_changes_no_state(watched, tab, commits):
    good, culprit, head = commits
    ada = Visitor(watched, "ada")

    def states():
        listed = ada.json(f"{API}/commits"), ada.json(f"{API}/tests"), ada.json(f"{API}/tests/lj")
        badge, checks = ada.get(f"{LAB}/badge.svg").text, watched.repo.checks(head)
        return compare(tab, good, "main"), listed, badge, checks

    before = states()
    assert "✓ Passed → ✗ Failed" in before[0] and "✗ regressed" in before[0]
    tab.goto(f"{LAB}/queue?revision=main&base={culprit}&tests=lj")
    follow(tab, "Queue tests", "button")
    run_all(watched)

    assert states() == before
    assert "✓ unchanged" in compare(tab, culprit, head)
    assert "✗ Failed → ✗ Failed" in text_of(tab)
    tab.goto(f"{LAB}/tests/lj")
    assert f"against {culprit[:7]}" in text_of(tab).partition("single commits")[2]


def test_compare_has_a_verdict_in_either_order_or_a_button_that_gets_one(watched, tab, commits):
    good, culprit, head = commits
    tab.goto(f"{LAB}/commits/{culprit}")
    shown = follow(tab, "Compare with its parent")
    assert "✗ regressed" in shown and "Culprit." in shown
    assert f"other way round, {culprit[:7]} against {good[:7]}" in compare(tab, culprit, good)
    assert not tab.get_by_role("button", name="Queue").count()

    pull = watched.open_pull({"code/lj": "0.55"})
    watched.settle()
    compare(tab, head, "%231")
    assert "Queued" in follow(tab, "Queue the comparison", "button")
    run_all(watched)
    tab.reload()
    assert "✗ regressed" in text_of(tab)
    assert f"{pull.head[:7]} against {head[:7]}" in follow(tab, "See the run")

    # The newest result is now of an old commit against a newer one.
    Visitor(watched, "ada").send(f"{LAB}/queue", revision=culprit, base=head, tests="lj")
    run_all(watched)
    compare(tab, head, culprit)
    assert f"Compare with {good[:7]}" in follow(tab, "See the run")

    tab.goto(f"{LAB}/tests/lj")
    tab.locator("figure a").last.click()
    assert f"Rolling on main: {head[:7]}" in text_of(tab)


@pytest.mark.parametrize("accepted", ["the culprit's result", "a result by hand"])
def test_accepting_takes_a_reason_shows_everywhere_and_can_be_undone(
    watched, tab, commits, accepted
):
    good, culprit, head = commits
    ada = Visitor(watched, "ada")
    if accepted == "a result by hand":
        ada.send(f"{LAB}/queue", revision=culprit, base=good, tests="lj")
        run_all(watched)
    compare(tab, good, culprit)
    follow(tab, "See the run")
    result = tab.url

    assert "hit_rate of LJ13 0.9 0.7" in follow(tab, "Accept as intended")
    tab.get_by_label("Why is the change intended?").fill(" ")
    assert "Say why" in follow(tab, "Accept as intended", "button")
    tab.get_by_label("Why is the change intended?").fill("New <weights>")
    assert "It is being applied" in follow(tab, "Accept as intended", "button")
    watched.settle()

    assert "still red" not in follow(tab, "Reload")
    tab.goto(LAB)
    assert "lj ≈ Accepted by ada: New <weights>" in text_of(tab, ".tiles")
    assert "Broken" not in text_of(tab)
    follow(tab, "lj ≈ Accepted")
    assert text_of(tab, ".results >> nth=0").count("Accepted by ada: New <weights>.") == 2
    badge = ada.get(f"{LAB}/badge.svg").text
    assert "≈ accepted by ada<" in badge and "New &lt;weights&gt;." in badge

    run_all(watched)
    assert ada.json(f"{API}/tests")[0]["state"] == "passed"
    tab.goto(result)
    follow(tab, "Undo the acceptance", "button")
    watched.settle()

    tab.goto(LAB)
    assert "lj ✗ Failed" in text_of(tab, ".tiles") and f"Culprit {culprit[:7]}" in text_of(tab)
    assert "✗ failed" in ada.get(f"{LAB}/badge.svg").text
    assert "✓ Passed → ✗ Failed" in compare(tab, good, head)
    assert "Undid ada's acceptance of lj" in ada.page(f"{LAB}/commits/{culprit}").text


def test_an_acceptance_that_leaves_the_test_red_says_so(watched, commits):
    push(watched, {"code/lj": "0.55"})
    ada = Visitor(watched, "ada")
    [compared] = ada.json(f"{API}/commits/{commits[1]}/compare")
    address = f"/results/{compared['compared']['id']}"

    ada.send(f"{address}/accept", reason="New weights")
    watched.settle()

    assert "The test is still red on main" in ada.page(f"{address}/").text
    assert "✗ failed" in ada.get(f"{LAB}/badge.svg").text


def test_a_pass_with_a_miss_that_the_base_shares_is_not_green(watched):
    push(watched, {"benchwarden.yml": "branches: {main: {rolling: [lj]}}"})
    watched.push({"scientific/lj/cutoffs": "0.95"})
    watched.wait(minutes=1)
    watched.finish({"lj": outcome(watched.repo, watched.waiting[0].job, "lj")})

    ada = Visitor(watched, "ada")
    assert "inconclusive" in ada.get(f"{LAB}/badge.svg").text
    assert "passed" not in ada.json(f"{API}/commits")[0]["states"]
    assert "No worse" in ada.page(f"{LAB}/tests/lj").text


def test_meeting_the_cutoffs_during_a_regression_is_no_pass(watched):
    push(watched, {"benchwarden.yml": "branches: {main: {rolling: [lj], on_push: [lj]}}"})
    push(watched, {"code/lj": "0.7"})
    ada, head = Visitor(watched, "ada"), watched.push()
    watched.wait(minutes=1)
    [run] = [each for each in watched.waiting if not each.job["base"]]
    watched.finish({"lj": outcome(watched.repo, run.job, "lj")})

    listed = ada.json(f"{API}/commits")
    assert (listed[0]["sha"], listed[0]["states"]) == (head, {"queued": 1})
    assert listed[2]["states"] == {"passed": 1}

    run_all(watched)
    push(watched, {"code/lj": None})
    assert ada.json(f"{API}/commits")[0]["states"] == {"passed": 1}
