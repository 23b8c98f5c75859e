import re

import jsonschema
import pytest
from sqlalchemy import delete

from benchwarden.result.model import BisectedCommit, Bisection, DefinitionInfo
from benchwarden_app.store.dashboard import StoredSummary
from tests.support.dashboard import API, LAB, ON_PUSH, Visitor, measured, push_and_run
from tests.support.github import runners
from tests.support.pages import PNEAR, change, comparison
from tests.support.story import CLUSTER

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def links(page):
    return {each["href"] for each in page.all("a")}


def test_broken_tests_come_first_with_owner_and_age_and_states_have_words(watched, ada):
    assert "✓ passed" in ada.get(f"{LAB}/badge.svg").text
    push_and_run(watched, 0.1)
    watched.wait(days=3)
    ada = Visitor(watched, "ada")

    for address in (LAB, "/"):
        text = ada.page(address).text
        assert "Broken for 3 days Owner pi@example.org and @ada" in text
        assert text.index("pnear is 0.1.") < text.index("1 Passed")
    grid = ada.page(LAB).text.partition("Tests on main")[2]
    assert "lj ✗ Failed" in grid and "docking vina ✓ Passed" in grid
    assert "✗ 1 of 2 failed" in ada.get(f"{LAB}/badge.svg").text
    assert "✓ passed" in ada.get(f"{LAB}/badge.svg", test="docking/vina").text

    push_and_run(watched, 0.9)
    assert "Broken" not in ada.page(LAB).text
    assert "Broken for 3 days" in ada.page(f"{LAB}/tests/lj").text.partition("Earlier")[2]


@on_sqlite
def test_what_has_not_run_is_never_green_and_a_deleted_test_goes(watched, ada):
    watched.push({"scientific/new/test.yml": "command: x", "scientific/lj/test.yml": None})
    watched.settle()

    grid = ada.page(LAB).text
    assert "new … Not run yet … queued" in grid and "lj" not in grid
    for run in watched.waiting:
        run.status = "in_progress"
    watched.wait(minutes=10)
    assert "new … Not run yet … running" in ada.page(LAB).text
    assert "1 of 2 not run yet" in ada.get(f"{LAB}/badge.svg").text
    for query in ({"branch": "other"}, {"test": "other"}):
        assert "not watched" in ada.get(f"{LAB}/badge.svg", **query).text
    assert "pnear is 0.9." in ada.page(f"{LAB}/tests/lj").text


def test_commits_have_their_people_pull_request_and_diff_and_follow_a_force_push(watched, ada):
    kept, pull = watched.repo.branches["main"], watched.open_pull({"code": "new"})
    merged = watched.merge(pull)
    watched.wait(minutes=1)

    page, github = ada.page(LAB), f"{watched.github.url}/acme/lab"
    assert f"{merged[:7]} · Ada" in page.text
    assert {f"{github}/pull/{pull.number}", f"{github}/commit/{merged}"} <= links(page)
    assert "And why." in ada.page(f"{LAB}/commits/{kept[:7]}").text

    watched.repo.branches["main"] = kept
    rewritten = watched.push({"code": "other"})
    watched.wait(minutes=1)

    first, second = ada.json(f"{API}/commits", count=2)
    assert (first["sha"], second["sha"], second["states"]) == (rewritten, kept, {"passed": 2})
    asked = len(watched.github.requests)
    watched.wait(minutes=1)
    assert len(watched.github.requests) == asked


def test_a_tests_page_has_its_history_with_cutoffs_intervals_and_change_points(watched, ada):
    values = [0.91, 0.89, 0.92, 0.61, 0.6, 0.62]
    commits = [push_and_run(watched, pnear) for pnear in values]

    html = ada.get(f"{LAB}/tests/lj").text

    assert (
        f"Change point at {commits[3][:7]}: from 0.905 to 0.61" in ada.page(f"{LAB}/tests/lj").text
    )
    assert "<title>cutoff 0.5</title>" in html
    [intervals] = ada.page(f"{LAB}/tests/lj").all("path")
    assert intervals["d"].count("V") == 4  # The three runs after the change are too few.
    with watched.app.database.engine.begin() as connection:
        assert connection.execute(delete(StoredSummary)).rowcount == 14
    assert ada.get(f"{LAB}/tests/lj").text == html

    latest = ada.json(f"{API}/tests/lj", count=4)
    older = ada.json(f"{API}/tests/lj", before=latest[-1]["id"])
    assert [each["readings"][0]["value"] for each in latest + older] == [*values[::-1], 0.9]


@on_sqlite
def test_two_results_differ_without_a_verdict_until_a_run_has_compared_them(watched, ada):
    good, bad = watched.repo.branches["main"], push_and_run(watched, 0.1)

    found = links(ada.page(f"{LAB}/compare", base=good[:7], head="main"))
    address = f"{LAB}/compare/results?base=2&head=4"
    assert address in found
    text = ada.page(address).text
    assert "LJ13 0.9 ✓ met (cutoff 0.5) 0.1 ✗ missed (cutoff 0.5) -0.8" in text
    assert "not been tested" in text and "regressed" not in text
    assert "different tests" in ada.page(f"{LAB}/compare/results", base=1, head=4).text

    ada.send(f"{LAB}/queue", revision=bad, base=good, tests="lj")
    worse = comparison(change("LJ13", 0.9, 0.1, "regressed"), verdict="regressed")
    watched.finish({"lj": measured(0.1, comparison=worse)})

    assert "Tested: regressed" in ada.page(address).text
    reversed_ = ada.json(f"{API}/compare", base=4, head=2)
    assert (reversed_["tested"], reversed_["reversed_in"]["head"]) == (None, bad)
    assert "Tested the other way round" in ada.page(f"{LAB}/compare/results", base=4, head=2).text


@on_sqlite
def test_the_queue_has_each_platforms_slots_and_line_and_the_months_hours(watched, ada):
    watched.configure(f"{ON_PUSH}{CLUSTER}monthly_cpu_hours: 500\n")
    pull = watched.open_pull(labels=["scientific tests"])
    watched.settle()

    text = ada.page(f"{LAB}/queue").text

    assert "Platform hpc 1 of 1 slot busy · 1 waiting · slurm" in text
    assert f"Queued Pull request #1: {pull.head[:7]} against" in text
    assert "All platforms 2.0 of 500" in text


@on_sqlite
def test_a_stored_page_is_sandboxed_under_the_apps_own_verdict(watched, ada):
    watched.push({"code": "new"})
    watched.settle()
    [run] = watched.waiting
    assert "It has reported nothing yet." in ada.page("/results/4/").text
    files = runners.files_of(run, {"lj": "failed"})
    runners.deliver(run, files | {"results/lj/samples.csv": "<script>1</script>"})
    watched.settle()

    page, stored, samples = (ada.get(f"/results/4/{n}") for n in ("", "index.html", "samples.csv"))

    assert "✗ Failed" in page.text and "The page of lj" not in page.text
    assert stored.text == "<h1>The page of lj</h1>"
    for answer in (stored, samples):
        policy = answer.headers["content-security-policy"]
        assert (
            policy.startswith("sandbox ")
            and "scripts" not in policy
            and "same-origin" not in policy
        )
    assert samples.headers["content-disposition"].startswith("attachment")
    assert ada.json("/results/4/result.json")["state"] == "failed"
    assert ada.get("/results/4").url.path == "/results/4/"


@on_sqlite
def test_a_re_run_that_brings_no_page_does_not_show_the_earlier_one(watched, ada):
    commit = push_and_run(watched, 0.9, lj="script failed")
    assert "The page of lj" in ada.get("/results/4/index.html").text

    watched.re_run(commit)
    watched.wait(minutes=1)
    watched.finish({"lj": None})

    assert "without a result for this test" in ada.page("/results/4/index.html").text


@on_sqlite
def test_a_bisection_shows_on_the_commits_that_it_sampled(watched, ada):
    watched.push({"benchwarden.yml": ON_PUSH.replace("false", "true")})
    watched.finish({"lj": measured(0.9)})
    watched.webhooks_arrive = False
    _, sampled, guilty, _ = (watched.push({"code": str(number)}) for number in range(4))
    watched.wait(minutes=6)
    watched.webhooks_arrive = True
    watched.finish({"lj": measured(0.1)})
    assert "Bisecting is under way." in ada.page(LAB).text

    seen = [BisectedCommit(sha=sha, samples=8) for sha in (sampled, guilty)]
    found = Bisection(answer="culprit", culprit=guilty, commits=seen)
    watched.finish({"lj": measured(0.1, state="measured", bisection=found)})
    watched.wait(minutes=1)

    broken, _, commits = ada.page(LAB).text.partition("Recent commits")
    assert f"Culprit {guilty[:7]}" in broken
    marks = re.findall("✗ Culprit|○ Bisected|not tested", commits)
    assert marks[:3] == ["✗ Culprit", "○ Bisected", "not tested"]
    assert "it broke lj" in ada.page(f"{LAB}/commits/{guilty}").text
    assert len(ada.json(f"{API}/tests/lj")) == 3


@on_sqlite
def test_a_check_links_to_the_lasting_page_if_the_app_knows_its_address(watched):
    watched.restart(BENCHWARDEN_URL="https://lab.example")

    commit = push_and_run(watched, 0.9)

    check = watched.check(commit, "benchwarden / lj")
    assert check["details_url"] == "https://lab.example/results/4/"


def test_a_mistaken_address_gets_a_message(watched, ada):
    mistakes = {
        f"{LAB}/tests/lj?before={2**70}": 422,
        f"{LAB}/tests/a%00b": 404,
        f"{LAB}?branch=%00": 404,
        f"{LAB}/tests/lj?platform=moon": 404,
        f"{LAB}/commits/{'0' * 40}": 404,
        f"{LAB}/compare?base=%25&head=main": 422,
        f"{LAB}/compare/results?base=1": 422,
        f"{API}/runs?count=0": 422,
        f"/results/{2**70}/": 422,
        "/results/x/": 422,
        "/results/1/secret": 404,
    }
    assert {address: ada.get(address).status_code for address in mistakes} == mistakes
    assert "'count'" in ada.get(f"{API}/runs?count=0").json()["detail"]


@on_sqlite
def test_the_api_answers_as_its_description_says(watched, ada):
    push_and_run(watched, 0.1)
    watched.open_pull()
    watched.wait(minutes=1)
    described, docs = ada.json("/openapi.json"), ada.page("/docs")
    names = {"owner": "acme", "repo": "lab", "test": "docking/vina", "name": "main", "number": 4}

    read = {path: verbs for path, verbs in described["paths"].items() if "get" in verbs}
    for path, verbs in read.items():
        schema = verbs["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = ada.json(path.format(**names), base=2, head=4)
        assert answer
        jsonschema.validate(answer, schema | {"components": described["components"]})
        assert f"GET {path}" in docs.text
    assert len(read) == 12
    assert not docs.all("script") and "<code>" not in docs.text


@on_sqlite
def test_a_renamed_test_keeps_its_history(watched, ada):
    push_and_run(watched, 0.8)
    watched.clock.advance(hours=1)
    watched.push({"scientific/clusters/test.yml": "command: ./search"})
    renamed = DefinitionInfo(metrics=[PNEAR], earlier_names=["lj"])
    watched.finish({"clusters": measured(0.7, "clusters", definition=renamed), "lj": measured(0.7)})
    push_and_run(watched, 0.6, clusters=measured(0.75, "clusters", definition=renamed))

    text = ada.page(f"{LAB}/tests/clusters").text
    assert re.findall(r"pnear is (0\.\d+)", text) == ["0.75", "0.7", "0.8", "0.9"]
