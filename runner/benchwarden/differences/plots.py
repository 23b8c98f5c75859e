"""The values around the worst one, thinned to what a plot can show."""

import math
from typing import Literal

import numpy as np

from benchwarden.arrays.array import Array, Values
from benchwarden.differences.tally import Index
from benchwarden.result.base import Model

_WINDOW = 1 << 20  # the most values that are read for a plot
_POINTS = 600
_PIXELS = 120
_FEWEST_FOR_A_MAP = 5  # a narrower array holds columns, such as x, y and z

Numbers = list[float | None]
"""None stands for a value that is masked or not finite."""


class Profile(Model):
    kind: Literal["profile"] = "profile"
    name: str
    axis: str
    x: list[float]
    base: Numbers
    head: Numbers
    worst: int
    """Its position in the lists."""


class Map(Model):
    kind: Literal["map"] = "map"
    name: str
    axes: tuple[str, str]
    rows: tuple[int, int]
    columns: tuple[int, int]
    """The first index that is shown on each axis, and the one after the last."""
    difference: list[Numbers]
    """Head minus base. A pixel for several values has the largest of their differences."""
    worst: tuple[int, int]


Plot = Profile | Map


def plot_of(base: Array, head: Array, worst: Index, axis: Array | None = None) -> Plot | None:
    """A map of the plane through the worst value, or else the profile along the longest axis."""
    if not {base.dtype.kind, head.dtype.kind} <= set("biufc") or head.size < 2:
        return None
    wide = [at for at, length in enumerate(head.shape) if length >= _FEWEST_FOR_A_MAP]
    shown = wide[-2:] or [int(np.argmax(head.shape))]
    box = [slice(at, at + 1) for at in worst]
    for at in shown:
        box[at] = _around(worst[at], head.shape[at], round(_WINDOW ** (1 / len(shown))))
    shape = [box[at].stop - box[at].start for at in shown]
    old, new = (_real(each.read(tuple(box))).reshape(shape) for each in (base, head))
    labels = head.dimensions or [
        f"index {at}" if worst[1:] else "index" for at in range(len(worst))
    ]
    cut = ", ".join(":" if at in shown else str(index) for at, index in enumerate(worst))
    name = f"{head.name}[{cut}]" if len(shown) < len(worst) else head.name
    name = f"|{name or 'value'}|" if head.dtype.kind == "c" else name or "value"
    if len(shown) == 2:
        down, across = shown
        return Map(
            name=name,
            axes=(labels[down], labels[across]),
            rows=(box[down].start, box[down].stop),
            columns=(box[across].start, box[across].stop),
            difference=list(map(_listed, _pixels(_pixels(_gaps(old, new)).T).T)),
            worst=(worst[down], worst[across]),
        )
    along, label = box[shown[0]], labels[shown[0]]
    x: Values = np.arange(along.start, along.stop)
    if axis and shown == [0] and axis.dtype.kind in "iuf":
        steps = np.diff(own := _real(axis.read((along,))))
        x, label = (own, axis.name) if (steps > 0).all() or (steps < 0).all() else (x, label)
    return profile_of(name, label, x, old, new, worst[shown[0]] - along.start)


def profile_of(name: str, axis: str, x: Values, base: Values, head: Values, worst: int) -> Profile:
    """Of each stretch of a long profile, the point that differs most is kept."""
    gaps = np.nan_to_num(np.abs(_gaps(base, head)), nan=np.inf)
    step = math.ceil(len(x) / _POINTS)
    largest = (at + int(gaps[at : at + step].argmax()) for at in range(0, len(x), step))
    kept = sorted({worst, *largest})
    return Profile(
        name=name,
        axis=axis,
        x=x[kept].tolist(),
        base=_listed(base[kept]),
        head=_listed(head[kept]),
        worst=kept.index(worst),
    )


def _around(at: int, length: int, size: int) -> slice:
    start = max(0, min(at - size // 2, length - size))
    return slice(start, min(start + size, length))


def _real(values: Values) -> Values:
    data = np.asarray(values)
    with np.errstate(all="ignore"):
        real = (np.abs(data) if data.dtype.kind == "c" else data).astype(float)
    return np.where(np.ma.getmaskarray(values) | ~np.isfinite(real), np.nan, real)


def _gaps(base: Values, head: Values) -> Values:
    """Head minus base. It is NaN where only one side has a number."""
    with np.errstate(all="ignore"):
        return np.where(np.isnan(base) & np.isnan(head), 0, head - base)


def _pixels(gaps: Values) -> Values:
    """Thin the rows, keeping the largest difference of each group of them."""
    starts = np.arange(0, len(gaps), math.ceil(len(gaps) / _PIXELS))
    high, low = np.maximum.reduceat(gaps, starts), np.minimum.reduceat(gaps, starts)
    return np.where(high > -low, high, low)


def _listed(values: Values) -> Numbers:
    return [each if abs(each) < 1e300 else None for each in values.tolist()]
