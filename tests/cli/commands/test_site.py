import hashlib
import json
import re
import shutil
import zipfile
from collections import Counter
from datetime import datetime

import pytest

from benchwarden.cli.commands.site import site
from benchwarden.errors import UserError
from benchwarden.report.site.entries import slug
from benchwarden.result.store import write_result
from tests.support.pages import PNEAR, RUN, Page, bisection, result, value

README = """
    # Folding
    ## AUTHOR
    #### Who set the test up?
    The **folding** group (fold@example.org),
    2026.
    ## Purpose of the test
    Does it fold?
"""


def stored(folder, day=1, values=None, run=None, **fields):
    when = {"started": RUN.started.replace(day=day)}
    values = [value("a", day / 10, at_least=0.15)] if values is None else values
    write_result(
        result(values, [PNEAR], run=RUN.model_copy(update=when | (run or {})), **fields), folder
    )
    return folder


def page(folder):
    return Page((folder / "index.html").read_text(encoding="utf-8"))


def elements(folder):
    """How often each tag and attribute is in the page, apart from links to files beside it."""
    html = (folder / "index.html").read_text(encoding="utf-8").partition("<main>")[2]
    return Counter(re.findall(r'<\w+| (?!href=)[\w-]+="', html))


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_run_is_catalogued_and_its_published_capture_replays(project, tmp_path):
    definition = """
        targets: [a, b]
        samples: 2
        command: printf 'x\\n{seed}\\n'
        metrics: {typical: {measure: median, column: x}}
    """
    project.add_test(definition, name="proteins/folding", files={"readme.md": README})
    project.commit()
    project.run()
    out = tmp_path / "site"
    assert project.benchwarden("site", project.out, "--out", out).returncode == 0

    catalogue = page(out).text
    assert "Suite: proteins proteins/folding 1 result ○ Measured" in catalogue
    assert "Does it fold? Targets 2 Samples 4 CPU hours" in catalogue
    assert "Measures median Authors The folding group, 2026" in catalogue
    for file in out.rglob("index.html"):
        assert all((file.parent / link["href"]).is_file() for link in page(file.parent).all("a"))

    [archive] = out.glob("tests/proteins--folding/*/protocol.zip")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() in page(archive.parent).text
    assert "Cite as: The folding group, 2026. proteins/folding, a " in page(archive.parent).text
    assert elements(project.out / "proteins/folding") <= elements(archive.parent)
    shutil.unpack_archive(archive, tmp_path / "unpacked")
    replayed = project.benchwarden("replay", tmp_path / "unpacked" / archive.parent.name)
    assert "Nothing differs." in replayed.stdout

    project.benchwarden(
        "replay", project.out, "--seed", project.samples("proteins/folding")[0]["seed"]
    )
    refused = project.benchwarden("site", "benchwarden-replay", "--out", out)
    assert "left out, since it is a replay of one sample" in refused.stdout


@pytest.mark.parametrize("date", ["2026-03-01T00:00Z", "2025-01-01T00:00Z"])
def test_the_latest_result_is_that_of_the_latest_code_on_the_default_branch(
    project, tmp_path, monkeypatch, capsys, date
):
    def commit(subject, when):
        monkeypatch.setenv("GIT_COMMITTER_DATE", when)
        project.git("commit", "--allow-empty", "--message", subject)
        return {"head": project.git("rev-parse", "HEAD"), "committed": datetime.fromisoformat(when)}

    good, bad = commit("Begin", "2026-03-01T00:00Z"), commit("Hurry <b>", date)
    project.git("switch", "--quiet", "--create", "idea")
    idea = commit("Mend", "2026-04-01T00:00Z")
    stored(tmp_path / "runs/bad", 1, run=bad, state="failed")
    stored(tmp_path / "runs/good", 2, run=good)
    stored(tmp_path / "runs/idea", 3, run=idea)
    project.git("tag", "--annotate", "--message", "Release", "v1,0", good["head"])
    out = tmp_path / "site"

    def build(folder, *results):
        monkeypatch.chdir(folder)
        site(list(results), out)
        return page(out).text

    build(tmp_path, tmp_path / "runs")
    assert "so the order goes by dates" in capsys.readouterr().out
    project.git("clone", "--quiet", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    for folder in (project.root, tmp_path, tmp_path / "shallow"):
        assert "3 results ✗ Failed" in build(folder)
        history = page(out / "tests/folding")
        assert re.search(r"\(not on main\) · Mend .* · Hurry <b> .* v1,0 \w+ · Begin", history.text)
        assert len(history.all("polyline")[0]["points"].split()) == 2
    assert "warning" not in capsys.readouterr().out

    project.git("branch", "--force", "main", "idea")
    assert "3 results ✓ Passed" in build(project.root)
    shutil.rmtree(*out.glob("tests/folding/2026-01-03*"))
    assert "2 results ✗ Failed" in build(project.root)
    assert not any(b"Mend" in content for content in files(out).values())


@pytest.mark.parametrize(
    ("origin", "options", "cited"),
    [
        (
            "https://me:secret@github.com/Lab/fold.git",
            {},
            "Lab/fold.*https://lab.github.io/fold/s/",
        ),
        ("git@github.com:lab/lab.github.io", {}, "lab/lab.github.io.*https://lab.github.io/s/"),
        ("https://me:secret@example.org/a/fold.git/", {}, r"fold\. .*\. "),
        ("/a/b", {"project": "Fold", "url": "https://example.org"}, "Fold.*https://example.org/"),
    ],
)
def test_a_citation_has_authors_project_and_address(
    project, tmp_path, monkeypatch, origin, options, cited
):
    head = project.commit()
    project.git("remote", "add", "origin", origin)
    project.git("switch", "--quiet", "--create", "gh-pages")
    monkeypatch.chdir(project.root)
    out = project.root / "s"
    site([stored(tmp_path / "1", 1, run={"head": head})], out, **options)
    monkeypatch.chdir(tmp_path)
    site([stored(tmp_path / "2", 2)], out)

    [version] = out.glob("tests/folding/2026-01-02*")
    expected = f"folding, a scientific test of {cited}tests/folding/{version.name}/ "
    assert re.search(f"Cite as: {expected}", page(version).text)
    assert not any(b"secret" in content for content in files(out).values())


@pytest.mark.parametrize("url", ["example.org", "https://me:secret@example.org", "http://a/?b"])
def test_an_address_that_cannot_be_cited_is_refused(tmp_path, url):
    with pytest.raises(UserError, match="--url must be"):
        site([stored(tmp_path / "run")], tmp_path / "site", url)


def test_a_withdrawn_test_loses_its_history_and_a_users_page_stays(tmp_path):
    out, kept = tmp_path / "site", stored(tmp_path / "kept")
    site([kept, stored(tmp_path / "secret", test="unpublished")], out)
    shutil.rmtree(*out.glob("tests/unpublished/2*"))
    (own := out / "tests/mine/index.html").parent.mkdir()
    shutil.copy(out / "index.html", own)
    own.write_text(own.read_text().replace("unpublished", "mine"))

    site(out=out)

    assert own.exists() and not (out / "tests/unpublished").exists()
    assert not any(b"unpublished" in content for content in files(out).values())


def test_building_again_adds_results_and_changes_none(tmp_path, capsys):
    out, first = tmp_path / "site", stored(tmp_path / "first", day=2)
    site([first], out)
    [version] = out.glob("tests/folding/2026-01-02-c0ffee1-*")
    published = files(version)

    (first / "index.html").write_text("Rewritten since.")
    site([first], out)
    assert "already there" in capsys.readouterr().out
    shutil.rmtree(first)
    site([stored(tmp_path / "rerun", day=2, reason="Again."), stored(tmp_path / "older")], out)

    assert files(version) == published
    history = page(out / "tests/folding")
    assert "2026-01-01: 0.1, missed" in history.text
    assert len(history.all("polyline")[0]["points"].split()) == 3
    assert re.search("3 results .* run on 2026-01-02", page(out).text)


def test_a_history_marks_a_run_that_broke_and_keeps_platforms_apart(tmp_path):
    stored(tmp_path / "runs/1", 2)
    stored(tmp_path / "runs/2", 3, [], state="build failed")
    stored(tmp_path / "runs/3", 4, run={"platform": "hpc", "started": datetime(2026, 1, 4)})
    site([tmp_path / "runs"], tmp_path / "site")
    history = page(tmp_path / "site/tests/folding")
    assert "2026-01-03: Build failed" in history.text
    titles = [each["aria-label"] for each in history.all("svg") if "role" in each]
    assert titles == ["pnear over the runs: a · hpc", "pnear over the runs: a"]
    assert re.search("Build failed The latest .* Passed .* on hpc", page(tmp_path / "site").text)


def test_a_history_follows_the_first_draw_and_says_what_was_accepted(tmp_path):
    lucky = [value("a", 0.9, draws=(0.1, 0.9), at_least=0.5, outcome="stochastic")]
    moved = [value("a", 0.2, at_least=0.5, outcome="accepted")]
    why = {"state": "accepted", "reason": "New force field."}
    site(
        [stored(tmp_path / "1", 1, lucky), stored(tmp_path / "2", 2, moved, **why)], tmp_path / "s"
    )

    entries = [json.loads(each.read_text()) for each in sorted(tmp_path.rglob("entry.json"))]
    points = [(r["value"], r["trouble"]) for each in entries for r in each["readings"]]
    assert points == [(0.1, "stochastic"), (0.2, "accepted")]
    assert "New force field." in page(tmp_path / "s/tests/folding").text


def test_of_many_targets_the_mean_is_followed_unless_one_is_lost(tmp_path):
    values = [value(f"t{n}", n) for n in range(101)]
    stored(tmp_path / "runs/1", 1, values)
    stored(tmp_path / "runs/2", 2, [value("t0", None), *values[1:]])
    site([tmp_path / "runs"], tmp_path / "site")
    history = page(tmp_path / "site/tests/folding").text
    assert "mean of all targets" in history
    assert "2026-01-01: 50 2026-01-02: missed" in history


@pytest.mark.parametrize(
    "fields",
    [
        {"state": "running"},
        {"bisection": bisection()},
        *({"run": run} for run in ({"debug": True}, {"seed": 0}, {"dirty": True}, {"head": None})),
    ],
)
def test_what_is_not_worth_citing_gets_no_address(tmp_path, capsys, fields):
    with pytest.raises(UserError, match="nothing to publish"):
        site([stored(tmp_path / "run", **fields)], tmp_path / "site")
    assert "left out, since it" in capsys.readouterr().out
    assert not (tmp_path / "site").exists()


def test_another_site_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("Our group")
    with pytest.raises(UserError, match="Use another --out"):
        site([stored(tmp_path / "run")], tmp_path)
    assert (tmp_path / "index.html").read_text() == "Our group"


def test_a_catalogue_that_the_user_replaced_is_left_alone(tmp_path):
    site([stored(tmp_path / "run")], tmp_path / "site")
    (tmp_path / "site/index.html").write_text("Our group")
    with pytest.raises(UserError, match="did not write this"):
        site([tmp_path / "run"], tmp_path / "site")
    assert (tmp_path / "site/index.html").read_text() == "Our group"


def test_a_damaged_entry_is_named_and_not_dropped_from_the_lists(tmp_path):
    site([stored(tmp_path / "run")], tmp_path / "site")
    [entry] = tmp_path.glob("site/tests/*/*/entry.json")
    entry.write_text("{")
    with pytest.raises(UserError, match=r"entry\.json: .* Restore"):
        site([tmp_path / "run"], tmp_path / "site")


def test_names_and_links_in_a_result_reach_nothing_outside_it(tmp_path):
    run = stored(tmp_path / "run", test="../../<b>", run={"head": "../../x"})
    private = tmp_path / "private"
    private.write_text("# Author\nunpublished")
    (run / "protocol/test").mkdir(parents=True)
    (run / "protocol/test/test.yml").touch()
    inputs = {"test.yml": b"", "readme.md": private.read_bytes()}
    capture = dict.fromkeys(("changes", "build", "python", "setup_checksum")) | {
        "inputs": {name: hashlib.sha256(each).hexdigest() for name, each in inputs.items()},
        "install": [],
        "uncommitted": [],
        "script_seeds": [],
        "rows": [0, 0],
    }
    (run / "protocol/capture.json").write_text(json.dumps(capture))
    (run / "protocol/test/my-notes.txt").write_text("unpublished")
    for link in ("index.html", "samples.csv", "protocol/test/readme.md"):
        (run / link).symlink_to(private)
    site([run], tmp_path / "site")
    [archive] = tmp_path.glob("site/tests/b~*/*/protocol.zip")
    names = [name.partition("/")[2] for name in zipfile.ZipFile(archive).namelist()]
    assert names == ["result.json", "protocol/capture.json", "protocol/test/test.yml"]
    assert not any(b"unpublished" in content for content in files(tmp_path / "site").values())
    assert not page(tmp_path / "site").all("b")


def test_no_two_tests_share_an_address():
    names = ["a/b", "a--b", "a-b", "A/b", "a b", "a/b/", "水", "火", "", "n" * 300, "n" * 301]
    assert len({slug(name).lower() for name in names}) == len(names)
