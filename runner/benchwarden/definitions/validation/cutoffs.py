"""Finding cutoffs that would judge nothing, or that were made for another test."""

import re
from collections.abc import Iterator
from itertools import product

from benchwarden.definitions.cutoffs.comments import calibrated_samples
from benchwarden.definitions.cutoffs.limits import Limits
from benchwarden.definitions.cutoffs.table import REST, Cutoffs, bare_name
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.result.model import ALL
from benchwarden.tables.text import read_text
from benchwarden.words import listing, nearest, suggestion


def cutoff_mistakes(test: Definition, project: Project) -> Iterator[UserError]:
    """If scripts choose the targets or record numbers, only the run can show such mistakes."""
    if (cutoffs := test.cutoffs) is None:
        return
    limits = test.limits()
    # The platforms may be in a settings file that this machine lacks.
    known = {*project.platforms, *project.settings.platforms}
    for name, rows in cutoffs.by_platform.items():
        if name != REST and name not in known and (known or not name):
            problem = (
                f"'{name}' is not a platform. Write * for all. {suggestion(name, sorted(known))}"
            )
            yield UserError(problem, cutoffs.path, min(row.line for row in rows.values()))
    for (_, variant), row in cutoffs.of_all_platforms():
        if variant != REST and variant not in test.variants and not test.replaces(Stage.SUBMIT):
            problem = f"'{variant}' is not a variant. {suggestion(variant, test.variants)}"
            yield UserError(problem, cutoffs.path, row.line)
    if test.scripts_see_samples:
        return
    for column in limits.unused:
        if not is_for_reference(test, limits, column):
            yield unused_column(test, cutoffs, column)
    yield from _unused_cutoffs(test, cutoffs, limits)


def is_for_reference(test: Definition, limits: Limits, column: str) -> bool:
    """Whether a column that bounds no metric is a note for readers, rather than a typo."""
    unbounded = [name for name in test.metrics if name not in limits.columns]
    is_typo = bare_name(column) != column or nearest(column, unbounded, similarity=0.75)
    rows = test.cutoffs.rows.values() if test.cutoffs else ()
    is_awaited = any(column in row.amounts for row in rows) and named_in_scripts(test, column)
    return bool(limits.columns) and not is_typo and not is_awaited


def named_in_scripts(test: Definition, column: str) -> bool:
    """Whether a script mentions the column, and so probably records it."""
    name = re.escape(bare_name(column))
    # Only a whole word counts: `size` is not in `figsize`, but is in printf's `\tsize`.
    word = re.compile(rf"(?:(?<![^\W_])|(?<=\\t)){name}(?![^\W_])", re.IGNORECASE)
    return any(word.search(read_text(script.path)) for script in test.scripts)


def unused_column(test: Definition, cutoffs: Cutoffs, column: str) -> UserError:
    name = bare_name(column)
    hint = suggestion(name, test.metrics) if test.metrics else "Add it to 'metrics' in test.yml."
    if test.metrics and test.scripts_may_give_numbers:
        hint += " If a script records it, add it to 'metrics'."
    problem = f"column '{column}' is no metric, so it judges nothing. {hint} Notes go after a #."
    return UserError(problem, cutoffs.path, cutoffs.header_line)


def undeclared_target(test: Definition) -> UserError | None:
    """Warn of a row for an unknown target. A script may add it, so it cannot be refused yet."""
    if not (test.cutoffs and test.keys.targets and test.scripts_see_samples):
        return None
    known = {REST, ALL, *test.targets}
    for metric, variant in product(test.metrics.values(), test.variants):
        known.update(test.groups(metric, variant, test.targets) if metric.by else ())
    for (target, _), row in test.cutoffs.rows.items():
        if target not in known and (meant := nearest(target, test.targets)):
            problem = f"'{target}' is missed unless a script gives it. Did you mean '{meant}'?"
            return UserError(problem, test.cutoffs.path, row.line)
    return None


def other_samples(test: Definition) -> UserError | None:
    samples = calibrated_samples(test.cutoffs)
    if not test.cutoffs or samples in (None, test.declared_samples):
        return None
    problem = (
        f"these cutoffs hold for `samples: {samples}`, but the test has "
        f"{test.declared_samples}. Make them again with `benchwarden calibrate {test.name}`."
    )
    return UserError(problem, test.cutoffs.path)


def _unused_cutoffs(test: Definition, cutoffs: Cutoffs, limits: Limits) -> Iterator[UserError]:
    reported = {
        name: {group for v in test.variants for group in test.groups(metric, v, test.targets)}
        for name, metric in test.metrics.items()
    }
    known = set(test.targets).union(*reported.values())
    # Only the run can show which values a column has.
    by_column = {name for name, metric in test.metrics.items() if metric.is_by_column}
    for (target, _), row in cutoffs.of_all_platforms():
        if target not in known and target not in (REST, ALL) and not by_column:
            problem = f"'{target}' is not a target of this test. {suggestion(target, known)}"
            yield UserError(problem, cutoffs.path, row.line)
        for name, columns in limits.columns.items():
            if row.amounts.keys().isdisjoint(columns.values()) or target in reported[name]:
                continue
            if name in by_column and target != ALL:
                continue
            if target == REST and (reported[name] != {ALL} or not cutoffs.has_targets):
                continue
            groups = listing(sorted(reported[name]), limit=3) or f"each {test.metrics[name].by}"
            problem = (
                f"'{name}' is measured for {groups}, so its "
                f"cutoff in the row '{target}' judges nothing. Write - here."
            )
            yield UserError(problem, cutoffs.path, row.line)
