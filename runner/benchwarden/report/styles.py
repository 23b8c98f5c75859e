"""The label, symbol and colour of each state, outcome and finding, and the colours of plots."""

from dataclasses import dataclass

from benchwarden.result.comparison import Judgement
from benchwarden.result.finding import Kind
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome, State


@dataclass(frozen=True)
class Colour:
    name: str
    ink: str
    """The colour of text and lines. It is readable on white and on `background`."""
    background: str
    dark_ink: str
    dark_background: str
    """The same two for a reader in dark mode."""


GREEN = Colour("green", "#17702f", "#e9f6ec", "#6fd08a", "#15291c")
RED = Colour("red", "#c01527", "#fdecec", "#ff8f8f", "#361a1d")
GREY = Colour("grey", "#555e68", "#eff1f4", "#a4aeb9", "#22282f")
BLUE = Colour("blue", "#0b5cc4", "#e7f1fe", "#7db7ff", "#16263c")
MAGENTA = Colour("magenta", "#a8128f", "#fceaf8", "#f08fe0", "#321a30")
ORANGE = Colour("orange", "#b04600", "#ffeedd", "#ffab66", "#362312")
YELLOW = Colour("yellow", "#7d5e00", "#fff7d1", "#e3c55b", "#2e2811")
WHITE = Colour("white", "#555e68", "#ffffff", "#a4aeb9", "#13171c")
COLOURS = (GREEN, RED, GREY, BLUE, MAGENTA, ORANGE, YELLOW, WHITE)


@dataclass(frozen=True)
class StatusStyle:
    """How a status is shown. The symbol and label are there for those who cannot see the colour."""

    label: str
    symbol: str
    colour: Colour
    meaning: str = ""
    emoji: str = ""
    """It replaces the colour and the symbol in Markdown, which has no colours."""

    @property
    def text(self) -> str:
        return f"{self.symbol} {self.label}".strip()


STATE_STYLES = {
    State.PASSED: StatusStyle("Passed", "✓", GREEN, emoji="✅"),
    State.FAILED: StatusStyle("Failed", "✗", RED, "a scientific failure", "❌"),
    State.ACCEPTED: StatusStyle("Accepted", "≈", GREY, "an intended change", "☑️"),
    State.MEASURED: StatusStyle("Measured", "○", GREY, "neither passed nor failed", "⚪"),
    State.INCONCLUSIVE: StatusStyle("Inconclusive", "?", BLUE, "a person must look", "🔵"),
    State.BUILD_FAILED: StatusStyle("Build failed", "!", MAGENTA, "a technical failure", "🟣"),
    State.SCRIPT_FAILED: StatusStyle("Script failed", "!", MAGENTA, "a technical failure", "🟣"),
    State.ERROR: StatusStyle("Error", "!", ORANGE, "the platform failed, not the code", "🟠"),
    State.CANCELLED: StatusStyle("Cancelled", "–", GREY, "no verdict", "🚫"),
    State.RUNNING: StatusStyle("Running", "…", YELLOW, "no verdict yet", "🟡"),
    State.QUEUED: StatusStyle("Queued", "…", WHITE, "no verdict yet", "⏳"),
}

CHANGE_STYLES: dict[Judgement | None, StatusStyle] = {
    "regressed": StatusStyle("regressed", "✗", RED),
    "inconclusive": StatusStyle("inconclusive", "?", BLUE),
    "accepted": StatusStyle("accepted", "≈", YELLOW),
    "improved": StatusStyle("improved", "★", GREEN),
    "unchanged": StatusStyle("unchanged", "✓", GREY),
    None: StatusStyle("not judged", "", GREY),
}

IDENTICAL = StatusStyle("identical", "=", GREEN)
PROBABLY_WORSE = StatusStyle("probably worse, not proven", "↘", ORANGE)
UNPROVEN_LOSS = StatusStyle("loss not proven", "↘", YELLOW)
NO_SIGN_OF_CHANGE = StatusStyle("no sign of change", "○", GREY)
NO_SIGN_OF_LOSS = StatusStyle("no sign of a loss", "○", GREY)
WITHIN_NOISE = StatusStyle("met, but within noise", "!", YELLOW)

# A number that rests on the samples that did not fail gets no tick.
MET_BY_THE_REST = StatusStyle(
    "met, with failed samples", "!", YELLOW, "The value rests on the samples that did not fail."
)
UNCHANGED_IN_THE_REST = StatusStyle("unchanged, with failed samples", "!", YELLOW)

FINDING_STYLES = {
    Kind.TECHNICAL: StatusStyle("technical failure", "!", MAGENTA),
    Kind.NO_BASE: StatusStyle("no base", "?", BLUE),
    Kind.EDIT: StatusStyle("edit", "?", BLUE),
    Kind.FAIL: StatusStyle("failure", "✗", RED),
    Kind.NO_VALUE: StatusStyle("no value", "✗", RED),
    Kind.FILE: StatusStyle("changed file", "✗", RED),
    Kind.REGRESSION: StatusStyle("regression", "✗", RED),
    Kind.MISS: StatusStyle("missed cutoff", "✗", RED),
    Kind.UNDECIDED: StatusStyle("undecided", "?", BLUE),
    Kind.ACCEPTED: CHANGE_STYLES["accepted"],
    Kind.INHERITED: StatusStyle("inherited", "!", YELLOW),
    Kind.GAIN: StatusStyle("gain", "★", GREEN),
    Kind.UNNOTICED: StatusStyle("not ruled out", "○", GREY),
}

_ANSWER_STYLES = {
    "culprit": StatusStyle("Culprit found", "✗", RED, "bisection", "❌"),
    "range": StatusStyle("Narrowed to a range", "✗", RED, "bisection", "❌"),
    "no real change": StatusStyle("No real change", "✓", GREEN, "bisection", "✅"),
    "undecided": StatusStyle("Undecided", "?", BLUE, "bisection", "🔵"),
}


def style_for(named: State | Outcome | Kind | MetricValue) -> StatusStyle:
    if isinstance(named, MetricValue):
        is_met = named.outcome is Outcome.MET
        return MET_BY_THE_REST if is_met and named.failures else OUTCOME_STYLES[named.outcome]
    if isinstance(named, Kind):
        return FINDING_STYLES[named]
    return OUTCOME_STYLES[named] if isinstance(named, Outcome) else STATE_STYLES[named]


def style_of(result: Result) -> StatusStyle:
    """The style of the result's state, or of the answer if it is a finished bisection."""
    cut_short = not result.state.has_verdict or result.state is State.ERROR
    if result.bisection and not cut_short:
        return _ANSWER_STYLES[result.bisection.answer]
    return STATE_STYLES[result.state]


OUTCOME_STYLES = {
    Outcome.MISSED: StatusStyle("missed", "✗", RED),
    Outcome.MISSING: StatusStyle("without a value", "✗", RED),
    Outcome.UNDECIDED: StatusStyle("undecided", "?", BLUE),
    Outcome.ACCEPTED: StatusStyle("missed, but accepted", "≈", YELLOW),
    Outcome.EXCUSED: StatusStyle("missed, but allowed", "!", YELLOW),
    Outcome.INHERITED: StatusStyle(
        "missed, but inherited", "!", YELLOW, "The base misses this cutoff too."
    ),
    Outcome.STOCHASTIC: StatusStyle("met on the second draw", "↻", YELLOW),
    Outcome.MET: StatusStyle("met", "✓", GREEN),
    Outcome.NOT_NEEDED: StatusStyle(
        "not needed",
        "○",
        GREY,
        "The comparison had its answer before all samples ran, and a cutoff needs them all.",
    ),
    Outcome.UNJUDGED: StatusStyle("not judged", "", GREY),
}

_FLAGS = [
    (CHANGE_STYLES["regressed"], OUTCOME_STYLES[Outcome.MISSED], OUTCOME_STYLES[Outcome.MISSING]),
    (PROBABLY_WORSE,),
    (CHANGE_STYLES["inconclusive"], OUTCOME_STYLES[Outcome.UNDECIDED]),
    (CHANGE_STYLES["accepted"], OUTCOME_STYLES[Outcome.ACCEPTED]),
    *((OUTCOME_STYLES[each],) for each in (Outcome.EXCUSED, Outcome.INHERITED, Outcome.STOCHASTIC)),
    (UNPROVEN_LOSS,),
    (MET_BY_THE_REST, UNCHANGED_IN_THE_REST),
    (CHANGE_STYLES["improved"],),
]
_URGENCY = {style.label: at for at, alike in enumerate(_FLAGS) for style in alike}


def urgency(style: StatusStyle) -> int:
    """A key that sorts the styles of changes and outcomes, the worst first."""
    return _URGENCY.get(style.label, len(_FLAGS))


def is_flag(style: StatusStyle) -> bool:
    """Whether a change or an outcome in this style needs a look."""
    return style.label in _URGENCY


INK = "#1f2630"
RULE = "#8a939e"
POINTS = "#1f6fb5"
BASE = "#66707c"
EARLIER = "#e0982b"
"""The colour of the first draw in a plot that also has a second."""
LINE_COLOURS = {"cutoff": RED.ink, "parameter": "#c3cad3", "value": INK}
STRUCTURE_COLOURS = {"reference": "#aeb6c0", "model": POINTS, "moved": "#e2590b"}
