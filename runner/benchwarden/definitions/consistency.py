"""Mistakes that show only when a test's files are read together.

They are refused before anything runs, since each would waste the run or pass by omission.
"""

from collections.abc import Iterator
from itertools import chain
from math import isfinite

from benchwarden.definitions.command import (
    SAMPLE_PLACEHOLDERS,
    STEP_PLACEHOLDERS,
    Slip,
    parse_command,
)
from benchwarden.definitions.cutoff_review import cutoff_mistakes
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.metrics import Metric, underlying
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import MAX_SAMPLES, MAX_VALUES
from benchwarden.definitions.scripts import Stage
from benchwarden.definitions.targets import Named
from benchwarden.errors import UserError
from benchwarden.tables.numbers import parse_number
from benchwarden.words import suggestion


def refuse_mistakes(test: Definition, project: Project) -> None:
    slips = (error for slip, error in placeholder_slips(test, project) if is_certain(slip))
    metrics = chain.from_iterable(_metric_mistakes(test, each) for each in test.metrics.values())
    for mistake in chain(_plan_mistakes(test), slips, metrics, cutoff_mistakes(test)):
        raise mistake


def placeholder_slips(test: Definition, project: Project) -> Iterator[tuple[Slip, UserError]]:
    data = [f"data.{name}" for name in test.keys.data]
    of_samples = [*SAMPLE_PLACEHOLDERS, *data, *parameter_names(test)]
    commands = [("command", test.keys.command, of_samples)]
    commands += [("build", test.keys.build, [*STEP_PLACEHOLDERS, *data])]
    commands += [("install", each, ["source", "test"]) for each in test.keys.install or ()]
    for key, text, known in commands:
        file = test.file if (key,) in test.file.lines else project.file
        for slip in parse_command(text or "").slips(known):
            yield slip, file.error(describe_slip(slip), key)


def describe_slip(slip: Slip) -> str:
    if slip.meant:
        mend = f"Did you mean {{{slip.meant}}}? To keep the braces, put a space inside them."
    elif slip.name.startswith("data."):
        mend = f"Declare it in test.yml: `data: {{{slip.name[5:]}: {{version: 1}}}}`."
    else:
        mend = "It stays as typed. If it is a parameter, give it to the targets or the variants."
    return f"{{{slip.name}}} is not a placeholder. {mend}"


def parameter_names(test: Definition) -> list[str]:
    return list(dict.fromkeys([*_names(test.variants), *_names(test.targets)]))


def metrics_per_cell(test: Definition) -> int:
    """The measured metrics that have a value for each target."""
    return sum(bool(each.measure) and not each.over for each in test.metrics.values())


def is_certain(slip: Slip) -> bool:
    return slip.name.startswith("data.") or (slip.meant is not None and not slip.quoted)


def too_many_samples(test: Definition) -> str | None:
    planned = len(test.targets) * len(test.variants) * test.keys.samples
    if planned <= MAX_SAMPLES:
        return None
    return f"{planned:,} samples are over the limit of {MAX_SAMPLES:,}."


def _names(named: Named) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(named.values()))


def _plan_mistakes(test: Definition) -> Iterator[UserError]:
    error = test.file.error
    if not (test.keys.command or "").strip() and not test.scripts:
        yield error("nothing to run. Give the test a 'command', or numbered scripts.", "command")
    if problem := too_many_samples(test):
        yield error(f"{problem} Split the test, or let one sample write many rows.", "samples")
    if (values := len(test.targets) * len(test.variants) * metrics_per_cell(test)) > MAX_VALUES:
        problem = f"{values:,} values of metrics are over the limit of {MAX_VALUES:,}."
        yield error(f"{problem} Split the test, or use fewer metrics.", "metrics")
    for name in _names(test.variants).keys() & _names(test.targets).keys():
        yield error(f"'{name}' is a parameter of targets and variants. Rename one.", "variants")
    if test.replaces(Stage.SUBMIT):
        return
    for name in parse_command(test.keys.command or "").names & set(parameter_names(test)):
        if name in SAMPLE_PLACEHOLDERS:
            yield error(f"{{{name}}} is built in. Give the parameter another name.", "command")
        elif lacking := _lacking(test, name):
            yield error(f"the command uses {{{name}}}, but '{lacking}' has none.", "command")


def _lacking(test: Definition, parameter: str) -> str | None:
    """A target or variant without a parameter that others have."""
    named = test.variants if parameter in _names(test.variants) else test.targets
    return next((name for name, given in named.items() if parameter not in given), None)


def _metric_mistakes(test: Definition, metric: Metric) -> Iterator[UserError]:
    def error(problem: str, *key: str) -> UserError:
        return test.file.error(f"metric '{metric.name}': {problem}", "metrics", metric.name, *key)

    parameters = parameter_names(test)
    for key, name in (("by", metric.by), ("reference", metric.reference)):
        if not isinstance(name, str):
            continue
        if name not in parameters:
            yield error(f"'{name}' is not a parameter. {suggestion(name, parameters)}", key)
        elif lacking := _lacking(test, name):
            yield error(f"'{lacking}' has no parameter '{name}'.", key)
    if isinstance(metric.reference, str) and (problem := _reference_problem(test, metric)):
        yield error(problem, "reference")
    if metric.over == "targets" and not test.scripts_see_samples:
        known = [name for name, other in test.metrics.items() if not other.over]
        known += [*parameters, "target", "variant"]
        for name in chain.from_iterable(underlying(c, test.derived) for c in metric.columns):
            if name not in known:
                problem = "over targets, the columns are the other metrics and the parameters"
                yield error(f"{problem}, not '{name}'. {suggestion(name, known)}")


def _reference_problem(test: Definition, metric: Metric) -> str | None:
    name = str(metric.reference)
    of_group: dict[tuple[str, str], float] = {}
    for variant in test.variants:
        for target in test.targets:
            given = test.parameters(variant, target)
            if (number := parse_number(str(given[name]))) is None or not isfinite(number):
                return f"'{name}' of '{target}' must be a number, not '{given[name]}'."
            group = (variant, str(given[metric.by]) if metric.by else "")
            if metric.over and of_group.setdefault(group, number) != number:
                return f"its targets differ in '{name}', so it has no single reference."
    return None
