"""A visitor to the dashboard, and results for it to show."""

import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
from fastapi.testclient import TestClient

from tests.support.pages import PNEAR, Page, result, value

LAB = "/r/acme/lab"
API = "/api/v1/repositories/acme/lab"
ON_PUSH = 'branches: {main: {on_push: ["*"], bisect: false}}\n'


class Visitor:
    """Someone with cookies of their own. With a name, they log in through the fake GitHub."""

    def __init__(self, story, login=None, **headers):
        self.story, self.web = story, TestClient(story.web.app, headers=headers)
        if login:
            assert self.web.get(self.allow(login)).status_code == 200

    def allow(self, login, back_to="/"):
        """Go to GitHub, and return the address to which it sends the browser back."""
        github = self.story.github
        github.logins.at_the_browser = login
        away = self.web.get("/login", params={"next": back_to}, follow_redirects=False)
        assert away.headers["location"].startswith(github.url)
        back = urlsplit(httpx.get(away.headers["location"], timeout=60).headers["location"])
        return f"{back.path}?{back.query}"

    def get(self, address, **query):
        return self.web.get(address, params=query or None)

    def page(self, address, **query):
        answer = self.get(address, **query)
        assert answer.status_code == 200, answer.text
        return Page(answer.text)

    def json(self, address, **query):
        return self.get(address, **query).raise_for_status().json()

    @property
    def csrf(self):
        return re.search('name="csrf" value="(.+?)"', self.get("/").text)[1]

    def send(self, address, **form):
        return self.web.post(address, data=form if "csrf" in form else form | {"csrf": self.csrf})


def with_token(story, login, contents="write"):
    """A program that sends this person's token."""
    token = story.github.logins.token(login, contents=contents)
    return Visitor(story, Authorization=f"Bearer {token}")


@contextmanager
def logged_in(browser, story, address, **how):
    story.github.logins.at_the_browser = "ada"
    with browser.new_page(base_url=address, **how) as tab:
        tab.goto(LAB)
        tab.get_by_role("link", name="Log in with GitHub").click()
        tab.wait_for_load_state()  # The badge asks GitHub too, and could take a test's fault.
        yield tab


def text_of(tab, selector="main"):
    tab.wait_for_load_state()
    return " ".join(tab.locator(selector).inner_text().split())


def measured(pnear, test="lj", **fields):
    """A result that passes from 0.5 up."""
    state = "passed" if pnear >= 0.5 else "failed"
    usual = {"test": test, "state": state, "reason": f"pnear is {pnear}.", "cpu_hours": 2.0}
    return result([value("LJ13", pnear, at_least=0.5, cutoff=0.5)], [PNEAR], **usual | fields)


def push_and_run(story, pnear, **states):
    """Push to a branch whose pushes run all tests, and finish that run."""
    story.clock.advance(hours=1)
    commit = story.push({"code": str(story.clock.now())})
    story.finish({"lj": measured(pnear)} | states)
    return commit
