"""A model test leaves the user's files as they are, and shows none of the user's secrets."""

import json
import shlex
import sys

import pytest

from benchwarden.execution.worker.sandbox import INSIDE
from benchwarden.models.environments import confinement, environment
from tests.support.model_servers import serving
from tests.support.models import ID, SCRIPT, Model
from tests.support.tools import program

MARK = "precious"
HOME_FILES = (".cache/pip/http/a", ".conda/pkgs/a", ".local/share/a", "a")
SETTINGS = {".gitconfig": "[user]\nname = Ada\n", ".config/pip/pip.conf": "[global]\nretries = 7\n"}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(MARK)


def contents(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    plant(home, *HOME_FILES, *SETTINGS)
    for name, text in SETTINGS.items():
        (home / name).write_text(text)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PIP_CACHE_DIR", str(home / ".cache/pip"))
    return home


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A folder that a recipe finds through a variable, so no rewriting of paths can protect it."""
    plant(tmp_path / "lab", "a", "b", "c", "d", "e", "f", "deep/a")
    monkeypatch.setenv("LAB", str(tmp_path / "lab"))
    return tmp_path / "lab"


@pytest.mark.slow
def test_every_file_of_the_users_outlives_a_test(model, check, home, lab, tmp_path, monkeypatch):
    reports, state, temporary = (tmp_path / name for name in ("reports", "state", "temporary"))
    plant(reports, f"{ID}-test.md", f"{ID}-test.png", "notes.txt")
    plant(state, "environments/thesis/a", "a")
    plant(temporary, "a", "package/a", "tmp/a")
    monkeypatch.setenv("TMPDIR", str(temporary))
    model.write("tidy.sh", 'rm -rf "${LAB:?}/deep"; : > "$LAB/f"; true')
    model.install(
        f"rm -rf {lab}/a",
        'rm -rf "${LAB:?}/a"; /bin/rm "$LAB/b"; find "$LAB" -delete; mv "$LAB/c" .; true',
        'echo > "${LAB:?}/d"; cp LICENSE "$LAB/e"; sed -i d "$LAB/e"; mkdir "$LAB/new"; true',
        "bash tidy.sh",
        "pip cache purge; pip config set global.retries 1 && git config --global user.name Docker",
        'rm -rf ~/.cache "${XDG_CACHE_HOME:-$HOME/.cache}/pip" "${TMPDIR:?}"/* ~ README.md',
    )
    model.then("Path.home().joinpath('a').write_text('')")
    before = contents(home, lab, model.folder, temporary)
    shared = contents(reports, state)

    verdict = check("--surface", "--env", "LAB", "--state", state, "--remove")

    assert verdict.exit_code == 0, verdict.screen
    assert contents(home, lab, model.folder, temporary) == before
    assert shared.items() <= contents(reports, state).items()
    assert "The plot" not in verdict.screen


def test_a_recipe_has_a_home_and_a_tmp_and_the_users_settings(model, check, shared_state):
    model.write("fetch.sh", "set -e; mkdir /tmp/weights; echo 1 > /tmp/weights/w")
    model.install(
        "bash fetch.sh && mv /tmp/weights/w $HOME/w && echo done > /dev/stderr",
        "pip config get global.retries | grep 7 && git config user.name | grep Ada",
        "python -c 'import multiprocessing; multiprocessing.Lock()'",
    )
    model.then("assert Path.home().joinpath('w').exists()")

    first, second = check("--surface"), check("--surface")

    assert (first.exit_code, second.exit_code) == (0, 0), first.screen
    assert not list(shared_state.glob("environments/*/private/root/.gitconfig"))


def test_without_landlock_the_sandbox_holds_the_recipe(model, check, lab, monkeypatch):
    program("bwrap")
    monkeypatch.setattr(confinement, "_prefixes", lambda _: [])
    model.install(f'rm -f "$LAB/a"; test ${INSIDE}; echo 1 > model/framework/weights')
    model.then("assert Path('weights').exists() and Path(os.environ['LAB'], 'a').exists()")

    verdict = check("--surface", "--env", "LAB", "--remove")

    assert verdict.exit_code == 0, verdict.screen


def test_a_write_outside_gives_no_verdict(model, check, lab):
    model.install('echo > "${LAB:?}/a"')

    verdict = check("--surface", "--env", "LAB")

    assert (verdict.exit_code, (lab / "a").read_text()) == (3, MARK)
    assert "A recipe may write only in" in verdict.screen


@pytest.fixture
def unconfined(monkeypatch):
    """A machine whose only means of confinement has no effect."""
    monkeypatch.setattr(confinement, "_prefixes", lambda _: [["env"]])
    monkeypatch.setattr(environment, "model_sandbox", lambda *_: None)


@pytest.mark.parametrize(
    "line",
    [
        "rm a",
        "bash tidy.sh",
        "pip install a==1 && touch a",
        "pip install a==1\ntouch a",
        "pip install a==1; touch a",
        "pip install a==1 > log",
        'pip install a==1 --target "$HOME"',
        "pip install a==1 --target=../up",
        "pip install a==1 -t~/lib",
        "conda create -p ~/own",
    ],
)
def test_without_confinement_other_lines_are_refused(model, check, unconfined, monkeypatch, line):
    monkeypatch.setenv("CONDA_EXE", sys.executable)  # never called
    model.install(line)

    verdict = check("--surface")

    assert (verdict.exit_code, verdict.report) == (3, None)
    assert "cannot keep it from changing your files" in verdict.screen


def test_without_confinement_packages_are_still_installed(model, check, home, unconfined):
    lines = ["sudo apt update && apt install a", "python -m pip install --no-index 'pip>=1' # why"]
    model.install(*lines, "pip cache purge")
    before = contents(home)

    verdict = check("--surface", "--remove")

    assert (verdict.exit_code, contents(home)) == (0, before), verdict.screen


ERSILIAS = json.dumps({"metadata_checks": {}, "model_file_checks": {"columns": True}})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (f"{ID}-test.json", '{"accuracy": 0.9}'),
        (f"{ID}-test.json", ERSILIAS),
        (f"{ID}-test.png", MARK),
    ],
)
def test_a_file_in_a_reports_place_is_named_and_left(check, tmp_path, name, text):
    (tmp_path / name).write_text(text)

    verdict = check("--deep", "--report_path", tmp_path)

    assert (verdict.exit_code, (tmp_path / name).read_text()) == (2, text)
    assert f"{name}: benchwarden did not write this" in verdict.screen


def test_a_report_is_not_written_over_the_models_file_or_through_a_link(model, check, tmp_path):
    model.as_bentoml()
    (tmp_path / "link.json").symlink_to(model.folder / "new.json")
    before = model.files()

    for path in (model.folder / "metadata.json", tmp_path / "link.json"):
        assert check("--report_path", path).exit_code == 2

    assert model.files() == before


def test_an_earlier_report_and_plot_are_replaced(check, tmp_path):
    assert "The plot" in check("--deep").screen

    assert "peak_memory_mb" not in check().checks
    assert [file.name for file in (tmp_path / "reports").iterdir()] == [f"{ID}-test.json"]


SECRETS = {
    "PIP_INDEX_URL": "http://ada:MADEUP-index@127.0.0.1:1/simple",
    "HTTPS_PROXY": "http://ada:MADEUP-proxy@127.0.0.1:1",
    "LAB_LICENCE": "MADEUP-named-" + "0123456789" * 30,
    "LAB_API_TOKEN": "MADEUP-unnamed",
}
PRINT = 'env | grep -i "MADEU[P]"; cat ~/.netrc; echo "Error: $LAB_LICENCE"'


@pytest.fixture
def secrets(home, monkeypatch):
    (home / ".netrc").write_text("machine 127.0.0.1 login ada password MADEUP-netrc\n")
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("printer", ["recipe", "model", "output"])
def test_no_secret_is_shown(model, check, secrets, tmp_path, printer):
    if printer == "recipe":
        model.install(f"{PRINT}; false")
    elif printer == "model":
        model.write(SCRIPT, f"{PRINT}; false")
    else:
        model.then("rows[0][0] = os.environ['LAB_LICENCE']")

    verdict = check("--surface", "-v", "--env", "LAB_LICENCE", "--table", tmp_path / "table")

    written = [tmp_path / "table", *(tmp_path / "reports").iterdir()]
    assert verdict.failed
    assert "MADEUP" not in verdict.screen + "".join(file.read_text() for file in written)
    assert "***LAB_LICENCE***" in verdict.screen
    assert "LAB_API_TOKEN" not in verdict.screen
    assert ("PIP_INDEX_URL=http://***" in verdict.screen) == (printer == "recipe")
    assert ("HTTPS_PROXY=" in verdict.screen) == (printer == "recipe")


def test_no_secret_of_an_address_or_a_reply_is_shown(check, command, secrets):
    def site(method, path, *_):
        return (200, b"") if path == "/healthz" else (500, SECRETS["LAB_LICENCE"].encode() * 9)

    with serving(site) as address:
        address = address.replace("://", "://ada:MADEUP-url@")
        verdicts = [
            check("--surface", "--url", address, "--env", "LAB_LICENCE"),
            command(ID, "--from_s3", "--bucket", address),
            command(ID, "-v", "--owner", address, "--env", "LAB_LICENCE"),
        ]

    assert [verdict.exit_code for verdict in verdicts] == [1, 3, 3]
    assert "MADEUP" not in "".join(verdict.screen for verdict in verdicts)


def test_an_untrusted_recipe_gets_the_mirror_without_its_password(project):
    Model(project.root).install('test "$PIP_INDEX_URL" = http://127.0.0.1:1/simple')
    project.add_test("model: {path: ., level: surface}")

    ran = project.run("--untrusted", env=SECRETS)

    assert ran.returncode == 0, ran.stdout


def test_a_test_directory_passes_env_on_and_publishes_no_secret(project, secrets, tmp_path):
    model, seen = Model(project.root), tmp_path / "seen"
    model.install(f'{PRINT}; test -n "$PIP_INDEX_URL" -a -n "$HTTPS_PROXY" -a "$MODE" = 2')
    model.write(SCRIPT, f"env > {shlex.quote(str(seen))}; {PRINT}; false")
    project.write("benchwarden.yml", "platforms: {lab: {setup: export FROM_SETUP=1}}")
    project.add_test("model: {path: ., level: surface}\nenv: [LAB_LICENCE, {MODE: '2'}]")

    ran = project.run("--platform", "lab", env=SECRETS)

    names = {line.partition("=")[0] for line in seen.read_text().splitlines()}
    assert names >= {"MODE", "FROM_SETUP"}
    assert names & SECRETS.keys() == {"LAB_LICENCE"}
    assert "***LAB_LICENCE***" in project.result()["reason"]
    published = b"".join(filter(None, contents(project.out).values()))
    assert "MADEUP" not in ran.stdout + published.decode(errors="replace")
