import numpy as np
import pytest
from scipy import stats

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind, bind_own
from benchwarden.science.resampling import contrasts, t_test
from benchwarden.science.resampling.bootstrap import interval
from benchwarden.science.resampling.contrasts import Mean, Sampled, StandardizedMean
from benchwarden.science.resampling.p_values import p_values
from benchwarden.science.resampling.permutations import permutations
from benchwarden.science.resampling.statistic import Choices, statistic
from benchwarden.science.resampling.units import Units
from tests.support.memory import peak_bytes

MEAN = bind("mean", {"column": "x"})


def units(values, rows_each=1):
    values = np.asarray(values, dtype=float)
    return Units.of(Arrays({"x": values}), np.arange(len(values)) // rows_each)


def test_many_targets_are_permuted_in_pieces_with_the_same_result(monkeypatch):
    def drawn():
        chance = np.random.default_rng(0)
        sides = [(units(chance.random(8)), units(chance.random(8))) for _ in range(100)]
        parts = [Sampled(MEAN, None, both, at) for at, both in enumerate(sides)]
        mean = Mean(parts)
        return (
            mean.permuted(2000),
            StandardizedMean(parts).permuted(2000),
            interval(*mean.bootstrap_draws(False)),
        )

    whole = drawn()
    monkeypatch.setattr(contrasts, "_MOST_VALUES", 30_000)

    np.testing.assert_equal(drawn(), whole)
    assert peak_bytes(drawn) < 3 * 10**6


def test_pnear_is_resampled_rightly_when_all_energies_of_a_side_are_shifted():
    frame = Arrays({"score": np.array([-9000.0, -8999, 0, 1]), "rmsd": np.array([9.0, 9, 0, 9])})
    of_upper = statistic(bind("pnear", {"kT": 1}), Units.of(frame, np.arange(4)))
    assert of_upper(Choices(np.array([[0, 0, 1, 1]]).T)) == pytest.approx(1 / (1 + np.exp(-1)))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 8, 198])
def test_students_t_agrees_with_scipy(freedom):
    for t in (-3, 0, 0.5, 2, 9):
        assert t_test.tail(t, freedom) == pytest.approx(stats.t.sf(t, freedom), abs=1e-12)
    assert t_test.critical(freedom) == pytest.approx(stats.t.isf(0.025, freedom))


@pytest.mark.parametrize(("size", "paired"), [(3, False), (30, False), (4, True), (30, True)])
def test_every_permutation_is_an_even_split_and_the_first_is_the_observed_one(size, paired):
    base, head = (side.times for side in permutations(size, paired, 100))
    assert (base.sum(axis=0) == size).all() and (base != head).all()
    assert base[:size, 0].all()
    assert len(np.unique(base, axis=1).T) == base.shape[1]


def test_the_p_value_of_a_loss_is_that_of_an_exact_permutation_test():
    base, head = [5.0, 6.1, 4.2, 7.3, 5.5, 6.6], [4.0, 5.2, 3.1, 4.4, 5.6, 3.3]
    exact = stats.permutation_test(
        (base, head), lambda a, b: np.mean(a) - np.mean(b), alternative="greater"
    )
    [found] = p_values([(Sampled(MEAN, None, (units(base), units(head))), 1)], 0.001)
    assert found.loss == pytest.approx(exact.pvalue, rel=0.1)
    assert found.gain > 0.9


@pytest.mark.parametrize(
    ("measure", "draw"),
    [
        (MEAN, lambda chance: chance.normal(size=8)),
        (MEAN, lambda chance: chance.random(20) < 0.9),
        (bind("median", {"column": "x"}), lambda chance: chance.normal(size=30)),
    ],
)
def test_an_interval_holds_the_true_change_about_as_often_as_it_says(measure, draw):
    chance, covered = np.random.default_rng(2), 0
    for _ in range(300):
        contrast = Sampled(measure, None, (units(draw(chance)), units(draw(chance))))
        low, high = interval(*contrast.bootstrap_draws(conservative=False))
        covered += low <= 0 <= high
    assert covered >= 0.92 * 300


@pytest.mark.parametrize("measure", [MEAN, bind("accuracy", {"x": "x", "y": "x"})])
def test_ten_hits_in_ten_do_not_rule_out_misses(measure):
    contrast = Sampled(measure, None, (units([1] * 10), units([1] * 10)))
    low, _ = interval(*contrast.bootstrap_draws(conservative=False))
    assert low == pytest.approx(stats.beta.ppf(0.025, 10, 1) - 1, abs=0.04)


def test_a_tiny_rate_can_be_reached():
    base, head = units(np.arange(45) + 30), units(np.arange(45))
    [found] = p_values([(Sampled(MEAN, None, (base, head)), 1)], 2e-5)
    assert found.loss <= 2e-5


@pytest.mark.parametrize("key", ["sample", "seed"])
def test_shuffled_and_repeated_samples_have_numbers_of_their_own(key):
    numbers = np.arange(8) // 2
    side = Units.of(Arrays({"x": np.arange(8.0), key: numbers + 1.0}), numbers, [key])
    seen = set()

    def note(columns):
        seen.add(tuple(sorted(columns[key])))
        return 0

    measure = bind_own("note", note, {})
    Sampled(measure, None, (side, side)).permuted(70)
    statistic(measure, side)(Choices(np.array([[3], [0], [0], [1]])))
    assert seen == {(1, 1, 2, 2, 3, 3, 4, 4)}
