"""The head is judged by the base's tolerances, directions, cutoffs and allowances.

So a change cannot loosen its own test. An edit that these rules cannot undo leaves something
unjudged, and has to be accepted.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from filecmp import cmp
from pathlib import Path

from benchwarden.definitions.cutoffs.comments import calibrated_samples
from benchwarden.definitions.cutoffs.limits import worse_sides
from benchwarden.definitions.cutoffs.table import bare_name
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.metrics import TOLERANCE, Metric, with_sources
from benchwarden.definitions.schema import ROWS
from benchwarden.file_patterns import matches
from benchwarden.science.bounds import Amount
from benchwarden.tables.text import read_text


def under_base_rules(head: Definition, base: Definition) -> Definition:
    """The head's test as it is judged. The cutoffs of both apply."""
    before = _metrics_of(base, head)
    metrics = {n: _judged(metric, before.get(n), head, base) for n, metric in head.metrics.items()}
    targets = max(len(head.targets), 1)
    fewest = min((head, base), key=lambda test: test.keys.allowed_misses.count_of(targets))
    rules = {
        "allowed_misses": fewest.keys.allowed_misses,
        "ignore": [name for name in head.keys.ignore if name in base.keys.ignore],
        "max_samples": max(head.max_samples, base.with_samples(head.keys.samples).max_samples),
    }
    keys = head.keys.model_copy(update=rules)
    # Cutoffs hold for the samples and the measure that they were made for.
    redefined = {
        name
        for name, old in before.items()
        if name not in head.metrics or _is_redefined(old, head, base)
    }
    is_added = head.targets.keys() - base.targets.keys() if base.keys.targets else set()
    newly_muted = head.muted - base.muted - is_added
    return replace(
        head,
        metrics=metrics,
        keys=keys,
        base=base,
        muted=head.muted - newly_muted,
        newly_muted=newly_muted,
        redefined=frozenset(redefined | _outdated_cutoffs(base, head)),
    )


def overruled(head: Definition, judged: Definition) -> Iterator[str]:
    for name, metric in head.metrics.items():
        if _tolerances_differ(metric, judged.metrics[name]):
            yield f"the tolerance of {name}"
        if metric.better != judged.metrics[name].better:
            yield f"the direction of {name}"
    for pattern, keys in judged.base.keys.files.items() if judged.base else ():
        if head.keys.files.get(pattern, keys) != keys:
            yield f"the comparison of {pattern}"
    differs = {
        "the muted targets": judged.newly_muted,
        "allowed_misses": head.keys.allowed_misses != judged.keys.allowed_misses,
        "max_samples": head.max_samples != judged.max_samples,
        "the ignored columns": set(head.keys.ignore) - {ROWS, *judged.keys.ignore},
        "the number of rows": judged.compares_rows and not head.compares_rows,
    }
    yield from (rule for rule, is_overruled in differs.items() if is_overruled)


def unjudged(head: Definition, base: Definition) -> Iterator[str]:
    """Describe each edit in words that follow "This change". Acceptances store these words."""
    if head.targets:
        kept = head.targets.keys() | head.left_out
        yield from (f"drops the target {name}" for name in base.targets if name not in kept)
    yield from (f"drops the variant {name}" for name in base.variants if name not in head.variants)
    newly_expected = head.expected_failures - base.expected_failures
    yield from (f"lets the target {name} fail" for name in base.targets if name in newly_expected)
    yield from _metric_edits(head, base)
    yield from _script_edits(head, base)
    yield from (f"stops comparing {pattern}" for pattern in _dropped_files(head, base))
    yield from (f"takes {name} out of under_test" for name in _no_longer_under_test(head, base))
    old, new = base.keys, head.keys
    if head.declared_samples < base.declared_samples:
        yield f"lowers samples from {base.declared_samples} to {head.declared_samples}"
    if old.model and new.model and new.model.permissive and not old.model.permissive:
        yield "makes the checks of the model permissive"
    if old.deterministic and not new.deterministic:
        yield "drops `deterministic: true`"
    if new.resample != old.resample:
        yield f"changes resample from {old.resample} to {new.resample}"


def _dropped_files(head: Definition, base: Definition) -> Iterator[str]:
    """The base's patterns whose files the head may no longer collect."""
    for old in base.keys.files:
        is_one_name = set(old).isdisjoint("*?[")
        if not any(new == old or (is_one_name and matches(new, old)) for new in head.keys.files):
            yield old


def _metrics_of(base: Definition, head: Definition) -> dict[str, Metric]:
    """The base's metrics, plus those that its scripts may record and only the head declares."""
    undeclared = [n for n, m in head.metrics.items() if not m.measure and n not in base.metrics]
    if not (undeclared and base.scripts_may_give_numbers):
        return base.metrics
    adds_a_script = {each.name for each in head.scripts} - {each.name for each in base.scripts}
    code = "".join(read_text(script.path) for script in base.scripts)
    return base.metrics | {n: Metric(n) for n in undeclared if n in code or not adds_a_script}


def _outdated_cutoffs(base: Definition, head: Definition) -> set[str]:
    """The metrics whose cutoffs on the base do not hold for the head's number of samples."""
    made_for, samples = calibrated_samples(base.cutoffs), head.declared_samples
    if made_for is None or made_for == samples:
        return set()
    limits = base.limits()
    # More samples only narrow the scatter, unless the measure grows with their number.
    steady = {n for n, m in base.metrics.items() if m.measure and not m.measure.depends_on_size}
    bounded = {*limits.columns, *map(bare_name, limits.unused)}
    return bounded - steady if samples > made_for else bounded


def _no_longer_under_test(head: Definition, base: Definition) -> Iterator[str]:
    """Edited files that both sides would now take from the head."""
    if base.keys.under_test == head.keys.under_test:
        return
    for old in sorted(base.folder.rglob("*")):
        name = old.relative_to(base.folder).as_posix()
        new = head.folder / name
        is_shared = base.is_under_test(name) and not head.is_under_test(name)
        if is_shared and old.is_file() and new.is_file() and not cmp(old, new, shallow=False):
            yield name


def _judged(metric: Metric, old: Metric | None, head: Definition, base: Definition) -> Metric:
    if old is None or not _judges(old) or _is_redefined(old, head, base):
        return metric
    # Saying which way is better is how a move of unknown direction gets its verdict.
    better = metric.better if old.better in ("unknown", "none") else old.better
    if metric.better not in (better, "none", "unknown"):
        better = "same"  # a loss by either direction counts
    is_exact = head.keys.deterministic and base.keys.deterministic

    def tighter(new: Amount | None, before: Amount | None) -> Amount | None:
        return new if _is_tighter(new, before, is_exact) else before

    tolerances = {}
    for cell in (*metric.tolerances, *old.tolerances):
        new, before = metric.tolerance_at(*cell), old.tolerance_at(*cell)
        is_added = old.tolerances and not old.lists_tolerance(*cell)
        tolerances[cell] = new if is_added else tighter(new, before)
    tolerance = metric.tolerance if old.tolerances else tighter(metric.tolerance, old.tolerance)
    return replace(metric, better=better, tolerance=tolerance, tolerances=tolerances)


def _judges(metric: Metric) -> bool:
    """Whether a comparison or its reference judges it, even if it has no cutoffs."""
    return metric.better != "none" or metric.must_agree


def _is_tighter(new: Amount | None, old: Amount | None, is_exact: bool) -> bool:
    """In a noisy test a tolerance must be ruled out, so none or 0 is not always stricter."""
    if old is None:
        return is_exact and new is not None and not new.of(1)
    if new is None:
        return is_exact and bool(old.of(1))
    return new.never_exceeds(old) and (is_exact or bool(new.of(1)))


def _tolerances_differ(own: Metric, judged: Metric) -> bool:
    if not own.tolerances:
        return any(
            each != own.tolerance for each in (judged.tolerance, *judged.tolerances.values())
        )
    return any(judged.tolerance_at(*cell) != each for cell, each in own.tolerances.items())


def _metric_edits(head: Definition, base: Definition) -> Iterator[str]:
    limits = base.limits()
    is_raised = head.declared_samples > base.declared_samples
    outdated = _outdated_cutoffs(base, head) if is_raised else set()
    before = _metrics_of(base, head)
    judged = {name for name, old in before.items() if _judges(old) or limits.sides(old)}
    for summary in [before[name] for name in judged if before[name].over == "targets"]:
        judged |= summary.inputs(base.derived)
    for name, old in before.items():
        if name not in judged:
            continue
        if (new := head.metrics.get(name)) is None:
            yield f"drops the metric {name}"
        elif _is_redefined(old, head, base):
            yield f"redefines the metric {name}"
        elif old.better == "unknown" and new.better == "none":
            yield f"stops judging the metric {name}"
        elif name in outdated and limits.sides(old) - worse_sides(old):
            yield f"raises samples beyond those that the cutoffs of {name} were made for"


def _is_redefined(old: Metric, head: Definition, base: Definition) -> bool:
    new = head.metrics[old.name]
    if _signature(old, base) != _signature(new, head):
        return True
    named = (old.reference, old.uncertainty, old.by)
    used = old.inputs(base.derived) | {name for name in named if isinstance(name, str)}
    used |= set(_measure_parameters(old).values())
    tables = ((base.targets, head.targets), (base.variants, head.variants))
    return any(
        parameters.get(name) != now[key].get(name)
        for before, now in tables
        for key, parameters in before.items()
        if key in now
        for name in used
    )


def _measure_parameters(metric: Metric) -> dict[str, str]:
    return {key: name for key, name in metric.parameters.items() if key != TOLERANCE}


def _signature(metric: Metric, test: Definition) -> object:
    """Everything that defines the metric's value, in a form that can be compared."""
    is_custom = metric.custom_keys is not None
    names = with_sources(test.derived if is_custom else metric.all_columns, test.derived)
    formulas = {n: "".join(test.keys.columns[n].split()) for n in names if n in test.derived}
    info = metric.info().model_dump(exclude={"better", TOLERANCE, "by_target"})
    info["parameters"] = _measure_parameters(metric)
    file = test.folder / str(info["measure"]).rpartition(":")[0]
    # Both sides are read as the head says, so an edit of `read` could point away from a loss.
    names_its_columns = metric.measure and not is_custom and not test.scripts_may_add_rows
    columns = with_sources([*metric.all_columns, metric.by or ""], test.derived)
    read = test.keys.read.affecting(columns if names_its_columns else None)
    return info, formulas, is_custom and code_of(file), read


def _script_edits(head: Definition, base: Definition) -> Iterator[str]:
    """A script may choose the targets, make the numbers, or fail the test."""
    if head.replaces(Stage.SUBMIT) and not base.replaces(Stage.SUBMIT):
        yield "lets a script choose the samples"
    if any(map(base.may_judge, base.scripts)) and head.keys.read != base.keys.read:
        yield "edits `read`, which makes the rows that its scripts see"
    now = {script.name: script for script in head.scripts}
    for script in filter(base.may_judge, base.scripts):
        if script.name not in now:
            yield f"drops the script {script.name}"
        elif code_of(script.path) != code_of(now[script.name].path):
            yield f"edits the script {script.name}"


def code_of(file: Path) -> object:
    """The file's code without comments and layout, in a form that can be compared."""
    text = read_text(file)
    if file.suffix.lower() == ".py":
        try:
            return ast.dump(ast.parse(text))
        except (SyntaxError, ValueError, RecursionError):
            pass  # it may be for a newer Python than this one
    lines = map(str.strip, text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]
