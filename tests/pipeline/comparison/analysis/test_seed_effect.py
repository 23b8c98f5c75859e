"""Samples that no seed moves may be one draw, so their difference proves nothing."""

import numpy as np
import pytest

from benchwarden.pipeline.comparison.analysis.summary import summarise
from tests.support.simulation import bisected, by_formula, define, staged

X = "x: {measure: mean, column: x, better: lower}"
TIME = "t: {measure: mean, column: seconds, better: lower}"
ENERGY = "e: {measure: mean, column: energy, better: lower}"
HITS = "hits: {measure: fraction, column: energy, below: 1, better: higher}"
ON_TARGETS = "worst: {measure: max, column: x, over: targets, better: lower}"


def program(x, energy=0):
    def draw(_, count, chance):
        seconds, noise = chance.random((2, count))
        columns = {"x": np.full(count, float(x)), "seconds": seconds, "energy": energy + noise}
        return columns, np.arange(count)

    return draw


def compared(metrics, base, head, samples=12):
    test = define(f"targets: [a, b]\nsamples: {samples}\nmetrics: {{{', '.join(metrics)}}}")
    return summarise(staged(test, base, head, np.random.default_rng(0))[0].look, 0.01)


@pytest.mark.parametrize("samples", [4, 12])
@pytest.mark.parametrize("head", [0, 2])
@pytest.mark.parametrize("metrics", [[X], [X, TIME], [X, ON_TARGETS]])
def test_a_difference_of_one_draw_is_inconclusive(metrics, head, samples):
    found = compared(metrics, program(1), program(head), samples)

    assert (found.verdict, found.samples_needed) == ("inconclusive", None)
    assert "The command lacks {seed}" in found.reason


def test_no_difference_passes():
    assert compared([X], program(1), program(1)).verdict == "unchanged"


@pytest.mark.parametrize(
    ("metrics", "head"),
    [
        ([X], by_formula(lambda _, count, chance: 1.0 + (chance.random(count) < 0.6))),
        ([X, ENERGY], program(2)),
        ([HITS], program(1, energy=5)),
    ],
    ids=["some seeds fail", "another result varies", "its column varies"],
)
def test_equal_values_count_where_the_seed_has_an_effect(metrics, head):
    assert compared(metrics, program(1), head, 24).verdict == "regressed"


def test_bisect_blames_no_commit_for_another_draw():
    test, chance = define(f"samples: 12\nmetrics: {{{X}}}"), np.random.default_rng(0)

    assert bisected(test, {0: program(1), 5: program(2)}, chance, 8)[0].answer == "undecided"


RECORD = "import benchwarden\nrun = benchwarden.current_run()\n"
RECORD += "run.record('default', 'x', max(row['x'] for row in run.rows('default')))"


@pytest.mark.parametrize(
    ("metric", "files"), [(X, {}), ("x: {better: lower}", {"2.analyze.py": RECORD})]
)
def test_a_real_run_names_the_causes_and_can_be_accepted(project, metric, files):
    test = f"command: bash {{source}}/p.sh {{seed}}\nsamples: 6\nmetrics: {{{metric}}}"
    project.add_test(test, files=files)
    project.write("p.sh", "echo x,seconds; echo 1,0.$RANDOM")
    base = project.commit()
    project.write("p.sh", "echo x,seconds; echo 2,0.$RANDOM")

    assert project.run("--base", base).returncode == 4
    assert "the program ignores {seed}" in project.result()["reason"]

    project.benchwarden("accept", "t", "--result", project.out, "--reason", "Another optimum")
    assert project.run("--base", base).returncode == 0


def test_calibrate_needs_a_reason_to_trust_one_draw(project):
    project.add_test(f"command: echo x = 2.5; true {{seed}}\nsamples: 2\nmetrics: {{{X}}}")
    calibrate, cutoffs = ("calibrate", "t", "--id", "a"), project.root / "scientific/t/cutoffs"

    assert project.benchwarden(*calibrate).returncode == 4
    assert not cutoffs.exists()
    assert project.benchwarden(*calibrate, "--reason", "It always converges").returncode == 0
    assert cutoffs.exists()
