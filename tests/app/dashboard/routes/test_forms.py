from urllib.parse import urlencode

import pytest

from benchwarden_app.store.dashboard import CommitComment
from benchwarden_app.store.runs import RunKind, StoredRun
from tests.support.dashboard import API, LAB, Visitor, push_and_run
from tests.support.pages import Page

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
QUEUE = f"{LAB}/queue"


def test_tests_are_queued_once_on_any_branch_and_can_be_cancelled(watched, ada):
    main, head = watched.repo.branches["main"], watched.push({"code": "new"}, "try/this")

    for _ in range(2):
        answer = ada.send(QUEUE, revision="try/this", tests="docking/*", base="main")
    watched.settle()

    assert "number 1 in line" in Page(answer.text).text
    [job] = [run.job for run in watched.waiting]
    assert (job["head"], job["base"], job["tests"]) == (head, main, ["docking/vina"])
    assert job["trusted"]
    [run] = ada.json(f"{API}/queue")["platforms"][0]["running"]
    assert (run["requested_by"], run["branch"]) == ("ada", "try/this")

    ada.send(f"{LAB}/runs/{run['id']}/cancel")
    watched.settle()

    assert ada.json(f"{API}/queue")["platforms"][0]["running"] == []
    assert "ada cancelled the run." in ada.page(f"{LAB}/commits/{head[:7]}").text


@on_sqlite
def test_a_commit_that_may_be_a_forks_takes_its_whole_hash_and_is_untrusted(watched, ada):
    own, fork = watched.repo.branches["main"], watched.open_pull(fork=True).head

    assert "give its hash in full" in ada.send(QUEUE, revision=fork[:12], tests="lj").text
    for revision, base in ((fork, ""), (own[:7], ""), (own, fork)):
        ada.send(QUEUE, revision=revision, base=base, tests="lj")

    manual = [run for run in watched.rows(StoredRun) if run.kind is RunKind.MANUAL]
    assert [(run.head, run.trusted) for run in manual] == [(fork, False), (own, True), (own, False)]


@on_sqlite
def test_a_pull_requests_number_names_its_own_or_approved_commit(watched, ada):
    own, fork = watched.open_pull(), watched.open_pull(fork=True)
    watched.settle()

    assert "no pull request #9" in ada.send(QUEUE, revision="#9", tests="lj").text
    assert f"in full, {fork.head}" in ada.send(QUEUE, revision="#2", tests="lj").text
    watched.label(fork)
    watched.settle()
    for revision, base in (("#1", ""), ("#2", "#1"), (own.head[:7], "main")):
        ada.send(QUEUE, revision=revision, base=base, tests="lj")

    manual = [(run.head, run.trusted) for run in watched.rows(StoredRun) if run.kind == "manual"]
    assert manual == [(own.head, True), (fork.head, False), (own.head, True)]


@on_sqlite
def test_a_run_with_a_forks_code_stays_out_of_the_branchs_history(watched, ada):
    history = ada.json(f"{API}/tests/lj")

    ada.send(QUEUE, revision="main", base=watched.open_pull(fork=True).head, tests="lj")
    watched.finish()

    assert ada.json(f"{API}/tests/lj") == history


@on_sqlite
def test_a_mistake_in_the_form_is_named_and_what_was_typed_stays(watched, ada):
    mistakes = {
        "Did you mean 'docking/vina'?": {"revision": "main", "tests": "docking/vena"},
        "no branch, tag or commit 'mian'": {"revision": "mian", "tests": "lj"},
        "'../x' cannot be a branch": {"revision": "../x", "tests": "lj"},
        "base is the same commit": {"revision": "main", "base": "main", "tests": "lj"},
    }
    for said, form in mistakes.items():
        answer = ada.send(QUEUE, **form)
        assert answer.status_code == 422
        assert said in Page(answer.text).text
        assert set(form.values()) <= {each["value"] for each in Page(answer.text).all("input")}
    watched.github.fail("git/trees")
    assert ada.send(QUEUE, revision="main", tests="lj").status_code == 503
    assert len(watched.rows(StoredRun)) == 1


def test_a_comment_stays_text_and_only_its_author_deletes_it(watched, ada):
    address = f"{LAB}/commits/{watched.repo.branches['main']}"

    shown = Page(ada.send(f"{address}/remarks", text="<b id=live>New\0 weights</b>").text)

    assert "<b id=live>New\ufffd weights</b>" in shown.text
    watched.wait(minutes=1)
    assert "1 comment" in ada.page(LAB).text
    assert [
        ada.send(f"{address}/remarks", text="x" * n).status_code for n in (0, 10_001, 10**6)
    ] == [422, 422, 413]
    assert Visitor(watched, "grace").send(f"{LAB}/remarks/1/delete").status_code == 403
    assert "weights" not in ada.send(f"{LAB}/remarks/1/delete").text


@on_sqlite
def test_a_form_is_refused_if_it_is_too_long_in_all_or_has_a_file(watched, ada):
    address = f"{LAB}/commits/{watched.repo.branches['main']}/remarks"
    form = {"csrf": ada.csrf, "text": "Fine"}
    padded = urlencode(form | dict.fromkeys("abc", "x" * 70_000)).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    for content in (padded, iter([padded])):  # with and without Content-Length
        assert ada.web.post(address, content=content, headers=headers).status_code == 413
    assert ada.web.post(address, data=form, files={"file": b"x"}).status_code == 400
    assert not watched.rows(CommitComment)


def test_accepting_an_intended_change_ends_its_breakage(watched, ada):
    push_and_run(watched, 0.1)
    [broken] = ada.json(f"{API}/broken")

    assert [ada.send(f"/results/1/{end}").status_code for end in ("accept", "unaccept")] == [
        409
    ] * 2
    address = f"/results/{broken['result_id']}"
    assert "Accepted by ada" in ada.send(f"{address}/accept", reason="New weights").text
    assert "Accepted" in (page := ada.page(f"{address}/index.html").text)
    assert "New weights." in page
    watched.settle()

    assert ada.json(f"{API}/broken") == []
    assert "1 of 2 accepted" in ada.get(f"{LAB}/badge.svg").text
