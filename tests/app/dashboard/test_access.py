import re

import pytest

from benchwarden_app.dashboard.routes import ROUTERS
from benchwarden_app.store.dashboard import CommitComment
from benchwarden_app.store.runs import StoredResult, StoredRun
from tests.support.dashboard import LAB, Visitor, push_and_run, with_token

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def addresses(story, verb, repo="lab", number=1):
    """The URL of every route about a repository, so that a new route is tested automatically."""
    head = story.repo.branches["main"]
    values = {"owner": "acme", "repo": repo, "number": number, "test:path": "lj", "name": head}
    for route in (route for router in ROUTERS for route in router.routes):
        if verb in route.methods and "{" in route.path:
            path = route.path.replace("{number}/{name}", "{number}/index.html")
            query = "?base=1&head=2" if path.endswith(("results", "{repo}/compare")) else ""
            is_of_commits = path == "/r/{owner}/{repo}/compare"
            yield re.sub("{(.+?)}", lambda m: str(values[m[1]]), path) + query * (not is_of_commits)


def statuses(visitor):
    return {visitor.get(each).status_code for each in addresses(visitor.story, "GET")}


def without_its_address(answer):
    return answer.status_code, re.sub(r'next=[^"]*', "", answer.text), sorted(answer.headers)


def test_a_private_repository_looks_to_others_like_one_that_is_not_there(watched):
    watched.repo.permissions["eve"] = "none"
    of_eve = f"Bearer {watched.github.logins.token('eve')}"
    outsiders = [
        Visitor(watched),
        Visitor(watched, "eve"),
        Visitor(watched, Authorization=of_eve),
        Visitor(watched, Authorization="Bearer made-up"),
        Visitor(watched, Cookie="benchwarden_login=made-up"),
    ]
    for visitor in outsiders:
        for verb in ("GET", "POST"):
            pairs = zip(addresses(watched, verb), addresses(watched, verb, "no", 99), strict=True)
            for real, unreal in pairs:
                one, other = (visitor.web.request(verb, each) for each in (real, unreal))
                assert one.status_code == 404
                assert without_its_address(one) == without_its_address(other)
        assert "acme" not in visitor.get("/").text
        assert visitor.json("/api/v1/repositories") == []
    assert "GET /repos/acme/no" in watched.github.requests  # So it takes as long, too.
    assert len(list(addresses(watched, "GET"))) > 15


def test_an_outage_of_github_is_named_and_tells_nothing_of_what_exists(watched, ada):
    watched.clock.advance(minutes=2)
    watched.github.fail("GET /repos/[^/]+/[^/]+$", times=1000)

    for real, unreal in zip(
        addresses(watched, "GET"), addresses(watched, "GET", "no", 99), strict=True
    ):
        assert without_its_address(answer := ada.get(real)) == without_its_address(ada.get(unreal))
        assert answer.status_code == 503
    assert ada.get("/api/v1/repositories").status_code == 503

    watched.repo.private = False
    watched.wait(minutes=6)
    assert "GitHub does not answer" in ada.page(f"{LAB}/queue").text


def test_a_reader_sees_all_of_it_by_login_or_by_token(watched):
    token = f"Bearer {watched.github.logins.token('tom')}"

    for visitor in (Visitor(watched, "tom"), Visitor(watched, Authorization=token)):
        assert statuses(visitor) == {200}
        assert "acme/lab" in visitor.page("/").text
        assert visitor.get(f"{LAB}/badge.svg").headers["cache-control"] == "no-store"


def test_a_public_repository_is_open_until_it_turns_private_or_is_no_longer_served(watched):
    stranger = Visitor(watched)
    watched.repo.private = False
    watched.wait(minutes=6)
    assert statuses(stranger) == {200}

    watched.repo.private = True
    watched.wait(minutes=6)
    assert statuses(stranger) == {404}

    watched.repo.private = False
    watched.wait(minutes=6)
    watched.repo.installation = None
    watched.wait(minutes=6)
    assert statuses(stranger) == {404}


def test_access_ends_soon_after_github_takes_it_away_or_cannot_confirm_it(watched, ada):
    asked = len(watched.github.requests)
    assert ada.get(LAB).status_code == 200
    assert len(watched.github.requests) == asked

    watched.clock.advance(minutes=2)
    watched.github.fail("GET /repos/acme/lab$")
    assert [ada.get(LAB).status_code for _ in range(2)] == [503, 200]

    watched.repo.permissions["ada"] = "none"
    watched.clock.advance(minutes=2)
    assert ada.get(LAB).status_code == 404


def test_a_readable_repository_gives_no_way_into_another(watched):
    other = watched.github.add_repository("acme/open")
    other.private, other.permissions["eve"], watched.repo.permissions["eve"] = (
        False,
        "admin",
        "none",
    )
    watched.github.app.install(other)
    Visitor(watched, "ada").send(f"{LAB}/commits/main/remarks", text="Secret")
    watched.settle()
    eve = Visitor(watched, "eve")

    assert eve.get("/r/acme/open").status_code == 200
    for address in ("compare/results?base=1&head=2", "tests/lj", "tests/lj?before=1"):
        assert eve.get(f"/r/acme/open/{address}").status_code == 404
    assert eve.get(f"/r/acme/open/commits/{watched.repo.branches['main']}").status_code == 404
    for address in ("runs/1/cancel", "remarks/1/delete"):
        assert eve.send(f"/r/acme/open/{address}").status_code == 404

    # It is deleted, and one that she may read takes its name.
    watched.github.repos["acme/lab"] = other
    assert eve.get("/results/1/").status_code == 404


def test_a_change_takes_write_access_and_the_csrf_token_of_that_login(watched, ada):
    push_and_run(watched, 0.1)
    watched.repo.private = False
    watched.wait(minutes=6)
    ada.send(f"{LAB}/commits/main/remarks", text="Mine")
    tom, grace, form = Visitor(watched, "tom"), Visitor(watched, "grace"), {"text": "Hello"}
    by_token = with_token(watched, "ada")
    watched.repo.permissions["grace"] = "read"  # Just now, so her pages still show the forms.

    for address in (each for each in addresses(watched, "POST", number=4) if "/api/" not in each):
        answers = [
            tom.send(address, **form),
            grace.send(address, **form),
            ada.send(address, csrf="", **form),
            ada.send(address, csrf=tom.csrf, **form),
            by_token.send(address, csrf=ada.csrf, **form),
            Visitor(watched).send(address, csrf=ada.csrf, **form),
        ]
        assert [each.status_code for each in answers] == [403] * 5 + [401]
    watched.settle()

    assert (len(watched.rows(StoredRun)), len(watched.rows(CommitComment))) == (2, 1)
    assert not any(each.accepted_by for each in watched.rows(StoredResult))
    assert "Queue tests" not in tom.page(f"{LAB}/queue").text
