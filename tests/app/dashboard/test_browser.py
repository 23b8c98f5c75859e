"""The dashboard in a real browser."""

import socket
import threading
from contextlib import contextmanager

import pytest

from benchwarden_app.server import server_of
from tests.report.html.test_browser import MARKUP
from tests.support.dashboard import LAB, ON_PUSH, Visitor, measured, push_and_run
from tests.support.github import runners
from tests.support.pages import change, comparison, metric, result, value
from tests.support.processes import wait_until
from tests.support.tools import TOOLS, missing

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
LONG = MARKUP + "W" * 100


@pytest.fixture
def address(watched):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = server_of(watched.web.app)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@contextmanager
def logged_in(browser, story, address, **how):
    story.github.logins.at_the_browser = "ada"
    with browser.new_page(base_url=address, **how) as tab:
        tab.goto(LAB)
        tab.get_by_role("link", name="Log in with GitHub").click()
        yield tab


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
    watched.push({"benchwarden.yml": f"{ON_PUSH}monthly_cpu_hours: 50"})
    watched.open_pull(labels=["scientific tests"])
    watched.wait(minutes=1)
    pages = ["", "/commits", f"/commits/{bad}", "/queue", "/tests/lj", f"/tests/{odd}"]
    pages += [f"/compare?base={good}&head={bad}", "/compare/results?base=2&head=14"]
    pages += ["/compare/results?base=2&head=15", "/tests/none"]

    # The pages allow no script, not even axe.
    with logged_in(browser, watched, address, bypass_csp=True) as tab:
        for page in ["/", "/docs", "/results/15/", "/results/17/", *(LAB + each for each in pages)]:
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
