"""The order of convergence of a result y in a step size x.

The order is a limit for small steps, so the finest steps decide. Coarser ones count only while
they show the same order, and finer ones are left out only if their error is rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.printed_digits import last_digit
from benchwarden.words import counted, listing

Exact = Numbers | float | None

_SAME_ORDER = 0.1
_CLEAR_OF_ROUNDING = 10  # times the last printed digit
_ROUND_OFF = 1e-13
_HIGHEST_ORDER = 64.0


class Convergence(NamedTuple):
    """The arrays begin with the coarsest step."""

    steps: Numbers
    errors: Numbers
    """Without an exact answer, the change of y from each step but the last to the next."""
    orders: Numbers
    """The order between each error and the next, down to rounding. NaN where y turns round."""
    asymptotic: range
    """The errors that the order is taken from."""

    @property
    def order(self) -> float:
        return float(self.orders[self.asymptotic.start :].mean())

    def remark(self) -> str | None:
        """Say which steps are outside the asymptotic range."""
        first, stop, said = self.asymptotic.start, self.asymptotic.stop, []
        if first:
            orders = ("none" if math.isnan(each) else f"{each:.2f}" for each in self.orders[:first])
            said.append(
                f"outside the asymptotic range, and left out: {_named(self.steps[:first])} "
                f"(order {listing(orders, limit=4)})"
            )
        if first and len(self.orders) == first + 1:
            said.append("no finer step confirms the order")
        if stop < len(self.errors):
            lost = self.steps[stop - len(self.errors) :]
            said.append(f"lost in rounding, and left out: {_named(lost)}")
        if self.order < 0:
            said.append("the error grows as x shrinks, so if x counts cells, use 1 / x")
        return "; ".join(said) or None


def order(x: Numbers, y: Numbers, exact: Exact) -> float:
    return convergence(x, y, exact).order


def remark(x: Numbers, y: Numbers, exact: Exact) -> str | None:
    return convergence(x, y, exact).remark()


@np.errstate(all="ignore")
def errors_by_step(x: Numbers, y: Numbers, exact: Exact) -> tuple[Numbers, Numbers]:
    """The steps and their signed errors, as in `Convergence`. Rows of one step are averaged."""
    if x.min() <= 0:
        raise Undefined(f"x is a step size and must be above 0, but is {x.min():g} in a row")
    steps, step = np.unique(-x, return_inverse=True)
    means = np.bincount(step, y - (y[0] if exact is None else exact)) / np.bincount(step)
    return -steps, -np.diff(means) if exact is None else means


@np.errstate(all="ignore")
def convergence(x: Numbers, y: Numbers, exact: Exact) -> Convergence:
    steps, errors = errors_by_step(x, y, exact)
    if len(errors) < 2:
        needed = "three, or two and the key 'exact'" if exact is None else "two"
        pool = ". If each target has one, add `over: rows`" if len(steps) == 1 else ""
        raise Undefined(f"x has {counted(len(steps), 'step size')}, and it needs {needed}{pool}")
    sizes = np.abs(errors)
    rounding = _rounding(x, y, sizes)
    stop = int(np.flatnonzero(sizes > rounding).max(initial=-1)) + 1
    if stop < 2:
        raise Undefined("the errors are lost in rounding. Use larger steps, or print more digits")
    if exact is None:
        ratios = errors[: stop - 1] / errors[1:stop]
        orders = np.array([_richardson(steps[at : at + 3], r) for at, r in enumerate(ratios)])
    else:
        orders = np.diff(np.log(sizes[:stop])) / np.diff(np.log(steps[:stop]))
    orders[~np.isfinite(orders)] = math.nan
    if math.isnan(orders[-1]):
        raise Undefined("y does not approach a limit from one side at the finest steps")
    if exact is None and stop < len(sizes) and not sizes[stop]:
        expected = sizes[stop - 1] * (steps[stop] / steps[stop - 1]) ** orders[-1]
        if expected > _CLEAR_OF_ROUNDING * rounding:
            raise Undefined(
                f"y is the same at {_named(steps[stop : stop + 2])}, where it should still move "
                f"by about {expected:.1g}. The program ignores the step, or prints too few digits"
            )
    is_other = ~(np.abs(orders - orders[-1]) <= _SAME_ORDER)
    first = int(np.flatnonzero(is_other).max(initial=-1)) + 1
    return Convergence(steps, sizes, orders, range(first, stop))


def _rounding(x: Numbers, y: Numbers, errors: Numbers) -> float:
    """The largest error that printing or floating-point arithmetic would distort."""
    printed = y[np.unique(x, return_index=True)[1]].tolist()
    digit = min(filter(None, (last_digit(repr(each), each) for each in printed)), default=0.0)
    # If y is itself an error, the size of the solution is unknown, and is taken to be about 1.
    is_an_error = errors[-1] > np.abs(printed[0]) / 2 and errors.max() > 1000 * _ROUND_OFF
    size = max(float(np.abs(printed).min()), 1 if is_an_error else 0)
    return max(_CLEAR_OF_ROUNDING * digit, _ROUND_OFF * size)


def _richardson(steps: Numbers, ratio: float) -> float:
    """The p for which the two changes of step**p have this ratio. It rises with p."""
    if not 0 < ratio < math.inf:
        return math.nan
    coarse, fine = (math.log(each) for each in steps[:2] / steps[1:])
    if math.isclose(coarse, fine, rel_tol=1e-12):
        return math.log(ratio) / fine
    low, high = -_HIGHEST_ORDER, 1.01 * _HIGHEST_ORDER  # so that no midpoint is 0
    while high - low > 1e-12:
        p = (low + high) / 2
        low, high = (p, high) if np.expm1(p * coarse) / -np.expm1(-p * fine) < ratio else (low, p)
    return high


def _named(steps: Numbers) -> str:
    return f"the step{'s' * (len(steps) > 1)} {listing((f'{each:g}' for each in steps), limit=4)}"
