import pytest

from benchwarden.report.bisections import answer, commit_rows
from benchwarden.report.markdown import summary
from benchwarden.result.model import BisectedCommit
from tests.support.pages import bisection, change, report, result, sha


def test_the_page_starts_with_the_answer_and_shows_each_commit_that_bears_on_it(tmp_path):
    page = report(tmp_path, result(state="failed", bisection=bisection()))
    assert page.text.startswith("✗ Culprit found")
    assert "Good end 0000000000 Bad end 0063006300" in page.text
    assert "It followed pnear of a, which went from 0.8 to 0.1 in the first 20 samples" in page.text
    assert "0020002000 Typo ! skipped the build failed 18 untested commits" in page.text
    assert "0040004000 Change 40 99.7% 0.1 30 ✗ first bad commit" in page.text
    assert len(page.all("polyline")[0]["points"].split()) == 4


def test_no_real_change_blames_no_commit(tmp_path):
    level = [change("a", 0.8, 0.8), change("b", 0.8, 0.7)]
    made = result(bisection=bisection(answer="no real change", culprit=None, ends=level))
    for text in (report(tmp_path, made).text, summary(made)):
        assert "no real change" in text[:40].lower()
        assert "candidate" not in text


@pytest.mark.parametrize("state", ["running", "cancelled", "error"])
def test_a_search_that_was_cut_short_is_headed_by_its_state(state):
    made = result(state=state, bisection=bisection(answer="undecided"))
    assert summary(made).splitlines()[0].endswith(state)


def test_a_search_of_only_the_two_ends_has_no_empty_plot(tmp_path):
    ends = [BisectedCommit(sha=sha(n), samples=20) for n in (0, 1)]
    found = bisection(answer="no real change", commits=ends)
    assert not report(tmp_path, result(bisection=found)).all("figure")


def test_a_range_names_its_ends():
    found = bisection(answer="range", culprit=None, candidates=[sha(39), sha(40)], probability=1)
    among = "among 2 commits, from 0039003900 to 0040004000, with probability 100%."
    assert answer(found).endswith(among)


def test_a_commit_that_does_not_build_is_not_skipped_when_that_is_what_is_sought():
    written = summary(result(bisection=bisection(sought="build failure", followed=None)))
    assert "the first build failure" in written
    assert "skipped" not in written.lower()


def test_a_long_history_keeps_its_ends_and_its_culprit_and_accounts_for_the_rest(tmp_path):
    found = bisection(9000, 7000, candidates=[sha(n) for n in range(1, 9000)])
    rows = commit_rows(found, 10)
    assert {sha(n)[:10] for n in (0, 7000, 8999)} <= {row.sha for row in rows}
    gaps = [int(row.subject.split()[0].replace(",", "")) for row in rows if not row.sha]
    assert sum(gaps) == 9000 - 10
    assert report(tmp_path, result(bisection=found)).size < 150_000
