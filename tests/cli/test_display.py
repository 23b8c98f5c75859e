import os
import pty
import subprocess

from benchwarden.cli.display import Display
from benchwarden.result.model import SampleCounts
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
