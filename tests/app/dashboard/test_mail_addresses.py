import pytest

from benchwarden.result.model import DefinitionInfo
from tests.support.dashboard import API, LAB, Visitor, measured
from tests.support.github import runners
from tests.support.github.people import People
from tests.support.story import FILES

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
ADDRESS = "pi@example.org"


@pytest.fixture
def pages(watched, ada):
    """A public repository's pages that each contain a mail address."""
    story = watched
    story.repo.private = False
    commit = story.push({"code": "worse"})
    story.repo.messages[commit] = f"Hurry, says {ADDRESS}"
    story.settle()
    [run] = story.waiting
    failed = measured(0.1, reason=f"Ask\n{ADDRESS}", definition=DefinitionInfo(observers=[ADDRESS]))
    files = runners.files_of(run, {"lj": failed})
    files["results/lj/index.html"] = f'<a href="mailto:{ADDRESS}">&lt;{ADDRESS}&gt;</a>'
    files["results/lj/samples.csv"] = f"who\n{ADDRESS}\n"
    runners.deliver(run, files)
    story.wait(minutes=10)
    ada.send(f"{LAB}/commits/{commit}/remarks", text=f"Write to {ADDRESS}.")
    result = f"/results/{ada.json(f'{API}/broken')[0]['result_id']}"
    return [
        *("/", LAB, f"{LAB}/tests/lj", f"{LAB}/commits", f"{LAB}/commits/{commit}"),
        *(f"{API}/{end}" for end in ("broken", "tests", "runs", "commits", f"commits/{commit}")),
        *(f"{result}/{name}" for name in ("result.json", "index.html", "samples.csv")),
        f"/api/v1{result}",
    ]


def test_only_people_with_write_access_see_mail_addresses(watched, ada, pages):
    watched.repo.permissions["rita"] = "read"
    readers = Visitor(watched), Visitor(watched, "rita"), Visitor(watched, authorization="token x")
    program = Visitor(watched, authorization=f"Bearer {watched.github.logins.token('ada')}")

    for page in pages:
        assert ADDRESS in ada.get(page).text, page
        assert ADDRESS in program.get(page).text, page
        for reader in readers:
            answer = reader.get(page)
            assert "@example.org" not in answer.text, page
            assert "[mail address]" in answer.text, page
            assert int(answer.headers["Content-Length"]) == len(answer.content)
    assert readers[0].json(f"{API}/broken")[0]["owners"] == ["[mail address]", "@ada"]
    assert ADDRESS not in str(watched.repo.checks(watched.repo.branches["main"]))


def test_write_access_to_another_repository_shows_none(watched, pages):
    other = watched.github.add_repository("acme/other")
    other.permissions["rita"], watched.repo.permissions["rita"] = "write", "read"
    People(watched.github, other).push(FILES)
    watched.github.app.install(other)
    watched.wait(minutes=10)

    home = Visitor(watched, "rita").get("/").text

    assert "acme/other" in home and "[mail address]" in home and ADDRESS not in home
