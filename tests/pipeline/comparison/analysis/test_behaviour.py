"""What counts as identical and as changed, and what follows, on simulated samples."""

import numpy as np
import pytest

from benchwarden.pipeline.comparison.analysis.summary import summarise
from tests.support.simulation import (
    by_formula,
    define,
    hit_rate,
    normal_around,
    staged,
    synthetic,
    with_rows,
)

TEST = hit_rate(20)


def compared(base, head, text=TEST, seed=0, noise=1):
    ended, _ = staged(define(text), base, head, np.random.default_rng(seed), noise=noise)
    return summarise(ended.look, 0.01, ended.cleared), ended


def with_y(y, loss=0.0):
    """Five rows a sample, of the judged `x` and of `y`, which `y` makes of normal noise."""

    def draw(target, count, chance):
        x, noise = np.repeat(chance.normal(-loss, size=count), 5), chance.normal(size=5 * count)
        return {"x": x, "y": y(noise)}, np.repeat(np.arange(count), 5)

    return draw


HEALTHY = with_y(lambda y: y)


@pytest.mark.parametrize(
    ("y", "summary"),
    [
        (lambda y: y + 1, "mean"),
        (lambda y: 3 * y, "greatest"),
        (lambda y: np.where(y > 0.3, np.nan, y), "missing"),
        (lambda y: np.resize([-1.2, -0.5, 0, 0.5, 1.2], len(y)), "scatter"),
    ],
)
def test_a_move_of_a_column_that_no_metric_reads_is_named(y, summary):
    found, _ = compared(HEALTHY, with_y(y), noise=None)
    assert found.behaviour == "changed"
    assert {each.column for each in found.moved} == {"y"}
    assert summary in {each.summary for each in found.moved}


@pytest.mark.parametrize("size", [1e-12, 1e-6])
def test_a_steady_difference_in_the_last_digits_is_neither_changed_nor_worse(size):
    found, _ = compared(normal_around(0), normal_around(-size))
    assert (found.verdict, found.behaviour, found.differing_pairs) == ("unchanged", "same", 80)


def test_identical_pairs_settle_a_tolerance_that_their_noise_would_leave_open():
    text = synthetic(samples=20).replace(" TOLERANCE", ", tolerance: 0.01")
    assert compared(normal_around(0), normal_around(0), text)[0].verdict == "unchanged"
    assert (
        compared(normal_around(0), normal_around(0), text, noise=None)[0].verdict == "inconclusive"
    )


def test_two_identical_pairs_settle_nothing():
    found, _ = compared(HEALTHY, HEALTHY, TEST.replace("20", "2").replace(", t1, t2, t3", ""))
    assert (found.verdict, found.behaviour) == ("inconclusive", "identical")


def test_a_judged_timing_is_still_judged_when_the_rest_is_identical():
    def code(seconds):
        def draw(target, count, chance):
            x, noise = chance.normal(size=(2, count))
            return {"x": x, "seconds": seconds + noise}, np.arange(count)

        return draw

    text = f"{TEST}  time: {{measure: mean, column: seconds, better: lower}}"
    found, _ = compared(code(10), code(20), text)
    assert (found.verdict, found.behaviour) == ("regressed", "identical")
    assert [each.verdict for each in found.changes if each.metric == "mean"] == ["unchanged"] * 5


def test_opposite_pairs_raise_no_false_alarms():
    mirrored = by_formula(lambda _, count, chance: -chance.normal(size=count))
    found = [compared(normal_around(0), mirrored, seed=seed)[0] for seed in range(60)]
    assert sum(each.verdict == "regressed" or bool(each.moved) for each in found) <= 2


def test_a_likely_loss_after_a_proven_change_is_never_green_and_without_one_it_is():
    text = f"{TEST}max_samples: 20"
    harmed, changed = with_y(lambda y: y, 0.45), with_y(lambda y: y + 2, 0.45)
    verdicts = [
        tuple(compared(HEALTHY, head, text, seed, None)[0].verdict for head in (harmed, changed))
        for seed in range(20)
    ]
    assert ("unchanged", "inconclusive") in verdicts
    assert ("inconclusive", "unchanged") not in verdicts


def test_further_samples_go_only_to_targets_that_differ():
    def head(target, count, chance):
        columns, samples = HEALTHY(target, count, chance)
        if target == "t0":
            columns = {"x": np.roll(columns["x"], 5), "y": columns["y"] + 2}
        return columns, samples

    _, ended = compared(HEALTHY, head)
    assert list(ended.counts.values()) == [80, 20, 20, 20]


def test_a_gain_that_comes_with_somewhat_fewer_rows_is_sampled_until_those_show():
    def head(target, count, chance):
        columns, samples = with_rows(40, t0=34)(target, count, chance)
        return {"x": columns["x"] + 0.6 * (target == "t0")}, samples

    found = [compared(with_rows(40), head, seed=seed, noise=None)[0] for seed in range(8)]
    assert sum("fewer rows" in each.reason for each in found) >= 7


@pytest.mark.parametrize(("loss", "behaviour"), [(3.2, None), (8, "changed")])
def test_a_metric_proves_a_change_only_with_more_evidence_than_a_red_needs(loss, behaviour):
    def steps(start):
        return by_formula(lambda _, count, chance: start + chance.permutation(count) / 2)

    text = hit_rate(4).replace(", t1, t2, t3", "")
    found, _ = compared(steps(0), steps(-loss / 1.5), text, noise=None)
    assert (found.verdict, found.behaviour) == ("regressed", behaviour)


def test_a_red_names_the_harmed_targets():
    harmed = normal_around(0, t0=-2, t1=-2, t2=-2, t3=-2)
    found, _ = compared(normal_around(0), harmed, synthetic(8, 20), noise=None)
    named = {each.target for each in found.changes if each.verdict == "regressed"}
    assert named - {"ALL"} <= {"t0", "t1", "t2", "t3"}
    assert len(named - {"ALL"}) >= 3


def with_column(name, values):
    """One row a sample, of the judged `x` and of a column that `values` makes of normal noise."""

    def draw(target, count, chance):
        x, noise = chance.normal(size=(2, count))
        return {"x": x, name: values(noise)}, np.arange(count)

    return draw


@pytest.mark.parametrize(("name", "is_read"), [("survival_time", True), ("seedlings", False)])
def test_a_result_whose_name_sounds_like_metadata_is_not_called_identical(name, is_read):
    text = TEST + f"  m: {{measure: mean, column: {name}, better: higher}}" * is_read
    found, _ = compared(with_column(name, np.positive), with_column(name, np.flip), text)
    assert (found.behaviour, found.first_difference.column) == ("same", name)


@pytest.mark.parametrize("differs", [False, True])
def test_identical_results_name_a_differing_column_that_its_name_leaves_out(differs):
    head = with_column("survival_time", np.flip if differs else np.positive)
    found, _ = compared(with_column("survival_time", np.positive), head)
    assert found.behaviour == "identical"
    assert found.reason.endswith("metadata differs: survival_time.") is differs


def test_a_column_that_is_no_longer_printed_is_a_change():
    found, _ = compared(with_column("y", np.positive), with_column("z", np.positive))
    assert (found.behaviour, found.first_difference.column) == ("changed", "y")
    assert {(each.column, each.summary, each.head) for each in found.moved} == {("y", "missing", 1)}


def test_a_metric_whose_column_is_equal_in_every_pair_needs_no_further_samples():
    text = TEST.replace("higher", "higher, tolerance: 0.01")
    found, ended = compared(HEALTHY, with_y(lambda y: y + 2), text)
    assert (found.verdict, found.behaviour) == ("unchanged", "changed")
    assert all(each.identical for each in found.changes)
    assert set(ended.counts.values()) == {20}


def test_hits_that_agree_in_every_pair_are_sampled_further_after_a_change():
    def code(shift):
        def draw(target, count, chance):
            x, y = chance.normal(size=(2, count))
            return {"x": 1.0 * (x > 0), "y": y + shift}, np.arange(count)

        return draw

    found, ended = compared(code(0), code(2))
    assert not any(each.identical for each in found.changes)
    assert set(ended.counts.values()) == {80}


def test_pairs_that_all_hit_or_miss_alike_do_not_rule_out_a_rare_loss():
    text = """
samples: 20
max_samples: 20
metrics:
  hits: {measure: fraction, column: x, above: 0, better: higher, tolerance: 0.02}
"""
    halved = by_formula(lambda _, count, chance: chance.normal(size=count) / 2)
    found, _ = compared(normal_around(0), halved, text)
    [change] = found.changes
    assert (change.paired, change.head, found.verdict) == (True, change.base, "inconclusive")
    assert change.interval[0] < -0.15
