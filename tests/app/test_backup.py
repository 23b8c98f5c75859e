import json
import zipfile
from datetime import datetime
from unittest.mock import Mock

import pytest
from sqlalchemy import JSON, MetaData, Text, cast, event, insert, inspect, null, select, text
from typer.testing import CliRunner

from benchwarden.errors import PlatformError, UserError
from benchwarden_app.backup import MANIFEST_FILE, VERSION_TABLE, export, import_
from benchwarden_app.cli import commands
from benchwarden_app.store.database import Database, upgrade
from benchwarden_app.store.runs import StoredFile

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
AWKWARD = {
    str: 'ü "quoted"\n\u2028 \\x00',
    bytes: bytes(range(256)),
    float: 0.1 + 0.2,
    bool: True,
    datetime: datetime(2027, 1, 2, 3, 4, 5, 678901),
}


def tables(database):
    metadata = MetaData()
    metadata.reflect(database.engine)
    return [table for table in metadata.sorted_tables if table.name != VERSION_TABLE]


def contents(database):
    found = {}
    with database.engine.connect() as connection:
        for table in tables(database):
            columns = [cast(c, Text) if isinstance(c.type, JSON) else c for c in table.columns]
            rows = connection.execute(select(*columns).order_by(*table.primary_key))
            found[table.name] = [tuple(row) for row in rows]
    return found


def awkward(column, number):
    """The second row has nulls wherever it may."""
    if column.nullable and number == 2:
        return null()
    if isinstance(column.type, JSON):
        return JSON.NULL if column.nullable else {"ü": [1, None]}
    kind = column.type.python_type
    return (
        2**40 + number
        if kind is int
        else f"{AWKWARD[str]}{number}"
        if kind is str
        else AWKWARD[kind]
    )


def filled(url, revision="heads"):
    """A database with two rows in every table."""
    database = Database(url)
    with database.engine.begin() as connection:
        upgrade(connection, [revision], database)
    for table in tables(database):
        with database.engine.begin() as connection:
            for number in (1, 2):
                connection.execute(
                    insert(table).values({c.name: awkward(c, number) for c in table.c})
                )
    return database


@pytest.fixture
def backup(tmp_path):
    export(filled(f"sqlite:///{tmp_path}/source.db"), tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def rewritten(file, name, change):
    with zipfile.ZipFile(file) as old:
        members = {each: old.read(each) for each in old.namelist()}
    with zipfile.ZipFile(file, "w") as new:
        for each, content in (members | {name: change(members[name])}).items():
            new.writestr(each, content)


def test_every_table_goes_to_postgresql_and_back_unchanged(postgres, tmp_path):
    first = filled(f"sqlite:///{tmp_path}/first.db")
    second, third = Database(postgres.new_database()), Database(f"sqlite:///{tmp_path}/third.db")

    for source, target in ((first, second), (second, third)):
        export(source, tmp_path / "backup.zip")
        import_(target, tmp_path / "backup.zip")

    assert contents(first) == contents(second) == contents(third)
    assert {len(rows) for rows in contents(third).values()} == {2}
    assert {"files", "breakages", "remarks"} <= contents(third).keys()
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0


@on_sqlite
def test_an_app_that_has_moved_goes_on_with_its_runs_and_pages(story, postgres, tmp_path):
    story.open_pull(labels=["scientific tests"])
    story.finish()
    waiting = story.open_pull(labels=["scientific tests"])
    story.settle()
    file, there = str(tmp_path / "backup.zip"), {"DATABASE_URL": postgres.new_database()}

    wrote = CliRunner().invoke(commands, ["export", file], env=story.env)
    read = CliRunner().invoke(commands, ["import", file], env=story.env | there)
    story.restart(**there)
    story.finish()
    later = story.open_pull(labels=["scientific tests"])
    story.finish()

    assert wrote.output.split()[1:5] == read.output.split()[1:5]
    assert [story.check(p.head)["conclusion"] for p in (waiting, later)] == ["success"] * 2
    assert [each.content for each in story.rows(StoredFile)].count(b"<h1>The page of lj</h1>") == 3
    assert len(story.jobs) == 3


def test_an_older_export_is_migrated_and_others_tables_are_left_alone(database_url, tmp_path):
    old = filled(f"sqlite:///{tmp_path}/old.db", "core")
    export(old, tmp_path / "backup.zip")
    target = Database(database_url)
    target.migrate()
    with target.engine.begin() as connection:
        connection.execute(text("CREATE TABLE foreign_notes (note TEXT)"))
        connection.execute(text("INSERT INTO foreign_notes VALUES ('kept')"))

    import_(target, tmp_path / "backup.zip")

    assert "remarks" not in contents(old)
    assert contents(target)["remarks"] == []
    assert contents(target)["files"] == contents(old)["files"]
    assert contents(target)["foreign_notes"] == [("kept",)]
    assert "foreign_notes" not in export(target, tmp_path / "backup.zip").rows


def test_a_database_in_use_is_refused_and_stays_as_it_was(database_url, backup):
    before = contents(target := filled(database_url))

    with pytest.raises(UserError, match="is in use"):
        import_(target, backup)

    assert contents(target) == before


def test_a_damaged_export_leaves_nothing_behind(database_url, backup):
    target, whole = Database(database_url), backup.read_bytes()
    damages = [
        lambda: backup.write_bytes(whole[: len(whole) // 2]),
        lambda: rewritten(backup, "tables/files.jsonl", lambda rows: rows.partition(b"\n")[2]),
        lambda: rewritten(backup, "tables/files.jsonl", lambda rows: rows[:-20]),
        lambda: rewritten(backup, "tables/results.jsonl", lambda rows: rows + rows),
        lambda: rewritten(backup, MANIFEST_FILE, lambda m: m.replace(b"files", b"other")),
    ]
    for damage in damages:
        backup.write_bytes(whole)
        damage()
        with pytest.raises((UserError, PlatformError), match="Nothing was changed"):
            import_(target, backup)
        assert inspect(target.engine).get_table_names() == []

    target.migrate()
    empty = contents(target)
    backup.write_bytes(whole)
    damages[1]()
    with pytest.raises(UserError):
        import_(target, backup)
    assert contents(target) == empty


def test_the_export_of_a_newer_version_is_refused(backup, tmp_path):
    newer = {"revisions": ["future"]}
    rewritten(backup, MANIFEST_FILE, lambda old: json.dumps(json.loads(old) | newer))

    with pytest.raises(UserError, match="a newer benchwarden wrote"):
        import_(Database(f"sqlite:///{tmp_path}/new.db"), backup)


def test_an_export_is_of_one_moment_though_the_app_goes_on(database_url, tmp_path):
    source, writer = filled(database_url), Database(database_url)

    @event.listens_for(source.engine, "before_cursor_execute")
    def meanwhile(connection, cursor, statement, *_):
        if "FROM results" in statement:
            with writer.engine.begin() as other:
                other.execute(text("DELETE FROM files"))

    assert export(source, tmp_path / "backup.zip").rows["files"] == 2
    assert contents(writer)["files"] == []


def test_an_export_replaces_only_an_export_and_only_with_a_whole_one(backup, tmp_path, monkeypatch):
    source, whole = Database(f"sqlite:///{tmp_path}/source.db"), backup.read_bytes()

    with pytest.raises(UserError, match="is not an export"):
        export(source, tmp_path / "source.db")
    with pytest.raises(UserError, match="has never used"):
        export(Database(f"sqlite:///{tmp_path}/mistyped.db"), backup)
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError("the disk is full")))
    with pytest.raises(OSError, match="is full"):
        export(source, backup)

    assert backup.read_bytes() == whole
    assert not list(tmp_path.glob(".draft*"))
