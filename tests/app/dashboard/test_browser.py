"""The dashboard in a real browser."""

import re

import pytest

from benchwarden_app.store.dashboard import CommitComment
from tests.report.html.test_browser import MARKUP
from tests.support.dashboard import (
    LAB,
    ON_PUSH,
    Visitor,
    logged_in,
    measured,
    push_and_run,
    text_of,
)
from tests.support.github import runners
from tests.support.github.workflow import LABEL
from tests.support.pages import change, comparison, metric, result, value
from tests.support.story import CLUSTER
from tests.support.tools import TOOLS, missing

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
LONG = MARKUP + "W" * 100


def test_without_scripts_a_person_logs_in_queues_cancels_comments_and_compares(
    browser, watched, address
):
    commit = push_and_run(watched, 0.1)
    watched.wait(minutes=1)
    with logged_in(browser, watched, address, java_script_enabled=False) as tab:

        def press(name, role="button"):
            tab.get_by_role(role, name=name).first.click()
            tab.wait_for_load_state()
            return tab.locator("main").inner_text()

        press("lj ✗ Failed", "link")
        assert "-0.8" in press("Compare")
        press("Queue a run that tests them", "link")
        assert "The tests are queued." in press("Queue tests")
        watched.settle()
        assert watched.waiting[0].job["head"] == commit
        press("Cancel run")
        watched.settle()
        assert "ada cancelled the run." in press(commit[:7], "link")
        tab.get_by_label("Add a comment").fill("It is the new step.")
        assert "It is the new step." in press("Comment")
        assert "no public ones" in press("Log out")


def test_open_pull_requests_say_what_they_wait_for_and_since_when(browser, watched, address):
    for state in ("passed", "failed", "script failed", "error"):
        watched.open_pull(labels=[LABEL])
        watched.finish({"lj": state})
    watched.push({"benchwarden.yml": f"{CLUSTER}labels: {{{LABEL}: ['*'], typo: [jl]}}"})
    watched.settle()
    untaken, _, fork, plain, _ = (
        watched.open_pull(labels=[LABEL]),
        watched.open_pull(labels=[LABEL]),
        watched.open_pull(fork=True),
        watched.open_pull(),
        watched.open_pull(labels=["typo"]),
    )
    watched.set_state(watched.open_pull(), "closed")
    watched.comment(fork, "/benchwarden run")
    plain.title = LONG
    watched.wait(hours=4)

    with logged_in(browser, watched, address) as tab:
        watched.github.requests.clear()
        tab.get_by_role("link", name="Pull requests").click()
        for number, expected in {
            1: "#1 A change by ada .* Waits for nothing.* Passed for 4 hours, since 2027-01-04",
            2: "Waits for a fix or an acceptance. lj: .* Failed for 4 hours",
            3: r"Waits for a fix\. lj: .* Script failed",
            4: "Waits for a re-run. lj: .* Error",
            5: "Waits for a runner .* self-hosted and hpc.* No runner yet for 4 hours",
            6: "Waits for a slot on hpc.* Queued for 4 hours",
            7: f"by eve, from a fork .* Waits for approval.* /benchwarden run {fork.head}",
            8: "WWW.* Waits for a label",
            9: "Waits for a correction: no test matches 'jl'",
        }.items():
            assert re.search(expected, text_of(tab, f"#pull-{number}"))
        assert tab.locator(".pulls li").count() == 9
        assert not tab.locator("script, marquee").count() and not watched.github.requests
        assert watched.check(untaken.head)["title"].startswith("Waiting for a runner for hpc")
        tab.get_by_role("link", name="See the queue").click()
        assert re.search("No runner yet Pull request #5.* for 4 hours", text_of(tab))

        watched.waiting[0].status = "in_progress"
        watched.wait(2, minutes=5)
        tab.go_back()
        assert "0 of 2 done. … Running for 5 minutes" in text_of(tab, "#pull-5")
        assert watched.check(untaken.head)["title"].startswith("Running")


def test_a_push_shows_at_once_and_cancelling_says_what_became_of_the_run(browser, watched, address):
    with logged_in(browser, watched, address) as tab:
        old, new = watched.repo.branches["main"], watched.push({"code": "new"})
        watched.settle()
        tab.get_by_role("link", name="Commits", exact=True).click()
        assert re.search(f"{new[:7]}.*{old[:7]}", text_of(tab))

        tab.get_by_role("link", name="Queue").click()
        watched.finish()
        tab.get_by_role("button", name="Cancel run").click()
        assert "it had finished" in text_of(tab, "[role=status]")

        watched.github.fail("GET .*/commits$")
        watched.push({"code": "newer"})
        watched.settle()
        tab.goto(f"{LAB}/commits")
        assert new[:7] in text_of(tab), "the history stays while the new commits are fetched"

        tab.get_by_role("link", name="Queue").click()
        tab.get_by_role("button", name="Cancel run").click()
        assert "is being cancelled" in text_of(tab, "[role=status]")
        watched.settle()
        tab.reload()
        assert text_of(tab, "[role=status]") == "The run is cancelled."


def test_a_comment_outlasts_an_expired_login_and_an_outage_of_github(browser, watched, address):
    typed = "\n".join(["Trop pressé? </textarea> & more"] * 200)
    with logged_in(browser, watched, address, java_script_enabled=False) as tab:
        tab.goto(f"{LAB}/commits/main")
        field, send = tab.get_by_label("Add a comment"), tab.get_by_role("button", name="Comment")
        field.fill(" ")
        send.click()
        assert "The comment is blank" in text_of(tab)
        tab.get_by_role("link", name="Back to the form").click()

        field.fill(typed)
        watched.clock.advance(hours=9)
        send.click()
        assert "Your login has ended" in text_of(tab)
        tab.get_by_role("link", name="Log in with GitHub").click()
        assert "was not sent" in text_of(tab) and not watched.rows(CommitComment)
        assert field.input_value() == typed

        watched.clock.advance(minutes=2)
        watched.github.fail("GET /repos/acme/lab$", times=3)
        send.click()
        back = tab.get_by_role("link", name="Back to the form").get_attribute("href")
        for page in (None, "/", LAB):
            assert page is None or tab.goto(page).status == 503
            assert "GitHub does not answer properly (502" in text_of(tab)
        tab.goto(back)
        send.click()
        tab.wait_for_url("**#comments")
        assert [each.text for each in watched.rows(CommitComment)] == [typed]
        tab.goto(back)
        assert field.input_value() == ""


def test_a_mistyped_address_is_named_and_so_is_a_download(browser, watched, address):
    commit = watched.push({"code": "new"})
    watched.settle()
    [run] = watched.waiting
    runners.deliver(run, runners.files_of(run) | {"results/docking/vina/samples.csv": "a\n1\n"})
    watched.settle()
    with logged_in(browser, watched, address) as tab:
        for page, expected in {
            "/nothing": "There is no page at this address.",
            f"{LAB}/comits": "There is no page at this address.",
            "/logout": "There is no page at this address.",
            f"{LAB}?branch=mian": "no branch 'mian'. Did you mean 'main'?",
            f"{LAB}/commits?branch=mian": "no branch 'mian'",
            f"{LAB}/tests/docking/vena": "Did you mean 'docking/vina'?",
            "/results/x/": "That did not work The address has no usable 'number'.",
        }.items():
            assert not tab.goto(page).ok
            assert expected in text_of(tab)

        tab.goto("/results/3/")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="samples.csv").click()
        assert download.value.suggested_filename == f"docking-vina-{commit[:7]}-samples.csv"


def test_a_stored_page_shows_but_runs_loads_and_sends_nothing(browser, watched, address):
    watched.push({"code": "new"})
    watched.settle()
    [run] = watched.waiting
    page = (
        '<head></head><p id="kept">Kept</p><script>kept.innerText = "ran"</script>'
        f'<img src="{LAB}/badge.svg"><form action="{LAB}"><button>Send</button></form>'
    )
    runners.deliver(run, runners.files_of(run) | {"results/lj/index.html": page})
    watched.settle()
    with logged_in(browser, watched, address) as tab:
        loaded = []
        tab.context.on("requestfinished", lambda request: loaded.append(request.url))
        for name, within in (("", tab.frame_locator("iframe")), ("index.html", tab)):
            tab.goto(f"/results/4/{name}")
            within.get_by_role("button", name="Send").click(no_wait_after=True)
            assert within.locator("#kept").inner_text() == "Kept"
        assert tab.evaluate("origin") == "null"
        assert not [url for url in loaded if "badge" in url or url.endswith("?")]


def test_every_page_passes_axe_and_fits_a_phone_whatever_people_have_written(
    browser, watched, address
):
    if not (axe := TOOLS / "axe.min.js").is_file():
        missing("axe-core, which .ci/tools fetches with npm")
    good, odd = watched.repo.branches["main"], "suite/" + LONG.replace("/", "")
    for pnear in (0.9, 0.8, 0.85, 0.9, 0.1):
        push_and_run(watched, pnear)
    bad = watched.push({f"scientific/{odd}/test.yml": "command: x"})
    watched.repo.messages[bad] = f"{LONG}\n\n{LONG}"
    failed = result(
        [value(LONG, 1, LONG, LONG, at_most=0)],
        [metric(LONG)],
        state="failed",
        test=odd,
        reason=LONG,
    )
    watched.finish({"lj": measured(0.15), "docking/vina": "build failed", odd: failed})
    ada = Visitor(watched, "ada")
    ada.send(f"{LAB}/commits/{bad}/remarks", text=LONG)
    ada.send(f"{LAB}/queue", revision=bad, base=good, tests="lj")
    worse = comparison(change("LJ13", 0.9, 0.1, "regressed"), verdict="regressed")
    watched.finish({"lj": measured(0.1, comparison=worse)})
    ada.send("/results/17/accept", reason=LONG)
    watched.push({"benchwarden.yml": f"{ON_PUSH}monthly_cpu_hours: 50"})
    watched.open_pull(labels=[LABEL]).title = LONG
    watched.comment(watched.open_pull(fork=True), "/benchwarden run")
    watched.wait(minutes=1)
    pages = ["", "/commits", f"/commits/{bad}", "/pulls", "/queue", "/tests/lj", f"/tests/{odd}"]
    pages += [f"/compare?base={good}&head={bad}", "/compare/results?base=2&head=14"]
    pages += ["/compare/results?base=2&head=15", "/tests/none"]

    # The pages allow no script, not even axe.
    with logged_in(browser, watched, address, bypass_csp=True) as tab:
        results = ["/results/15/", "/results/15/accept", "/results/17/"]
        for page in ["/", "/docs", *results, *(LAB + each for each in pages)]:
            assert tab.goto(page).ok != page.endswith("none")
            assert tab.locator("script, marquee").count() == 0
            tab.evaluate(axe.read_text())
            for width, scheme in ((1280, "light"), (390, "dark")):
                tab.emulate_media(color_scheme=scheme)
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") == width, page
                if width == 390 or page != "/docs":  # It is long, and has one column anyway.
                    found = tab.evaluate("axe.run({iframes: false, resultTypes: ['violations']})")
                    faults = {v["id"]: v["nodes"][0]["html"] for v in found["violations"]}
                    assert faults == {}, (page, width)
