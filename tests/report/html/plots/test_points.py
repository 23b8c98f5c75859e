import itertools

import numpy as np

from benchwarden.report.html.plots.axes import Axes, Axis
from benchwarden.report.html.plots.points import (
    MAX_POINTS,
    Points,
    points,
    thinned,
    windows,
)
from benchwarden.report.html.plots.svg import label_boxes, outline
from benchwarden.report.html.plots.views import ReferenceLine, views
from tests.support.pages import PNEAR, funnel, metric

[FUNNEL] = views([PNEAR])
[PAIRS] = views([metric("r", "pearson", x="x", y="y")])


def window(columns, *lines):
    return windows(FUNNEL, [([points(FUNNEL, columns)], list(lines))])[0]


def test_many_clashes_do_not_flatten_the_funnel():
    rows = funnel(100)
    rows["energy"][:30] = np.geomspace(1e3, 1e9, 30)
    assert window(rows).outside(points(FUNNEL, rows)).tolist() == [True] * 30 + [False] * 70


def test_a_deep_false_minimum_far_from_the_rest_stays_in_sight():
    rows = funnel(100)
    rows["energy"][0], rows["distance"][0] = -5000, 900
    assert not window(rows).outside(points(FUNNEL, rows)).any()


def test_other_minima_stay_in_sight_when_most_samples_find_the_best():
    energy = np.concatenate([np.linspace(-44.326801, -44.3268, 80), np.linspace(-41, -20, 20)])
    assert window({"energy": energy, "distance": np.zeros(100)}).y[1] > -20


def test_a_near_cutoff_widens_the_frame_and_a_far_one_does_not():
    near, far = (ReferenceLine("x", at, "cutoff", "") for at in (15, 1e6))
    both = window(funnel(), near, far)
    assert (both.holds(near), both.holds(far)) == (True, False)


def test_variants_share_a_scale_unless_their_scores_are_far_apart():
    def two(depth):
        return windows(FUNNEL, [([points(FUNNEL, funnel(depth=d))], []) for d in (-100, depth)])

    assert two(-95)[0] == two(-95)[1]
    assert two(-26_000)[0].y[0] > -110


def test_thinning_keeps_the_lowest_scores():
    rows = points(FUNNEL, funnel(100_000))
    kept = thinned(FUNNEL, rows)
    assert len(kept.y) == MAX_POINTS
    assert np.array_equal(np.sort(kept.y)[:500], np.sort(rows.y)[:500])


def test_thinning_keeps_a_prediction_that_is_off_the_trend():
    x = np.linspace(0, 10, 100_000)
    y = x + np.random.default_rng(1).normal(0, 0.1, len(x))
    y[50_000] = 7.0
    assert 7.0 in thinned(PAIRS, Points(x, y)).y


def test_the_names_of_close_points_neither_overlap_nor_leave_the_plot():
    boxes = list(label_boxes(["first", "second", "third"], [(0.5, 0.5), (0.55, 0.5), (0.98, 0.5)]))
    for left, right in itertools.combinations(sorted(boxes), 2):
        assert left[2] <= right[0] or left[3] <= right[1] or right[3] <= left[1]
    assert max(box[2] for box in boxes) <= 1


def test_a_long_curve_is_thinned_and_keeps_a_spike_of_one_row():
    x, y = np.linspace(0, 1, 100_000), np.zeros(100_000)
    y[31_415] = 1
    axes = Axes(Axis("", (0, 1)), Axis("", (0, 1)))
    spots = outline(axes, x, y)
    assert len(spots) < 600
    assert spots == sorted(spots)
    assert axes.spots([x[31_415]], [1])[0] in spots
