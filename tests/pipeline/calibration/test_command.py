"""`benchwarden calibrate`, with programs whose noise does not hang on the run's fresh seeds."""

import re

# The calls of the command give 0 to 9 in turn, on top of what the file `level` holds.
COUNTING = """
    targets: [a]
    samples: 4
    command: >-
      [ ! -e $(dirname {source})/hang ] || sleep 600;
      echo >> $(dirname {source})/calls; echo x;
      echo $(( $(wc -l < $(dirname {source})/calls) * 7 % 10 + $(cat {source}/level) ))
    metrics:
      score: {measure: mean, column: x, better: higher}
      top: {measure: max, column: x}
      shown: {measure: sd, column: x, better: none}
"""


def calibrate(project, *arguments):
    return project.benchwarden("calibrate", "t", "-j", 1, "--out", project.out, *arguments)


def calls(project):
    return len((project.root.parent / "calls").read_text())


def cutoffs(project, name="cutoffs"):
    return (project.root / "scientific" / "t" / name).read_text()


def table(project):
    lines = [line.split() for line in cutoffs(project).splitlines() if line[:1] not in "#"]
    return {row[0]: dict(zip(lines[0], row, strict=True)) for row in lines[1:]}


def test_a_test_is_calibrated_in_legs_judged_and_calibrated_again_from_the_same_samples(project):
    old = "target min_top max_top\na 100 200\n"
    project.add_test(COUNTING, old)
    project.add_test(COUNTING, name="other")
    project.write("level", "100")
    commit = project.commit()

    hang = project.write("../hang", "")
    assert calibrate(project, "--id", "c", "--max-wait", "0.001s").returncode == 75
    hang.unlink()
    assert cutoffs(project) == old
    made = calibrate(project, "--id", "c")

    assert made.returncode == 0, made.stdout
    assert "The old cutoffs are in git." in made.stdout
    assert project.result()["samples"] == {"planned": 40, "done": 40, "failed": 0}
    first, strict, used = cutoffs(project), table(project)["a"], calls(project)
    assert list(strict) == ["target", "score", "min_top", "max_top"]
    assert "Asked for 0.5% false alarms" in first.replace("\n# ", " ")
    assert f"10 runs of commit {commit[:12]}" in first.replace("\n# ", " ")
    assert first == (project.out / "t" / "cutoffs").read_text()

    assert "left out, since it is a calibration" in project.benchwarden("site", project.out).stdout

    again = calibrate(project, "--id", "c", "--false-alarm", "0.01%")

    assert again.returncode == 0, again.stdout
    assert calls(project) == used
    assert float(table(project)["a"]["score"]) < float(strict["score"]) < 104.5
    assert cutoffs(project, "cutoffs.old") == first

    assert project.run("t", "-j", 1).returncode == 0
    project.write("level", "90")
    project.add_test(COUNTING.replace("samples: 4", "samples: 5"))
    assert project.run("t", "-j", 1).returncode == 1
    warning = "these cutoffs hold for `samples: 4`, but the test has 5"
    assert warning in project.result()["warnings"][0]
    assert warning in project.benchwarden("check", "t").stdout
    assert "cannot go on" in calibrate(project, "--id", "c").stdout


def test_numbers_that_scripts_record_come_from_whole_runs_of_uncommitted_code(project):
    script = """
        import benchwarden
        run = benchwarden.current_run()
        with open(run.source.parent / "calls", "a") as calls:
            calls.write("x")
            run.record("a", "error", 10 + calls.tell() % 2, better="lower")
    """
    project.add_test(files={"2.analyze.py": script})

    made = calibrate(project, "--runs", 4)

    assert made.returncode == 0, made.stdout
    assert calls(project) == 4
    assert float(table(project)["a"]["error"]) > 12
    assert "4 runs say little" in made.stdout


def test_a_script_that_finds_fault_stops_the_calibration(project):
    script = "import benchwarden\nbenchwarden.current_run().fail('Half is missing.')"
    project.add_test(files={"2.analyze.py": script})

    made = calibrate(project)

    assert made.returncode == 1
    assert "In run-1 of 10: Half is missing." in made.stdout
    assert "No cutoffs were written." in made.stdout


def test_a_deterministic_test_runs_once_and_keeps_the_form_of_its_file(project):
    project.add_test(
        """
        deterministic: true
        variants: [u, v]
        command: echo e; echo -7.125
        metrics:
          energy: {measure: mean, column: e, better: lower}
          exact: {measure: mean, column: e, reference: -7, tolerance: 0.2}
        """,
        files={"cutoffs.csv": "variant,energy\nu,-8\nv,-8\n"},
    )

    made = calibrate(project, "--rev", project.commit(), "--reason", "A new basis.")

    assert made.returncode == 0, made.stdout
    assert "target,variant,energy\ndefault,u,-7.124\n" in cutoffs(project, "cutoffs.csv")
    assert project.run().returncode == 0


def test_cutoffs_that_the_code_misses_are_replaced_only_with_a_reason(project):
    old = "target score\na 50\n"
    project.add_test(COUNTING, old)
    project.write("level", "0")
    project.commit()

    refused = calibrate(project, "--runs", 3, "--reason", " ")

    assert (refused.returncode, cutoffs(project), calls(project)) == (2, old, 12)
    assert "This code misses the old cutoffs of score of a (" in refused.stdout
    run = re.search(r"--id\s+(\S+)", refused.stdout)[1]

    made = calibrate(project, "--runs", 3, "--id", run, "--reason", "The scale\nchanged.")

    assert (made.returncode, calls(project)) == (0, 12)
    assert "\n# Reason: The scale changed.\n" in cutoffs(project)


def test_samples_may_fail_as_often_as_in_a_run_and_no_more(project):
    flaky = COUNTING.replace("echo x;", "echo x; (( $(wc -l < $(dirname {source})/calls) % 4 ));")
    project.write("level", "0")
    project.add_test(flaky, "target score\na 1\n")

    refused = calibrate(project, "--runs", 3)

    assert refused.returncode == 3
    assert cutoffs(project) == "target score\na 1\n"

    project.add_test(flaky + "    allowed_failed_samples: 1\n")
    made = calibrate(project, "--runs", 3)

    assert made.returncode == 0, made.stdout
    assert "3 samples failed" in made.stdout


def test_cutoffs_that_could_catch_nothing_do_not_replace_the_old(project):
    never = (
        "samples: 3\ncommand: echo x; echo 0\n"
        "metrics: {m: {measure: count, column: x, above: 1, better: higher}}"
    )
    project.add_test(never, "m\n0\n")

    made = calibrate(project, "--runs", 2)

    assert made.returncode == 4
    assert project.result()["state"] == "inconclusive"
    assert cutoffs(project) == "m\n0\n"


def test_mistakes_are_refused_before_anything_runs(project):
    project.add_test(COUNTING)
    refusals = [calibrate(project, "--runs", 1), calibrate(project, "--false-alarm", "5")]
    project.add_test("command: exit 1\nmetrics: {m: {measure: sd, column: x, better: none}}")
    refusals.append(calibrate(project))
    project.add_test(COUNTING, "target score\ngone 1\n")
    refusals.append(calibrate(project))

    assert [each.returncode for each in refusals] == [2] * 4
    causes = [
        "one run cannot",
        "--false-alarm must lie between",
        "nothing to calibrate",
        "Or rename",
    ]
    assert all(cause in each.stdout for cause, each in zip(causes, refusals, strict=True))
    assert not project.out.exists()
