"""Builds a test's `Result`: before it runs, after it ran, or because a change dropped it."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from benchwarden.definitions.catalog import Dropped
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import is_document
from benchwarden.definitions.files.observers import read_observers
from benchwarden.definitions.validation.advice import verdict_warnings
from benchwarden.errors import UserError, within
from benchwarden.execution.source import digest
from benchwarden.execution.worker.session import this_system
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.machine_failures import retry_warning
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.output.earlier_names import earlier_names
from benchwarden.pipeline.output.environment_info import differences_from_base
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.pipeline.verdicts.failures import (
    CellFailures,
    count_expected,
    failed_keys,
    unexpected_passes,
)
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.base import Model
from benchwarden.result.comparison import DefinitionEdits
from benchwarden.result.failure_causes import failure_causes
from benchwarden.result.model import ALL, DefinitionInfo, EnvironmentInfo, FailedSample, Result
from benchwarden.result.next_steps import with_next_steps
from benchwarden.result.ranked_findings import finding_text, rank, state_of
from benchwarden.result.state import State
from benchwarden.result.versions import listed_versions
from benchwarden.words import counted, listing, sentence, without_addresses

Part = TypeVar("Part", bound=Model)

SHOWN_FAILURES = 100
_FREE_TEXT = {
    *("reason", "findings", "text", "accepted", "warnings"),
    *("problem", "base_problem", "script_failures"),
    *("command", "log", "diff", "subject"),
    *("definition", "comparison", "goalposts", "edits", "bisection", "commits"),
    *("failure_causes", "first", "message", "failed_samples", "failed_step"),
}
"""The keys that hold free text, and the parts that contain such keys. Names are never masked."""


def queued_result(test: Definition, run: RunContext) -> Result:
    """The result of a test that has not run yet."""
    project = run.project
    warnings = [str(within(project.root, each.error)) for each in verdict_warnings(test, project)]
    try:
        observers = {each.who: each.label for each in read_observers(test.folder)}
    except UserError as error:
        observers = {}
        warnings.append(str(within(project.root, error)))
    checksums = run.inputs[test.name]
    # A change to the code under test must not count as an edit, which would reset the history.
    decisive = {n: s for n, s in checksums.items() if not (is_document(n) or test.is_under_test(n))}
    overridden = [test.keys.samples] if test.overridden_samples else []
    fetched = {n: f"sha256:{d.sha256:.12}" for n, d in run.downloads(test).items() if d.sha256}
    definition = DefinitionInfo(
        hash=digest([decisive, test.inherited, *overridden]),
        path=_from_root(test.folder, project.root),
        earlier_names=_earlier_names(test, run),
        cutoffs_file=_from_root(test.cutoffs.path, project.root) if test.cutoffs else None,
        command=test.keys.command,
        scripts=[script.name for script in test.scripts],
        targets=len(test.targets),
        variants=list(test.variants),
        samples=test.keys.samples,
        deterministic=test.keys.deterministic,
        is_suite=test.keys.read.is_suite,
        resample=test.keys.resample,
        metrics=[metric.info() for metric in test.metrics.values()],
        data={name: data.version or fetched.get(name, "") for name, data in test.keys.data.items()},
        observers=list(observers.values()),
    )
    result = Result(
        test=test.name,
        state=State.QUEUED,
        reason="The test has not finished.",
        run=run.info,
        definition=definition,
        warnings=warnings,
    )
    return _for_publishing(result)


def _earlier_names(test: Definition, run: RunContext) -> list[str]:
    """Only a full run of a commit gets into a history, so no other needs to ask git."""
    info, folder = run.info, _from_root(test.folder, run.project.root)
    if not (info.head and folder) or info.dirty or info.debug or run.settings.purpose:
        return []
    return earlier_names(run.checkout, info.head, folder, test.name)


def final_result(
    queued: Result, commit_runs: CommitRuns, verdict: Verdict, seconds: float, out: Path
) -> Result:
    """`out` is the folder that the result goes to, as the user would type it."""
    workspace, journal = commit_runs.head.workspace, commit_runs.head.journal
    by_count = is_sampled_by_count(commit_runs.test)
    differences = differences_from_base(commit_runs)
    versions = f" The environments differ: {listed_versions(differences)}." if differences else ""
    partial = _if_partial(commit_runs)
    ended = {(c.variant, c.target): count for c, count in CellFailures(journal).ended.items()}
    result = queued.model_copy(
        update={
            "state": verdict.state,
            "run": workspace.run.info,
            "reason": verdict.reason + versions + _if_fewer_samples(commit_runs) + partial,
            "definition": _as_run(queued.definition, journal, verdict, by_count),
            "samples": journal.counts if journal.planned else commit_runs.counts,
            "comparison": verdict.comparison,
            "files": verdict.files and verdict.files.comparison,
            "goalposts": verdict.edits,
            "accepted": verdict.accepted,
            "bisection": verdict.bisection,
            "metrics": verdict.values,
            "failure_causes": failure_causes(failed_samples(workspace, journal), ended),
            "failed_samples": list(islice(failed_samples(workspace, journal), SHOWN_FAILURES)),
            "expected_failures": count_expected(journal),
            "failed_step": verdict.failed_step,
            "script_failures": journal.script_failures,
            "unexpected_passes": unexpected_passes(commit_runs.test, journal),
            "warnings": [*queued.warnings, *_retries(commit_runs)],
            "cpu_hours": commit_runs.cpu_hours,
            "wall_seconds": round(seconds, 2),
            "environment": EnvironmentInfo(
                benchwarden=version("benchwarden"),
                system=_systems(commit_runs),
                python=workspace.prepared.version,
                executor=workspace.run.platform.executor,
                packages=workspace.prepared.packages,
                own_packages=workspace.prepared.own_packages,
                image=workspace.prepared.image,
                differences=differences,
            ),
        }
    )
    return _for_publishing(with_next_steps(result, str(out), commit_runs.run.settings.workflow))


def _retries(commit_runs: CommitRuns) -> Iterator[str]:
    if retried := commit_runs.head.journal.retried:
        yield f"{counted(retried, 'sample')} failed in an earlier attempt and ran again."
    if failures := [failure for each in commit_runs for failure in each.journal.machine_failures]:
        yield retry_warning(failures)


def _systems(commit_runs: CommitRuns) -> str:
    """Where the samples ran. It is empty if they ran elsewhere and no worker said where."""
    sampled = [commit_runs.head] if commit_runs.head.journal.planned else list(commit_runs)
    if systems := {system for each in sampled for system in each.journal.systems}:
        return ", ".join(sorted(systems))
    is_here = commit_runs.run.backend.uses_this_machine or not commit_runs.counts.planned
    return this_system() if is_here else ""


def _if_fewer_samples(commit_runs: CommitRuns) -> str:
    samples, declared = commit_runs.test.keys.samples, commit_runs.test.declared_samples
    if samples >= declared or commit_runs.run.settings.debug:
        return ""
    return f" This run has `--samples {samples}`, where the test asks for {declared:,}."


def _if_partial(commit_runs: CommitRuns) -> str:
    run, test = commit_runs.run.info, commit_runs.test
    parts = [f"of the targets {listing(run.targets, limit=3)}"] if run.targets else []
    parts += [f"without the tests {listing(run.excluded, limit=3)}"] if run.excluded else []
    said = f" This is a partial run, {' and '.join(parts)}." if parts else ""
    spanning = [
        name for name, each in test.metrics.items() if not test.judges(each, ALL) and each.over
    ]
    return said + (f" So it does not judge {listing(spanning, limit=3)}." if spanning else "")


def _for_publishing(part: Part) -> Part:
    """A copy without mail addresses, which can occur in programs' output and commit subjects."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cleaned, value))
        if isinstance(value, Model):
            return _for_publishing(value)
        return without_addresses(value) if isinstance(value, str) else value

    return part.model_copy(update={key: cleaned(value) for key, value in part if key in _FREE_TEXT})


def failed_samples(workspace: Workspace, journal: JournalState) -> Iterator[FailedSample]:
    for key in failed_keys(workspace.test, journal):
        planned, outcome = journal.planned[key], journal.outcomes[key]
        yield FailedSample(
            variant=key.variant,
            target=key.target,
            draw=key.draw,
            sample=key.number,
            seed=planned.seed,
            command=workspace.portable_command(key, planned),
            reason=str(outcome.problem),
            log=outcome.log,
            expected=key.target in workspace.test.expected_failures,
        )


def _as_run(
    declared: DefinitionInfo, journal: JournalState, verdict: Verdict, by_count: bool
) -> DefinitionInfo:
    """The definition as it ran, since scripts and debug runs change what test.yml declares."""
    keys = journal.planned.keys()
    cells = dict.fromkeys((each.variant, each.target) for each in keys or verdict.values)
    most = max((key.number for key in keys), default=0)
    # A comparison may go beyond `samples`, but the values rest on the first of them.
    has_extra_samples = verdict.comparison and by_count
    update = {
        "targets": len({target for _, target in cells}),
        "muted": list(verdict.muted),
        "variants": list(dict.fromkeys(variant for variant, _ in cells)),
        "metrics": [metric.info() for metric in verdict.metrics],
        "samples": min(most, declared.samples) if has_extra_samples else most,
    }
    return declared.model_copy(update={name: value for name, value in update.items() if value})


def _from_root(path: Path, root: Path) -> str | None:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else None


def dropped_result(test: Dropped, run: RunContext) -> Result:
    """The result of a test that a change deletes or disables."""
    edits = DefinitionEdits(unjudged=[test.edit])
    accepted = [
        entry.model_copy(update={"reason": without_addresses(entry.reason)})
        for entry in test.accepted
        if test.edit in entry.edits
    ]
    found = rank(edits=edits, accepted=accepted)
    state, edit = state_of(found), finding_text(found[0])
    if state is State.ACCEPTED:
        reason = f"{sentence(accepted[-1].reason)} This is accepted: {edit}"
    else:
        reason = f"{edit} What the base judged there is no longer judged."
    result = Result(
        test=test.name,
        state=state,
        reason=reason,
        run=run.info,
        goalposts=edits,
        accepted=accepted,
    )
    return with_next_steps(result, str(run.settings.out), run.settings.workflow)
