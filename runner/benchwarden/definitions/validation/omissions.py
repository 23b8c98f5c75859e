"""Mistakes that would let a test pass although something in it was never run or judged.

They are refused before a new run. Stored results of tests that have them can still be read.
"""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchwarden.definitions.cutoffs.table import REST
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import is_document
from benchwarden.definitions.files.scripts import Script, Stage, looks_numbered
from benchwarden.definitions.validation.cutoffs import named_in_scripts, unused_column
from benchwarden.errors import UserError
from benchwarden.result.model import DEFAULT_VARIANT
from benchwarden.words import listing

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_BUILDS = re.compile("build|compil|make|install", re.IGNORECASE)
_LARGEST_CALLER = 1_000_000
"""A file of more bytes than this is taken for data, which calls no script."""


def omissions(
    test: Definition, needs_cutoffs: bool = True, platform: str | None = None
) -> Iterator[UserError]:
    """Without `needs_cutoffs`, a target may lack them, as it does before a calibration."""
    test = test.on_platform(platform)
    yield from chain(_misnamed_scripts(test), _replaced_stages(test), _decimal_commas(test))
    yield from chain(_unused_columns(test), _all_may_miss(test))
    if needs_cutoffs:
        yield from _uncovered_targets(test, platform)


def _misnamed_scripts(test: Definition) -> Iterator[UserError]:
    files = sorted(path for path in test.folder.iterdir() if path.is_file())
    for path in (each for each in files if looks_numbered(each.name)):
        callers = (each for each in files if each != path and not is_document(each.name))
        is_program = path.stem in {*test.targets, *test.variants}
        if not is_program and not any(path.stem in _code(each) for each in callers):
            yield UserError(
                "this is not run. Name it like 2.analyze.py, or take the number off its name.", path
            )


def _replaced_stages(test: Definition) -> Iterator[UserError]:
    """A script that only prepares must not take the place of the build or of the samples."""

    def error(script: Script, key: str, fix: str) -> UserError:
        name = "0b." + script.name.partition(".")[2]
        return UserError(
            f"a script numbered {script.number} takes the place of '{key}', which would never "
            f"run. To run before the samples, name it {name}. {fix}",
            script.path,
        )

    def of(stage: Stage) -> list[Script]:
        return [script for script in test.scripts if script.replaces(stage)]

    if test.keys.build and not any(_BUILDS.search(each.name) for each in of(Stage.BUILD)):
        for script in of(Stage.BUILD):
            yield error(script, "build", f"If it builds, name it 0.build{script.path.suffix}.")
    if test.keys.command and of(Stage.SUBMIT):
        texts = (script.name + _code(script.path) for script in test.scripts)
        if not any("submit" in text.lower() for text in texts):
            yield error(of(Stage.SUBMIT)[0], "command", "Or let it `submit` the samples.")


def _code(path: Path) -> str:
    """The file's text without its comment lines."""
    if path.stat().st_size > _LARGEST_CALLER:
        return ""
    return re.sub(r"(?m)^[ \t]*#.*", "", path.read_text(encoding="utf-8", errors="replace"))


def _decimal_commas(test: Definition) -> Iterator[UserError]:
    """Refuse a parameter with a decimal comma, since a C program would read 0,5 as 0."""
    for key, named in (("targets", test.targets), ("variants", test.variants)):
        found = {
            word: (name, parameter)
            for name, parameters in named.items()
            for parameter, value in parameters.items()
            for word in ([value] if isinstance(value, str) else value)
            if _DECIMAL_COMMA.fullmatch(word)
        }
        table = getattr(test.keys, key)
        is_in_table = found and isinstance(table, str)
        text = (test.folder / table).read_bytes() if is_in_table else test.file.text.encode()
        quoted = set(re.findall(rb"""["']([-+\deE]+,[-+\deE]+)["']""", text))
        for word, (name, parameter) in found.items():
            if word.encode() not in quoted:
                problem = (
                    f"'{parameter}' of '{name}' would reach the command as {word}. Write "
                    f'{word.replace(",", ".")} if that is one number, or "{word}" if it is two.'
                )
                yield test.file.error(problem, key, name, parameter)


def _unused_columns(test: Definition) -> Iterator[UserError]:
    """If a script mentions the column, only the run can show whether it was recorded."""
    if test.cutoffs:
        for column in test.limits().unused:
            has_numbers = any(column in row.amounts for row in test.cutoffs.rows.values())
            if has_numbers and not named_in_scripts(test, column):
                yield unused_column(test, test.cutoffs, column)


def _all_may_miss(test: Definition) -> Iterator[UserError]:
    if not test.keys.allowed_misses.number or test.scripts_see_samples:
        return
    limits, metrics = test.limits(), [each for each in test.metrics.values() if not each.over]
    for variant in test.variants:
        judged = sum(any(limits.of(m, variant, t, 1) for m in metrics) for t in test.targets)
        if 0 < judged <= test.keys.allowed_misses.count_of(judged):
            problem = "every target may miss its cutoffs, so they judge nothing. Allow fewer."
            yield test.file.error(problem, "allowed_misses")
            return


def _uncovered_targets(test: Definition, platform: str | None) -> Iterator[UserError]:
    """If scripts choose the targets or record the numbers, only the run can show such gaps."""
    if (cutoffs := test.cutoffs) is None:
        return
    names_variants = any(variant != REST for _, variant in cutoffs.rows)
    is_declared = test.keys.targets and (test.keys.variants or not names_variants)
    if test.scripts_see_samples and not is_declared:
        return
    limits = test.limits()
    targets = [each for each in test.targets if each not in test.expected_failures]
    uncovered = dict.fromkeys(
        f"{group} ({variant})" if names_variants and variant != DEFAULT_VARIANT else group
        for metric in test.metrics.values()
        if metric.measure
        for variant in test.variants
        for group in test.groups(metric, variant, targets)
        if limits.lacks_row(metric, variant, group)
    )
    where = flag = ""
    if cutoffs.by_platform.keys() != {REST}:
        where = f" on {platform}" if platform else " without --platform"
        flag = f" --platform {platform}" if platform else ""
    if uncovered:
        yield UserError(
            f"no row covers {listing(uncovered)}{where}, so nothing would judge that. Add a row, "
            f"with - for no cutoff, or run `benchwarden calibrate {test.name}{flag}`.",
            cutoffs.path,
        )
