"""Failed samples of a real run, from the journal to the page, the comment and the replay."""

import shlex

import pytest

from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import comment
from benchwarden.result.store import read_results
from tests.support.pages import Page

PROGRAM = """
case $1 in
  big) echo "Fatal: the $BASIS basis lacks element $2" >&2; exit 1;;
  metal) [ $2 -gt 14 ] || { echo "SCF stalled after $3 steps" >&2; exit 1; };;
  ring) [ $2 -gt 5 ] || kill -SEGV $$;;
esac
printf 'e\\n%s\\n' $(($3 % 7))
"""


@pytest.mark.slow
def test_each_cause_is_on_the_first_screen_with_a_command_that_reproduces_it(project, browser):
    project.write("p.sh", PROGRAM)
    project.add_test("""
        targets: [water, big, metal, ring]
        command: bash {source}/p.sh {target} {sample} {seed}
        env: {BASIS: tiny}
        samples: 101
        metrics: {e: {measure: mean, column: e, better: lower}}
    """)
    project.commit()
    assert project.run().returncode == 3
    [result] = read_results(project.out)
    counts = [[(e.target, e.failed, e.of) for e in cause.cells] for cause in result.failure_causes]
    assert counts == [[("big", 101, 101)], [("metal", 14, 101)], [("ring", 5, 101)]]

    causes = [
        ("tiny basis", "big: 101 of"),
        ("SCF stalled", "metal: 14 of"),
        ("SEGV", "ring: 5 of"),
    ]
    posted = comment(CommitOutcome(result.run.head, (Report(result),)))
    with browser.new_page(viewport={"width": 1280, "height": 800}) as tab:
        tab.goto((project.out / "index.html").as_uri())
        for row, words in zip(tab.locator(".causes > li").all(), causes, strict=True):
            box = row.bounding_box()
            assert box["y"] + box["height"] <= 800
            assert all(each in row.inner_text() and each in posted for each in words)
        command = tab.locator(".causes .command").first.inner_text()

    assert f"`{command}`" in posted
    for _ in range(2):  # The replay's own result has a command too.
        again = project.benchwarden(*shlex.split(command)[1:])
        assert again.returncode == 3
        assert "Fatal: the tiny basis lacks element 1" in again.stdout
        command = next(e for e in again.stdout.splitlines() if "benchwarden replay" in e)


@pytest.mark.slow
def test_a_target_that_lost_samples_has_no_tick(project):
    project.write("p.sh", PROGRAM)
    project.add_test("""
        targets: [water, ring]
        command: bash {source}/p.sh {target} {sample} {seed}
        samples: 12
        allowed_failed_samples: 10
        metrics:
          e: {measure: mean, column: e, better: lower}
          pooled: {measure: mean, column: e, over: rows, better: lower}
    """)
    project.write("scientific/t/cutoffs", "target e pooled\nwater 20 -\nring 20 -\nALL - 20\n")
    assert project.run().returncode == 0
    lost = {key: value["failures"] for key, value in project.metrics().items()}
    assert lost == {
        ("water", "e"): None,
        ("ring", "e"): {"failed": 5, "of": 12},
        ("ALL", "pooled"): {"failed": 5, "of": 24},
    }
    page = Page((project.out / "index.html").read_text())
    marks = [each.get("aria-label") for each in page.all("i")]
    assert marks.count("met, with failed samples") >= 2
    assert "! 2 met, with failed samples ✓ 1 met" in page.text
    assert "5 of 12 samples failed" in page.text
    assert "5 of 12 samples failed" in page.plotted
    rows = (project.out / "t/summary.md").read_text().splitlines()
    assert [row.split()[1] for row in rows if "✓" in row] == ["water"]
