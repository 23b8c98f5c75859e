"""Labels: who added them, for which commit, and the tests that they ask for."""

from collections.abc import Sequence

from benchwarden.errors import UserError
from benchwarden.github.payloads import IssueEvent
from benchwarden.github.rollup import approval_request
from benchwarden.report.markup import text
from benchwarden_app.context import Work
from benchwarden_app.events.pull_view import PullView
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import matches_any
from benchwarden_app.store.repositories import Approval, Trigger


def handle_new(view: PullView) -> bool:
    """Handle the pull request's labels. False if one is too new to be handled yet."""
    work, pull = view.work, view.pull
    # Without labels the settings need not be read, and a mistake in them blocks nobody.
    if view.info.labels and view.settings_problem:
        view.set_problem(Trigger.LABELS, view.settings_problem)
        return True
    patterns = view.label_patterns
    pull.labels = {name: event for name, event in pull.labels.items() if name in patterns}
    _cancel_unwanted(view, [pattern for each in patterns.values() for pattern in each])
    events = work.github.events(pull.number) if patterns else []
    problems, decided = [], True
    for name in patterns:
        try:
            decided &= _handle_label(view, name, events)
        except UserError as error:
            problems.append(str(error))
    view.set_problem(Trigger.LABELS, " ".join(dict.fromkeys(problems)))
    return decided


def remove(work: Work, pull_request: int, label: str, event: int) -> None:
    """Remove a label, unless it has been added again since the event."""
    added = _last_added(work.github.events(pull_request), label)
    if added and added.label and added.id == event:
        work.github.remove_label(pull_request, added.label.name)


def _cancel_unwanted(view: PullView, patterns: Sequence[str]) -> None:
    """Cancel the runs of labels, unless a remaining label still selects one of their tests."""
    for run in view.runs:
        wanted = any(matches_any(each.test, patterns) for each in run.results)
        if run.label and not wanted:
            runs.cancel(view.work, run, f"The label '{run.label}' was removed.")


def _handle_label(view: PullView, name: str, events: list[IssueEvent]) -> bool:
    work, pull = view.work, view.pull
    added = _last_added(events, name)
    if added is None and not view.is_recent(view.info.updated_at):
        raise UserError(f"GitHub does not say who added the label '{name}'. Remove and add it.")
    if added is None or view.is_too_new(added.created_at):
        return False
    if pull.labels.get(name) == added.id:
        return True
    if not work.github.may_write(added.actor):
        who = f"@{added.actor}" if added.actor else "A deleted account"
        _refuse(view, name, added, f"{who} may not start tests: that takes write permission.")
    elif not view.from_fork or _is_for_this_head(view, name, added, events):
        view.request_tests(view.label_patterns[name], added.actor, name)
    elif added.id > pull.spent_event and view.is_recent(added.created_at):
        return False
    else:
        pull.awaits_approval = True
        _refuse(view, name, added, approval_request(pull.head))
    pull.labels = pull.labels | {name: added.id}
    return True


def _is_for_this_head(
    view: PullView, name: str, added: IssueEvent, events: list[IssueEvent]
) -> bool:
    """Whether a webhook says so, or the commit was the head both before and after the label."""
    pull = view.pull
    if view.work.row(Approval, pull.number, pull.head, name, added.actor):
        return True
    # Only a force push can switch to another commit and back again.
    forced = (each for each in events if each.event == "head_ref_force_pushed")
    return pull.head_seen_at < added.created_at and not any(
        each.created_at > pull.head_seen_at for each in forced
    )


def _refuse(view: PullView, name: str, added: IssueEvent, why: str) -> None:
    work, number = view.work, view.pull.number
    work.add_task("unlabel", pull_request=number, label=name, event=added.id)
    work.add_comment(number, f"label-{added.id}", f"The label *{text(name)}* was removed. {why}")


def _last_added(events: list[IssueEvent], name: str) -> IssueEvent | None:
    """The event that last added the label, or None if it has been removed since."""
    own = [each for each in events if each.label and each.label.name.casefold() == name]
    return own[-1] if own and own[-1].event == "labeled" else None
