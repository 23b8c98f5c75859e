"""`benchwarden accept`, and what its entries clear."""

import json
import re
import shutil

import pytest
import yaml

from tests.support.levels import with_levels

TEST = """
    targets: [a, b]
    command: bash -e {source}/program.sh {target} {sample}
    env: [CALLS]
    metrics: {x: {measure: mean, column: x, better: higher}}
"""
EXACT, NOISY = f"{TEST}    deterministic: true", f"{TEST}    samples: 10"


@pytest.fixture
def lab(project, tmp_path):
    set_level = with_levels(project, tmp_path / "calls").change

    def change(level="", definition=None, cutoffs=None):
        project.add_test(definition, cutoffs)
        return set_level(level)

    def state(*options, base="base"):
        project.run("--base", base, *options)
        return project.result()["state"]

    def accept(*options):
        return project.benchwarden(
            "accept", "t", "--reason", "New force field", "--result", project.out, *options
        )

    def start(definition, cutoffs=None, level=""):
        project.git("tag", "base", change(level, definition, cutoffs))

    project.start_at, project.change = start, change
    project.state_of, project.accept = state, accept
    return project


@pytest.mark.parametrize("options", [(), ("--rev", "HEAD")])
def test_an_accepted_loss_is_judged_again_on_the_same_samples(lab, options):
    lab.start_at(NOISY)
    lab.change("b 3")
    assert lab.state_of(*options) == "failed"
    assert lab.result()["findings"][0]["command"].startswith("benchwarden accept t --result ")
    lab.calls()

    assert "x of b fell from 5.5 to 3.5" in lab.accept().stdout
    head = lab.commit()
    ran = lab.run("--base", "base", *options)

    result = lab.result()
    assert (ran.returncode, result["state"], lab.calls()) == (0, "accepted", 16)
    assert result["reason"].startswith("New force field. This is accepted: x of b fell")
    assert [
        each["verdict"] for each in result["comparison"]["changes"] if each["target"] == "b"
    ] == ["accepted"]
    assert {row["commit"] for row in lab.samples()} == {head, result["run"]["base"]}


@pytest.mark.parametrize(
    ("definition", "later", "state"),
    [
        (NOISY, "b 2.9", "accepted"),
        (NOISY, "b 1", "failed"),
        (NOISY, "b 3\na 3", "failed"),
        (NOISY, "b 5", "passed"),
        (EXACT, "b 3.5", "accepted"),
        (EXACT, "b 2.99", "failed"),
        (EXACT.replace("higher", "same"), "b 7", "failed"),
    ],
)
def test_an_entry_covers_only_its_place_size_and_direction(lab, definition, later, state):
    lab.start_at(definition)
    lab.change("b 3")
    lab.state_of()
    lab.accept()

    lab.change(later)

    assert lab.state_of() == state


def test_an_entry_counts_only_against_a_base_that_lacks_it(lab):
    lab.start_at(EXACT)
    lab.change("b 3")
    lab.state_of()
    lab.accept()
    merged, file = lab.commit(), lab.root / "scientific/t/accepted.yml"
    file.write_text(file.read_text().replace("New force field", "Reworded"))
    lab.change("b 2")

    assert lab.state_of(base=merged) == "failed"
    assert lab.accept().returncode == 0
    assert [
        each["changes"][0]["up_to"] for each in yaml.safe_load(file.read_text())
    ] == pytest.approx([-2, -1])
    assert (lab.state_of(base=merged), lab.state_of()) == ("accepted", "accepted")


def test_a_larger_loss_of_the_same_change_needs_an_entry_for_the_rest(lab):
    lab.start_at(EXACT)
    for level in ("b 3", "b 2"):
        lab.change(level)
        assert lab.state_of() == "failed"
        lab.accept()

    assert lab.state_of() == "accepted"
    lab.change("b 1.5")
    assert lab.state_of() == "failed"


def test_an_early_stop_that_left_a_target_open_needs_a_full_run(lab):
    lab.start_at(f"{TEST}    samples: 30\n    max_samples: 30")
    lab.change("b 3\na 5 0.5")
    lab.state_of()
    assert "--full`" in lab.result()["reason"]

    refused = lab.accept()
    assert (refused.returncode, "--full" in refused.stdout) == (2, True)
    lab.calls()
    assert lab.state_of("--full") == "failed"
    assert lab.calls() >= 120
    assert lab.accept().returncode == 0
    assert lab.state_of() == "accepted"


def test_the_bases_cutoffs_yield_to_an_accepted_loss(lab):
    lab.start_at(EXACT, "x\n5")
    lab.change("b 3", cutoffs="x\n3")
    assert lab.state_of() == "failed"
    lab.accept()

    assert lab.state_of() == "accepted"
    assert lab.metrics()["b", "x"]["outcome"] == "accepted"


def test_an_edit_and_a_base_that_cannot_run_are_cleared_by_name(lab):
    lab.start_at(EXACT, level="* crash")
    lab.change("", EXACT.replace("[a, b]", "[a]"))
    assert lab.state_of() == "inconclusive"
    assert [each["kind"] for each in lab.result()["findings"]] == ["no_base", "edit"]
    lab.accept()
    assert lab.state_of() == "accepted"

    lab.change("", EXACT.replace("[a, b]", "[c]"))
    assert lab.state_of() == "inconclusive"
    assert lab.result()["reason"].startswith("This change drops the target a.")


def test_a_downloaded_artifact_is_accepted_once(lab, tmp_path):
    lab.start_at(EXACT)
    lab.change("b 3")
    lab.state_of()
    shutil.move(lab.out, tmp_path / "download/results")

    codes = [lab.accept("--result", tmp_path / "download").returncode for _ in range(2)]

    assert codes == [0, 2]
    assert lab.state_of("--state", tmp_path / "elsewhere") == "accepted"


@pytest.mark.parametrize(
    ("level", "base", "said"),
    [
        ("", "base", "nothing to accept"),
        ("b crash", "base", "nothing to accept"),
        ("b 3", "", "no base"),
    ],
)
def test_what_accepting_would_not_clear_is_refused(lab, level, base, said):
    lab.start_at(EXACT, "x\n5")
    lab.change(level)
    lab.run(*["--base", base] * bool(base))

    ran = lab.accept()

    assert (ran.returncode, said in ran.stdout) == (2, True)
    assert not (lab.root / "scientific/t/accepted.yml").exists()


def test_a_copy_of_a_test_does_not_bring_old_entries_back(lab):
    lab.write("scientific/old/test.yml", EXACT)
    entry = "- {reason: Long ago, changes: [{metric: x, target: b, up_to: -2}]}"
    lab.write("scientific/old/accepted.yml", entry)
    lab.write("level", "* 5\n")
    lab.git("tag", "base", lab.commit())
    shutil.copytree(lab.root / "scientific/old", lab.root / "scientific/t")
    lab.write("level", "* 5\nb 3\n")

    assert lab.state_of() == "failed"


def test_a_number_of_unknown_noise_is_accepted_with_room_for_that_noise(lab):
    script = """
        import benchwarden
        run = benchwarden.current_run()
        run.record("b", "best", run.rows("b")[0]["x"], better="higher")
    """
    lab.write("scientific/t/2.analyze.py", script)
    lab.start_at(TEST.replace("better: higher", "better: none"))
    lab.change("b 4")
    assert lab.state_of() == "inconclusive"
    lab.accept()

    lab.change("b 3.7")
    assert lab.state_of() == "accepted"
    lab.change("b -50")
    assert lab.state_of() == "inconclusive"


@pytest.mark.parametrize("is_new", [True, False])
def test_cutoffs_that_no_entry_could_clear_lead_to_calibrate(lab, is_new):
    if is_new:
        lab.git("tag", "base", lab.commit())
        lab.change("", EXACT, "x\n9")
    else:
        lab.start_at(NOISY, "# Calibrated for samples: 40\nx\n5")
    lab.state_of()
    assert re.search(r"`benchwarden calibrate t`\.( A sample is .*)?$", lab.result()["reason"])

    ran = lab.accept()

    assert (ran.returncode, "would not clear" in ran.stdout) == (2, True)


def test_a_mistyped_entry_is_refused_with_its_line(lab):
    lab.start_at(EXACT)
    lab.write(
        "scientific/t/accepted.yml", "- reason: Why not\n  changes:\n  - {metric: x, upto: 2}"
    )

    ran = lab.run()

    assert (ran.returncode, "accepted.yml, line 3: upto: " in ran.stdout) == (2, True)


def test_bisect_blames_no_accepted_change_and_still_finds_another(lab):
    def bisected():
        ran = lab.benchwarden("bisect", "t", "--good", "base", "--bad", "HEAD", "--json")
        return json.loads(ran.stdout[ran.stdout.index("{\n") :])

    lab.start_at(EXACT)
    lab.change("b 3")
    lab.state_of()
    lab.accept()
    lab.commit()
    assert (bisected()["culprit"], bisected()["reason"][:14]) == (None, "Nothing broke.")

    culprit = lab.change("b 3\na 4")
    lab.commit()
    assert bisected()["culprit"] == culprit
