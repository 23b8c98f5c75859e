"""`reference` with `tolerance` in a noisy test. The noise follows from the sample's number."""

import pytest

PROGRAM = """
    read -r level noise <"$(dirname "$0")/level"
    awk -v n="$1" -v l="$level" -v s="$noise" 'BEGIN {print "x"; print l + s * (n % 4 - 1.5)}'
"""
NEAR = "reference: 5, tolerance: 0.05"
MEAN = f"x: {{measure: mean, column: x, {NEAR}}}"
SHOWN = "x: {measure: mean, column: x, better: none}"
RECORD = """
    awk -F, 'NR > 1 {sum += $7} END {print "record\ta\tr\t" sum / (NR - 1)}' \\
        "$BENCHWARDEN_SAMPLES" >>"$BENCHWARDEN_REQUESTS"
"""


@pytest.fixture
def lab(project):
    project.write("program.sh", PROGRAM)

    def start(level, noise=0.01, metrics=MEAN, samples=8, targets="[a]"):
        command = "command: bash {source}/program.sh {sample}"
        project.add_test(
            f"{command}\ntargets: {targets}\nsamples: {samples}\nmetrics: {{{metrics}}}",
            files={"2.analyze.sh": None if "measure" in metrics else RECORD},
        )
        return change(level, noise)

    def change(level, noise=0.01):
        project.write("level", f"{level} {noise}\n")
        return project.commit()

    def state(*arguments):
        project.run(*arguments)
        return project.result()["state"]

    project.start_lab, project.change, project.verdict = start, change, state
    return project


@pytest.mark.parametrize(
    ("metrics", "targets"),
    [
        (MEAN, "[a]"),
        (f"r: {{{NEAR}}}", "[a]"),
        (f"{SHOWN}, all: {{measure: mean, column: x, over: targets, {NEAR}}}", "[a, b]"),
    ],
)
def test_a_value_is_within_its_tolerance_beyond_it_or_too_noisy_to_tell(lab, metrics, targets):
    lab.start_lab(5.01, metrics=metrics, targets=targets)
    assert lab.verdict() == "passed"
    lab.change(5.4)
    assert lab.verdict() == "failed"
    assert {row["draw"] for row in lab.samples()} == {"1"}
    lab.change(5.06, noise=0.2)
    assert lab.verdict() == "inconclusive"
    assert "cannot tell whether it is within 0.05 of 5. `samples: " in lab.result()["reason"]
    assert lab.result()["findings"][0]["command"] == "benchwarden run t"


def test_one_sample_shows_no_noise_to_allow_for(lab):
    lab.start_lab(5, noise=0, samples=1)
    assert lab.verdict() == "inconclusive"
    assert "`deterministic: true`" in lab.result()["reason"]


def test_a_miss_is_inherited_only_on_the_bases_side_of_the_reference(lab):
    base = lab.start_lab(4.7, samples=20)
    assert lab.verdict("--base", base) == "passed"
    assert [each["outcome"] for each in lab.result()["metrics"]] == ["inherited"]
    assert lab.result()["samples"]["done"] == 20
    lab.change(5.3)
    assert lab.verdict("--base", base) == "failed"


def test_an_early_stop_does_not_waive_it(lab):
    base = lab.start_lab(5, samples=20)
    lab.change(6)
    assert lab.verdict("--base", base) == "failed"
    assert lab.result()["comparison"]["stopped_early"]
    assert [each["outcome"] for each in lab.result()["metrics"]] == ["missed"]


def test_what_cannot_be_told_stays_open_against_a_base_until_it_is_accepted(lab):
    base = lab.start_lab(5.049)
    assert lab.verdict("--base", base) == "inconclusive"
    assert lab.benchwarden("accept", "t", "--result", lab.out, "--reason", "Near.").returncode == 0
    assert lab.verdict("--base", base) == "accepted"


def test_calibrate_neither_calls_a_far_value_healthy_nor_loosens_a_tolerance(lab):
    lab.start_lab(5.4, metrics=f"{MEAN}, y: {{measure: max, column: x, better: lower}}", samples=3)
    cutoffs = lab.root / "scientific/t/cutoffs"
    ran = lab.benchwarden("calibrate", "t", "--runs", 2)
    assert (ran.returncode, cutoffs.exists()) == (1, False)
    assert "x of a is 0.405 from its reference, beyond its tolerance of 0.05" in ran.stdout
    lab.change(5)
    assert lab.benchwarden("calibrate", "t", "--runs", 2).returncode == 0
    assert "\ntarget  y\n" in cutoffs.read_text()
