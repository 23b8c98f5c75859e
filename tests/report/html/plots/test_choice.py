from itertools import product

from benchwarden.report.html.plots.choice import candidates, in_order_of_need
from benchwarden.report.html.plots.views import views
from benchwarden.report.values import Values
from tests.support.pages import change, comparison, metric, result, value

METRICS = [metric(name, column=name) for name in "xyz"]


def chosen(made, only_flagged=False):
    values = Values(made)
    by_view = [candidates(view, values, only_flagged) for view in views(values.metrics)]
    return [(each.view.x, each.target, *each.variants) for each in in_order_of_need(by_view)]


def test_the_metrics_of_a_green_test_take_turns_with_their_narrowest_margins():
    numbers = product("xyz", range(30))
    values = [value(f"t{n}", 40 - n, name, "v", at_least=10) for name, n in numbers]
    assert chosen(result(values, METRICS))[:6] == [
        (name, target, "v") for target in ("t29", "t28") for name in "xyz"
    ]


def test_many_losses_in_one_metric_leave_a_plot_for_each_other_metric():
    values = [value(f"t{n}", 1, *each) for n in range(30) for each in product("xyz", "vw")]
    losses = [change(f"t{n}", 40, 39 - n, "regressed", "z", variant="w") for n in range(30)]
    assert chosen(result(values, METRICS, comparison=comparison(*losses)), True)[:7] == [
        *(("z", f"t{n}", "w") for n in (29, 28, 27, 26)),
        ("x", "t0", "v", "w"),
        ("y", "t0", "v", "w"),
        ("z", "t25", "w"),
    ]
