"""Whatever becomes of a workflow run, its checks end, and only its own results make them green."""

import io
import zipfile

import pytest

from benchwarden.github import templates
from benchwarden.github.action.artifact import EXTRACT_BYTES, EXTRACT_FILE_BYTES
from benchwarden_app.scheduling.archive import BadArchive, opened
from benchwarden_app.store.runs import StoredResult
from tests.support.act import ACTION
from tests.support.github import runners
from tests.support.github.workflow import LABEL
from tests.support.story import CLUSTER

LJ = "results/lj/result.json"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def changed(old, new):
    def deliver(run):
        files = runners.files_of(run)
        runners.deliver(run, files | {LJ: files[LJ].replace(run.job.get(old, old), new)})

    return deliver


def with_file(name):
    return lambda run: runners.deliver(run, zipped(runners.files_of(run) | {name: "x"}))


ENDS = [
    (lambda run: run.end("failure"), "failed without a result"),
    (lambda run: run.end("success"), "ended without a result"),
    (lambda run: run.end("cancelled"), "was cancelled without"),
    (lambda run: run.end("startup_failure"), "could not start"),
    (lambda run: run.repo.workflow_runs.remove(run), "was deleted"),
    (lambda run: runners.finish(run, {"lj": None}), "ended without a result"),
    (
        lambda run: runners.deliver(run, runners.files_of(run, {"lj": "running"}), "timed_out"),
        "ran out of time",
    ),
    (lambda run: runners.finish(run, {"lj": None}, {"problem": "The disk is full."}), "is full"),
    (lambda run: runners.deliver(run, b"no archive"), "not a zip archive"),
    (with_file("../../outside"), "outside its folder"),
    (changed("head", "b" * 40), "another test, run or commit"),
    (changed("id", "another"), "another test, run or commit"),
    (changed('"excluded":[]', '"excluded":["slow"]'), "of a partial run"),
    (changed('"passed"', '"splendid"'), "is not valid (state)"),
]


@pytest.mark.slow
def test_a_workflow_run_without_a_valid_result_ends_as_an_error_with_the_reason(story):
    story.configure("labels: {scientific tests: [lj]}")
    for end, reason in ENDS:
        pull = story.open_pull(labels=[LABEL])
        story.settle()

        end(*story.waiting)
        story.wait(minutes=5)

        check = story.check(pull.head, "benchwarden / lj")
        assert check["title"].startswith("Error: ") and reason in check["title"]
        assert story.check(pull.head)["conclusion"] == "failure"


def test_a_mistake_in_a_definition_is_the_tests_failure_and_names_its_line(story):
    pull = story.open_pull(labels=[LABEL])
    problem = "scientific/lj/test.yml, line 3: unknown key 'sampels'."

    story.finish(dict.fromkeys(["lj", "docking/vina"]), job={"problem": problem, "cause": "commit"})

    assert story.check(pull.head, "benchwarden / lj")["title"] == f"Script failed: {problem}"


@pytest.mark.parametrize("workflow", [None, templates.workflow(ACTION)], ids=["none", "another"])
def test_without_the_apps_workflow_the_check_says_how_to_get_it(story, workflow):
    story.push({templates.WORKFLOW_FILE: workflow})
    pull = story.open_pull(labels=[LABEL])
    story.settle()

    assert story.check(pull.head)["conclusion"] == "failure"
    assert "benchwarden init --app" in story.check(pull.head)["summary"]


@pytest.mark.parametrize(
    ("status", "days", "reason"),
    [("queued", 1, "labels online: self-hosted, hpc?"), ("in_progress", 13, "after 13 days")],
)
def test_no_check_stays_in_progress_for_ever(story, status, days, reason):
    story.configure(CLUSTER)
    pull = story.open_pull(labels=[LABEL])
    story.settle()
    [run] = story.waiting
    run.status = status

    story.wait(days=days, minutes=-10)
    assert story.check(pull.head)["status"] == "in_progress"
    story.wait(minutes=20)

    assert reason in story.check(pull.head)["summary"]
    assert (story.check(pull.head)["conclusion"], run.conclusion) == ("failure", "cancelled")


def test_the_apps_own_records_say_what_was_run_where_and_which_page_is_linked(story):
    pull = story.open_pull(fork=True, labels=[LABEL])
    story.settle()
    [run] = story.waiting
    files = runners.files_of(run, job={"report_url": "https://evil.example"}, platform="hpc")
    files[LJ] = files[LJ].replace('"trusted":false', '"trusted":true')
    files["results/extra/result.json"] = files[LJ].replace('"lj"', '"extra"')

    runners.deliver(run, files)
    story.settle()

    assert len(story.repo.checks(pull.head)) == 3
    assert "evil" not in str(story.repo.check_runs) + str(pull.comments)
    with story.app.database.session() as session:
        info = session.get_one(StoredResult, 2).result.run
    assert (info.trusted, info.platform) == (False, None)


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: zipped({"/etc/cron.d/x": ""}), "outside its folder"),
        (lambda: zipped({"results\\..\\..\\x": ""}), "outside its folder"),
        (lambda: zipped({"a": bytes(EXTRACT_FILE_BYTES + 1)}), "a is larger than 30 MB"),
        (lambda: zipped(dict.fromkeys("abcdefg", bytes(EXTRACT_FILE_BYTES))), "than 200 MB"),
        (lambda: zipped(dict.fromkeys(map(str, range(10_001)), "")), "more than 10,000 files"),
        (lambda: zipped({"a": "x"}, zipfile.ZIP_BZIP2), "unusual way"),
        (lambda: zipped({"a": "x" * 99}, zipfile.ZIP_STORED).replace(b"xx", b"xy"), "damaged"),
    ],
)
def test_a_harmful_archive_is_refused(make, fault):
    with pytest.raises(BadArchive, match=fault), opened(1, [make()]) as archive:
        archive.read("a")


@pytest.mark.parametrize(("said", "fetched"), [(EXTRACT_BYTES + 1, 0), (1, 21)])
def test_an_archive_that_is_too_large_is_not_fetched_to_its_end(said, fetched):
    pieces = iter([bytes(EXTRACT_BYTES // 20)] * 100)

    with pytest.raises(BadArchive, match="larger than 200 MB"), opened(said, pieces):
        pass

    assert len(list(pieces)) == 100 - fetched
