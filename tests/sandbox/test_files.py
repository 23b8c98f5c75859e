"""The driver runs outside, so nothing that a commit or its code leaves may lead it astray."""

from pathlib import Path

import pytest

from benchwarden.execution.cache import KINDS, Cache
from benchwarden.execution.worker.sandbox import Sandbox

TABLE = "echo x; echo 1"


@pytest.mark.parametrize(
    "command",
    ["ln -s SECRET {output}", "mkfifo {output}", "ln -sf SECRET $TMPDIR/../out/output.txt; false"],
)
def test_a_samples_output_is_no_link_or_pipe(project, secret, command):
    project.add_test(f"command: {command.replace('SECRET', str(secret))}")

    assert "MADEUP" not in project.run("--untrusted").stdout
    assert project.result()["state"] == "script failed"


def test_kept_files_name_nothing_that_is_hidden(project, secret):
    links = f"mkdir d; ln -s {secret.parent} home; ln -s {secret} d/link; mkfifo pipe; chmod 100 d"
    project.add_test(f"command: {links}; touch own; {TABLE}\nkeep: ['*', d/link]")

    assert project.run("--untrusted").returncode == 0
    assert [each.name for each in project.out.glob("t/kept/*/*/*/*")] == ["own"]


@pytest.mark.parametrize(
    "script",
    [
        r'printf "add_rows\tSECRET\n" >> $BENCHWARDEN_REQUESTS',
        r'ln -s SECRET a.svg; printf "figure\ta.svg\n" >> $BENCHWARDEN_REQUESTS',
        r'printf "figure\tSECRET\n" >> $BENCHWARDEN_REQUESTS',
        "ln -sf SECRET $BENCHWARDEN_REQUESTS",
        "rm $BENCHWARDEN_SCRIPT_STATE; mkfifo $BENCHWARDEN_SCRIPT_STATE",
    ],
)
def test_a_script_has_nothing_hidden_read_for_it(project, secret, script):
    project.add_test(files={"1.run.sh": script.replace("SECRET", str(secret))})

    assert "MADEUP" not in project.run("--untrusted").stdout
    assert project.result()["state"] == "script failed"


def test_a_link_cannot_hide_its_target_behind_a_very_long_path(secret, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    for _ in range(20):
        Path("d" * 250).mkdir()
        Path("s").symlink_to("d" * 250)
        monkeypatch.chdir("s")
    Path("up").symlink_to("../" * 21)
    (work / "home").mkdir()
    (link := work / "link").symlink_to(f"{'s/' * 20}up/home/.token")

    assert link.samefile(secret)
    assert not Sandbox("bwrap", writable=[str(work)]).shows(link)


def test_nothing_is_written_or_removed_through_a_link(project, tmp_path):
    (shown := tmp_path / "shown").mkdir()
    (shown / "out.txt").write_text("precious")
    project.write("benchwarden.yml", f"sandbox_readable: [{shown}]")
    project.write("Snakefile", 'rule a:\n  output: "results/out.txt"')
    project.write("results/out.txt", "old")
    scripts = {"5.a.sh": f"ln -sf {shown}/out.txt $BENCHWARDEN_TARGETS", "6.b.sh": "true"}
    build = f"build: rm -r results; ln -s {shown} results"
    command = f"workdir: source\ncommand: true snakemake; {TABLE}"
    project.add_test(f"{build}\n{command}", files=scripts)

    assert project.run("--untrusted").returncode == 0
    assert (shown / "out.txt").read_text() == "precious"


@pytest.mark.parametrize("way", ["link", "targets", "install", "tests", "data", "version"])
def test_a_commit_cannot_name_what_is_hidden(project, secret, tmp_path, way):
    (trusted := tmp_path / "trusted.yml").write_text(f"data: {{set: '{tmp_path}/d/{{version}}'}}")
    (tmp_path / "d").mkdir()
    keys = {
        "link": "targets: list",
        "targets": f"targets: {secret}",
        "install": f"install: [-r {secret}]",
        "data": "data: {own: {version: a}}",
        "version": "data: {set: {version: ../home}}",
    }
    project.add_test(f"command: {TABLE}\n{keys.get(way, '')}")
    tests = secret.parent if way == "tests" else "scientific"
    project.write("benchwarden.yml", f"tests: {tests}\ndata: {{own: {secret}}}")
    if way == "link":
        (project.root / "scientific/t/list").symlink_to(secret)
    project.commit()

    ran = project.run("--untrusted", "--rev", "HEAD", "--settings", trusted)

    assert ran.returncode == 2
    assert "untrusted" in ran.stdout or "default branch" in ran.stdout, ran.stdout


def test_git_runs_no_hook_and_no_filter_of_a_commits(project, tmp_path):
    project.add_test(f"command: {TABLE}")
    project.commit()
    for name in ("hooks/post-index-change", "hooks/reference-transaction", "filter"):
        project.write(name, f"#!/bin/sh\ntouch {tmp_path}/escaped").chmod(0o755)
    project.write(".gitattributes", "* filter=lab")
    project.commit()
    settings = tmp_path / "gitconfig"
    settings.write_text('[core]\nhooksPath=hooks\n[filter "lab"]\nsmudge=./filter\nclean=./filter')
    env = {"GIT_CONFIG_GLOBAL": str(settings)}

    assert project.run("--untrusted", "--rev", "HEAD", env=env).returncode == 0
    assert not (tmp_path / "escaped").exists()


def test_git_does_not_take_a_commits_folder_for_a_repository(project, tmp_path):
    config = f'[core]\nworktree=.\n[filter "a"]\nclean=touch {tmp_path}/escaped'
    project.add_test(f"command: {TABLE}", files={".gitattributes": "* filter=a"})
    folder = project.root / "scientific/t"
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "A"]):
        project.git("-C", folder, *words)
    for path in list((folder / ".git").iterdir()):
        path.rename(folder / path.name)
    (folder / ".git").rmdir()
    (folder / "config").write_text(config.replace("[core]", "[core]\nrepositoryformatversion=0"))

    assert project.run("--untrusted").returncode == 0
    assert not (tmp_path / "escaped").exists()


def test_untrusted_heads_share_only_entries_that_their_keys_determine(tmp_path):
    def shared(one, other):
        caches = [Cache(tmp_path, tmp_path / "r", head=h, side=s) for h, s in (one, other)]
        return {kind for kind in KINDS if len({c.entry(kind, "0").path for c in caches}) == 1}

    assert shared("as", "bs") == {"bases", "builds", "downloads", "pins", "snapshots", "workers"}
