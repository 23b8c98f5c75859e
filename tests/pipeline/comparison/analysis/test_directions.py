"""A metric that does not say which way is better is neither passed over nor guessed at."""

import numpy as np
import pytest

from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.summary import summarise
from tests.support.simulation import bisected, define, normal_around, staged

UNSAID = "targets: [t0]\nsamples: 40\nmetrics: {m: {measure: mean, column: x}}"


def exact(project, metric, cutoffs=None):
    test = f"command: cat {{source}}/out\ndeterministic: true\nmetrics: {{m: {metric}}}"
    project.add_test(test, cutoffs)


@pytest.mark.parametrize(("mean", "advice"), [(3, "lower"), (-3, "higher")])
def test_a_real_move_is_inconclusive_after_all_samples(mean, advice):
    chance = np.random.default_rng(0)

    ended, spent = staged(define(UNSAID), normal_around(0), normal_around(mean), chance)

    found = summarise(ended.look, 0.01)
    assert (found.verdict, found.samples_needed, spent) == ("inconclusive", None, 1)
    assert f"Give m `better: {advice}` if it is," in found.reason
    assert [(each.verdict, each.method) for each in found.changes] == [
        ("inconclusive", "permutation")
    ]


def test_noise_is_no_move():
    ended, _ = staged(define(UNSAID), normal_around(0), normal_around(0), np.random.default_rng(0))

    assert summarise(ended.look, 0.01).verdict == "unchanged"


def test_bisect_follows_such_a_move():
    chance = np.random.default_rng(0)

    found, _ = bisected(define(UNSAID), {0: normal_around(0), 5: normal_around(3)}, chance, 8)

    assert found.culprit == "5"


def test_unknown_cannot_be_typed():
    with pytest.raises(UserError, match="better"):
        define("metrics: {m: {measure: mean, column: x, better: unknown}}")


def test_a_share_of_failures_that_rises_is_not_better_until_the_test_says_so(project):
    share = "{measure: fraction, column: x, above: 5%s}"
    exact(project, share % "")
    project.write("out", "x\n1\n")
    base = project.commit()
    project.write("out", "x\n50\n")

    assert project.run("--base", base).returncode == 4
    assert "m rose from 0 to 1" in project.result()["reason"]

    exact(project, share % ", better: lower")
    assert project.run("--base", base).returncode == 1


def test_a_bare_cutoff_of_a_count_is_a_minimum_and_calibrate_bounds_both_sides(project):
    exact(project, "{measure: count, column: x}", "m\n2\n")
    project.write("out", "x\n1\n1\n1\n")

    assert project.run().returncode == 0
    assert project.metrics()["default", "m"]["at_least"] == 2

    project.benchwarden("calibrate", "t")
    project.write("out", "x\n1\n1\n1\n1\n")
    assert project.run().returncode == 1


def test_a_bare_cutoff_keeps_its_side_where_the_base_overrules_the_direction(project):
    exact(project, "{measure: mean, column: x, better: same}")
    project.write("out", "x\n1\n")
    base = project.commit()
    exact(project, "{measure: mean, column: x, better: lower}", "m\n2\n")

    assert project.run("--base", base).returncode == 0
    assert project.metrics()["default", "m"]["at_most"] == 2
