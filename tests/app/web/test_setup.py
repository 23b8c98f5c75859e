"""Setting up an App from scratch, with the real command."""

import html
import re
import stat

import httpx
import pytest

from benchwarden.errors import BenchwardenError
from benchwarden.github import templates
from benchwarden_app.config import Config
from benchwarden_app.doctor import examine
from benchwarden_app.github.manifest import permission_problem
from benchwarden_app.github.payloads import Installation
from benchwarden_app.registry import open_app
from tests.support.act import ACTION
from tests.support.app_process import AppProcess, benchwarden_app, environment, signed
from tests.support.dashboard import LAB, Visitor
from tests.support.github.people import People
from tests.support.github.server import FakeGitHub
from tests.support.github.workflow import LABEL
from tests.support.ports import reserved_port
from tests.support.processes import wait_until
from tests.support.story import CLUSTER, FILES

ON_SQLITE = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.mark.slow
def test_the_set_up_page_registers_the_app_which_then_serves_and_logs_no_secret(tmp_path):
    data = tmp_path / "data"
    with FakeGitHub() as github:
        env = {"GITHUB_API_URL": github.api_url, "BENCHWARDEN_DATA": str(data)}
        env["BENCHWARDEN_URL"] = "https://bench.example.org/"
        needed = dict(github.app.permissions)
        with AppProcess(env, tmp_path / "log") as app:

            def get(path, **query):
                return httpx.get(app.url + path, params=query, timeout=60)

            assert get("/healthz").json() == {"status": "not registered"}
            [token] = re.findall(r"https://bench.example.org/setup\?token=(\S+)", app.log)
            assert get("/").status_code == get("/setup", token="guess").status_code == 403
            assert get("/setup", token=token, owner="a/b").status_code == 400
            page = get("/setup", token=token, owner="acme").text
            [state] = re.findall(
                f'{github.url}/organizations/acme/settings/apps/new.state=(.*)"', page
            )
            [manifest] = map(html.unescape, re.findall('name="manifest" value="(.*)"', page))
            assert '"url": "https://bench.example.org/webhook", "active": true' in manifest
            code = github.app.register(manifest)
            assert get("/setup/done", code=code, state="guess").status_code == 403

            assert "/installations/new" in get("/setup/done", code=code, state=state).text

            assert github.app.permissions == needed
            assert stat.S_IMODE((data / "credentials.json").stat().st_mode) == 0o600
            wait_until(lambda: "GET /app" in github.requests)
            assert get("/setup", token=token).status_code == 404
            reloaded = get("/setup/done", code=code, state=state).text
            assert "benchwarden init --app --action " in reloaded
            assert str(data) not in reloaded
            with github.lock:
                people = People(github, github.repo)
                people.push(FILES)
                github.app.install(github.repo)
                people.open_pull(labels=[LABEL])
            webhook = signed(github.app.webhook_secret, *github.repo.webhooks[2])
            assert httpx.post(f"{app.url}/webhook", **webhook, timeout=60).status_code == 202
            wait_until(lambda: github.repo.workflow_runs)

        github.repo.labels.append(LABEL)
        doctor = benchwarden_app("doctor", env=env)
        assert (doctor.returncode, doctor.stdout.count("ok  ")) == (0, 4), doctor.stdout
        secrets = [*github.tokens, github.app.webhook_secret, github.app.client_secret, code]
        assert not any(secret in app.log + doctor.stdout for secret in [*secrets, "PRIVATE KEY"])


@ON_SQLITE
def test_doctor_names_what_is_missing(story, github):
    def findings():
        story.restart()
        return "\n".join(f"{each.level}: {each.text}" for each in examine(story.app))

    story.repo.private = False
    story.push({templates.WORKFLOW_FILE: templates.workflow(ACTION), "benchwarden.yml": CLUSTER})
    for name, files in (("acme/bare", {"benchwarden.yml": "lables: 1"}), ("rival/lab", {})):
        People(github, repo := github.add_repository(name)).push(files)
        github.app.install(repo)
    github.app.events.remove("push")

    said = findings()

    for expected in [
        "warning: The App is not subscribed to push",
        "missing: acme/lab: .github/workflows/benchwarden.yml is not the App's",
        "warning: acme/lab: it has no label 'scientific tests'",
        "warning: acme/lab: the platform hpc has no state folder",
        "warning: acme/lab: it is public, and hpc is self-hosted",
        "missing: acme/bare: main has no .github/workflows/benchwarden.yml",
        "missing: acme/bare: benchwarden.yml of the default branch, line 1",
        "warning: rival has installed it, but is not in BENCHWARDEN_OWNERS",
    ]:
        assert expected in said
    github.app.permissions["actions"] = "read"
    assert "missing: The App lacks actions: write" in findings()
    github.app.installations.clear()
    assert "missing: The App is installed nowhere" in findings()
    story.env["BENCHWARDEN_APP_ID"] = "1"
    assert "Check the App's id, its key" in findings()


@ON_SQLITE
def test_doctor_and_the_dashboard_name_a_permission_that_is_not_granted(story, github):
    del github.app.permissions["members"]
    story.wait(minutes=5)
    lacking = "acme has not granted the App members: read (to notify a team"

    found = list(examine(story.app))
    assert [each.level for each in found if lacking in each.text] == ["warning"]
    assert any(each.text.startswith("acme/lab: ") for each in found)
    assert lacking in Visitor(story, "ada").get(LAB).text
    personal = Installation(id=1, target_type="User", permissions=github.app.permissions)
    assert permission_problem(personal) is None


@ON_SQLITE
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("BENCHWARDEN_APP_ID", "", "set both"),
        ("BENCHWARDEN_APP_ID", "Iv1.client", "the number called App ID"),
        ("BENCHWARDEN_PRIVATE_KEY_FILE", "-----BEGIN hunter2", "must name the key's file"),
        ("BENCHWARDEN_PRIVATE_KEY_FILE", __file__, "not a private key"),
        ("BENCHWARDEN_URL", "bench.example.org", "with https://"),
        ("BENCHWARDEN_URL", "https://me:hunter2@bench.example.org", "links would show"),
        ("GITHUB_API_URL", "me:hunter2@127.0.0.1", "links would show"),
        ("BENCHWARDEN_LEG", "30", "with its unit"),
        ("BENCHWARDEN_REPAIR_EVERY", "0s", "a second or more"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/lab", "write DATABASE_URL as"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:PORT/lab", "Check DATABASE_URL"),
        ("DATABASE_URL", "postgres://me@127.0.0.1:PORT/lab?password=hunter2", "Check DATABASE_URL"),
        ("DATABASE_URL", "postgres://me:a/b?hunter2@127.0.0.1:PORT/lab", "Check DATABASE_URL"),
        ("DATABASE_URL", "postgres://me:a@hunter2@127.0.0.1:PORT/a", "write @ as %40"),
        ("DATABASE_URL", "postgres://me:a@hunter2?b@127.0.0.1:PORT/b", "write @ as %40"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistaken_setting_is_named_without_its_secret(
    github, clock, database_url, tmp_path, name, value, message
):
    env = environment(github, tmp_path, database_url)

    with reserved_port() as port, pytest.raises(BenchwardenError, match=message) as raised:
        env[name] = value.replace(":PORT", f":{port}")
        open_app(Config.from_environment(env), clock)

    assert "hunter2" not in str(raised.value)
