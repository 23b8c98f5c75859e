"""The plots that a test declares, and the funnel of a metric that keeps the best rows."""

import numpy as np
import pytest

from benchwarden.report.html.plots.points import Points, curves
from benchwarden.report.html.plots.views import views
from benchwarden.result.model import MetricInfo
from tests.support.pages import Page


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"column": "rmsd", "top": 1, "score": "e"}, ("funnel", "rmsd", "e")),
        ({"column": "I_rms", "top": 1, "score": "e"}, ("funnel", "I_rms", "e")),
        ({"column": "terms", "top": 1, "score": "e"}, ("distribution", "terms", None)),
        ({"column": "rmsd"}, ("distribution", "rmsd", None)),
    ],
)
def test_a_score_and_an_rmsd_make_a_funnel(options, expected):
    [view] = views([MetricInfo(name="m", measure="mean", options=options)])
    assert (view.kind, view.x, view.y) == expected


@pytest.mark.parametrize(
    ("samples", "expected"), [([0, 0, 1, 1], [[1, 0], [2, 3]]), ([0, 1, 2, 3], [[1, 2, 0, 3]])]
)
def test_a_series_has_a_curve_for_each_sample_in_the_order_of_x(samples, expected):
    x = np.array([3.0, 1, 2, 4])
    assert [list(rows) for rows in curves(Points(x, x, samples=np.array(samples)))] == expected


@pytest.mark.slow
def test_declared_plots_show_both_sides_and_never_change_the_verdict(project):
    project.write("p.sh", r"printf 't,e\n1,5\n2,6\n3,\n'")
    project.add_test("""
        targets: {a: {h: 1}, b: {h: 2}}
        command: bash {source}/p.sh
        deterministic: true
        metrics: {n: {measure: max, column: t, better: same}}
        plots:
          <Energy>: {x: t, y: e, kind: series}
          Steps: {x: h, y: n, over: targets}
          Typo: {x: t, y: ee, over: rows}
    """)
    assert project.run("--base", project.commit()).returncode == 0
    page = Page((project.out / "t/index.html").read_text())
    drawn = [each["alt"] for each in page.images() if not each["alt"].startswith("Distribution")]
    assert drawn == [
        *(f"<Energy>: {target} {side}" for target in "ab" for side in ("base", "head")),
        *("Steps: ALL base", "Steps: ALL head"),
    ]
    assert "This plot could not be drawn: no column 'ee'" in page.text
