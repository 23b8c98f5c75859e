import pytest

from benchwarden_app.store.dashboard import CommitComment, FormDraft, StoredLogin
from tests.support.dashboard import LAB, Visitor

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_a_login_returns_to_its_page_and_lasts_eight_hours_or_until_logging_out(story):
    ada = Visitor(story)

    arrived = ada.get(ada.allow("ada", f"{LAB}/queue?tests=lj"))

    assert str(arrived.url).endswith(f"{LAB}/queue?tests=lj")
    cookie = arrived.history[0].headers.get_list("set-cookie")[-1]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert not any(token in cookie + arrived.text for token in story.github.tokens)
    assert ada.send("/logout", csrf="wrong").status_code == 403
    assert "Log in" in ada.send("/logout").text

    ada.get(ada.allow("ada"))
    story.restart()
    ada.web = type(ada.web)(story.web.app, cookies=ada.web.cookies)
    story.clock.advance(hours=7)
    assert "Log out" in ada.page(LAB).text
    story.clock.advance(hours=2)
    assert "Log out" not in ada.page("/").text


def test_a_copy_of_the_cookie_is_worthless_after_logging_out_or_in_again(story):
    story.repo.private = True
    ada, elsewhere = Visitor(story, "ada"), Visitor(story, "ada")
    first = dict(ada.web.cookies)
    ada.get(ada.allow("ada"))
    second, csrf = dict(ada.web.cookies), ada.csrf
    assert ada.get(LAB).status_code == 200

    ada.send("/logout")
    story.restart()

    def holding(cookies):
        (visitor := Visitor(story)).web.cookies.update(cookies)
        return visitor

    for cookies in (first, second):
        assert holding(cookies).get(LAB).status_code == 404
        assert holding(cookies).send(f"{LAB}/queue", csrf=csrf, revision="main").status_code == 401
    assert holding(dict(elsewhere.web.cookies)).get(LAB).status_code == 200
    story.clock.advance(hours=9)
    Visitor(story, "ada")
    assert len(story.rows(StoredLogin)) == 1


def test_a_login_that_began_in_another_browser_or_was_refused_logs_nobody_in(story):
    ada, eve = Visitor(story), Visitor(story)
    of_eve = eve.allow("eve")

    assert "began elsewhere" in ada.get(of_eve).text
    ada.allow("ada")
    assert "began elsewhere" in ada.get(of_eve).text
    assert "did not allow" in ada.get(ada.allow(None)).text
    assert "bad_verification_code" in ada.get(ada.allow("ada").replace("code=", "code=x")).text
    story.github.fail("access_token$")
    assert ada.get(ada.allow("ada")).status_code == 503
    assert "Log out" not in ada.page("/").text


def test_a_login_never_leads_to_another_site(story):
    ada = Visitor(story)
    for place in ("//example.org", "https://example.org", "/\\example.org", "/\t/example.org", ""):
        arrived = ada.web.get(ada.allow("ada", place), follow_redirects=False)
        assert arrived.headers["location"] == "/"


def test_a_draft_is_kept_only_for_its_author_and_is_never_sent_or_leads_elsewhere(story):
    page = f"{LAB}/commits/main"
    ada, grace = Visitor(story, "ada"), Visitor(story, "grace")
    of_ada, of_grace = ada.csrf, grace.csrf
    assert ada.send(f"{page}/remarks", csrf=of_grace, text="Planted").status_code == 403
    story.clock.advance(hours=9)
    for csrf in ("", "made-up", "é", of_ada[:-8]):
        assert ada.send(f"{page}/remarks", csrf=csrf, text="Planted").status_code == 404
    assert not story.rows(FormDraft)

    for referer in ("https://example.org//example.org", "/\\example.org", "http://["):
        form = {"csrf": of_grace, "text": "Planted"}
        refused = ada.web.post(f"{page}/remarks", data=form, headers={"Referer": referer})
        assert refused.status_code == 401 and "example.org" not in refused.text
    assert "Planted" not in ada.get(ada.allow("ada", f"{page}?draft=1")).text

    # She has logged in again in another tab, and the form is from before.
    assert "Back to the form" in ada.send(f"{page}/remarks", csrf=of_ada, text="Mine").text
    assert "Mine" in ada.page(page, draft=1).text
    assert not story.rows(CommitComment)


def test_a_login_that_github_has_revoked_asks_for_a_new_one(story):
    ada = Visitor(story, "ada")
    for token in story.github.tokens.values():
        token.expired = True
    story.clock.advance(minutes=2)

    assert "no longer accepts your login" in ada.get("/").text
    assert "Log in with GitHub" in ada.get(LAB).text


def test_behind_a_proxy_links_keep_its_path_and_cookies_need_https(story):
    story.restart(BENCHWARDEN_URL="https://lab.example/tests")

    away = story.web.get("/login", follow_redirects=False)

    assert "lab.example%2Ftests%2Flogin%2Fcallback" in away.headers["location"]
    assert "Secure" in away.headers["set-cookie"]
    assert all(link["href"].startswith("/tests/") for link in Visitor(story).page("/").all("a"))


def test_an_app_without_a_client_secret_says_what_to_set(story):
    story.restart(BENCHWARDEN_CLIENT_SECRET="")

    assert "BENCHWARDEN_CLIENT_SECRET" in Visitor(story).get("/login").text
