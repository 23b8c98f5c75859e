"""`--exclude` and `--target` say that they are partial, and never allow a merge."""

import pytest

from benchwarden.github.checks import allows_merging, check_of
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import roll_up
from benchwarden.result.model import Result

TEST = """
targets: [a, b]
command: echo x; cat {source}/{target}
deterministic: true
metrics:
  x: {measure: mean, column: x, better: lower}
  all: {measure: mean, column: x, over: targets, better: lower}
"""


@pytest.fixture
def base(project):
    project.add_test(TEST, "target x all\na 4 -\nb 2 -\nALL - 2")
    project.add_test("command: echo x; echo 1", name="slow")
    project.write("a", "3")
    project.write("b", "1")
    return project.commit()


def merges(project):
    """Whether the roll-up and the test's own check allow a merge."""
    report = Report(Result(**project.result()))
    checks = roll_up(CommitOutcome(report.result.run.head, (report,))), check_of(report)
    return [allows_merging(each.conclusion) for each in checks]


def test_an_excluded_test_is_not_even_read(project, base):
    project.add_test("no such key: 1", name="slow")
    project.commit()
    ran = project.run("--exclude", "sl*")
    assert ran.returncode == 0, ran.stdout
    assert "This is a partial run, without the tests sl*." in project.result()["reason"]
    assert not (project.out / "slow").exists()
    assert merges(project) == [False, True]


def test_one_target_is_judged_alone_and_counts_for_nothing_else(project, base):
    assert project.run("t").returncode == 0
    assert merges(project) == [True, True]
    assert project.run("--target", "a").returncode == 0
    outcomes = {key: each["outcome"] for key, each in project.metrics().items()}
    assert outcomes == {("a", "x"): "met", ("ALL", "all"): "unjudged"}
    assert "partial run, of the targets a. So it does not judge all." in project.result()["reason"]
    assert "Partial run." in (project.out / "index.html").read_text()
    assert merges(project) == [False, False]
    assert list(project.out.glob("t/earlier/*/result.json"))
    assert "only some targets" in project.benchwarden("site", project.out / "t").stdout
    assert "Nothing differs" in project.benchwarden("replay", project.out / "t").stdout


def test_a_comparison_of_one_target_drops_none_and_cannot_be_accepted(project, base):
    project.write("b", "1.5")
    assert project.run("--base", base, "--target", "a").returncode == 0
    assert project.run("--base", base, "--target", "b").returncode == 1
    assert "To judge the whole test" in project.result()["reason"]
    ran = project.benchwarden("accept", "t", "--result", project.out, "--reason", "Intended")
    assert (ran.returncode, "without --target" in ran.stdout) == (2, True)


def test_a_partial_run_stores_no_base_and_does_not_go_on_as_a_full_one(project):
    noisy = "targets: [a, b]\nsamples: 2\ncommand: echo x; echo {seed}\n"
    project.add_test(noisy + "metrics: {x: {measure: mean, column: x}}")
    project.commit()
    assert project.run("--rev", "HEAD", "--target", "a", "--id", "one").returncode == 0
    assert not (project.state / "bases").exists()
    ran = project.run("--rev", "HEAD", "--id", "one")
    assert (ran.returncode, "--target" in ran.stdout) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--exclude", "slwo"], "Did you mean 'slow'?"),
        (["--exclude", "*"], "leaves no test"),
        (["t", "--target", "c"], "no target matches 'c'"),
    ],
)
def test_a_word_that_chooses_nothing_is_refused(project, base, words, message):
    ran = project.run(*words)
    assert (ran.returncode, message in ran.stdout) == (2, True), ran.stdout
