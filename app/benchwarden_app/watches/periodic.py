"""The periodic pass over all watches, which also runs after every change of the queue."""

from datetime import timedelta

from benchwarden_app.context import Work
from benchwarden_app.store.watches import Breakage
from benchwarden_app.watches import breakages, messages, notifications, rolling, sync

_LONGEST_SILENCE = timedelta(days=1)
_BETWEEN_REMINDERS = timedelta(days=7)


def check_watches(work: Work) -> None:
    """Escalate breakages, and start or preempt background runs. It does not call GitHub."""
    for branch in (outdated := sync.outdated(work)):
        work.add_task("survey", branch=branch)
    for breakage in breakages.still_open(work):
        _escalate(work, breakage)
    rolling.preempt(work)
    rolling.fill_slots(work, outdated)


def _escalate(work: Work, breakage: Breakage) -> None:
    """Each step adds its people to those notified. After the last, all are reminded weekly."""
    age = work.now - breakage.since
    limits = {step: timedelta(seconds=seconds) for step, seconds in work.settings.escalate}
    people = notifications.escalation_groups(work, breakage)
    due = [step for step, limit in limits.items() if age >= limit and people[step]]
    if (weeks := (age - max(limits.values())) // _BETWEEN_REMINDERS) > 0:
        due.append(f"reminder {weeks}")
    if new := [step for step in due if step not in breakage.escalated]:
        breakage.escalated, breakage.announced = [*breakage.escalated, *new], True
        notifications.notify_of(work, breakage, messages.still_red(work, breakage))
    elif age >= _LONGEST_SILENCE:
        breakages.announce(work, breakage)
