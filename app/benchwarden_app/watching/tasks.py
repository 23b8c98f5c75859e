"""The handlers of this package, by the kind of task."""

from collections.abc import Callable

from benchwarden_app.watching import accepting, bisecting, judging, survey, telling, tending

WATCHING: dict[str, Callable[..., None]] = {
    "accepted": accepting.take_in,
    "blame": bisecting.blame,
    "conclude": bisecting.conclude,
    "judge": judging.judge,
    "mention": telling.comment_on_commit,
    "ran": judging.after_run,
    "survey": survey.survey,
    "untested": judging.untested,
    "watch": tending.tend,
}
