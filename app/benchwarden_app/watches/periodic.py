"""The pass over all that is watched, after every change of the queue and every repair."""

from datetime import timedelta

from benchwarden_app.store.watches import Breakage
from benchwarden_app.watches import breakages, messages, notifications, rolling, sync
from benchwarden_app.work import Work

_LONGEST_SILENCE = timedelta(days=1)
_BETWEEN_REMINDERS = timedelta(days=7)


def tend(work: Work) -> None:
    """The task 'watch'. It asks nothing of GitHub."""
    for branch in (outdated := sync.outdated(work)):
        work.soon("survey", branch=branch)
    for breakage in breakages.unended(work):
        _escalate(work, breakage)
    rolling.give_way(work)
    rolling.fill(work, outdated)


def _escalate(work: Work, breakage: Breakage) -> None:
    """Each step adds its people to those who are told. After the last, all hear of it weekly."""
    age = work.now - breakage.since
    limits = {step: timedelta(seconds=seconds) for step, seconds in work.settings.escalate}
    people = notifications.circles(work, breakage)
    due = [step for step, limit in limits.items() if age >= limit and people[step]]
    if (weeks := (age - max(limits.values())) // _BETWEEN_REMINDERS) > 0:
        due.append(f"reminder {weeks}")
    if new := [step for step in due if step not in breakage.escalated]:
        breakage.escalated, breakage.announced = [*breakage.escalated, *new], True
        notifications.tell_of(work, breakage, messages.still_red(work, breakage))
    elif age >= _LONGEST_SILENCE:
        breakages.announce(work, breakage)
