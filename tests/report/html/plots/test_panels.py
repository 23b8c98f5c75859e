import numpy as np
import pytest

from benchwarden.report.evidence import SAMPLE_IDS, Evidence
from tests.support.pages import PNEAR, evidence, funnel, metric, report, result, value


def plotted(folder, values, metrics, *draws):
    return report(folder, result(values, metrics), evidence(folder, *draws))


def test_a_funnel_shows_the_cutoffs_on_its_columns(tmp_path):
    best = metric("best", column="distance", top=1, score="energy")
    values = [value("a", 0.9, "best", at_most=2), value("a", 0.8, at_least=0.5)]
    page = plotted(tmp_path, values, [best, PNEAR], funnel())
    [texts] = page.plots()
    assert {"distance", "energy"} <= set(texts)
    assert "λ = 1.5, the distance that counts as near cutoff: best ≤ 2" in page.plotted


def test_a_huge_funnel_of_large_scores_is_readable_and_says_what_it_leaves_out(tmp_path):
    rows = funnel(800_000, depth=-26_000)
    rows["energy"][:30] = 1e9
    rows["energy"][30] = np.nan
    page = plotted(tmp_path, [value("a", 0.8)], [PNEAR], rows)
    scores = [tick for tick in page.ticks()[0] if not 0 <= tick <= 10]
    assert len(scores) > 2
    assert all(-26_010 < score < -25_900 for score in scores)
    for note in ("outliers beyond the scale", "Thinned to 4,000 points", "1 row without a finite"):
        assert note in page.plotted
    assert page.size < 300_000


def test_both_draws_are_drawn(tmp_path):
    lucky = value("a", 0.8, at_least=0.5, draws=(0.1, 0.8), outcome="stochastic")
    page = plotted(tmp_path, [lucky], [PNEAR], funnel(40), funnel(50))
    assert "draw 1, 40 rows draw 2, 50 rows" in page.plotted


def test_a_minimum_that_many_samples_find_is_counted(tmp_path):
    rows = {"energy": [-44.3] * 7 + [-41.0], "distance": [0.0] * 7 + [0.2]}
    assert "(7 rows coincide)" in plotted(tmp_path, [value("a", 1)], [PNEAR], rows).plotted


def test_a_few_targets_are_named_in_a_plot_over_targets(tmp_path):
    rows = {"target": np.array(["p1", "p2", "p3"]), "dG": [1, 2, 3], "ic50": [40, 70, 60]}
    metrics = [
        metric("r2", "r2", over="targets", x="dG", y="ic50"),
        metric("mean", over="targets", column="dG"),
    ]
    page = plotted(tmp_path, [value("ALL", 0.4, "r2"), value("ALL", 2, "mean")], metrics, rows)
    assert [{"p1", "p2", "p3"} <= set(texts) for texts in page.plots()] == [True, True]
    assert "equal values" not in page.plotted


def test_only_a_cutoff_in_the_columns_units_becomes_a_line(tmp_path):
    metrics = [
        metric("hits", "fraction", column="distance", below=2),
        metric("spread", "sd", column="distance"),
        metric("typical", "median", column="distance", reference=5),
    ]
    values = [
        value("a", 0.2, "hits", at_least=0.1),
        value("a", 3, "spread", at_most=4),
        value("a", 0.5, "typical", at_most=1, measured=5.5, reference=5),
    ]
    key = "50 rows hits counts distance ≤ 2 reference 5 cutoff: typical within ±1 median 5.5"
    assert key in plotted(tmp_path, values, metrics, funnel()).plotted


def test_of_many_targets_the_miss_is_plotted_first_and_the_rest_are_counted(tmp_path):
    values = [value(f"t{n}", 0.1 if n == 29 else 0.9, at_least=0.5) for n in range(30)]
    page = plotted(tmp_path, values, [PNEAR], funnel(5))
    assert "t29" in page.images()[0]["alt"]
    assert "Left out: the plots of 6 targets" in page.text


@pytest.mark.parametrize("number", [0.0, -26_000.0, 1e-300, 1e300])
@pytest.mark.parametrize("rows", [3, 5000])
def test_rows_that_are_all_the_same_can_be_plotted(tmp_path, number, rows):
    metrics = [PNEAR, metric("mean", column="x"), metric("mae", "mae", x="x", y="energy")]
    columns = dict.fromkeys(["x", "energy", "distance"], np.full(rows, number))
    page = plotted(tmp_path, [value("a", 0, each.name) for each in metrics], metrics, columns)
    assert len(page.plots()) == 3


def test_columns_of_text_get_no_plot(tmp_path):
    own = metric("own", "own.py:score", column="sequence")
    page = plotted(tmp_path, [value("a", 1, "own")], [own], {"sequence": np.array(["AC", "DE"])})
    assert "Plots" not in page.text


def test_labels_are_neither_mathematics_nor_markup(tmp_path):
    name = "$\\oops{$ <b>&\x01水"
    page = plotted(tmp_path, [value("a", 1, "m")], [metric("m", column=name)], {name: [1, 2]})
    assert "$\\oops{$ <b>&\ufffd水" in page.plots()[0]


def test_a_plot_that_cannot_be_drawn_leaves_the_rest_of_the_page(tmp_path):
    def draws(metric, variant, target):
        if target == "unreadable":
            raise OSError("the disk is gone")
        return [funnel() if target == "fine" else {"energy": [-1e308, 1e308], "distance": [0, 1]}]

    values = [value(target, 0.5) for target in ("unreadable", "vast", "fine")]
    page = report(tmp_path, result(values, [PNEAR]), Evidence(tmp_path, draws))
    assert page.text.count("This plot could not be drawn") == 2
    assert "the disk is gone" in page.text
    assert len(page.plots()) == 1


@pytest.mark.parametrize(
    ("top", "key", "largest"),
    [
        ({"top": 3}, "the best 3 of 6 rows", 3),
        ({"top": 1, "per": "sample"}, "the best 2 of 6 rows", 40),
        ({"top": 1}, "all 6 rows", 600),
    ],
)
def test_a_distribution_shows_the_rows_that_top_keeps(tmp_path, top, key, largest):
    rows = {"e": np.arange(6.0), "gap": [1, 2, 3, 40, 500, 600], SAMPLE_IDS: np.arange(6) // 3}
    kept = metric("m", column="gap", score="e", **top)
    page = plotted(tmp_path, [value("a", 2, "m")], [kept], rows)
    assert key in page.plotted
    assert max(page.ticks()[0]) == largest
