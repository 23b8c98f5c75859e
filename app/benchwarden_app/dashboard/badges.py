"""The state of many tests in a few words."""

from collections import Counter
from collections.abc import Sequence

from benchwarden.report.states import GREY, STATE_EMBLEMS, Emblem
from benchwarden.result.state import State
from benchwarden_app.dashboard.queries.schemas import NOT_RUN, WatchStatus
from benchwarden_app.dashboard.renderer import render

_LETTER, _PADDING = 6.6, 14
"""In pixels."""
_NONE = Emblem("not watched", "○", GREY)
_BEST = (State.ACCEPTED, State.PASSED)
_GRAVEST_FIRST = [
    *(STATE_EMBLEMS[state] for state in State if state not in _BEST),
    NOT_RUN,
    *(STATE_EMBLEMS[state] for state in _BEST),
]


def tally(tests: Sequence[WatchStatus]) -> list[tuple[Emblem, int]]:
    counts = Counter(each.emblem for each in tests)
    return [(emblem, counts[emblem]) for emblem in _GRAVEST_FIRST if emblem in counts]


def badge(subject: str, tests: Sequence[WatchStatus]) -> str:
    """It says `passed` only if every test has."""
    emblem, count = next(iter(tally(tests)), (_NONE, 0))
    share = f"{count} of {len(tests)} " if count < len(tests) else ""
    texts = [subject[:60], f"{emblem.symbol} {share}{emblem.label.lower()}"]
    left, right = (round(_LETTER * len(text) + _PADDING) for text in texts)
    return render("badge.svg", texts=texts, left=left, right=right, padding=_PADDING, emblem=emblem)
