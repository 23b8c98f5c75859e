"""Cutoffs from samples that are drawn by formula, as they are written and read back."""

import numpy as np
import pytest

from benchwarden.pipeline.calibration import simulation
from benchwarden.pipeline.calibration.cutoff_choice import set_cutoffs
from benchwarden.pipeline.calibration.forecasts import from_samples
from benchwarden.pipeline.calibration.text import warnings
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.science.calibration import CutoffCheck, choose
from tests.benchmarks.calibration_study import calibrated, study
from tests.support.simulation import NORMAL, Drawn, by_formula, define


def defined(*metrics, targets="a, b", samples=20):
    lines = "".join(f"  {each}\n" for each in metrics)
    return define(f"targets: [{targets}]\nsamples: {samples}\nmetrics:\n{lines}")


def bounds(test, code, target="a", metric="m"):
    test = calibrated(test, Drawn(test, code, np.random.default_rng(1)))
    limit = test.limits().of(test.metrics[metric], "default", target, None)
    return limit and limit.bounds


def said(test, code):
    cells = [Cell("default", target) for target in test.targets]
    drawn = Drawn(test, code, np.random.default_rng(1))
    side = drawn.side(dict.fromkeys(cells, 10 * test.keys.samples))
    calibration = set_cutoffs(test, from_samples(test, side, 0.01), 0.01)
    return " ".join(warnings(test, calibration, 0.01, 10))


def always(value):
    return by_formula(lambda _, count, chance: np.full(count, float(value)))


def hits(rate):
    return by_formula(lambda _, count, chance: 1.0 * (chance.random(count) < rate))


HIT_RATE = "m: {measure: fraction, column: x, above: 0.5, better: higher}"


def test_calibrated_cutoffs_give_few_false_alarms_and_catch_a_sign_error():
    (false_alarms, of_rival), (caught, _) = study("lj", 300, share=15)

    assert false_alarms <= 0.02
    assert of_rival > 0.15
    assert caught >= 0.6


def test_calibrated_cutoffs_keep_the_rate_on_heavy_tails():
    [(false_alarms, _)] = study("heavy-tailed", 150, share=15)

    assert false_alarms <= 0.03


def test_a_lower_is_better_metric_gets_an_upper_bound():
    found = bounds(defined("m: {measure: mean, column: x, better: lower}"), NORMAL)

    assert found.at_least is None
    assert 1 < found.at_most * np.sqrt(20) < 3


def test_a_reference_is_bounded_by_its_distance():
    found = bounds(defined("m: {measure: mean, column: x, reference: 5}"), NORMAL)

    assert 5.2 < found.at_most < 5.7


@pytest.mark.parametrize(
    "metric",
    ["m: {measure: mean, column: x, over: rows", "m: {measure: mean, column: of, over: targets"],
)
def test_a_metric_over_all_targets_has_the_noise_of_all_their_samples(metric):
    metrics = ["of: {measure: mean, column: x, better: none}", f"{metric}, better: higher}}"]
    test = defined(*metrics, targets=", ".join("abcdefghi"))

    assert -2.5 < bounds(test, NORMAL, "ALL").at_least * np.sqrt(9 * 20) < -0.7
    assert bounds(test, NORMAL, metric="of") is None


def test_the_worst_sample_seen_is_not_taken_for_the_worst_possible():
    test = defined("m: {measure: min, column: x, better: higher}", targets=", ".join("abcdefghi"))
    seen = NORMAL("a", 20, chance := np.random.default_rng(1))[0]["x"].min()
    seen = min(seen, *(NORMAL("a", 20, chance)[0]["x"].min() for _ in range(9)))

    assert bounds(test, NORMAL).at_least < seen


@pytest.mark.parametrize(
    ("measure", "better", "is_said"),
    [
        ("min", "higher", True),
        ("max", "same", True),
        ("min", "lower", False),
        ("median", "same", False),
    ],
)
def test_a_cutoff_that_one_rare_sample_can_miss_is_named(measure, better, is_said):
    test = defined(f"m: {{measure: {measure}, column: x, better: {better}}}")

    assert ("One rare sample can miss the cutoff of m of a" in said(test, NORMAL)) == is_said


def test_a_hit_rate_that_was_always_perfect_may_still_lose_a_sample():
    assert 0.8 < bounds(defined(HIT_RATE), hits(1)).at_least <= 0.95


def test_a_hit_rate_that_is_often_zero_gets_no_cutoff_and_that_is_said():
    test = defined(HIT_RATE, samples=3)

    assert bounds(test, hits(0.3)) is None
    assert "No cutoff can catch anything for m of a and m of b" in said(test, hits(0.3))


def test_a_value_that_never_varies_has_room_for_rounding_or_its_tolerance():
    plain = defined("m: {measure: mean, column: x, better: higher}")
    tolerant = defined("m: {measure: mean, column: x, better: higher, tolerance: 10%}")

    assert 0.9e-6 < 1 - bounds(plain, always(np.pi)).at_least / np.pi < 1.2e-6
    assert bounds(tolerant, always(np.pi)).at_least == pytest.approx(0.9 * np.pi, abs=0.02)
    assert "The same value came out every time" in said(plain, always(np.pi))


def test_values_that_are_sometimes_or_always_undefined_are_named():
    test = defined("m: {measure: pearson, x: x, y: x}", samples=3)

    assert "A metric sometimes has no value: expect" in said(test, hits(0.8))
    assert "No cutoff for m of a and m of b: too few runs gave a value" in said(test, always(1))


@pytest.mark.parametrize("name", ["2,4-D", "sp|P1", "two words", "5'-UTR", "a;b", "1e5", "x #1"])
def test_any_name_of_a_target_is_read_back(name):
    test = defined("m: {measure: mean, column: x, better: higher}", targets=f'"{name}", b')

    assert bounds(test, NORMAL, name).at_least < 0


def test_few_whole_runs_keep_the_rate_on_average():
    chance, red = np.random.default_rng(1), []
    for _ in range(20):
        imagined = [
            simulation.from_whole_runs(e, 128, chance, None) for e in chance.normal(size=(5, 6))
        ]
        cutoffs, _ = choose(list(map(CutoffCheck, imagined)), {}, 0.01)
        red.append((chance.normal(size=(2, 1000, 5)) < cutoffs).all(axis=0).any(axis=1).mean())

    assert 0.0005 < np.mean(red) <= 0.01
