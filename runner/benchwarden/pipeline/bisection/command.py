"""Runs a bisection, with a run for each commit that it tries, and states its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import first_bad_commit
from benchwarden.pipeline.bisection.changed_files import FileBisector
from benchwarden.pipeline.bisection.commit_samples import CommitSampler
from benchwarden.pipeline.bisection.plan import Bisector
from benchwarden.pipeline.comparison.edits.definition_edits import EditedTest
from benchwarden.pipeline.comparison.stages import CannotRun
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.files.judge import FileJudge
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import BisectedCommit, Bisection
from benchwarden.result.phrases import movement, open_loss
from benchwarden.result.ranked_findings import largest_unnoticed
from benchwarden.result.state import State
from benchwarden.science.bounds import GUARDED, Better

_GUARDS: dict[str, tuple[Better, str]] = {
    "at_least": ("higher", "min"),
    "at_most": ("lower", "max"),
}


def for_bisecting(test: Definition) -> Definition:
    """Make the test show all that can fail it, such as a late script or an undirected bound."""
    limits, metrics = test.limits(), dict(test.metrics)
    for metric in test.metrics.values():
        sides = sorted(limits.sides(metric)) if metric.measure else []
        for side in sides:
            better, prefix = _GUARDS[side]
            if metric.better == "unknown" or better not in GUARDED[metric.better]:
                name = f"{metric.name} ({prefix})"
                metrics[name] = replace(metric, name=name, better=better)
    return replace(test, metrics=metrics, runs_whole=test.scripts_see_samples)


def find_the_commit(history: Sequence[BisectedCommit], runs: CommitRuns) -> Work:
    # As in a run against the good commit, a looser tolerance since then hides no loss.
    edits = EditedTest(runs.commit(history[0].sha))
    test, accepted = edits.judged, edits.accepted
    sampler = CommitSampler(runs, test, history[0].sha, history[-1].sha)
    bisector = Bisector(test, history, sampler, edits.false_alarm)
    runs.interim = bisector.report
    try:
        if test.keys.files:
            files = FileJudge(runs.head.workspace, test, accepted)
            sampler.share_seeds(history[0].sha, history[-1].sha)
            if verdict := (yield from FileBisector(test, history, sampler, files).plan()):
                return replace(verdict, accepted=accepted)
        yield from bisector.plan()
        is_unchanged = bisector.report().answer == "no real change"
        why = (yield from sampler.overlooked()) if is_unchanged else None
    except CannotRun as failure:
        return replace(failure.verdict, bisection=bisector.report())
    found = bisector.report()
    if why:
        found = found.model_copy(update={"answer": "undecided"})
        return Verdict(State.INCONCLUSIVE, why, bisection=found)
    state = State.INCONCLUSIVE if found.answer == "undecided" else State.MEASURED
    return Verdict(state, _reason(found, bisector), accepted=accepted, bisection=found)


def _reason(found: Bisection, bisector: Bisector) -> str:
    if bisector.obstacle:
        return bisector.obstacle
    if found.answer == "no real change":
        if bisector.ends and bisector.ends.verdict == "improved":
            return bisector.ends.reason.replace("This change", "There is no loss. The bad commit")
        if bisector.ends and bisector.ends.verdict == "accepted":
            return bisector.ends.reason.replace("This change", "Nothing broke. The bad commit")
        if bisector.ends and bisector.ends.behaviour == "identical":
            return f"There is no real change between the two commits. {bisector.ends.reason}"
        loss = next(map(open_loss, largest_unnoticed(found.ends)), None)
        excluded = (
            f"That leaves open {loss}, and no more." if loss else "No loss is beyond its tolerance."
        )
        return f"There is no real change between the two commits. {excluded}"
    if bisector.ends and not found.followed:
        return bisector.ends.reason.replace("this change", "the bad commit")
    last = next(each for each in found.commits if each.sha == found.candidates[-1])
    harm = f"Between the ends, {movement(found.followed)}." if found.followed else last.problem
    harm = harm or found.commits[-1].problem
    if found.answer == "undecided":
        return f"No commit stands out: the loss is too small or too gradual to place. {harm}"
    return f"{first_bad_commit(found)} {harm}"
