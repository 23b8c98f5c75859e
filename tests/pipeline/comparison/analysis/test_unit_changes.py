"""Numbers that are printed in different units are never compared or mixed."""

import json
import shutil

import pytest

LOWER = "x: {measure: mean, column: x, better: lower}"
RECORDER = """\
import benchwarden
run = benchwarden.current_run()
run.record("default", "r", run.rows("default")[0]["x"], better="lower")
"""


def exact(project, metrics=LOWER, more="", **others):
    command = "command: cat {source}/out\ndeterministic: true"
    project.add_test(f"{command}\n{more}\nmetrics: {{{metrics}}}", **others)


def changed(project, before, after):
    project.write("out", before)
    base = project.commit()
    project.write("out", after)
    project.run("--base", base)
    return project.result()


def by_target(project, metrics, one, other, more=""):
    project.write("a", one)
    project.write("b", other)
    project.add_test(
        f"command: cat {{source}}/{{target}}\ndeterministic: true\n{more}\n"
        f"targets: {{a: {{ref: 1}}, b: {{ref: 2}}}}\nmetrics: {{{metrics}}}"
    )
    project.run()
    return project.result()


def test_a_change_of_unit_is_inconclusive_until_it_is_accepted(project):
    exact(project, "x: {measure: mean, column: twice, better: lower}", "columns: {twice: 2 * x}")
    project.write("scientific/t/cutoffs", "x\n5\n")

    result = changed(project, "x = 1.2 ms\n", "x = 900 us\n")

    assert result["state"] == "inconclusive"
    assert "'x' is printed in ms on the base, and in us on the head" in result["reason"]
    project.benchwarden("accept", "t", "--result", project.out, "--reason", "Microseconds")
    project.run("--base", "HEAD")
    assert project.result()["state"] == "accepted"


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ("x = 9 us\ny = 1 s\n", "x = 9 µs\ny = 2 ms\n", "passed"),
        ("x = 9 us\n", "x = 10 µs\n", "failed"),
        ("x = 9\n", "x = 9 eV\n", "passed"),
        ("x = 45%\n", "x = 0.5\n", "inconclusive"),
    ],
)
def test_spellings_unused_columns_and_a_unit_on_one_side(project, before, after, state):
    exact(project)

    assert changed(project, before, after)["state"] == state


@pytest.mark.parametrize(
    ("after", "state"), [("x = 1 ms\ny = 1 s\n", "inconclusive"), ("x = 9 us\ny = 1 h\n", "passed")]
)
def test_a_recorded_number_has_the_units_that_its_script_reads(project, after, state):
    exact(project, "", files={"2.analyze.py": RECORDER})

    assert changed(project, "x = 9 us\ny = 1 s\n", after)["state"] == state


def test_mixed_rows_have_no_value_and_cannot_be_accepted(project):
    exact(project, cutoffs="x\n1000\n")

    result = changed(project, "x,unit\n900,us\n950,us\n", "x,unit\n900,us\n1.2,ms\n")

    assert (result["state"], result["metrics"][0]["value"]) == ("inconclusive", None)
    assert "'x' is printed in ms and in us" in result["reason"]
    assert (
        "would not clear"
        in project.benchwarden("accept", "t", "--result", project.out, "--reason", "No").stdout
    )


def test_mixed_samples_are_neither_judged_nor_calibrated(project):
    project.write("p.sh", '[ $(($1 % 2)) = 0 ] && echo "x = 900 us" || echo "x = 1.2 ms"')
    project.add_test(f"command: sh {{source}}/p.sh {{sample}}\nsamples: 2\nmetrics: {{{LOWER}}}")

    project.run()
    assert project.result()["state"] == "inconclusive"
    assert "in ms and in us" in project.benchwarden("calibrate", "t", "--runs", "2").stdout
    assert not (project.root / "scientific/t/cutoffs").exists()


def test_targets_may_differ_in_unit_until_a_metric_pools_them(project):
    metrics = f"""{LOWER},
      rows: {{measure: mean, column: x, over: rows}},
      all: {{measure: mean, column: x, over: targets}},
      error: {{measure: mean, column: relative, over: rows}}"""
    more = "columns: {relative: abs(x - ref) / ref}"

    result = by_target(project, metrics, "x = 1 eV\n", "x = 3 Ha\n", more)

    assert [each["value"] for each in result["metrics"]] == [1, 3, None, None, 0.25]
    assert result["state"] == "inconclusive"


def test_cutoffs_hold_for_the_unit_that_they_were_made_for(project):
    exact(project)
    project.write("out", "x = 900 us\n")
    project.benchwarden("calibrate", "t")
    project.run()
    assert project.result()["state"] == "passed"

    project.write("out", "x = 1.2 ms\n")
    project.run()
    assert project.result()["state"] == "inconclusive"
    assert "made for numbers in us, and they are now printed in ms" in project.result()["reason"]

    assert "--reason" in project.benchwarden("calibrate", "t").stdout
    project.benchwarden("calibrate", "t", "--reason", "Milliseconds")
    project.run()
    assert project.result()["state"] == "passed"


def test_result_folders_keep_their_units_and_older_ones_still_compare(project, tmp_path):
    exact(project)
    for name, text in {"us": "x = 900 us\n", "ms": "x = 1.2 ms\n", "old": "x = 1\n"}.items():
        project.write("out", text)
        project.run()
        shutil.copytree(project.out / "t", tmp_path / name)
    [capture] = (tmp_path / "old").glob("*/capture.json")
    stored = json.loads(capture.read_text())
    del stored["keeps_units"]
    capture.write_text(json.dumps(stored))

    def compared(base):
        return project.benchwarden("compare", "t", tmp_path / base, tmp_path / "ms").stdout

    assert "in us on the base, and in ms on the head" in compared("us")
    assert "rose from 1 to 1.2" in compared("old")


def test_a_bisection_skips_a_commit_in_another_unit(project):
    exact(project)
    commits = []
    for at, text in enumerate(["1 ms", "1000 us", "1000 us", "1 ms", "2 ms"]):
        project.write("out", f"x = {text}\nn = {at}\n")
        commits.append(project.commit())

    project.benchwarden("bisect", "t", "--good", commits[0], "--out", project.out)

    assert project.result()["bisection"]["culprit"] == commits[-1]


def test_variants_in_different_units_are_not_ranked(project):
    project.add_test(
        'command: echo "x = 1 {unit}"\ndeterministic: true\n'
        f"variants: {{a: {{unit: ms}}, b: {{unit: us}}}}\nmetrics: {{{LOWER}}}"
    )
    project.run()

    assert "print x in ms and us" in project.benchwarden("rank", project.out).stdout
