"""Mistakes that show only when a test's files are read together.

They are refused before anything runs, since each would waste the run or pass by omission.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations
from math import isfinite

from benchwarden.definitions.command import (
    PREPARE_PLACEHOLDERS,
    SAMPLE_PLACEHOLDERS,
    STEP_PLACEHOLDERS,
    Typo,
    parse_command,
)
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.environment import environment_file
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.files.targets import Named
from benchwarden.definitions.metrics import Metric, metric_error, underlying
from benchwarden.definitions.project import Project
from benchwarden.definitions.reading import FILE_PLACEHOLDERS
from benchwarden.definitions.schema import MAX_SAMPLES, MAX_VALUES
from benchwarden.definitions.structures import REFERENCE_PLACEHOLDERS
from benchwarden.definitions.validation.cutoffs import cutoff_mistakes
from benchwarden.errors import UserError
from benchwarden.file_patterns import matches
from benchwarden.tables.numbers import parse_number
from benchwarden.words import nearest, suggestion


def refuse_mistakes(test: Definition, project: Project) -> None:
    typos = (error for typo, error in placeholder_typos(test, project) if is_certain(typo))
    metrics = chain.from_iterable(_metric_mistakes(test, each) for each in test.metrics.values())
    plan = chain(
        _plan_mistakes(test),
        _muted_mistakes(test),
        _backslash_mistakes(test),
        _read_mistakes(test),
        _structure_mistakes(test),
        _prepare_mistakes(test),
        _environment_mistakes(test, project),
    )
    if mistake := next(
        chain(plan, _file_mistakes(test), typos, metrics, cutoff_mistakes(test, project)), None
    ):
        raise mistake


def _muted_mistakes(test: Definition) -> Iterator[UserError]:
    for name in sorted(test.muted - test.targets.keys()) if test.keys.targets else ():
        yield test.file.error(
            f"'{name}' is not a target. {suggestion(name, test.targets)}", "muted"
        )
    if test.targets and test.muted >= test.targets.keys():
        yield test.file.error("every target is muted, so the test judges nothing.", "muted")


def _read_mistakes(test: Definition) -> Iterator[UserError]:
    read, known = test.keys.read, [*FILE_PLACEHOLDERS, *parameter_names(test)]
    if read.file and "output" in parse_command(test.keys.command or "").names:
        problem = "the command writes {output}, but `file` is read. Remove one of them."
        yield test.file.error(problem, "read", "file")
    for name in (each for each in read.placeholders if each not in known):
        problem = f"{{{name}}} cannot stand in `file`, whose path starts at the sample's folder."
        yield test.file.error(f"{problem} {suggestion(name, known)}", "read", "file")


def _structure_mistakes(test: Definition) -> Iterator[UserError]:
    if not (keys := test.keys.structures):
        return
    error = test.file.error
    known = [*REFERENCE_PLACEHOLDERS, *_names(test.targets), *(f"data.{n}" for n in test.keys.data)]
    known += ["prepared"] if test.keys.prepare else []
    for name in (each for each in keys.reference_names if each not in known):
        problem = f"{{{name}}} cannot stand in a target's `reference`. {suggestion(name, known)}"
        yield error(problem, "structures", "reference")
    for name in ("output", *STEP_PLACEHOLDERS):
        if f"{{{name}}}" in keys.file:
            problem = (
                f"{{{name}}} cannot stand in `file`, whose path starts at the sample's folder."
            )
            yield error(problem, "structures", "file")
    if not keys.score and test.declared_samples > 1:
        problem = "to choose among the samples, name the column that scores them, as in"
        yield error(f"{problem} `score: energy`.", "structures")


def _environment_mistakes(test: Definition, project: Project) -> Iterator[UserError]:
    named = test.keys.environment
    path = environment_file(named, project.root, test.folder)
    if path and not path.is_file():
        fix = "Its path starts at the project's root."
        if (test.folder / str(named)).is_file():
            fix = f'For the one in the test directory, write "{{test}}/{named}".'
        file = test.file if ("environment",) in test.file.lines else project.file
        yield file.error(f"there is no file {named}. {fix}", "environment")


def _file_mistakes(test: Definition) -> Iterator[UserError]:
    keys, error = test.keys, test.file.error
    if keys.references and not keys.files:
        yield error(
            "'references' is for the files under 'files', and there are none.", "references"
        )
    if keys.references and keys.references not in keys.data:
        hint = suggestion(keys.references, keys.data)
        yield error(f"'references' must name an entry of 'data'. {hint}", "references")
    if not keys.files:
        return
    if keys.model or not keys.command or test.replaces(Stage.SUBMIT):
        yield error("'files' are those that the test's 'command' writes, so it needs one.", "files")
    for earlier, later in combinations(keys.files, 2):
        if matches(earlier, later) and not ("**" in later and "**" not in earlier):
            problem = (
                f"'{earlier}' already matches the files of '{later}', so its keys would count."
            )
            yield error(f"{problem} Put the narrower entry first.", "files", later)
    if not keys.deterministic:
        problem = "'files' are compared element by element, so the test must be deterministic."
        yield error(f"{problem} For noisy results, use 'metrics'.", "deterministic")
    if "seed" in parse_command(keys.command or "").names:
        problem = "{seed} differs in every run, and so would the 'files'."
        yield error(f"{problem} Write a fixed number, or {{sample}}.", "command")


def _backslash_mistakes(test: Definition) -> Iterator[UserError]:
    for key in ("command", "prepare", "build") if test.keys.shell == "pwsh" else ():
        if found := re.search(r"\\(\{[\w.-]+\})", getattr(test.keys, key) or ""):
            problem = f"a backslash keeps {found[1]} from being filled in. Write /{found[1]}."
            yield test.file.error(problem, key)


def placeholder_typos(test: Definition, project: Project) -> Iterator[tuple[Typo, UserError]]:
    data = [f"data.{name}" for name in test.keys.data]
    of_samples = [*SAMPLE_PLACEHOLDERS, *data, *parameter_names(test)]
    of_samples += ["prepared"] if test.keys.prepare else []
    commands = [("command", test.keys.command, of_samples)]
    commands += [
        ("prepare", test.keys.prepare, [*PREPARE_PLACEHOLDERS, *data, *_names(test.targets)])
    ]
    commands += [("build", test.keys.build, [*STEP_PLACEHOLDERS, *data])]
    commands += [("install", each, ["source", "test"]) for each in test.keys.install or ()]
    for key, text, known in commands:
        file = test.file if (key,) in test.file.lines else project.file
        for typo in parse_command(text or "").typos(known):
            yield typo, file.error(describe_typo(typo), key)


def describe_typo(typo: Typo) -> str:
    if typo.name == "prepared":
        fix = "Add `prepare`, the command that fills that folder."
    elif typo.meant:
        fix = f"Did you mean {{{typo.meant}}}? To keep the braces, put a space inside them."
    elif typo.name.startswith("data."):
        fix = f"Declare it in test.yml: `data: {{{typo.name[5:]}: {{version: 1}}}}`."
    else:
        fix = "It stays as typed. If it is a parameter, give it to the targets or the variants."
    return f"{{{typo.name}}} is not a placeholder. {fix}"


def parameter_names(test: Definition) -> list[str]:
    return list(dict.fromkeys([*_names(test.variants), *_names(test.targets)]))


def metrics_per_cell(test: Definition) -> int:
    """The number of measured metrics that have a value for each target."""
    return sum(bool(each.measure) and not each.over for each in test.metrics.values())


def is_certain(typo: Typo) -> bool:
    is_near = typo.meant is not None or typo.name == "prepared"
    return typo.name.startswith("data.") or (is_near and not typo.quoted)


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


def _prepare_mistakes(test: Definition) -> Iterator[UserError]:
    error = test.file.error
    if not test.keys.prepare:
        if test.keys.prepare_resources:
            yield error("'prepare_resources' needs a `prepare` command.", "prepare_resources")
        return
    if not test.targets:
        yield error("'prepare' runs for each target. Add 'targets' or a 'command'.", "prepare")
    if "prepared" in parameter_names(test):
        yield error("{prepared} is built in. Give the parameter another name.", "prepare")
    of_samples = {*SAMPLE_PLACEHOLDERS, *_names(test.variants)}.difference(PREPARE_PLACEHOLDERS)
    for name in sorted(parse_command(test.keys.prepare).names):
        if name in of_samples:
            problem = f"'prepare' runs once for each target and is cached, so it has no {{{name}}}."
            yield error(f"{problem} Use that in the command.", "prepare")
        elif name in _names(test.targets) and (lacking := _lacking(test, name)):
            yield error(f"'prepare' uses {{{name}}}, but '{lacking}' has none.", "prepare")


def _lacking(test: Definition, parameter: str) -> str | None:
    """Find a target or a variant that lacks a parameter that others have."""
    named = test.variants if parameter in _names(test.variants) else test.targets
    return next((name for name, given in named.items() if parameter not in given), None)


def _metric_mistakes(test: Definition, metric: Metric) -> Iterator[UserError]:
    error = partial(metric_error, test.file, metric.name)
    parameters = parameter_names(test)
    of_reference = (metric.reference, metric.uncertainty)
    for key, name in (("by", metric.by), *(("reference", each) for each in of_reference)):
        if not isinstance(name, str):
            continue
        if key == "by" and metric.is_by_column and not nearest(name, parameters, similarity=0.8):
            continue
        if name not in parameters:
            yield error(f"'{name}' is not a parameter. {suggestion(name, parameters)}", key)
        elif lacking := _lacking(test, name):
            yield error(f"'{lacking}' has no parameter '{name}'.", key)
    for problem in _reference_problems(test, metric):
        yield error(problem, "reference")
    if metric.over == "targets":
        yield from _mistakes_over_targets(test, metric)
    is_known = test.targets and not (test.scripts_see_samples or metric.is_by_column)
    groups = (test.groups(metric, variant, test.targets) for variant in test.variants)
    if metric.where and is_known and not any(groups):
        yield error("no target that is judged meets 'where', so it measures nothing.", "where")


def _mistakes_over_targets(test: Definition, metric: Metric) -> Iterator[UserError]:
    error, parameters = partial(metric_error, test.file, metric.name), parameter_names(test)
    if metric.where:
        for name in chain.from_iterable(underlying(n, test.derived) for n in metric.where.names):
            if name not in parameters or _lacking(test, name):
                problem = "over targets, 'where' can use only parameters that all targets have"
                yield error(f"{problem}, not '{name}'.", "where")
    if not test.scripts_see_samples:
        known = [name for name, other in test.metrics.items() if not other.over]
        known += [*parameters, "target", "variant"]
        for name in chain.from_iterable(underlying(c, test.derived) for c in metric.columns):
            if name not in known:
                problem = "over targets, the columns are the other metrics and the parameters"
                yield error(f"{problem}, not '{name}'. {suggestion(name, known)}")


def _reference_problems(test: Definition, metric: Metric) -> Iterator[str]:
    for name in (metric.reference, metric.uncertainty):
        if isinstance(name, str) and (problem := _reference_problem(test, metric, name)):
            yield problem
    if (variant := metric.reference_variant) is None:
        return
    if variant not in test.variants:
        hint = suggestion(variant, test.variants) if test.keys.variants else "Add 'variants'."
        yield f"'{variant}' is not a variant. {hint}"
    elif len(test.variants) == 1:
        yield f"there is no other variant to agree with '{variant}'."


def _reference_problem(test: Definition, metric: Metric, name: str) -> str | None:
    of_group: dict[tuple[str, str], float] = {}
    for variant in test.variants:
        for target in test.targets:
            given = test.parameters(variant, target)
            if (number := parse_number(str(given[name]))) is None or not isfinite(number):
                return f"'{name}' of '{target}' must be a number, not '{given[name]}'."
            group = (variant, str(given.get(metric.by or "", "")))
            if metric.over and of_group.setdefault(group, number) != number:
                return f"its targets differ in '{name}', so it has no single reference."
    return None
