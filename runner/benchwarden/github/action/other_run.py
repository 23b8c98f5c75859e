"""The mode `publish-run`: posting for a run of the workflow that tests, from a second workflow.

The second workflow is the default branch's, and may write even if the first was a fork's.
"""

from dataclasses import replace
from pathlib import Path

from benchwarden.definitions.project import Settings
from benchwarden.errors import UserError
from benchwarden.github import publisher
from benchwarden.github.action import forks
from benchwarden.github.action.plan import APPROVAL_REQUEST, JobPlan
from benchwarden.github.client import Client, parse_settings
from benchwarden.github.context import WorkflowContext, picked_by
from benchwarden.github.job_request import TITLE
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.payloads import ActionsRun, Event, PullRequest
from benchwarden.github.rollup import ROLL_UP
from benchwarden.result.next_steps import FULL_LABEL

_NO_PLAN = (
    "The job 'plan' did not say which tests were asked for: see its log. "
    "Re-run it, or add the label again."
)


def follow(plan: JobPlan, context: WorkflowContext, client: Client) -> JobPlan | None:
    """Post what needs no artifact, or else return the plan for publishing the artifacts."""
    if not context.event.triggered_by:
        raise UserError("the action's mode 'publish-run' needs the event workflow_run.")
    run = client.actions_run(context.event.triggered_by)
    plan.commit, plan.workflow_run, plan.event = run.head_sha, run.id, Event()
    plan.untrusted = run.head_repository != run.repository
    # Events such as pull_request_review run a fork's workflow in the reviewer's name.
    if run.event.startswith("pull_request_"):
        return None
    is_skipped = run.conclusion == "skipped"
    if run.event == "workflow_dispatch" and TITLE.fullmatch(run.display_title):
        print("The App posts its own runs, so this workflow can be deleted.")
        return None
    if not plan.untrusted:
        return plan if run.has_ended and not is_skipped else None
    pulls = forks.pulls_of(run, client) if run.event == "pull_request" else []
    if not pulls:
        print("No pull request has this run's commit as its head, so nothing is posted.")
        return None
    # One branch may be proposed to several targets.
    judged = [_for_fork(plan, run, pull, context, client) for pull in pulls]
    plan, outcome = max(judged, key=lambda each: (each[0].wants_run, not each[1].nothing_asked))
    if not plan.wants_run:
        publisher.publish(outcome, plan.context(context), client)
    elif not run.has_ended:
        publisher.announce(outcome, plan.context(context), client)
    elif is_skipped:
        end_without_tests(plan.context(context), client)
    else:
        return plan
    return None


def end_without_tests(context: WorkflowContext, client: Client) -> None:
    """A labelled commit must keep neither this run's "Running" nor "No tests were asked for"."""
    if client.statuses(context.commit, ROLL_UP):
        publisher.await_label(context, client)


def with_uploaded_plan(plan: JobPlan, folder: Path) -> JobPlan:
    """Add what the other run's job `plan` has uploaded. A fork's can only withhold a verdict."""
    try:
        uploaded = JobPlan.load(folder)
    except (UserError, OSError):
        return plan if plan.untrusted else plan.model_copy(update={"problem": _NO_PLAN})
    if plan.untrusted:
        # The labeller may also have pushed, or added a label that picks no tests.
        said = {"unrelated": uploaded.unrelated, "unapproved": uploaded.unapproved}
        return plan.model_copy(update=said)
    from_github = {"mode", "commit", "workflow_run"}
    return uploaded.model_copy(update=plan.model_dump(include=from_github))


def _for_fork(
    plan: JobPlan, run: ActionsRun, pull: PullRequest, context: WorkflowContext, client: Client
) -> tuple[JobPlan, CommitOutcome]:
    """Plan by the labels alone, and give what to post before or in place of the run's results."""
    plan = plan.model_copy(update={"event": Event(pull_request=pull), "patterns": []})
    outcome = CommitOutcome(plan.commit, run_url=plan.context(context).run_url, request="")
    try:
        if forks.edits_workflow(run, pull, client):
            raise UserError(
                f"This pull request changes {run.path}, so a fork's run of it proves nothing. "
                "Push the commit to a branch of this repository."
            )
        events = client.events(pull.number)
        # Without labels the settings need not be read, and a mistake in them blocks nobody.
        was_labelled = pull.labels or any(each.label for each in events)
        settings = parse_settings(client.settings()) if was_labelled else Settings()
        names = {FULL_LABEL, *(name.casefold() for name in settings.labels)}
        added = forks.labels_behind(run, events, names)
        approval = next((e for e in added[::-1] if forks.approves(e, run, events, client)), None)
        if approval and picked_by(pull.labels, settings.labels):
            plan.event = Event(action="labeled", pull_request=pull, label=approval.label)
            plan.pick_tests(plan.context(context), settings)
        elif added or picked_by(pull.labels, settings.labels):
            outcome = replace(outcome, unapproved=APPROVAL_REQUEST)
    except UserError as error:
        plan.problem = str(error)
        outcome = replace(outcome, problems=(plan.problem,))
    return plan, plan.announcement(context) if plan.wants_run else outcome
