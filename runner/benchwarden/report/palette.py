"""The colours of plots, which the page's key to them shares."""

from benchwarden.report.states import RED

INK = "#1f2630"
RULE = "#8a939e"
POINTS = "#1f6fb5"
BASE = "#66707c"
EARLIER = "#e0982b"
"""The first draw, where there was a second."""
LINE_COLOURS = {"cutoff": RED.ink, "parameter": "#c3cad3", "value": INK}
