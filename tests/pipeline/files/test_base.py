"""Files against the base's. Nothing that the change itself edits may hide a difference."""

from datetime import date

from benchwarden.result.acceptance_coverage import covers
from benchwarden.result.acceptance_rules import acceptance_of, with_accepted
from benchwarden.result.model import Result


def test_a_change_fails_in_spite_of_its_references_until_that_very_change_is_accepted(sim, project):
    sim.gives("2.0")
    sim.reference("2.0")
    project.commit()
    assert sim.compare() == "failed"
    assert "differs from the base's: line 2 (Total energy) changed from 1.0 to 2.0" in sim.said
    assert "1.0 eV" in (project.out / "t" / "files" / "base" / "run.log").read_text()

    sim.accept()
    project.commit()
    assert sim.compare() == "accepted"
    sim.gives("3.0")
    sim.reference("3.0")
    assert sim.compare() == "failed"


def test_writing_first_references_accepts_no_difference(sim):
    sim.gives("2.0")
    sim.run()
    sim.accept()

    assert sim.compare() == "failed"


def test_an_edited_reference_must_fit_the_head(sim):
    sim.reference("7.0")

    assert sim.compare() == "failed"
    assert "differs from its reference" in sim.said


def test_the_bases_rule_judges_a_change_that_loosens_it(sim):
    sim.gives("1.5")
    sim.edit("^Wall, tolerance: 0.01", "[Wall, energy], tolerance: 9")

    assert sim.compare() == "failed"


def test_dropping_an_entry_is_not_green(sim):
    sim.gives("1.5")
    sim.define("command: bash {source}/sim.sh > run.log\ndeterministic: true")

    assert sim.compare() == "inconclusive"
    assert "This change stops comparing run.log." in sim.said


def test_an_edited_input_of_the_test_is_judged_against_the_bases_own(sim, project):
    sim.gives("'$(cat $1)'")
    sim.edit("sim.sh", "sim.sh {test}/input")
    project.write("scientific/t/input", "1.0")
    sim.base = project.commit()
    project.write("scientific/t/input", "2.0")

    assert sim.compare() == "failed"
    assert "changed from 1.0 to 2.0" in sim.said


def test_identical_metrics_do_not_hide_a_file_and_a_gain_is_not_called_better(sim, project):
    metric = "metrics: {x: {measure: mean, column: x, better: higher}}"
    sim.edit("> run.log", f"> run.log; cat {{source}}/x.csv\n{metric}")
    project.write("x.csv", "x\n1\n")
    sim.base = project.commit()
    sim.gives("1.001")
    assert sim.compare() == "passed"
    assert sim.result["reason"] == "The metrics are identical. The file agrees with the base's."

    sim.gives("2.0")
    project.write("x.csv", "x\n2\n")
    assert sim.compare() == "failed"
    assert sim.result["comparison"]["verdict"] == "regressed"
    assert "results better" not in (project.out / "t" / "summary.md").read_text()


def test_a_new_output_with_its_entry_is_judged_by_its_reference(sim, project):
    sim.gives("1.0", "echo 5 > extra.txt")
    sim.edit("files:", "files:\n  extra.txt:")
    assert sim.compare() == "inconclusive"

    sim.accept()
    assert sim.compare() == "passed"


def test_a_target_that_fails_on_the_base_is_not_passed_by_a_reference(sim, project):
    sim.define("targets: [a, b]\ncommand: bash {source}/sim.sh {target} > n.txt\nfiles: n.txt")
    project.write("sim.sh", "[ $1 = a ] && echo 1")
    sim.base = project.commit()
    project.write("sim.sh", "echo 1")
    project.write("scientific/t/references/b/n.txt", "1\n")

    assert sim.compare() == "inconclusive"
    assert "that sample failed on the base" in sim.said


def test_an_acceptance_in_the_app_covers_the_same_difference_only(sim):
    results = []
    for energy in ("2.0", "2.0", "3.0"):
        sim.gives(energy)
        sim.compare()
        results.append(Result.model_validate(sim.result))
    entry = acceptance_of(results[0], "Meant", date(2026, 1, 1), by="ada")

    assert with_accepted(results[0], [entry]).files.checks[0].outcome == "accepted"
    assert [covers(each, [entry]) for each in results] == [True, True, False]


def test_bisect_finds_the_commit_beyond_the_tolerance_and_skips_a_broken_one(sim, project):
    commits = []
    for energy, more in [("1.001", ""), ("1.001", "exit 1"), ("1.002", ""), ("2", ""), ("2.0", "")]:
        sim.gives(energy, more)
        commits.append(project.commit(f"Give {energy}"))

    project.benchwarden("bisect", "t", "--good", sim.base, "--out", project.out)
    assert project.result()["bisection"]["culprit"] == commits[3]
    assert "changed from 1.0 to 2.0" in project.result()["reason"]
    project.benchwarden("bisect", "t", "--good", commits[3], "--out", project.out)
    assert project.result()["bisection"]["answer"] == "no real change"


def test_a_replay_names_the_files_that_came_out_differently(sim, project):
    sim.edit("files:", "files:\n  same.txt:")
    sim.gives("1.0", "echo 5 > same.txt")
    sim.base = project.commit()
    sim.compare()

    said = project.benchwarden("replay", project.out / "t").stdout
    assert said.endswith("What differs:\n  these files are not the same byte for byte: run.log\n")
