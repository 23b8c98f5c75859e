"""How each state looks. A colour never stands alone: a symbol and a label go with it."""

from dataclasses import dataclass

from benchwarden.result.comparison import Judgement
from benchwarden.result.finding import Kind
from benchwarden.result.model import Result
from benchwarden.result.state import Outcome, State


@dataclass(frozen=True)
class Colour:
    name: str
    ink: str
    """For text and lines; readable on white and on `wash`."""
    wash: str


GREEN = Colour("green", "#17702f", "#e9f6ec")
RED = Colour("red", "#c01527", "#fdecec")
GREY = Colour("grey", "#555e68", "#eff1f4")
BLUE = Colour("blue", "#0b5cc4", "#e7f1fe")
MAGENTA = Colour("magenta", "#a8128f", "#fceaf8")
ORANGE = Colour("orange", "#b04600", "#ffeedd")
YELLOW = Colour("yellow", "#7d5e00", "#fff7d1")
WHITE = Colour("white", "#555e68", "#ffffff")
COLOURS = (GREEN, RED, GREY, BLUE, MAGENTA, ORANGE, YELLOW, WHITE)


@dataclass(frozen=True)
class Emblem:
    label: str
    symbol: str
    colour: Colour
    meaning: str = ""
    emoji: str = ""
    """Stands for colour and symbol in Markdown, which has no colours."""


STATE_EMBLEMS = {
    State.PASSED: Emblem("Passed", "✓", GREEN, emoji="✅"),
    State.FAILED: Emblem("Failed", "✗", RED, "a scientific failure", "❌"),
    State.ACCEPTED: Emblem("Accepted", "≈", GREY, "an intended change", "☑️"),
    State.MEASURED: Emblem("Measured", "○", GREY, "neither passed nor failed", "⚪"),
    State.INCONCLUSIVE: Emblem("Inconclusive", "?", BLUE, "a person must look", "🔵"),
    State.BUILD_FAILED: Emblem("Build failed", "!", MAGENTA, "a technical failure", "🟣"),
    State.SCRIPT_FAILED: Emblem("Script failed", "!", MAGENTA, "a technical failure", "🟣"),
    State.ERROR: Emblem("Error", "!", ORANGE, "the platform failed, not the code", "🟠"),
    State.CANCELLED: Emblem("Cancelled", "–", GREY, "no verdict", "🚫"),
    State.RUNNING: Emblem("Running", "…", YELLOW, "no verdict yet", "🟡"),
    State.QUEUED: Emblem("Queued", "…", WHITE, "no verdict yet", "⏳"),
}

FINDING_EMBLEMS: dict[Judgement | None, Emblem] = {
    "regressed": Emblem("regressed", "✗", RED),
    "inconclusive": Emblem("inconclusive", "?", BLUE),
    "accepted": Emblem("accepted", "≈", YELLOW),
    "improved": Emblem("improved", "★", GREEN),
    "unchanged": Emblem("unchanged", "✓", GREY),
    None: Emblem("not judged", "", GREY),
}
"""From the one that most needs a look."""

KIND_EMBLEMS = {
    Kind.TECHNICAL: Emblem("technical failure", "!", MAGENTA),
    Kind.NO_BASE: Emblem("no base", "?", BLUE),
    Kind.EDIT: Emblem("edit", "?", BLUE),
    Kind.FAIL: Emblem("failure", "✗", RED),
    Kind.NO_VALUE: Emblem("no value", "✗", RED),
    Kind.REGRESSION: Emblem("regression", "✗", RED),
    Kind.MISS: Emblem("missed cutoff", "✗", RED),
    Kind.UNDECIDED: Emblem("undecided", "?", BLUE),
    Kind.ACCEPTED: FINDING_EMBLEMS["accepted"],
    Kind.INHERITED: Emblem("inherited", "!", YELLOW),
    Kind.GAIN: Emblem("gain", "★", GREEN),
    Kind.UNNOTICED: Emblem("not ruled out", "○", GREY),
}

_ANSWER_EMBLEMS = {
    "culprit": Emblem("Culprit found", "✗", RED, "bisection", "❌"),
    "range": Emblem("Narrowed to a range", "✗", RED, "bisection", "❌"),
    "no real change": Emblem("No real change", "✓", GREEN, "bisection", "✅"),
    "undecided": Emblem("Undecided", "?", BLUE, "bisection", "🔵"),
}


def emblem_for(named: State | Outcome | Kind) -> Emblem:
    if isinstance(named, Kind):
        return KIND_EMBLEMS[named]
    return OUTCOME_EMBLEMS[named] if isinstance(named, Outcome) else STATE_EMBLEMS[named]


def emblem_of(result: Result) -> Emblem:
    """That of its state; or of its answer, for a bisection that came to its end."""
    cut_short = not result.state.has_verdict or result.state is State.ERROR
    if result.bisection and not cut_short:
        return _ANSWER_EMBLEMS[result.bisection.answer]
    return STATE_EMBLEMS[result.state]


OUTCOME_EMBLEMS = {
    Outcome.MISSED: Emblem("missed", "✗", RED),
    Outcome.MISSING: Emblem("without a value", "✗", RED),
    Outcome.UNDECIDED: Emblem("undecided", "?", BLUE),
    Outcome.ACCEPTED: Emblem("missed, but accepted", "≈", YELLOW),
    Outcome.EXCUSED: Emblem("missed, but allowed", "!", YELLOW),
    Outcome.INHERITED: Emblem(
        "missed, but inherited", "!", YELLOW, "The base misses this cutoff too."
    ),
    Outcome.STOCHASTIC: Emblem("met on the second draw", "↻", YELLOW),
    Outcome.MET: Emblem("met", "✓", GREEN),
    Outcome.NOT_NEEDED: Emblem(
        "not needed",
        "○",
        GREY,
        "The comparison had its answer before all samples ran, and a cutoff needs them all.",
    ),
    Outcome.UNJUDGED: Emblem("not judged", "", GREY),
}
