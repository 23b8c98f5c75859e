"""`python -m tests.stored.make` runs the product and stores what it wrote, for each new format.

An archive that exists is never made again: it stands for the files that users already have.
"""

import json
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from benchwarden_app.backup import export, import_
from benchwarden_app.store.database import Database
from benchwarden_app.store.runs import StoredRun
from tests.stored.archives import HISTORY, todays
from tests.stored.project import BAD, COMMITS, GOOD, StoredProject
from tests.support.app_process import environment
from tests.support.dashboard import LAB, Visitor
from tests.support.github import runners
from tests.support.github.server import FakeGitHub
from tests.support.github.workflow import LABEL
from tests.support.postgres import running_postgres
from tests.support.processes import lines_of, wait_until
from tests.support.smtp import Mailbox
from tests.support.story import ManualClock, Story


def make_results(project, folder):
    for name, code, *words in (
        ("plain", 0, "run", "search", "--rev", GOOD),
        ("comparison", 1, "run", "search", "--rev", BAD, "--base", GOOD),
        ("bisection", 0, "bisect", "search", "--good", "main~3", "--bad", BAD),
    ):
        _run(project, code, *words, "--out", folder / name, "--state", project.state / name)
    _scrub(folder, project)


def make_site(project, folder):
    make_results(project, results := project.scratch / "results")
    _run(project, 0, "site", results / "plain", "--out", folder / "site")
    shutil.copytree(results / "comparison", folder / "later")


def make_state(project, folder):
    _run(project, 0, "run", "search", "--rev", GOOD, "--id", "ended", "--out", project.out)
    done = {"plain": _interrupt(project, "plain", "--rev", GOOD)}
    done["comparison"] = _interrupt(project, "comparison", "search", "--rev", BAD, "--base", GOOD)
    (folder / "done.json").write_text(json.dumps(done))
    # Both lead back to this machine: a snapshot's own repository, and a link for scripts.
    shutil.copytree(
        project.state, folder / "state", ignore=shutil.ignore_patterns(".git", "client")
    )
    _scrub(folder, project)


def _interrupt(project, id, *words):
    """Ends its leg during the twentieth call, and returns those that had finished."""
    project.take_calls()
    (project.scratch / "hang").write_text("20")
    driver = project.start("run", *words, "--id", id, "-j", 1, "--out", project.out)
    wait_until(lambda: len(lines_of(project.scratch / "calls")) == 20)
    driver.send_signal(signal.SIGHUP)
    said, _ = driver.communicate()
    assert driver.returncode == 75, said
    return project.take_calls()[:-1]


def make_database(project, folder):
    clock, url = ManualClock(), f"sqlite:///{folder / 'sqlite.db'}"
    with FakeGitHub(clock.now) as github, Mailbox() as mailbox:
        with closing(Story(github, clock, environment(github, project.scratch, url))) as story:
            story.restart(**mailbox.env)
            _tell(story, project)
            export(story.app.database, folder / "export.zip")
        repo = github.repo
        pulls = [asdict(pull) for pull in repo.pulls.values()]
        held = {name: getattr(repo, name) for name in ("parents", "messages", "branches")}
        held |= {"trees": {sha: repo.trees[sha] for sha in repo.parents}, "pulls": pulls}
        (folder / "github.json").write_text(json.dumps(held | {"now": clock.now().isoformat()}))
    (folder / "postgresql.sql").write_text(_on_postgresql(folder / "export.zip"))


def _tell(story, project):
    """A pull request passes. A commit breaks main and is found. The App stops amid a second one."""
    shas = dict(zip(COMMITS, project.git("rev-list", "--reverse", "main").split(), strict=True))

    def push(message):
        story.repo.messages[story.push(COMMITS[message], sha=shas[message])] = message

    push("Begin")
    _run_all(story, project)
    pull = story.open_pull(COMMITS["Tidy"], labels=[LABEL], sha=shas["Tidy"])
    _run_all(story, project)
    story.set_state(pull, "closed")
    for message in ("Tidy", "Hurry", "Rest"):
        push(message)
    _run_all(story, project)
    story.wait(minutes=2)
    Visitor(story, "ada").send(f"{LAB}/commits/{shas['Hurry']}/remarks", text="Trop pressé.")

    mend = story.open_pull({"search.sh": COMMITS["Begin"]["search.sh"]}, labels=[LABEL])
    story.github.fail("dispatches", times=1000)
    story.settle()
    assert story.rows(StoredRun)[-1].head == mend.head
    story.open_pull(labels=[LABEL])
    for webhook in story.repo.webhooks:
        story.send(*webhook)


def _run_all(story, project):
    story.settle()
    while story.waiting:
        job = (run := story.waiting[0]).job
        ends = ["--base", job["base"]] if job["base"] else []
        if job["operation"] == "bisect":
            ends = ["--good", job["base"], "--bad", job["head"]]
        how = ["--rev", job["head"], "--id", job["id"], "--out", project.out]
        project.benchwarden(job["operation"], "search", *how, *ends)
        _scrub(project.out, project)
        names = (f"search/{name}" for name in ("result.json", "index.html", "samples.csv"))
        written = {f"results/{name}": (project.out / name).read_text() for name in names}
        runners.deliver(run, runners.files_of(run) | written)
        story.settle()


def _on_postgresql(exported):
    with running_postgres() as server:
        import_(database := Database(url := server.new_database()), exported)
        database.engine.dispose()
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    # Without what only psql or one version of the server knows.
    settings = ("\\restrict", "\\unrestrict", "SET ", "SELECT pg_catalog.set_config")
    return "".join(line for line in dump.splitlines(True) if not line.startswith(settings))


def _run(project, code, *words):
    ran = project.benchwarden(*words)
    assert ran.returncode == code, ran.stdout


def _scrub(folder, project):
    """Nothing may tell of the machine that it was made on."""
    own = {str(project.root.parent): "/stored", sys.executable: "/stored/python"}
    own[f"{platform.system()} {platform.release()}"] = platform.system()
    for file in filter(Path.is_file, folder.rglob("*")):
        content = file.read_bytes()
        for old, new in own.items():
            content = content.replace(old.encode(), new.encode())
        file.write_bytes(content)


def main():
    for kind, archive in todays().items():
        if archive.exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            project = StoredProject(Path(scratch).resolve())
            for message, files in COMMITS.items():
                for path, text in files.items():
                    project.write(path, text)
                project.commit(message)
            (folder := project.root.with_name("made")).mkdir()
            (folder / HISTORY).write_text(project.history())
            _MAKERS[kind](project, folder)
            archive.parent.mkdir(exist_ok=True)
            with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as packed:
                for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                    packed.write(file, file.relative_to(folder))
        print(f"Made {archive}")


_MAKERS = {
    "results": make_results,
    "site": make_site,
    "state": make_state,
    "database": make_database,
}

if __name__ == "__main__":
    main()
