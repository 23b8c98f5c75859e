from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchwarden.report.ranking_answer import answer
from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.ranking import Contest, Resampled, rank
from benchwarden.science.resampling.contrasts import Mean, Sampled
from benchwarden.science.resampling.units import Units

MEAN = bind("mean", {"column": "x"})


def valued(better="higher", test="t", **variants):
    """A contest without samples. Targets are numbered from 0, and None is a missing value."""
    values = {
        name: {f"t{at}": float(n) for at, n in enumerate(numbers) if n is not None}
        for name, numbers in variants.items()
    }
    return Contest(test, "x", better, values)


def sampled(**variants):
    """A contest with its samples: for each variant, a row of them for each target."""

    def resampled(first, second, targets):
        def units(x):
            return Units.of(Arrays({"x": x}), np.arange(len(x)))

        pairs = zip(variants[first], variants[second], strict=True)
        parts = [Sampled(MEAN, None, (units(a), units(b)), at) for at, (a, b) in enumerate(pairs)]
        return Resampled(Mean(parts), "samples")

    means = valued(**{name: x.mean(axis=1) for name, x in variants.items()})
    return Contest("t", "x", "higher", means.values, resampled)


def real(contests, rate=0.01):
    found = (each for test in rank(contests, rate).tests for each in test.differences)
    return [(each.ahead, each.behind) for each in found if each.finding == "real"]


def test_a_tie_is_shared_even_if_rounding_hides_it():
    [test] = rank([valued(a=[0.3, 1, 5], b=[0.1 + 0.2, 2, 1], c=[0, 2, 2])], 0.01).tests
    assert test.wins == {"a": 1.5, "b": 1, "c": 0.5}


def test_the_lowest_wins_where_lower_is_better():
    ranking = rank([valued("lower", a=[3] * 9, b=[1] * 9)], 0.01)
    assert (ranking.variants, ranking.standings[0].wins) == (["b", "a"], {"a": 0, "b": 9})
    assert real([valued("lower", a=[3] * 9, b=[1] * 9)]) == [("b", "a")]


def test_losing_the_hardest_target_improves_no_mean():
    [test] = rank([valued(steady=[0.8, 0.1], crashing=[0.7, None])], 0.01).tests
    assert (test.means, test.left_out) == ({"steady": 0.8, "crashing": 0.7}, ["t1"])


def test_a_vast_lead_on_a_few_targets_without_samples_is_too_little_to_tell():
    [test] = rank([valued(a=[100] * 7, b=[0] * 7)], 0.01).tests
    assert test.differences[0].finding == "too few to tell"


def test_pairing_over_targets_agrees_with_scipy_and_is_corrected_by_holm():
    random = np.random.default_rng(0)
    tables = [(random.normal(lead, size=10), random.normal(size=10)) for lead in (2, 1)]
    alone = [
        stats.permutation_test(each, lambda a, b: np.mean(a - b), permutation_type="samples").pvalue
        for each in tables
    ]
    ranking = rank([valued(a=a, b=b) for a, b in tables], 0.01)
    found = [test.differences[0].p_value for test in ranking.tests]
    # Both tests have the same targets, whose signs are therefore swapped together.
    signs = sum(np.sign(a - b) for a, b in tables)
    pooled = stats.permutation_test([signs], np.sum, permutation_type="samples").pvalue
    found += [ranking.standings[0].across_tests[0].p_value]
    holm = np.maximum.accumulate(np.sort([*alone, pooled]) * [3, 2, 1])
    assert sorted(found) == pytest.approx(holm)


def test_the_answer_does_not_depend_on_the_order_of_variants_or_on_the_day():
    a, b = np.random.default_rng(1).normal([[0], [0.3]], size=(2, 100))
    assert rank([valued(a=a, b=b)], 0.01).tests == rank([valued(b=b, a=a)], 0.01).tests


def said(*contests):
    return " ".join(answer(rank(contests, 0.01)))


def test_a_leader_whose_mean_is_the_worst_is_not_said_to_win():
    noise = np.random.default_rng(4).normal(0, 0.01, (3, 10, 8))
    ref, beta, old = np.array([[0.8] * 7 + [0.1] * 3, [0.75] * 10, [0.74] * 10])[..., None] + noise
    assert said(sampled(ref=ref, beta=beta, old=old)) == (
        "ref is best on 7 of 10 targets. "
        "It does not beat the runner-up, beta, by more than noise. "
        "Wins and means disagree: in t, beta and old have a better mean than ref, "
        "by more than noise."
    )


def test_small_tests_add_up_only_if_their_targets_differ():
    tests = [valued(test=name, a=[2] * 4, b=[1] * 4) for name in "xyz"]
    assert said(*tests).endswith(
        "too few targets or samples to tell whether it beats the runner-up, b."
    )
    apart = [replace(t, renamed={each: t.test + each for each in t.values["a"]}) for t in tests]
    assert said(*apart).endswith("It beats the runner-up, b, by more than noise across tests.")


def test_a_real_loss_in_one_test_spoils_a_lead_across_tests():
    won, lost = valued(a=[2] * 60, b=[1] * 60), valued("lower", "u", a=[2] * 12, b=[1] * 12)
    assert said(won, lost) == (
        "a is best on 60 of 72 targets. "
        "It does not beat the runner-up, b, by more than noise across tests, only in t. "
        "In u, b has a better mean than a, by more than noise."
    )


def three_tests(random, lead=0.0):
    """Nine differences in all, from binary data, heavy tails and very unequal targets."""
    hits = {name: random.random((3, 40)) < 0.4 + lead * (name == "a") for name in "abc"}
    hardness = random.normal(0, 50, 30)
    return [
        sampled(**{name: each.astype(float) for name, each in hits.items()}),
        sampled(**{name: random.standard_t(2, (3, 12)) for name in "abc"}),
        valued(**{n: hardness + random.normal(5 * lead * (n == "a"), 1, 30) for n in "abc"}),
    ]


def test_false_alarms_are_rare():
    random = np.random.default_rng(2)
    alarms = sum("'real'" in repr(rank(three_tests(random), 0.05)) for _ in range(200))
    # 10 are expected at most. Uncorrected, there would be about 65.
    assert 1 <= alarms <= 16


def test_it_finds_a_real_difference_from_samples_and_from_targets():
    random = np.random.default_rng(3)
    found = [real(three_tests(random, lead=0.35)) for _ in range(20)]
    assert sum(each == [("a", "b"), ("a", "c")] * 2 for each in found) >= 18
