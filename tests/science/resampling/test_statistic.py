from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden.science.measures.measure import Measure, bind
from benchwarden.science.resampling import statistic as statistic_module
from benchwarden.science.resampling.bootstrap import interval
from benchwarden.science.resampling.contrasts import Sampled
from benchwarden.science.resampling.statistic import Choices, statistic
from benchwarden.science.resampling.units import Units
from benchwarden.tables.arrays import TableFrame
from benchwarden.tables.table import table_of
from tests.support.memory import peak_bytes

pytestmark = pytest.mark.filterwarnings("error")

X, XY, SEQUENCES = {"column": "rmsd"}, {"x": "irms", "y": "rmsd"}, {"x": "made", "y": "native"}
OPTIONS = {
    **{name: {} for name in ("pnear", "weighted_rmsd", "energy_gap", "discrimination", "capri")},
    **dict.fromkeys(("mean", "median", "min", "max", "sd"), X),
    "quantile": X | {"q": 0.9},
    "fraction": X | {"below": 2},
    "count": X | {"above": 1},
    **dict.fromkeys(("pearson", "spearman", "kendall", "r2", "slope"), XY),
    **dict.fromkeys(("mae", "rmse", "classified"), XY),
    **{name: {"x": "guess", "y": "label"} for name in ("accuracy", "precision", "recall", "f1")},
    "roc_auc": {"x": "rmsd", "y": "label"},
    "sequence_recovery": SEQUENCES,
    "kl_divergence": SEQUENCES,
    "profile_similarity": SEQUENCES,
}
# `order` is worked out for each choice alone, since each has an asymptotic range of its own.
AT_ONCE = [name for name in CATALOGUE if name != "order"]
TOPS = [{}, {"top": 1}, {"top": 7}, {"top": "30%"}, {"top": 2, "per": "sample"}]


def table(chance, rows, samples, scores_tie):
    """The numbers are multiples of a quarter, so that many tie."""

    def quarters(most):
        return chance.integers(4 * most + 1, size=rows) / 4

    def sequences():
        return ["".join(chance.choice(list("aCGW"), n, p=[0.5, 0.3, 0.18, 0.02])) for n in lengths]

    lengths = chance.integers(1, 5, rows)
    columns = {
        "score": -300 + (quarters(3) if scores_tie else chance.normal(size=rows)),
        "rmsd": quarters(6),
        "fnat": quarters(1) ** 3,
        "lrms": quarters(20),
        "irms": quarters(8),
        **{name: chance.choice(["yes", "no"], rows) for name in ("guess", "label")},
        "made": sequences(),
        "native": sequences(),
    }
    cells = zip(*(map(str, each) for each in columns.values()), strict=True)
    frame = TableFrame(table_of([dict(zip(columns, row, strict=True)) for row in cells], "rows"))
    return Units.of(frame, chance.integers(samples, size=rows))


def one_by_one(measure, units):
    return lambda choices: measure.of_each(map(units.weighted, choices.times.T))


@pytest.mark.parametrize("name", AT_ONCE)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([1, 2, 3, 8, 15, 16, 60, 150]),
    samples=st.integers(1, 40),
    top=st.sampled_from(TOPS),
    chosen=st.sampled_from([0.1, 0.5]),
    repeats=st.booleans(),
)
def test_many_choices_at_once_have_the_values_of_each_alone(
    name, seed, rows, samples, top, chosen, repeats
):
    chance, measure = np.random.default_rng(seed), bind(name, OPTIONS[name] | top)
    units = table(chance, rows, samples, scores_tie=not top or measure.takes_shares)
    times = chance.poisson(chosen, (units.count, 6)).astype(np.uint8)
    choices = Choices(times if repeats else times > 0)

    wanted = one_by_one(measure, units)(choices)
    assert statistic(measure, units)(choices) == pytest.approx(wanted, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize("name", AT_ONCE)
def test_no_other_built_in_measure_is_resampled_one_choice_at_a_time(name, monkeypatch):
    units = table(np.random.default_rng(0), 200, 50, scores_tie=True)
    choices = Choices(np.random.default_rng(0).random((units.count, 50)) < 0.5)
    monkeypatch.delattr(Measure, "of_each")
    for top in TOPS:
        statistic(bind(name, OPTIONS[name] | top), units)(choices)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("spearman", XY),
        ("kendall", XY),
        ("kl_divergence", SEQUENCES | {"pseudocount": 0.5}),
        ("median", X | {"top": 1, "per": "sample"}),
        ("mean", X | {"top": "50%"}),
    ],
)
def test_long_tables_are_resampled_in_pieces_with_the_same_values(name, options, monkeypatch):
    chance, measure = np.random.default_rng(1), bind(name, options)
    units = table(chance, 3000, 100, scores_tie=False)
    choices = Choices(chance.integers(4, size=(units.count, 40)))
    monkeypatch.setattr(statistic_module, "_CELLS_IN_CACHE", 1)

    wanted = one_by_one(measure, units)(choices)
    assert statistic(measure, units)(choices) == pytest.approx(wanted, abs=1e-7)


def test_a_top_needs_little_memory_when_one_side_has_all_the_best_scores():
    score = np.arange(40_000.0)
    units = Units.of(Arrays({"score": score}), np.arange(len(score)) // 400)
    times = np.random.default_rng(0).random((100, 2000)) < 0.5
    times[:, 0] = np.arange(100) >= 50
    best = statistic(bind("median", {"column": "score", "top": 3}), units)

    assert best(Choices(times))[0] == 20_001
    assert peak_bytes(lambda: best(Choices(times))) < 50 * 10**6


@pytest.mark.parametrize("name", ["sd", "pearson"])
def test_clashes_outside_a_top_do_not_swamp_it(name):
    chance = np.random.default_rng(0)
    score = np.append(chance.normal(size=16), np.full(24, 1e14))
    units = Units.of(Arrays({"score": score, "y": chance.normal(size=40)}), np.arange(40) % 8)
    keys = {"column": "score"} if name == "sd" else {"x": "score", "y": "y"}
    measure, choices = bind(name, keys | {"top": 5}), Choices(~np.eye(8, dtype=bool))
    assert statistic(measure, units)(choices) == pytest.approx(one_by_one(measure, units)(choices))


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_the_mean_over_classes_is_resampled_like_each_choice_alone(name):
    chance = np.random.default_rng(0)
    frame = Arrays({key: chance.integers(4, size=200).astype(float) for key in "xy"})
    measure, units = bind(name, {"x": "x", "y": "y"}), Units.of(frame, np.arange(200) // 10)
    choices = Choices(chance.integers(3, size=(20, 30)))
    np.testing.assert_allclose(
        statistic(measure, units)(choices), one_by_one(measure, units)(choices)
    )


def test_a_choice_has_a_value_though_all_rows_together_have_none():
    frame = Arrays({"x": np.array([1.0, 2, 1, 2]), "y": np.array([0.0, 1, 2, 1])})
    of = statistic(bind("roc_auc", {"x": "x", "y": "y"}), Units.of(frame, np.arange(4) // 2))
    np.testing.assert_equal(of(Choices(np.array([[1, 0, 1], [0, 1, 1]]))), [1, 0, np.nan])


def tied_sides(chance, harm):
    """Twice as many rows as the top holds tie for the best score, as at a global minimum."""
    frames = (
        Arrays({"score": np.arange(40.0) % 2, "rmsd": chance.normal(mean, size=40)})
        for mean in (0, harm)
    )
    return tuple(Units.of(frame, np.arange(40)) for frame in frames)


def is_significant(contrast):
    base, head = contrast.permuted(100)
    return np.mean(head - base >= head[0] - base[0]) <= 0.05


@pytest.mark.parametrize("paired", [False, True])
def test_random_tie_breaks_keep_the_error_rate_the_power_and_the_coverage(paired):
    """The yardstick is the same mean, with tied rows sharing their places exactly."""
    chance, exact = np.random.default_rng(3), bind("mean", X | {"top": 10})
    by_turns = replace(exact, takes_shares=False)
    counts = np.zeros(4)
    for _ in range(100):
        same, worse = tied_sides(chance, 0), tied_sides(chance, 0.8)
        cases = (by_turns, same), (by_turns, worse), (exact, worse)
        contrasts = [Sampled(measure, None, sides, paired=paired) for measure, sides in cases]
        low, high = interval(*contrasts[1].bootstrap_draws(conservative=False))
        counts += [*map(is_significant, contrasts), low <= 0.8 <= high]

    false_alarms, found, found_exactly, covered = counts
    assert false_alarms <= 10 and covered >= 90
    assert found >= found_exactly - 5 > 60
