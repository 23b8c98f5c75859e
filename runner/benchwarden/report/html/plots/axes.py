"""A plot's two axes: their ticks and labels, and where a number lies between them."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import count
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from benchwarden.report.html.plots import shapes
from benchwarden.report.html.plots.points import Span
from benchwarden.report.html.plots.shapes import Spot
from benchwarden.report.styles import RULE
from benchwarden.science.frame import Numbers

WIDTH, HEIGHT = 300, 200
"""The size of a plot in pixels, without its title and key."""
TICK_SIZE = 10

_TOP, _BOTTOM, _RIGHT = 8, HEIGHT - 36, WIDTH - 14
_ROW_HEIGHT = 24

Tick = tuple[float, str]


class Axis(NamedTuple):
    label: str
    span: Span
    ticks: Sequence[Tick] | None = None
    """Round numbers are chosen if these are None."""
    is_count: bool = False


class Axes:
    def __init__(self, x: Axis, y: Axis):
        if not all(0 < abs(high - low) < math.inf for low, high in (x.span, y.span)):
            raise ValueError("its numbers do not fit on an axis")
        self._x, self._y = x, y
        self._y_ticks = _ticks(y, _BOTTOM - _TOP, lambda _: _ROW_HEIGHT)
        widest = max((shapes.width_of(label, TICK_SIZE) for _, label in self._y_ticks), default=0)
        self.left = max(44.0, (32 if y.label else 16) + widest)
        self.width, self.height = _RIGHT - self.left, _BOTTOM - _TOP

    def across(self, numbers: ArrayLike) -> Numbers:
        return self.left + self.width * _share(numbers, self._x.span)

    def down(self, numbers: ArrayLike) -> Numbers:
        return _BOTTOM - self.height * _share(numbers, self._y.span)

    def spots(self, x: ArrayLike, y: ArrayLike) -> list[Spot]:
        """Where these points are drawn. One beyond an axis lies on its end."""
        return list(zip(self.across(x).tolist(), self.down(y).tolist(), strict=True))

    def frame(self) -> Iterator[Markup]:
        corner = [(self.left, _TOP), (self.left, _BOTTOM), (_RIGHT, _BOTTOM)]
        yield shapes.line(corner, stroke=RULE)
        for at, label in _ticks(self._x, self.width, room_across):
            x = float(self.across(at))
            yield shapes.line([(x, _BOTTOM), (x, _BOTTOM + 4)], stroke=RULE)
            inside = min(x, WIDTH - shapes.width_of(label, TICK_SIZE) / 2)
            yield shapes.text(label, inside, _BOTTOM + 15, "middle", font_size=TICK_SIZE)
        size = min(TICK_SIZE, self.height / (len(self._y_ticks) or 1))
        for at, label in self._y_ticks:
            y = float(self.down(at))
            yield shapes.line([(self.left - 4, y), (self.left, y)], stroke=RULE)
            yield shapes.text(label, self.left - 6, y + size / 3, "end", font_size=size)
        label = shapes.shortened(self._x.label, self.width)
        yield shapes.text(label, self.left + self.width / 2, HEIGHT - 6, "middle")
        if label := shapes.shortened(self._y.label, self.height + 10):
            yield shapes.text(label, -(_TOP + _BOTTOM) / 2, 19, "middle", transform="rotate(-90)")


def _share(numbers: ArrayLike, span: Span) -> Numbers:
    share: Numbers = np.clip((np.asarray(numbers, float) - span[0]) / (span[1] - span[0]), 0, 1)
    return share


def room_across(label: str) -> float:
    return max(32, shapes.width_of(label, TICK_SIZE) + 14)


def _ticks(axis: Axis, length: float, room: Callable[[str], float]) -> Sequence[Tick]:
    return round_ticks(axis.span, length, room, axis.is_count) if axis.ticks is None else axis.ticks


def round_ticks(
    span: Span, length: float, room: Callable[[str], float], whole: bool = False
) -> list[Tick]:
    """Multiples of the least 1, 2 or 5 times a power of ten that gives each label its `room`."""
    low, high = map(Decimal, span)
    finest = (high - low).adjusted() - 1
    powers = count(max(finest, 0) if whole else finest)
    ticks: list[Tick] = []
    for step in (Decimal(digit).scaleb(power) for power in powers for digit in (1, 2, 5)):
        places = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(places) < 2 and ticks:
            break
        is_plain = step >= Decimal("1e-5") or max(-low, high) >= Decimal("0.01")
        ticks = [(float(at), _label(at, is_plain and max(-low, high) < 10**7)) for at in places]
        if all(room(label) <= length * float(step / (high - low)) for _, label in ticks):
            return ticks
    # One tick would give no scale, so the outermost of the finer ones stay.
    return [ticks[0], ticks[-1]]


def _label(number: Decimal, is_plain: bool) -> str:
    label = f"{number:f}" if is_plain else f"{number.normalize():e}" if number else "0"
    return label.replace("e+", "e").replace("-", "−")
