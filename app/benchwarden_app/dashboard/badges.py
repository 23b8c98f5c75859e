"""Status badges, and counts of tests by state."""

from collections import Counter
from collections.abc import Sequence

from benchwarden.report.styles import GREY, STATE_STYLES, StatusStyle
from benchwarden.result.state import State
from benchwarden_app.dashboard.queries.schemas import NOT_RUN, WatchStatus
from benchwarden_app.dashboard.renderer import render

_LETTER, _PADDING = 6.6, 14
"""The widths of a letter and of the padding, in pixels."""
_NONE = StatusStyle("not watched", "○", GREY)
_BEST = (State.ACCEPTED, State.PASSED)
_WORST_FIRST = [
    *(STATE_STYLES[state] for state in State if state not in _BEST),
    NOT_RUN,
    *(STATE_STYLES[state] for state in _BEST),
]


def tally(tests: Sequence[WatchStatus]) -> list[tuple[StatusStyle, int]]:
    counts = Counter(each.style for each in tests)
    return [(style, counts[style]) for style in _WORST_FIRST if style in counts]


def badge(subject: str, tests: Sequence[WatchStatus]) -> str:
    """An SVG badge with the worst state. It says `passed` only if every test has passed."""
    style, count = next(iter(tally(tests)), (_NONE, 0))
    share = f"{count} of {len(tests)} " if count < len(tests) else ""
    texts = [subject[:60], f"{style.symbol} {share}{style.label.lower()}"]
    left, right = (round(_LETTER * len(text) + _PADDING) for text in texts)
    return render("badge.svg", texts=texts, left=left, right=right, padding=_PADDING, style=style)
