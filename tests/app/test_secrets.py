"""Secrets come in by every way, all that can print them does so and fails, and none gets out."""

import base64
import re
import shutil
from urllib.parse import urldefrag, urljoin

import pytest

from benchwarden.github.action import artifact
from benchwarden.github.action.artifact import JobRecord, JobResults
from tests.support.dashboard import API, LAB, Visitor
from tests.support.github import runners
from tests.support.github.server import TOKEN, FakeGitHub
from tests.support.lab import Lab
from tests.support.smtp import Mailbox

SECRET = "MADEUP"
ADDRESS = "owner@example.org"
VARIABLES = {
    "LAB_API_TOKEN": "MADEUP-token",
    "LAB_LICENCE": "MADEUP-licence",
    "NEVER_PASSED_ON": "MADEUP-other",
    "PIP_INDEX_URL": "https://user:MADEUP-pip@index.example.org/simple",
    "HTTPS_PROXY": "http://user:MADEUP-proxy@proxy.example.org",
    "MODE": "2",
}
PRIVATE_SETTINGS = """
platforms:
  lab:
    setup: export SOLVER_KEY=MADEUP-setup
    env: {FROM_SETTINGS: MADEUP-settings}
"""
SHOW = "env | grep -a MADE[U]P"
METRIC = "metrics: {x: {measure: mean, column: x, better: lower}}"
SUBMIT = """
    import os, benchwarden
    run, token = benchwarden.current_run(), os.environ["LAB_API_TOKEN"]
    run.submit(f'test {token} = "$LAB_API_TOKEN" && echo x && echo 1', samples=1)
"""
ANALYZE = """
    import os, benchwarden
    run, token = benchwarden.current_run(), os.environ["LAB_API_TOKEN"]
    with open("plot.svg", "w") as svg:
        svg.write(f"<svg><text>{token}</text></svg>")
    run.figure("plot.svg", token)
    run.section(token, token)
    run.add_rows([{"x": 1, "note": token}])
    run.fail(f"refused {token}")
"""
MEASURE = """
    import os
    def f(rows):
        print(os.environ)
        raise ValueError([each for each in os.environ.values() if "MADE" in each])
"""
TESTS = {
    "build": ("build failed", {"test.yml": f"command: 'true'\nbuild: {SHOW}; false"}),
    "install": (
        "build failed",
        {
            "test.yml": "command: 'true'\ninstall: ['{test}']",
            "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
            "b.py": "import os\nraise SystemExit([v for v in os.environ.values() if 'MADE' in v])",
        },
    ),
    "sample": ("script failed", {"test.yml": f"samples: 1\ncommand: {SHOW}; {SHOW} >&2; false"}),
    "table": (
        "passed",
        {
            "test.yml": "deterministic: true\nkeep: ['*']\ncommand: bash {test}/p.sh {test}\n"
            + METRIC,
            "p.sh": f"{SHOW} > log; ln -s $1/licence.dat; echo x,url; echo $MODE,$LAB_API_TOKEN",
            "cutoffs": "x\n2",
        },
    ),
    "script": ("script failed", {"1.submit.sh": f"{SHOW}; false"}),
    "requests": ("failed", {"1.submit.py": SUBMIT, "2.analyze.py": ANALYZE}),
    "measure": (
        "script failed",
        {
            "test.yml": "samples: 1\ncommand: echo x; echo 1\nmetrics: {x: {measure: 'm.py:f'}}",
            "m.py": MEASURE,
        },
    ),
}


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/app.db"


@pytest.fixture
def leaky(project, tmp_path):
    for name, (_, files) in TESTS.items():
        project.add_test(name=name, files=files | {"observers": ADDRESS})
    project.write("benchwarden.yml", "env: [LAB_API_TOKEN, LAB_LICENCE, MODE]")
    project.write("database.yml", "password: CHANGE_ME")
    for name in ("licence.dat", "readme.md", "citation"):
        (tmp_path / name).write_text("MADEUP-linked")
        (project.root / "scientific/table" / name).symlink_to(tmp_path / name)
    project.commit()
    (tmp_path / "private.yml").write_text(PRIVATE_SETTINGS)
    project.env |= VARIABLES
    return project


def run(project, *options):
    private = project.root.with_name("private.yml")
    return project.run("--settings", private, "--platform", "lab", *options).stdout


def files_in(folder):
    for archive in list(folder.rglob("*.zip")):
        shutil.unpack_archive(archive, archive.with_suffix(""))
    files = filter(lambda each: each.is_file(), folder.rglob("*"))
    return {str(file): file.read_text(errors="replace") for file in files}


def leaks(texts):
    """The places with a secret or an observer's address, also inside an embedded image."""

    def decoded(text):
        images = re.findall(r"base64,([\w+/=]+)", text)
        return text + "".join(base64.b64decode(each).decode("latin-1") for each in images)

    return [
        place for place, text in texts.items() if re.search(f"{SECRET}|{ADDRESS}", decoded(text))
    ]


def dashboard(story):
    """Every page that a stranger can reach by links, and the API."""
    visitor, pages = Visitor(story), {}
    todo = {LAB, *(f"{API}/{each}" for each in ("broken", "tests", "runs", "commits/main"))}
    while todo:
        pages[address] = visitor.get(address := todo.pop()).text
        links = re.findall(r'(?:href|src)="([^"]+)"', pages[address])
        own = {urldefrag(urljoin(address, link)).url for link in links if ":" not in link}
        todo |= {link for link in own if not link.startswith("/login")} - pages.keys()
    return pages


@pytest.mark.slow
def test_no_secret_reaches_a_result_site_artifact_post_mail_or_page(leaky, story, tmp_path):
    story.repo.private = False
    with Mailbox() as mailbox:
        lab, commit = Lab(story, mailbox), leaky.git("rev-parse", "HEAD")
        known = {f"scientific/{name}/observers": ADDRESS for name in TESTS}
        known |= {f"scientific/{name}/test.yml": "command: x" for name in TESTS}
        known["benchwarden.yml"] = f"branches: {{main: {{on_push: {list(TESTS)}, bisect: false}}}}"
        story.push(known, sha=commit)
        story.settle()
        [waiting] = story.waiting
        printed = run(leaky, "--rev", commit, "--id", waiting.job["id"])

        job = JobRecord(name="job", attempt=1, platform="", patterns=list(TESTS), tests=list(TESTS))
        results = artifact.results_in(leaky.out)
        artifact.pack(job, leaky.out, tmp_path / "artifact")
        artifact.extract(JobResults(job, results), leaky.out, extract := tmp_path / "extract")
        uploaded = files_in(extract).items()
        runners.deliver(waiting, {name.removeprefix(f"{extract}/"): to for name, to in uploaded})
        story.wait(days=3)
        mail = [each.get_body(("plain",)).get_content() for each in lab.mail()]
    assert leaky.benchwarden("site", leaky.out, "--out", tmp_path / "site").returncode == 0
    with FakeGitHub() as github:
        github.repo.push(commit)
        env = {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": TOKEN, "HTTPS_PROXY": ""}
        leaky.benchwarden("publish", leaky.out, "--repo", "acme/lab", "--pr", 7, env=env)

    assert {each.test: each.state for each in results} == {n: to[0] for n, to in TESTS.items()}
    assert leaky.metrics("table")["default", "x"]["value"] == 2
    outputs = {
        "terminal": {"": printed},
        "results": files_in(leaky.out),
        "artifact": files_in(tmp_path / "artifact") | dict(uploaded),
        "site": files_in(tmp_path / "site"),
        "action's posts": {"": f"{github.repo.checks(commit)} {github.repo.pulls[7].comments}"},
        "App's posts": {"": f"{story.repo.checks(commit)} {lab.mentions}"},
        "dashboard": dashboard(story),
        "mail": {"": "".join(mail).replace(ADDRESS, "")},
    }
    for kind, texts in outputs.items():
        assert leaks(texts) == [], kind
        assert any("LAB_API_TOKEN" in text.replace("\\", "") for text in texts.values()), kind
    for name in ("build", "install"):
        assert "https://***PIP_INDEX_URL***@index" in leaky.result(name)["failed_step"]["log"]


def test_edits_stay_out_of_a_result_and_keep_it_off_the_site(leaky, tmp_path):
    leaky.write("database.yml", "password: MADEUP-edit")
    leaky.write("scientific/table/.env", "TOKEN=MADEUP-untracked")

    run(leaky, "table", "--base", "HEAD")
    said = leaky.benchwarden("site", leaky.out, "--out", tmp_path / "site").stdout

    assert leaky.result("table")["goalposts"]["edits"][0]["path"] == "scientific/table/.env"
    assert leaks(files_in(leaky.out)) == []
    assert "table: left out, since it ran on code that was not committed" in said
    assert not (tmp_path / "site").exists()
