from xml.etree import ElementTree

import pytest

from benchwarden.report.html.history_chart import Point, history_chart
from benchwarden.report.styles import CHANGE_STYLES

REGRESSED = CHANGE_STYLES["regressed"]


def chart(*points, title="pnear"):
    return ElementTree.fromstring(history_chart(title, points))


def texts(svg, tag):
    return [each.text for each in svg.findall(f".//{{*}}{tag}")]


def test_values_intervals_and_cutoffs_share_one_scale():
    svg = chart(Point("a", 1, (0, 2), (0.0,)), Point("b", 2, cutoffs=(1.0,)))
    one, two = (float(each.get("cy")) for each in svg.findall("{*}circle"))
    cutoffs = [float(each.get("y1")) for each in svg.findall("{*}line[@stroke-dasharray]")]
    assert two < one
    assert cutoffs == [one + (one - two), one]
    assert svg.find(".//{*}path").get("d").endswith(f" {cutoffs[0]}V{two}")


def test_a_mark_has_a_symbol_and_words_even_without_a_value():
    svg = chart(Point("a", 1), Point("b", None, mark=REGRESSED))
    assert "✗" in texts(svg, "text")
    assert "b: regressed" in texts(svg, "title")


def test_a_long_history_stays_small_and_keeps_its_dip_and_its_mark():
    points = [Point(f"c{n}", 0.9, mark=REGRESSED if n == 777 else None) for n in range(50_000)]
    points[31_234] = Point("dip", 0.125)
    assert len(history_chart("pnear", points)) < 10_000
    assert {"0.125", "✗", "c0", "c49999"} <= set(texts(chart(*points), "text"))


@pytest.mark.parametrize("values", [[], [None], [0.0], [3, 3], [-1.7e308, 1.7e308]])
def test_any_values_give_a_chart_without_nan(values):
    drawn = history_chart("pnear", [Point("a", each) for each in values])
    assert ElementTree.fromstring(drawn).get("aria-label") == "pnear"
    assert "nan" not in drawn


def test_labels_stay_text():
    name = '"><script>\x00'
    svg = chart(Point(name, 1), title=name)
    assert svg.get("aria-label") == '"><script>\ufffd'
    assert svg.find(".//{*}script") is None
