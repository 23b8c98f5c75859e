import os
import pty
import subprocess

from benchwarden.cli.display import Display, show_comparison
from benchwarden.result.model import SampleCounts
from tests.support.pages import bisection, change, comparison, definition_edits, result, value
from tests.support.project import BIN


def test_off_a_terminal_progress_is_a_few_plain_lines_with_an_estimate(capsys):
    seconds = iter(range(101))
    with Display(clock=lambda: next(seconds)) as display:
        for done in range(101):
            display.samples("t", SampleCounts(planned=100, done=done))
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["t: 0 of 100 samples", "t: 5 of 100 samples, about 1 min 35 s left"]
    assert len(lines) < 12


def test_on_a_terminal_progress_is_a_bar(project):
    project.add_test("samples: 8\ncommand: sleep 0.2")
    ours, theirs = pty.openpty()
    command = [BIN / "benchwarden", "run", "-j", "1"]
    env = project.env | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=theirs):
        shown = b""
        while b"Open the page" not in shown:
            shown += os.read(ours, 65536)
    os.close(theirs)
    os.close(ours)
    assert "━" in shown.decode(errors="replace")


def test_a_log_cannot_command_the_terminal_or_the_workflow(project):
    project.add_test(r"command: printf '\033[2J\n::error::a\nb ##[error]c\n' >&2; exit 1")
    ran = project.run()
    assert "error::a" in ran.stdout
    assert "\x1b" not in ran.stdout
    assert "##[" not in ran.stdout
    assert not any(line.lstrip().startswith("::") for line in ran.stdout.splitlines())


def printed(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_a_comparison_is_its_answer_and_then_a_table_with_the_regression_first(capsys):
    changes = [change("a", 0.9, 0.9), change("b", 0.8, 0.2, "regressed")]
    show_comparison(comparison(*changes, verdict="regressed"))
    assert printed(capsys) == [
        "regressed. The search is regressed.",
        "1. regression: pnear of b fell from 0.8 to 0.2.",
        "Metric Target Base Head Change (95% interval) Unnoticed loss Finding",
        "pnear b 0.8 0.2 -0.6 (-0.7 to -0.5) ✗ regressed",
        "pnear a 0.9 0.9 0 (-0.1 to +0.1) up to 0.1 ✓ unchanged",
        "False alarms: at most 1% of runs with no real change.",
    ]


def test_a_bisection_is_its_answer_and_then_the_commits_that_bear_on_it(capsys):
    Display().finished(result([], bisection=bisection()))
    assert printed(capsys)[1:8] == [
        "Commit Subject Probability Value Samples Note",
        "0000000000 Change 0 0.8 30 good end",
        "… 19 untested commits",
        "0020002000 Typo ! skipped: the build failed",
        "… 18 untested commits",
        "0039003900 Change 39 0.8 30",
        "0040004000 Change 40 99.7% 0.1 30 ✗ first bad commit",
    ]


def test_a_compared_result_tells_of_an_edited_test_and_of_a_miss_that_the_base_shares(capsys):
    values = [
        value("a", 0.2, at_least=0.5, outcome="inherited"),
        value("b", 0.9, outcome="not_needed"),
    ]
    compared = comparison(change("a", 0.2, 0.2))
    Display().finished(result(values, comparison=compared, goalposts=definition_edits()))
    lines = printed(capsys)
    assert "test was edited" in lines[1]
    assert lines[2] == "The base's version still applies to the cutoffs."
    assert lines[-1].startswith("1 cutoff not needed.")
    assert lines[-2] == "pnear of a 0.2 at least 0.5 missed, but inherited"


def test_a_name_in_a_table_cannot_command_the_terminal_or_the_workflow(capsys):
    show_comparison(comparison(change("[red]\x1b[2J\n::error::", 1, 1, metric="::error::x")))
    lines = printed(capsys)
    assert not any(line.startswith("::") for line in lines)
    assert any(line.startswith(": :error::x [red] ::error:: 1 1") for line in lines)


def test_a_failed_sample_names_its_target_and_the_next_command_comes_last(project):
    project.add_test("targets: [32]\nsamples: 1\ncommand: echo broken; exit 1")
    *lines, command, _ = project.run().stdout.splitlines()
    assert sum("ample 1 of target 32" in line for line in lines) == 2
    assert command.strip().startswith("benchwarden replay ")


def test_a_cutoff_on_both_sides_is_a_range_whose_ends_differ(project):
    project.add_test(
        "deterministic: true\ncommand: echo e = 1.5\n"
        "metrics: {e: {measure: mean, column: e, better: same}}",
        "min_e max_e\n1.49999 1.50001",
    )
    assert "1.49999 to 1.50001" in project.run().stdout
