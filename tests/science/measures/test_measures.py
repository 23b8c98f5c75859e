import itertools
import math
import random
from contextlib import suppress

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import spatial, stats

from benchwarden.science.frame import Subset, Undefined
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden.science.measures.custom_measure import MeasureCrashed
from benchwarden.science.measures.measure import bind, bind_own
from benchwarden.science.measures.options import OptionError
from benchwarden.tables.arrays import TableFrame
from benchwarden.tables.table import table_of

pytestmark = pytest.mark.filterwarnings("error")

XY = {"x": "x", "y": "y"}
R = {"column": "r"}


def frame(**columns):
    rows = zip(*columns.values(), strict=True)
    return TableFrame(table_of([dict(zip(columns, row, strict=True)) for row in rows], "f"))


def measure(name, options, **columns):
    return bind(name, options)(frame(**columns))


def test_boltzmann_measures_are_exact_for_scores_near_minus_26000():
    draw = random.Random(1)
    rmsd = [draw.uniform(0, 8) for _ in range(300)]
    score = [-26000 + r + draw.gauss(0, 2) for r in rmsd]

    def exact(value, kt):
        with mpmath.workdps(60):
            weights = [mpmath.exp(-mpmath.mpf(e) / kt) for e in score]
            return float(mpmath.fdot(weights, map(value, rmsd)) / mpmath.fsum(weights))

    found = [
        measure(name, options, score=score, rmsd=rmsd)
        for name, options in [("pnear", {}), ("pnear", {"lambda": "4"}), ("weighted_rmsd", {})]
    ]
    wanted = [
        exact(lambda r: mpmath.exp(-((r / 1.5) ** 2)), 0.62),
        exact(lambda r: mpmath.exp(-((r / 4) ** 2)), 0.62),
        exact(float, 0.5),
    ]
    assert found == pytest.approx(wanted, rel=1e-14, abs=0)


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("pearson", lambda x, y: stats.pearsonr(x, y).statistic),
        ("spearman", lambda x, y: stats.spearmanr(x, y).statistic),
        ("kendall", lambda x, y: stats.kendalltau(x, y).statistic),
        ("r2", lambda x, y: stats.linregress(x, y).rvalue ** 2),
        ("slope", lambda x, y: stats.linregress(x, y).slope),
        ("mae", lambda x, y: spatial.distance.cityblock(x, y) / len(x)),
        ("rmse", lambda x, y: spatial.distance.euclidean(x, y) / len(x) ** 0.5),
    ],
)
def test_agreement_matches_scipy_with_and_without_ties(name, reference, digits):
    noise = np.random.default_rng(2).normal(size=(2, 381))
    x, y = np.round([noise[0] - 26000, noise[0] * 2 + noise[1] - 26000], digits)
    assert measure(name, XY, x=x, y=y) == pytest.approx(reference(x, y), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "value"),
    [
        ("mean", {}, 4),
        ("median", {}, 3),
        ("min", {}, 1),
        ("max", {}, 9),
        ("sd", {}, math.sqrt(38 / 3)),
        ("quantile", {"q": "25%"}, 1.75),
        ("count", {"below": 2}, 2),
        ("fraction", {"above": "2"}, 0.75),
        ("fraction", {"above": 2, "below": 4}, 0.5),
    ],
)
def test_summaries_worked_by_hand(name, options, value):
    assert measure(name, R | options, r=[4, 1, 9, 2]) == pytest.approx(value, rel=1e-15)


def test_the_mean_of_equal_values_is_that_value():
    assert measure("mean", R, r=[0.1] * 3) == 0.1


def test_funnel_gaps_worked_by_hand():
    funnel = {"score": [-26010, -26008, -26004, -26000], "rmsd": [0.36, 1.36, 1.5, 3]}
    assert measure("energy_gap", {}, **funnel) == 10
    assert measure("energy_gap", {"radius": 1}, **funnel) == 2
    # The percentiles lie 0.3 and 9.4 above the best score; nothing is outside the last cut.
    assert measure("discrimination", {}, **funnel) == pytest.approx(-(2 + 2 + 6 + 10 + 10) / 9.1)


@pytest.mark.parametrize(
    ("fnat", "lrms", "irms", "quality"),
    [
        (0.5, 1, 9, 3),
        (0.5, 9, 1, 3),
        (0.5, 20, 9, 2),
        (0.3, 5, 9, 2),
        (0.3, 20, 2, 2),
        (0.3, 20, 9, 1),
        (0.1, 10, 9, 1),
        (0.1, 20, 4, 1),
        (0.1, 20, 9, 0),
        (0.09, 0, 0, 0),
    ],
)
def test_capri_is_the_class_of_the_best_model(fnat, lrms, irms, quality):
    assert measure("capri", {}, fnat=[0, fnat], lrms=[30, lrms], irms=[20, irms]) == quality


def test_classes_and_labels_worked_by_hand():
    assert measure("classified", XY, x=[2, -3, 0.5, 1, 2], y=[1, -1.5, -0.9, 0.9, -2]) == 0.6
    assert measure("accuracy", XY, x=["1.0", "True", "unsure", "0"], y=[1, 1, 0, 1]) == 0.5
    assert measure("sequence_recovery", XY, x=["ACDE", "gg"], y=["ACDF", "GA"]) == 4 / 6


@pytest.mark.parametrize(
    ("x", "y", "options", "expected"),
    [
        ("11000", "10110", {}, (1 / 2, 1 / 3, 2 / 5)),
        ("11000", "10110", {"positive": "0"}, (1 / 3, 1 / 2, 2 / 5)),
        ("000", "011", {}, (0, 0, 0)),
        ("10", "11", {}, (1, 1 / 2, 2 / 3)),
        ("aabaz", "aabbc", {}, ((2 / 3 + 1) / 3, (1 + 1 / 2) / 3, (4 / 5 + 2 / 3) / 3)),
    ],
)
def test_precision_recall_and_f1_worked_by_hand(x, y, options, expected):
    found = [measure(n, XY | options, x=list(x), y=list(y)) for n in ("precision", "recall", "f1")]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("no", "yes", "options"), [(0, 1, {}), ("decoy", "active", {}), ("b", "a", {"positive": "a"})]
)
def test_roc_auc_is_the_share_of_pairs_in_order(no, yes, options):
    positives, negatives = [3, 5, 2, 2], [1, 2, 4]
    value = measure("roc_auc", XY | options, x=positives + negatives, y=[yes] * 4 + [no] * 3)
    assert value == pytest.approx(stats.mannwhitneyu(positives, negatives).statistic / 12)


def test_letter_frequencies_match_scipy():
    sequences, p, q = {"x": ["AAC", "AG"], "y": ["ACC", "GT"]}, [3, 1, 1, 0], [1, 2, 1, 1]
    assert measure("kl_divergence", XY, **sequences) == pytest.approx(stats.entropy(p, q))
    smoothed = measure("kl_divergence", {"x": "y", "y": "x", "pseudocount": 1}, **sequences)
    assert smoothed == pytest.approx(stats.entropy([2, 3, 2, 2], [4, 2, 2, 1]))
    similarity = 1 - spatial.distance.jensenshannon(p, q, base=2) ** 2
    assert measure("profile_similarity", XY, **sequences) == pytest.approx(similarity)


@pytest.mark.parametrize(
    ("name", "options", "columns", "reason"),
    [
        ("sd", R, {"r": [1]}, "two rows"),
        ("pearson", XY, {"x": [0.1] * 3, "y": [1, 2, 3]}, "x is 0.1 in every row"),
        ("energy_gap", {}, {"score": [1], "rmsd": [1.5]}, "beyond the radius"),
        ("discrimination", {}, {"score": [0, 0], "rmsd": [1, 5]}, "percentiles"),
        ("roc_auc", XY, {"x": [1, 2], "y": [1, 1]}, "1 distinct label"),
        ("roc_auc", XY, {"x": [1, 2], "y": ["a", "b"]}, "'positive'"),
        ("f1", XY, {"x": [0.7, 0.2], "y": [1, 0]}, "scores, and not classes"),
        ("f1", XY, {"x": ["a", "b"], "y": ["a", "b"]}, "'positive'"),
        ("recall", XY, {"x": [1, 0], "y": [0, 0]}, "no row is of the positive class"),
        ("recall", XY | {"positive": "c"}, {"x": ["a"], "y": ["a"]}, "no row has the class 'c'"),
        ("accuracy", XY, {"x": ["a", ""], "y": ["a", ""]}, "no label"),
        ("kl_divergence", XY, {"x": ["AW"], "y": ["AA"]}, "never has 'W'"),
        ("sequence_recovery", XY, {"x": ["AC"], "y": ["A"]}, "2 and 1 letters"),
        ("mae", XY, {"x": [1e308], "y": [-1e308]}, "too large"),
    ],
)
def test_a_measure_without_a_value_says_why(name, options, columns, reason):
    with pytest.raises(Undefined, match=reason):
        measure(name, options, **columns)


EXTREMES = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0, 1, 1.7e308])


@pytest.mark.parametrize("name", CATALOGUE)
@settings(max_examples=30)
@given(st.lists(st.tuples(EXTREMES, EXTREMES), min_size=1, max_size=5))
def test_a_value_is_finite_and_ignores_the_order_of_rows(name, rows):
    entry = CATALOGUE[name]
    options = dict(zip([column.key for column in entry.columns], "xyy", strict=False))
    options |= {setting.key: 1 for setting in entry.settings}
    with suppress(Undefined):
        x, y = zip(*rows, strict=True)
        value = measure(name, options, x=x, y=y)
        assert math.isfinite(value)
        assert measure(name, options, x=x[::-1], y=y[::-1]) == value


def test_top_keeps_a_number_or_a_share_of_the_best_rows():
    rows = {"score": range(100, 0, -1), "r": range(100)}
    kept = [
        measure("count", R | {"above": 0, "top": top}, **rows) for top in (5, "7%", "0.1%", 200)
    ]
    assert kept == [5, 7, 1, 100]
    assert measure("mean", R | {"top": "3"}, **rows) == 98


def test_docking_success_takes_the_best_pose_of_each_sample():
    poses = {"sample": [1, 2, 1, 2, 3], "e": [-9, -5, -8, -6, -1], "r": [1, 1, 7, 5, 0.5]}
    options = R | {"below": 2, "top": 1, "score": "e", "per": "sample"}
    assert measure("fraction", options, **poses) == 2 / 3


@pytest.mark.parametrize("name", ["mean", "min", "median"])
def test_a_score_that_tells_nothing_gets_no_credit_for_the_order_of_rows(name):
    for r in itertools.permutations([0.5, 6, 9, 12.5]):
        assert measure(name, R | {"top": 1}, score=[0] * 4, r=r) == 7


def test_ties_are_shared_among_rows_of_text_too():
    designs = {"score": [0, 0], "x": ["AC", "GG"], "y": ["AC", "AC"]}
    assert measure("sequence_recovery", XY | {"top": 1}, **designs) == 0.5


def test_a_measure_of_no_rows_has_no_value():
    nothing = Subset(frame(r=[1]), np.arange(0))
    with pytest.raises(Undefined, match="no rows"):
        bind("count", R | {"below": 2})(nothing)


def test_tied_rows_share_the_last_places_in_each_sample():
    poses = {"sample": [1, 1, 1, 1, 2, 2], "score": [0, 1, 1, 1, 3, 3], "r": [1, 1, 5, 5, 1, 5]}
    options = R | {"top": 2, "per": "sample"}
    assert measure("count", options | {"below": 2}, **poses) == pytest.approx(1 + 1 / 3 + 1)
    own = bind_own("sum", lambda columns: columns["r"].sum(), {"top": 2, "per": "sample"})
    assert own(frame(**poses)) == pytest.approx(1 + 11 / 3 + 6)


def test_a_bound_measure_shows_its_defaults_and_columns():
    pnear = bind("pnear", {"rmsd": "rms", "top": "10%"})
    assert pnear.options == {
        "score": "score",
        "rmsd": "rms",
        "lambda": 1.5,
        "kT": 0.62,
        "top": "10%",
    }
    assert (pnear.better, pnear.numeric_columns) == ("higher", ("score", "rms"))
    auc = bind("roc_auc", XY)
    assert (auc.numeric_columns, auc.text_columns) == (("x",), ("y",))


@pytest.mark.parametrize(
    ("name", "options", "key", "message"),
    [
        ("pner", {}, "measure", "Did you mean 'pnear'"),
        ("pnear", {"kt": 1}, "kt", "Did you mean 'kT'"),
        ("pnear", {"lambda": 0}, "lambda", "above 0"),
        ("pnear", {"kT": "nan"}, "kT", "above 0"),
        ("pnear", {"kT": [1]}, "kT", "above 0"),
        ("mean", {}, None, "'column' is missing"),
        ("mean", {"column": True}, "column", "quotes"),
        ("mean", R | {"top": 0.1}, "top", "as in 10%"),
        ("mean", R | {"top": "110%"}, "top", "as in 10%"),
        ("mean", R | {"top": 1, "per": "target"}, "per", "'sample'"),
        ("mean", R | {"score": "e"}, "score", "only with 'top'"),
        ("quantile", R | {"q": 90}, "q", "from 0 to 1"),
        ("fraction", R, None, "needs a bound"),
        ("count", R | {"above": 2, "below": 1}, "above", "Swap"),
    ],
)
def test_a_mistaken_key_is_named_with_its_fix(name, options, key, message):
    with pytest.raises(OptionError, match=message) as mistake:
        bind(name, options)
    assert mistake.value.key == key


def scaled_sum(columns, factor):
    values = columns["r"]
    values *= factor
    return np.nansum(values)


def test_a_custom_measure_gets_its_keys_and_a_copy_of_the_best_rows():
    rows = frame(e=[3, 1, 2], r=[100, 10, 1])
    assert bind_own("own", scaled_sum, {"factor": 2})(rows) == 222
    assert bind_own("own", scaled_sum, {"factor": 2, "top": 2, "score": "e"})(rows) == 22


def test_a_custom_measure_gets_numbers_despite_gaps():
    assert bind_own("own", scaled_sum, {"factor": 2})(frame(r=[1, None, "nan", 2])) == 6


def test_a_custom_measures_keys_are_checked_before_it_runs():
    with pytest.raises(OptionError, match="Did you mean 'factor'"):
        bind_own("own", scaled_sum, {"facter": 2})
    with pytest.raises(OptionError, match="factor"):
        bind_own("own", scaled_sum, {})


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda columns: columns["rmsd"], "KeyError: no column 'rmsd'. Did you mean 'rms'"),
        (lambda columns: np.quantile(columns["rms"], 7), "ValueError"),
        (lambda columns: columns["rms"], "must return one number"),
        (lambda columns: None, "returned None"),
    ],
)
def test_a_custom_measure_that_crashes_is_shown_at_the_users_line(function, cause):
    place = rf"test_measures\.py, line {function.__code__.co_firstlineno}: own"
    with pytest.raises(MeasureCrashed, match=f"{place} .*{cause}"):
        bind_own("own", function, {})(frame(rms=[1, 2]))


def test_a_custom_measure_that_returns_nan_has_no_value():
    with pytest.raises(Undefined, match="returned nan"):
        bind_own("own", lambda columns: columns["r"][:0].mean(), {})(frame(r=[1]))
