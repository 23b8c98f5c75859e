"""Where to write each point's name, so that names cover neither each other nor a point."""

from collections.abc import Iterator, Sequence

Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""

# In fractions of a plot's width and height.
_LETTER, _LINE, _GAP = 0.026, 0.065, 0.02


def places(labels: Sequence[str], spots: Sequence[tuple[float, float]]) -> Iterator[Box]:
    """For each point, the box beside it that overlaps least. Spots are fractions of the plot."""
    taken = [(x - _GAP, y - _GAP, x + _GAP, y + _GAP) for x, y in spots]
    for label, (x, y) in zip(labels, spots, strict=True):
        width = _LETTER * len(label)
        boxes = [
            (left, bottom, left + width, bottom + _LINE)
            for bottom in (y - _LINE / 2, y + _GAP / 2, y - _GAP / 2 - _LINE)
            for left in (x + _GAP, x - _GAP - width)
        ]
        taken.append(min(boxes, key=lambda box: _cost(box, taken)))
        yield taken[-1]


def _cost(box: Box, taken: Sequence[Box]) -> float:
    cut_off = _overlap(box, box) - _overlap(box, (0, 0, 1.04, 1.04))
    return round(3 * cut_off + sum(_overlap(box, other) for other in taken), 6)


def _overlap(one: Box, other: Box) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    return max(width, 0) * max(height, 0)
