"""The followed metric along a bisection's commits, for the page and as a figure of its own."""

from markupsafe import Markup

from benchwarden.report import bisections
from benchwarden.report.html.history_chart import Point, history_chart
from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.drawings import Body, Caption, Drawing, drawing
from benchwarden.report.styles import StatusStyle
from benchwarden.result.model import Bisection

_WIDTH, _HEIGHT = 640, 170


def bisection_chart(bisection: Bisection) -> Markup | None:
    if all(each.value is None and not each.probability for each in bisection.commits):
        return None
    points = [
        Point(
            commit.sha[: bisections.SHORT_SHA], commit.value, mark=mark, weight=commit.probability
        )
        for commit, mark in zip(bisection.commits, _marks(bisection), strict=True)
    ]
    return history_chart("The commits from the good end to the bad one", points)


def bisection_drawing(bisection: Bisection, chart: Markup, source: str) -> Drawing:
    followed = bisections.followed(bisection)
    key: list[tuple[str | StatusStyle, str]] = [("points", followed)] if followed else []
    key.append(("weight", "probability of being the first bad commit"))
    key += [(mark, mark.label) for mark in dict.fromkeys(_marks(bisection)) if mark]
    subtitle = "From the good end to the bad one"
    caption = Caption(
        followed or "Bisection", subtitle, source, key, [bisections.answer(bisection)]
    )
    marks = shapes.element("svg", chart, x=10, width=_WIDTH - 20, height=_HEIGHT)
    return drawing(caption, Body([marks], _WIDTH, _HEIGHT))


def _marks(bisection: Bisection) -> list[StatusStyle | None]:
    return [next((e for e in styles if e.symbol), None) for styles in bisections.styles(bisection)]
