"""No command of `benchwarden-app` deletes or overwrites a file that it did not make."""

import html
import os
import re
import signal
import subprocess
import zipfile

import httpx
import pytest
import typer
from sqlalchemy import event
from typer.testing import CliRunner

from benchwarden.errors import BenchwardenError, UserError
from benchwarden_app import cli
from benchwarden_app.backup import MANIFEST_FILE, export
from benchwarden_app.config import Config, Credentials
from benchwarden_app.store.database import Database
from tests.support.app_process import AppProcess, only
from tests.support.github.server import FakeGitHub
from tests.support.processes import wait_until
from tests.support.project import BIN

MARK = "the user's own\n"
FOLDERS = ("data", "moved", "backups", "home", "tmp", "here")
NAMES = (
    *("notes.txt", "credentials.draft", "credentials.json.bak", "benchwarden.db.bak", "demo.db"),
    *("backup.zip.tmp", ".draft-1/backup.zip", "project/search.py", "benchwarden-app-demo-1/log"),
)


def state_of(file):
    if file.is_symlink():
        return file.readlink()
    return file.stat().st_mode, file.read_bytes() if file.is_file() else None


def plant(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(MARK)
    return file


@pytest.fixture
def database(tmp_path):
    (database := Database(f"sqlite:///{tmp_path}/app.db")).migrate()
    yield database
    database.engine.dispose()


@pytest.mark.slow
def test_every_command_leaves_every_planted_file_intact(tmp_path, monkeypatch):
    planted = [plant(tmp_path / folder / name) for folder in FOLDERS for name in NAMES]
    planted += [plant(tmp_path / "taken/benchwarden.db"), plant(tmp_path / "key/credentials.json")]
    before = {file: state_of(file) for file in planted}
    notes, backup = tmp_path / "backups/notes.txt", tmp_path / "backups/backup.zip"
    monkeypatch.chdir(tmp_path / "here")
    with FakeGitHub() as github:
        env = {"GITHUB_API_URL": github.api_url, "BENCHWARDEN_DATA": str(tmp_path / "data")}
        env |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

        with AppProcess(env, tmp_path / "log") as app:
            register(app, github)
        steps = [
            ("data", 1, "doctor"),
            ("data", 2, "export", notes),
            ("data", 0, "export", backup),
            ("moved", 2, "import", notes),
            ("moved", 0, "import", backup),
            ("taken", 3, "import", backup),
            ("taken", 3, "serve", "--port", "0"),
            ("key", 2, "serve", "--port", "0"),
        ]
        for folder, code, *words in steps:
            assert run(words, env | {"BENCHWARDEN_DATA": str(tmp_path / folder)}) == code, words
        open_and_end_the_demo(env)

    assert {file: state_of(file) for file in planted} == before
    assert {"demo", *(step[2] for step in steps)} == set(
        typer.main.get_command(cli.commands).commands
    )
    made = [tmp_path / "data/benchwarden.db", tmp_path / "data/credentials.json", backup]
    assert [file.stat().st_mode & 0o077 for file in made] == [0, 0, 0]


def run(words, env):
    """Run a command in this process, which is quicker, and return its exit code."""
    alone = dict.fromkeys(os.environ) | only(env)
    try:
        invoke = CliRunner(env=alone).invoke
        return invoke(cli.commands, list(map(str, words)), catch_exceptions=False).exit_code
    except BenchwardenError as error:
        return error.exit_code


def register(app, github):
    wait_until(lambda: "token=" in app.log)
    [link] = re.findall(r"\S+/setup\?token=\S+", app.log)
    page = httpx.get(f"{link}&owner=acme", timeout=60).text
    [state] = re.findall(r'apps/new.state=(.*)"', page)
    [manifest] = map(html.unescape, re.findall('name="manifest" value="(.*)"', page))
    answer = {"code": github.app.register(manifest), "state": state}
    httpx.get(f"{app.url}/setup/done", params=answer, timeout=60).raise_for_status()
    wait_until(lambda: "GET /app" in github.requests)


def open_and_end_the_demo(env):
    command = [BIN / "benchwarden-app", "demo", "--port", "0"]
    with subprocess.Popen(command, env=only(env), stdout=subprocess.PIPE, text=True) as demo:
        try:
            httpx.get(demo.stdout.readline().split()[1], timeout=60).raise_for_status()
        finally:
            demo.send_signal(signal.SIGHUP)


def export_with_a_note(file, database):
    export(database, file)
    with zipfile.ZipFile(file, "a") as packed:
        packed.writestr("credentials.json", MARK)


def export_of_a_newer_version(file, _):
    with zipfile.ZipFile(file, "w") as packed:
        packed.writestr(MANIFEST_FILE, '{"format": 1000}')


@pytest.mark.parametrize(
    "make",
    [
        export_with_a_note,
        export_of_a_newer_version,
        lambda file, _: file.symlink_to("on-another-disk"),
        lambda file, _: file.mkdir(),
        lambda file, _: os.mkfifo(file),
    ],
)
def test_export_replaces_nothing_but_a_plain_export(database, tmp_path, make):
    make(file := tmp_path / "backup.zip", database)
    before = state_of(file)

    with pytest.raises(UserError, match="is not an export"):
        export(database, file)

    assert state_of(file) == before


def test_export_keeps_a_link_to_an_earlier_export(database, tmp_path):
    export(database, earlier := tmp_path / "disk/backup.zip")
    (link := tmp_path / "latest.zip").symlink_to(earlier)
    inode = earlier.stat().st_ino

    export(database, link)

    assert link.is_symlink() and earlier.stat().st_ino != inode


def test_export_keeps_a_file_that_was_saved_while_it_ran(database, tmp_path):
    file = tmp_path / "backup.zip"
    event.listen(database.engine, "engine_connect", lambda _: plant(file))

    with pytest.raises(UserError, match="is not an export"):
        export(database, file)

    assert file.read_text() == MARK


def test_a_key_that_was_saved_during_the_set_up_stays_and_so_does_the_new_one(tmp_path):
    other = plant(tmp_path / "credentials.json")

    saved = Credentials(id=7, pem="new key").save(other)

    assert other.read_text() == MARK and "new key" in saved.read_text()


def test_a_link_to_credentials_that_are_not_mounted_starts_no_set_up(tmp_path):
    (tmp_path / "credentials.json").symlink_to("secrets/credentials.json")

    with pytest.raises(UserError, match=r"credentials\.json"):
        Config.from_environment({"BENCHWARDEN_DATA": str(tmp_path)})
