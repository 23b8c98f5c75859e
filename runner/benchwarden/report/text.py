"""Users' text, cut to a length that a page has room for, and numbers in few digits."""

import math

from benchwarden.words import figure


def beginning(text: str, limit: int = 200) -> str:
    left_out = len(text) - limit
    return f"{text[:limit]}… ({left_out:,} more characters)" if left_out > 30 else text


def ending(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"…{text[-limit:]}"


def rough(number: float) -> str:
    """The number in three significant digits, for estimates."""
    return figure(float(f"{number:.3g}"))


def signed(number: float) -> str:
    return f"+{rough(number)}" if number > 0 else rough(number)


def difference(base: float, head: float) -> float:
    """Head minus base, or zero if they differ only by rounding error."""
    return 0.0 if math.isclose(base, head, rel_tol=1e-12) else head - base


def percent(share: float) -> str:
    """'1%', '0.25%', '99.7%'. Only certainty is 100%."""
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{100 * share:.{3 if share >= 0.99 else 2}g}%"


def cpu_time(hours: float) -> str:
    if 0 < hours < 0.001:
        return "under 0.001"
    if hours >= 100:
        return f"{hours:,.0f}"
    return f"{hours:.1f}" if hours >= 1 else f"{hours:.2g}"
