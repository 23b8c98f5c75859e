"""The command to type next, which is added to a result's reason and to each of its findings."""

import shlex
from collections.abc import Iterator
from typing import Literal

from benchwarden.result.acceptance_rules import (
    Values,
    files_to_accept,
    has_mixed_units,
    unacceptable_values,
)
from benchwarden.result.comparison import Comparison
from benchwarden.result.finding import Finding, Kind
from benchwarden.result.model import Result
from benchwarden.result.ranked_findings import as_findings, place_of, rank_result, state_of
from benchwarden.result.state import Outcome, State

DEFAULT_OUT = "benchwarden-results"
REPLAY_OUT = "benchwarden-replay"
IN_ARTIFACT = "results"
"""The run's folder in a workflow's artifact."""
WITH_ARTIFACT = "with the results artifact unpacked in your checkout"
FULL_LABEL = "full comparison"
"""Adding it to a pull request makes the action run as `--full` does."""

Workflow = Literal["action", "app"]
"""What started a run on GitHub, whose reader has only the pull request and the artifact."""

Step = tuple[str, str]
"""The words that lead to a command, and the command."""


def with_next_steps(
    result: Result, out: str = DEFAULT_OUT, workflow: Workflow | None = None
) -> Result:
    """Add the findings, and unless it is green the next command. `out` is the run's folder."""
    out = IN_ARTIFACT if workflow else out
    result = with_findings(with_failure_replays(result, out, bool(workflow)), out)
    deciding = next(_deciding(result), None)
    stuck = unacceptable_values(result)
    steps = _steps(deciding, result, out, stuck) if deciding and result.state.exit_code else []
    if workflow:
        steps = [_on_github(step, result, workflow) for step in steps]
    advice = "".join(f" {words}, run `{command}`." for words, command in steps)
    replay, comparison = _replay(result, out), result.comparison
    comparison = comparison and with_replays(comparison, replay, f"{replay} --base", bool(workflow))
    return result.model_copy(update={"reason": result.reason + advice, "comparison": comparison})


def with_replays(
    comparison: Comparison, head: str, base: str, needs_artifact: bool = False
) -> Comparison:
    """Complete each side's `replay` command with the first seed that differs."""
    if not (first := comparison.first_difference) or first.seed is None:
        return comparison
    commands = (f"{head} --seed {first.seed}", f"{base} --seed {first.seed}")
    first = first.model_copy(update={"commands": commands, "needs_artifact": needs_artifact})
    return comparison.model_copy(update={"first_difference": first})


def with_failure_replays(
    result: Result, out: str = DEFAULT_OUT, needs_artifact: bool = False
) -> Result:
    """Give each cause of failed samples the command that runs its first sample again."""
    replay, where = _replay(result, out), {"needs_artifact": needs_artifact}
    causes = [
        each.model_copy(update={"command": f"{replay} --seed {each.first.seed}", **where})
        for each in result.failure_causes
    ]
    return result.model_copy(update={"failure_causes": causes})


def _on_github(step: Step, result: Result, workflow: Workflow) -> Step:
    words, command = step
    if command.startswith(("benchwarden accept ", "benchwarden replay ")):
        return f"{words}, {WITH_ARTIFACT}", command
    if command.endswith(" --full") and workflow == "action":
        return f"To accept it, first add the label '{FULL_LABEL}'. To measure it by hand", command
    if result.state is State.ERROR and not result.bisection:
        return f"{words}, have GitHub run it again or, by hand", command
    return step


def with_findings(result: Result, out: str = DEFAULT_OUT) -> Result:
    if not result.state.has_verdict or (result.run.debug and not result.state.exit_code):
        return result
    found = rank_result(result)
    findings = list(as_findings(found))
    if result.state.exit_code and state_of(found) is not result.state:
        kinds = {State.FAILED: Kind.FAIL, State.INCONCLUSIVE: Kind.UNDECIDED}
        cause = Finding(kind=kinds.get(result.state, Kind.TECHNICAL), text=result.reason)
        findings = sorted([cause, *findings], key=lambda each: each.kind.rank)
    stuck = unacceptable_values(result)
    for at, finding in enumerate(findings):
        if steps := _steps(finding, result, out, stuck):
            _, command = steps[0]
            findings[at] = finding.model_copy(update={"command": command})
    return result.model_copy(update={"findings": findings})


def _deciding(result: Result) -> Iterator[Finding]:
    """The findings that gave the result its state."""
    return (e for e in result.findings if e.kind is Kind.TECHNICAL or e.kind.state is result.state)


def _steps(finding: Finding, result: Result, out: str, stuck: Values) -> list[Step]:
    if finding.kind in (Kind.TECHNICAL, Kind.FAIL, Kind.NO_VALUE):
        return [_step_to_reproduce(result, out)]
    if finding.kind.state in (None, State.ACCEPTED) or result.bisection:
        return []
    if result.run.targets:
        return [("To judge the whole test", _whole_run(result))]
    if finding.place in stuck and has_mixed_units(stuck[finding.place]):
        return [_step_to_reproduce(result, out)]
    if result.run.base:
        return _against_a_base(finding, result, out, stuck)
    return _without_a_base(finding, result, out)


def _without_a_base(finding: Finding, result: Result, out: str) -> list[Step]:
    bisect = f"{result.command('bisect')} --good REV{_samples_flag(result.run.samples)}"
    find = ("To find the commit, with one that passed as REV", bisect)
    if finding.kind is Kind.MISS:
        return [find]
    if finding.kind is Kind.FILE:
        return [("If that is intended", _accept(result, out)), find]
    if finding.kind is Kind.UNDECIDED and not finding.place and files_to_accept(result):
        return [("If the files are right, to make them the references", _accept(result, out))]
    if finding.kind is Kind.UNDECIDED and not finding.place and result.definition.is_suite:
        return [("To list the cases", result.command("calibrate"))]
    is_stale = any(
        v.outcome is Outcome.UNDECIDED and (v.line or v.cutoff is None) and v.value is not None
        for v in result.metrics
    )
    if _needs_samples(finding, result):
        return [("With more samples", result.command("run"))]
    if finding.place and is_stale:
        calibrate = f"{result.command('calibrate')}{_samples_flag(result.run.samples)}"
        return [("To make cutoffs for these samples", calibrate)]
    return [_step_to_reproduce(result, out)] if finding.place else []


def _needs_samples(finding: Finding, result: Result) -> bool:
    """Whether it is a value whose noise hides whether it is near enough to its reference."""
    undecided = (v for v in result.metrics if v.outcome is Outcome.UNDECIDED and not v.line)
    return finding.kind is Kind.UNDECIDED and any(
        v.reference is not None and place_of(v) == finding.place for v in undecided
    )


def _against_a_base(finding: Finding, result: Result, out: str, stuck: Values) -> list[Step]:
    run, comparison = result.run, result.comparison
    base = str(run.base)[:12]
    again = f"{result.command('run')} --base {base}"
    value = stuck.get(finding.place) if finding.kind in (Kind.MISS, Kind.UNDECIDED) else None
    if value:
        if value.line or value.cutoff is None:
            calibrate = f"{result.command('calibrate')}{_samples_flag(run.samples)}"
            return [("If the code is right, to make new cutoffs", calibrate)]
        return [_step_to_reproduce(result, out)]
    if finding.kind is Kind.UNDECIDED and comparison and comparison.samples_needed:
        return [("With more samples", again + _samples_flag(comparison.samples_needed))]
    steps = [("If that is intended", _accept(result, out))]
    if comparison and comparison.left_open:
        in_full = f"{again}{_samples_flag(run.samples)} --full"
        steps = [("To measure it in full before you accept it", in_full)]
    if finding.kind in (Kind.REGRESSION, Kind.FILE) and run.head and not run.dirty:
        ends = f"--good {base} --bad {run.head[:12]}{_samples_flag(run.samples)}"
        steps.append(("To find the commit", f"{result.command('bisect')} {ends}"))
    return steps


def _whole_run(result: Result) -> str:
    base = f" --base {result.run.base[:12]}" if result.run.base else ""
    return f"{result.command('run')}{base}"


def _replay(result: Result, out: str) -> str:
    # A replay refuses to overwrite the result that it reads.
    elsewhere = f" --out {REPLAY_OUT}-again" if out == REPLAY_OUT else ""
    return f"benchwarden replay {shlex.quote(f'{out}/{result.test}')}{elsewhere}"


def _accept(result: Result, out: str) -> str:
    where = "" if out == DEFAULT_OUT else f" --result {shlex.quote(out)}"
    return f'benchwarden accept {shlex.quote(result.test)}{where} --reason "WHY"'


def _samples_flag(count: int | None) -> str:
    return f" --samples {count}" if count else ""


def _step_to_reproduce(result: Result, out: str) -> Step:
    if result.state is State.ERROR and not result.bisection:
        return "Once that is fixed", _whole_run(result)
    replay = _replay(result, out)
    sample = result.typical_failure
    return "To see it again", f"{replay} --seed {sample.seed}" if sample else replay
