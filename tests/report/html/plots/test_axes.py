import numpy as np
import pytest

from benchwarden.report.html.plots.axes import Axes, Axis, room_across, round_ticks


@pytest.mark.parametrize(
    ("span", "labels"),
    [
        ((-0.4, 10.4), "0 2 4 6 8 10"),
        ((0.095, 0.31), "0.10 0.15 0.20 0.25 0.30"),
        ((-26_012.356, -26_012.324), "−26012.35 −26012.34 −26012.33"),
        ((-1.1e-12, 4.2e-12), "0 2e−12 4e−12"),
        ((1e8, 5.5e8), "1e8 2e8 3e8 4e8 5e8"),
    ],
)
def test_ticks_are_round_numbers(span, labels):
    assert [label for _, label in round_ticks(span, 240, room_across)] == labels.split()


def test_any_span_has_two_ticks_or_more_whose_labels_say_where_they_are():
    random = np.random.default_rng(5)
    for _ in range(500):
        low = random.choice([-1, 1]) * 10 ** random.uniform(-290, 290)
        low = low if random.random() < 0.5 else random.normal(0, 100)
        high = low + abs(low) * 10 ** random.uniform(-9, 3)
        ticks = round_ticks((low, high), 200, room_across)
        assert len(set(ticks)) == len(ticks) >= 2
        for at, label in ticks:
            assert low <= at == float(label.replace("−", "-")) <= high


def test_a_point_lies_where_the_axes_say():
    axes = Axes(Axis("x", (10, 20)), Axis("y", (-4, 0)))
    (left, bottom), (x, y), (right, top) = axes.spots([10, 12, 20], [-4, -1, 0])
    assert left < right and top < bottom
    assert ((x - left) / (right - left), (bottom - y) / (bottom - top)) == pytest.approx(
        (0.2, 0.75)
    )
