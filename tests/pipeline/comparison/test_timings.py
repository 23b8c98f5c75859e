"""Time and memory as results. Real samples differ in memory, which no load on the machine moves."""

import json
import re

import numpy as np
import pytest

from benchwarden.pipeline.comparison.analysis.sides import PRINTED
from benchwarden.pipeline.comparison.analysis.stored_sides import read_side
from benchwarden.pipeline.records.journal_state import Cell
from tests.benchmarks.study import timings
from tests.support.processes import lines_of
from tests.support.simulation import define

MEMORY = "metrics: {memory: {measure: mean, column: peak_memory_mb}}"
TIME = "metrics: {time: {measure: mean, column: seconds, better: lower}}"
NOTING = "echo $(cat {source}/mb) {target} {sample} >> %s"
HOLDING = "dd if=/dev/zero of=/dev/null count=1 bs=$(cat {source}/mb)M"


def add_test(project, command, *keys, **files):
    project.add_test("\n".join([f"command: {json.dumps(command)}", *keys]), files=files)


def commits(project, *sizes):
    found = []
    for mb in sizes:
        project.write("mb", str(mb))
        found.append(project.commit())
    return found


def turns(log):
    """The sides that ran each sample, if they did so one after the other."""
    lines = [line.split() for line in lines_of(log)]
    pairs = list(zip(lines[::2], lines[1::2], strict=True))
    assert all(one[1:] == other[1:] for one, other in pairs)
    return [(one[0], other[0]) for one, other in pairs]


def test_a_command_without_a_table_regresses_in_memory_with_the_sides_in_turns(project, tmp_path):
    add_test(project, f"{NOTING % (log := tmp_path / 'log')}; {HOLDING}", "samples: 10", MEMORY)
    commits(project, 1, 30)
    for _ in range(2):  # the second run would have a stored base
        log.write_text("")
        assert project.run("--base", "HEAD~", "-j", "1").returncode == 1
        assert sorted(turns(log)) == 5 * [("1", "30")] + 5 * [("30", "1")]
    assert project.result()["comparison"]["verdict"] == "regressed"
    assert list(project.samples()[0])[-2:] == ["seed", "peak_memory_mb"]


def test_a_resumed_comparison_goes_on_in_turns(project, tmp_path):
    log, go = tmp_path / "log", tmp_path / "go"
    waiting = f"until [[ {{sample}} -lt 4 || -e {go} ]]; do sleep 0.05; done"
    add_test(project, f"{waiting}; {NOTING % log}; {HOLDING}", "samples: 10", MEMORY)
    commits(project, 1, 30)
    arguments = ("--base", "HEAD~", "-j", "1", "--id", "r")
    seconds = 1
    while len(set(lines_of(log))) < 6:
        seconds *= 2  # a busy machine needs longer to get going
        assert project.run(*arguments, "--max-wait", f"{seconds}s").returncode == 75
    go.touch()
    assert project.run(*arguments).returncode == 1
    log.write_text("\n".join(lines_of(log)[-14:]))
    assert len(set(turns(log))) == 2


def test_a_base_in_the_heads_environment_takes_turns_too(project, tmp_path):
    command = f'test "$FLAG"; {NOTING % (log := tmp_path / "log")}'
    add_test(project, "true", "samples: 10", MEMORY)
    commits(project, 1)
    add_test(project, command.replace(";", " &&"), "samples: 10", "env: {FLAG: 1}", MEMORY)
    commits(project, 2)
    assert project.run("--base", "HEAD~", "-j", "1").returncode == 0
    assert project.result()["comparison"]["heads_environment"]
    log.write_text("\n".join(lines_of(log)[10:30]))  # the head's first ran beside failures
    assert set(turns(log)) == {("1", "2"), ("2", "1")}


def test_a_sample_counts_once_in_a_run_and_in_its_folder(project):
    metrics = """metrics:
      samples: {measure: count, column: wall_seconds, better: none}
      own: {measure: mean, column: cpu_seconds}
      rate: {measure: min, column: rate, better: none}
      custom: {measure: 'm.py:memory', better: none}"""
    project.add_test(
        "command: echo cpu_seconds; seq {sample}\nsamples: 3\n"
        f"columns: {{rate: cpu_seconds / wall_seconds}}\n{metrics}",
        files={"m.py": "def memory(rows): return rows['peak_memory_mb'].min()"},
    )
    assert project.run().returncode == 0
    values = {name: each["value"] for (_, name), each in project.metrics().items()}
    assert (values["samples"], values["own"]) == (3, pytest.approx(10 / 6))
    assert min(values["rate"], values["custom"]) > 0
    assert list(project.samples()[0])[-3:] == ["cpu_seconds", "wall_seconds", "peak_memory_mb"]

    compared = project.benchwarden("compare", "t", project.out, project.out, "--json").stdout
    again = {each["metric"]: each["head"] for each in json.loads(compared)["changes"]}
    assert again == pytest.approx(values)
    side = read_side(define(MEMORY), project.out)
    assert "peak_memory_mb" not in side.units(PRINTED, Cell("default", "default")).names()


def test_a_metric_of_memory_does_not_hide_lost_rows(project):
    metrics = MEMORY[:-1] + ", x: {measure: min, column: x, better: lower}}"
    add_test(project, "echo x; seq {seed} $(({seed} + $(cat {source}/mb)))", "samples: 10", metrics)
    commits(project, 9, 2)
    assert project.run("--base", "HEAD~").returncode == 4
    assert "fewer rows" in project.result()["reason"]


def test_memory_is_calibrated_with_room_even_in_a_deterministic_test(project):
    add_test(project, HOLDING, "deterministic: true", MEMORY)
    commits(project, 50)
    calibrated = project.benchwarden("calibrate", "t")
    assert calibrated.returncode == 0, calibrated.stdout
    for mb, code in ((51, 0), (100, 1)):
        commits(project, mb)
        assert project.run().returncode == code


def test_bisect_is_not_misled_by_a_machine_that_slows_down(project, tmp_path):
    slowing = f"echo >> {tmp_path}/calls; calls=$(wc -l < {tmp_path}/calls)"
    command = f"{slowing}; echo seconds = $(($(cat {{source}}/mb) * (20 + calls)))"
    add_test(project, command, "samples: 12", TIME)
    good, _, _, culprit, bad = commits(project, 10, 10, 10, 14, 14)
    ends = ("--good", good, "--bad", bad)
    project.benchwarden("bisect", "t", *ends, "-j", "1", "--out", project.out)
    assert project.result()["bisection"]["culprit"] == culprit


def test_a_misspelt_column_is_suggested(project):
    add_test(project, "echo x = 1", MEMORY.replace("_mb", ""))
    assert re.search(r"Did you mean\s+'peak_memory_mb'", project.run().stdout)


@pytest.mark.parametrize(
    ("seconds", "rise", "tolerance", "is_red"),
    [(1, 0.02, None, False), (0.002, 1, None, False), (1, 0.05, None, True), (1, 0.02, "1%", True)],
)
def test_a_steady_difference_counts_only_above_the_floor(seconds, rise, tolerance, is_red):
    chance = np.random.default_rng(0)
    found = timings.verdicts(rise, 0.001, 3, chance, seconds, tolerance)
    assert found == {"regressed" if is_red else "unchanged": 1}
