"""The state of many tests in a few words."""

from collections import Counter
from collections.abc import Sequence

from benchwarden.report.states import GREY, STATE_LOOKS, Look
from benchwarden.result.state import State
from benchwarden_app.dashboard.rendering import render
from benchwarden_app.dashboard.shapes import ACCEPTED, NOT_RUN, Standing

_LETTER, _PADDING = 6.6, 14
"""In pixels."""
_NONE = Look("not watched", "○", GREY)
_GRAVEST_FIRST = [
    *(STATE_LOOKS[state] for state in State if state is not State.PASSED),
    *(NOT_RUN, ACCEPTED, STATE_LOOKS[State.PASSED]),
]


def tally(tests: Sequence[Standing]) -> list[tuple[Look, int]]:
    counts = Counter(each.look for each in tests)
    return [(look, counts[look]) for look in _GRAVEST_FIRST if look in counts]


def badge(subject: str, tests: Sequence[Standing]) -> str:
    """It says `passed` only if every test has."""
    look, count = next(iter(tally(tests)), (_NONE, 0))
    share = f"{count} of {len(tests)} " if count < len(tests) else ""
    texts = [subject[:60], f"{look.symbol} {share}{look.label.lower()}"]
    left, right = (round(_LETTER * len(text) + _PADDING) for text in texts)
    return render("badge.svg", texts=texts, left=left, right=right, padding=_PADDING, look=look)
