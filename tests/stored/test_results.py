"""Result folders and sites of every format that there has been."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.stored.archives import every
from tests.stored.project import BAD, CULPRIT, GOOD, HARM, OFFSETS, SAMPLES, StoredProject, error_of
from tests.support.github.server import TOKEN, FakeGitHub
from tests.support.pages import Page

results, site = every("results"), every("site")


@pytest.fixture
def project(tmp_path, results):
    return StoredProject(tmp_path).restore(results)


def seeds_in(folder, commit):
    """By variant and target, of the first draw."""
    seeds = {}
    with (folder / "search/samples.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if (row["commit"], row["draw"]) == (commit, "1"):
                seeds.setdefault((row["variant"], row["target"]), []).append(int(row["seed"]))
    return seeds


def test_compare_finds_the_stored_loss(project, results):
    ran = project.benchwarden(
        "compare", "search", results / "plain", results / "comparison", "--json"
    )

    found = json.loads(ran.stdout)
    base = seeds_in(results / "plain", project.sha(GOOD))
    head = seeds_in(results / "comparison", project.sha(BAD))
    changes = {(c["variant"], c["target"]): c for c in found["changes"] if not c["averaged"]}
    assert (ran.returncode, found["verdict"], len(changes)) == (1, "regressed", 4)
    for cell, change in changes.items():
        assert change["base"] == pytest.approx(error_of(base[cell], cell[0]))
        assert change["head"] == pytest.approx(error_of(head[cell], cell[0], HARM))


def test_rank_goes_by_the_stored_samples(project, results):
    ran = project.benchwarden("rank", results / "plain", results / "bisection", "--json")

    found, seeds = json.loads(ran.stdout), seeds_in(results / "plain", project.sha(GOOD))
    [test] = found["standings"][0]["tests"]
    assert test["means"] == pytest.approx(
        {each: error_of(seeds[each, "easy"] + seeds[each, "hard"], each) for each in OFFSETS}
    )
    assert [(d["ahead"], d["finding"], d["grounds"]) for d in test["differences"]] == [
        ("fine", "real", "samples")
    ]
    assert found["notes"] == ["search is left out: it is a bisection."]


@pytest.mark.parametrize(("name", "commit"), [("plain", GOOD), ("comparison", BAD)])
def test_replay_gives_the_stored_samples_again(project, results, name, commit):
    ran = project.benchwarden("replay", results / name, "--out", project.out)

    seeds = seeds_in(results / name, project.sha(commit))
    stored = json.loads((results / name / "search/result.json").read_bytes())
    assert ran.returncode == 0, ran.stdout
    assert set(project.take_calls()) >= {str(seed) for each in seeds.values() for seed in each}
    assert seeds_in(project.out, project.sha(commit)) == seeds
    assert [each["value"] for each in project.result("search")["metrics"]] == pytest.approx(
        [each["value"] for each in stored["metrics"]]
    )
    assert not re.search("the rows of|the file |the commit was", ran.stdout)


@pytest.mark.parametrize(
    ("name", "conclusion", "said"),
    [
        ("plain", "success", f"{4 * SAMPLES} of {4 * SAMPLES} samples done"),
        ("comparison", "failure", "makes the results worse"),
        ("bisection", "neutral", '"Hurry" is the first bad commit'),
    ],
)
def test_publish_posts_the_stored_verdict(project, results, name, conclusion, said):
    with FakeGitHub() as github:
        github.repo.push(commit := project.sha(GOOD if name == "plain" else BAD))
        env = {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": TOKEN}
        ran = project.benchwarden("publish", results / name, "--repo", "acme/lab", env=env)

    assert ran.returncode == 0, ran.stdout
    check = github.repo.checks(commit)["benchwarden / search"]
    assert check["conclusion"] == conclusion
    assert said in (posted := str(check["output"]))
    assert (project.sha(CULPRIT)[:7] in posted) is (name == "bisection")


def test_site_lists_the_stored_results(project, results):
    folders = [results / name for name in ("plain", "comparison", "bisection")]
    ran = project.benchwarden("site", *folders, "--out", project.out)

    assert ran.returncode == 0, ran.stdout
    assert_lists_both(project, project.out)


def test_a_stored_result_is_published_without_addresses_and_still_replays(project, results):
    project.benchwarden("site", results / "plain", "--out", folder := results / "site")
    [archive] = folder.glob("tests/search/*/protocol.zip")
    shutil.unpack_archive(archive, folder / "unpacked")

    files = filter(Path.is_file, folder.rglob("*"))
    assert [file for file in files if b"@example.org" in file.read_bytes()] == []
    ran = project.benchwarden("replay", folder / "unpacked", "--out", project.out)
    assert ran.returncode == 0, ran.stdout
    assert not re.search("the rows of|the file |the commit was", ran.stdout)


def test_a_site_keeps_its_addresses_and_takes_more(site, tmp_path):
    project = StoredProject(tmp_path).restore(site)
    [version] = (site / "site/tests/search").glob("*/")
    before = {file: file.read_bytes() for file in version.iterdir()}

    again = project.benchwarden("site", version / "result.json", "--out", site / "site")
    project.benchwarden("site", site / "later", "--out", site / "site")

    assert f"already there as {version}" in again.stdout
    assert {file: file.read_bytes() for file in version.iterdir()} == before
    assert_lists_both(project, site / "site")


def assert_lists_both(project, folder):
    listed = Page((folder / "tests/search/index.html").read_text()).text
    for said in ("Passed", "Failed", project.sha(GOOD)[:7], project.sha(BAD)[:7]):
        assert said in listed


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("plain/search/result.json", ["rank", "plain"]),
        ("plain/search/protocol/capture.json", ["replay", "plain"]),
        ("site/benchwarden-site.json", ["site", "plain", "--out", "site"]),
    ],
)
def test_a_newer_format_is_refused_with_the_mend(project, results, file, words):
    (results / file).parent.mkdir(exist_ok=True)
    (results / file).write_text('{"format": 1000, "unheard of": true}')

    named = (results / word if word in ("plain", "site") else word for word in words[1:])
    ran = project.benchwarden(words[0], *named)

    assert ran.returncode == 2
    assert f"a newer benchwarden wrote {results / file}. Upgrade this one." in ran.stdout
