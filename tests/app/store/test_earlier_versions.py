"""The databases and exports of earlier versions, from tests/stored/."""

import inspect
import json
import shutil
import zipfile
from datetime import datetime
from itertools import count

import psycopg
import pytest
from sqlalchemy import text

from benchwarden.errors import UserError
from benchwarden.result.acceptance_coverage import covers_miss
from benchwarden_app.backup import MANIFEST_FILE, import_
from benchwarden_app.store.base import BaseTable
from benchwarden_app.store.database import Database
from benchwarden_app.store.queues import QueuedTask
from benchwarden_app.store.runs import StoredResult
from benchwarden_app.store.watches import Watch
from tests.stored.archives import every
from tests.stored.project import OFFSETS, error_of
from tests.support.app_process import environment
from tests.support.dashboard import API, LAB, Visitor
from tests.support.github import runners
from tests.support.github.state import Pull
from tests.support.lab import Lab
from tests.support.pages import value
from tests.support.smtp import Mailbox
from tests.support.story import Story

stored = every("database")


@pytest.fixture(params=["as it was", "imported"])
def restored(request, stored, database_url):
    if request.param == "imported":
        import_(database := Database(database_url), stored / "export.zip")
        database.engine.dispose()
    elif database_url.startswith("sqlite"):
        shutil.copyfile(stored / "sqlite.db", database_url.removeprefix("sqlite:///"))
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute((stored / "postgresql.sql").read_bytes())
    return database_url


@pytest.fixture
def story(github, clock, stored, restored, tmp_path):
    """The App starts on the database, with GitHub as it was left."""
    story = Story(github, clock, environment(github, tmp_path, f"sqlite:///{tmp_path}/unused.db"))
    repo, held = github.repo, json.loads((stored / "github.json").read_text())
    clock.advance(seconds=(datetime.fromisoformat(held.pop("now")) - clock.now()).total_seconds())
    known = inspect.signature(Pull).parameters.keys()
    pulls = (Pull(**{key: each[key] for key in each.keys() & known}) for each in held.pop("pulls"))
    repo.pulls = {pull.number: pull for pull in pulls}
    vars(repo).update(held, commits=set(held["parents"]), ids=count(10**6))
    repo.files = dict(repo.trees[repo.branches["main"]])
    story.restart(DATABASE_URL=restored)
    yield story
    story.close()


def test_an_earlier_database_opens_shows_its_history_and_keeps_working(story, stored):
    assert_whole(story, stored)
    assert_shown(story)

    with Mailbox() as mailbox:
        lab = Lab(story, mailbox)
        assert any("was broken by commit" in subject for subject in lab.subjects())
        # One pull request's dispatch had failed, and the other's webhooks had not been read.
        story.wait(hours=1)
        while story.waiting:
            runners.finish(story.waiting[0])
            story.settle()

    waited = [story.repo.pulls[number].head for number in (2, 3)]
    assert [job["head"] for job in story.jobs] == waited
    assert [story.check(head)["conclusion"] for head in waited] == ["success"] * 2
    assert not story.task_errors
    token = story.github.logins.token("ada")
    shown = Visitor(story, Authorization=f"Bearer {token}").json(f"{API}/pulls")
    assert [(each["title"], each["waits_for"]) for each in shown] == [("A change", "nothing")] * 2


def assert_whole(story, stored):
    with zipfile.ZipFile(stored / "export.zip") as export:
        counts = json.loads(export.read(MANIFEST_FILE))["rows"]
    tables = {mapper.local_table.name: mapper.class_ for mapper in BaseTable.registry.mappers}
    assert {name: len(story.rows(tables[name])) for name in counts} == counts
    pending = [task for task in story.rows(QueuedTask) if task.due_at]
    assert pending
    for task in pending:
        inspect.signature(story.app.handlers[task.kind]).bind(None, **json.loads(task.arguments))


def assert_shown(story):
    ada, sha = Visitor(story, "ada"), {message: sha for sha, message in story.repo.messages.items()}
    [broken] = ada.json(f"{API}/broken")
    assert (broken["test"], broken["state"], broken["culprit"]) == (
        "search",
        "failed",
        sha["Hurry"],
    )
    assert "Trop pressé." in ada.page(f"{LAB}/commits/{sha['Hurry']}").text
    assert sha["Hurry"][:7] in ada.page(LAB).text
    assert "Failed" in ada.page(f"{LAB}/tests/search").text

    history = ada.json(f"{API}/tests/search")
    assert [(each["head"], each["state"]) for each in (history[0], history[-1])] == [
        (sha["Rest"], "failed"),
        (sha["Begin"], "passed"),
    ]
    rows = [
        row.split(",") for row in ada.get(f"/results/{history[-1]['id']}/samples.csv").text.split()
    ]
    assert len(history[-1]["readings"]) == 2 * len(OFFSETS)
    for each in history[-1]["readings"]:
        seeds = (int(row[5]) for row in rows if row[1:3] == [each["variant"], each["target"]])
        assert each["value"] == pytest.approx(error_of(seeds, each["variant"]))
    assert "makes the results worse" in ada.page(f"/results/{broken['result_id']}/index.html").text
    assert ada.json(f"/api/v1/results/{broken['bisection_id']}")["bisection"]["answer"] == "culprit"


@pytest.mark.parametrize("restored", ["as it was"], indirect=True)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_its_mail_addresses_are_shown_only_with_write_access(story):
    story.repo.private = False
    story.wait(minutes=10)
    [broken] = Visitor(story, "ada").json(f"{API}/broken")
    result = f"/results/{broken['result_id']}"

    assert "owner@example.org" in broken["owners"]
    for address in (LAB, f"{API}/broken", f"{result}/result.json", f"/api/v1{result}"):
        assert "@example.org" not in Visitor(story).get(address).raise_for_status().text


@pytest.mark.parametrize("restored", ["as it was"], indirect=True)
def test_what_an_earlier_version_accepted_stays_accepted(restored):
    with (database := Database(restored)).engine.begin() as connection:
        if "excused" not in connection.execute(text("SELECT * FROM watches")).keys():  # noqa: SIM118
            return
        connection.execute(text("UPDATE results SET accepted_by = 'ada' WHERE state = 'failed'"))
        connection.execute(text("""UPDATE watches SET excused = '["pnear\\tdefault\\ta"]'"""))
    database.migrate()

    with database.session() as session:
        results = [each.result for each in session.query(StoredResult).filter_by(accepted_by="ada")]
        assert {(each.state, each.accepted[0].by) for each in results} == {("accepted", "ada")}
        entries = session.query(Watch).first().acceptances
    database.engine.dispose()
    for number in (-1e9, 1e9):
        assert covers_miss(value("a", number, cutoff=0, outcome="missed"), entries)
        assert not covers_miss(value("b", number, cutoff=0, outcome="missed"), entries)


@pytest.mark.parametrize("restored", ["as it was"], indirect=True)
def test_an_earlier_comparison_by_hand_leaves_its_branchs_history(restored):
    with (database := Database(restored)).engine.begin() as connection:
        if "has_bad_base" in connection.execute(text("SELECT * FROM results")).keys():  # noqa: SIM118
            return
        connection.execute(text("UPDATE runs SET kind = 'manual' WHERE kind = 'rolling'"))
    database.migrate()

    with database.session() as session:
        manual = (each for each in session.query(StoredResult) if each.run.kind == "manual")
        assert {(bool(each.base), each.branch) for each in manual} == {
            (True, None),
            (False, "main"),
        }
    database.engine.dispose()


@pytest.mark.parametrize("restored", ["as it was"], indirect=True)
def test_a_database_of_a_newer_version_is_refused(restored):
    with (database := Database(restored)).engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = 'future'"))

    with pytest.raises(UserError, match=r"a newer benchwarden wrote .* Upgrade this one"):
        database.migrate()


def test_an_export_in_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as export:
        export.writestr(MANIFEST_FILE, '{"format": 1000}')

    with pytest.raises(UserError, match=r"a newer benchwarden wrote .* Upgrade this one"):
        import_(Database(f"sqlite:///{tmp_path}/app.db"), tmp_path / "export.zip")
