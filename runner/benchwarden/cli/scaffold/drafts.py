"""Drafts the files of a new test from its tryout."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from benchwarden.cli.scaffold.written_files import ABSOLUTE, RELATIVE
from benchwarden.definitions.files.observers import is_address
from benchwarden.definitions.files.readme import HEADINGS, read_readme, template
from benchwarden.definitions.validation.advice import Advice
from benchwarden.differences.rule import Rule
from benchwarden.errors import UserError
from benchwarden.execution.git import git_text
from benchwarden.tables.advice import as_yaml, value_as_yaml
from benchwarden.words import listing

if TYPE_CHECKING:
    from benchwarden.cli.scaffold.tryout import Tryout

SAMPLES = 20
_RESIDUAL = re.compile("err|resid|drift|diff(?!us)|delta|norm|imag", re.IGNORECASE)
_PURPOSE = "To notice when a change to the code moves"
_LIMITATIONS = "The test shows that the results stay the same, not that they are right."
_CUTOFFS = "`benchwarden calibrate` makes the cutoffs, and says in their file what they can catch."
_DRAFTED = {
    "Purpose of the test": rf"{_PURPOSE} .*(`|more)\.",
    "Limitations": re.escape(_LIMITATIONS),
}


def drafts(tryout: Tryout, root: Path) -> dict[str, str]:
    """Return the text of each file, by its name."""
    name, address = (git_text(root, "config", key) for key in ("user.name", "user.email"))
    author = ", ".join(filter(None, [name, str(date.today())]))
    files = {"test.yml": _definition(tryout), "readme.md": _readme(tryout, author)}
    if is_address(address):
        files["observers"] = (
            f"# Who looks after this test. One address or @handle a line.\n{address}\n"
        )
    return files


def still_drafted(folder: Path) -> Iterator[Advice]:
    """Warn of readme sections that need the author's words, but hold only the draft."""
    with suppress(UserError):  # An unreadable readme is reported elsewhere.
        if readme := read_readme(folder):
            text = readme.markdown()
            if left := [
                f"'{heading}'"
                for heading, draft in _DRAFTED.items()
                if re.search(rf"(?m)^## {heading}\s+{draft}\s*(^## |\Z)", text)
            ]:
                problem = f"under {listing(left)} is only the drafted text. Add your own words."
                yield Advice(UserError(problem, readme.path), must_fix=False)


def _definition(tryout: Tryout) -> str:
    proposal, blocks = tryout.proposal, []
    if proposal.targets:
        blocks.append(f"targets: [{', '.join(map(_scalar, proposal.targets))}]")
    if tryout.is_deterministic:
        blocks.append("# Every call gives the same numbers.\ndeterministic: true")
    else:
        blocks.append(
            "# Calls of the command for each target. More of them catch smaller changes.\n"
            f"samples: {SAMPLES}"
        )
    if proposal.build:
        blocks.append(f"build: {_scalar(proposal.build)}")
    where = (
        "# Each sample runs in a clean copy of the repository, at the commit under test.\n"
        "workdir: source"
        if proposal.in_source
        else "# It runs in an empty folder. {source} is the repository, at the commit under test."
    )
    blocks.append(f"{where}\ncommand: {_scalar(proposal.command)}")
    if read := list(_read(tryout)):
        blocks.append("\n".join(read))
    metrics = [
        "# With `better: same`, a change either way fails. `higher` and `lower` allow one way.",
        "metrics:",
        *(f"  {_metric(column, tryout)}" for column in tryout.metrics),
        *(f"  # {_metric(column, tryout)}" for column in tryout.left_out),
    ]
    if tryout.metrics:
        blocks.append("\n".join(metrics))
    if entries := tryout.files.entries:
        lines = chain.from_iterable(map(_file_entry, entries, entries.values()))
        blocks.append("\n".join(["# These are compared element by element.", "files:", *lines]))
    blocks.append("# What one sample needs.\n# resources: {cpus: 1, memory: 2G, time: 10m}")
    return "\n\n".join(blocks) + "\n"


def _read(tryout: Tryout) -> Iterator[str]:
    if tryout.is_suite:
        yield "# Each case of the suite must pass. A metric can measure what the cases record."
        yield f"read: {as_yaml(tryout.read)}"
    elif tryout.read.table:
        yield "# The output has several tables. This one is measured."
        yield f"read: {as_yaml(tryout.read)}"
    elif values := tryout.read.values:
        yield "# Each value is what the group in brackets takes from the pattern's last match."
        yield "read:"
        yield from [f"  file: {_scalar(tryout.log_file)}"] if tryout.log_file else ()
        yield "  values:"
        for name in (*tryout.metrics, *tryout.left_out):
            mark = "# " * (name in tryout.left_out)
            yield f"    {mark}{_scalar(name)}: {value_as_yaml(values[name])}"


def _file_entry(pattern: str, rule: Rule) -> Iterator[str]:
    yield f"  {_scalar(pattern)}:"
    relative, absolute = rule.tolerance.number / 100, rule.tolerance.plus
    yield f"    tolerance: {{relative: {relative:g}, absolute: {absolute:g}}}"
    for key, words in (("ignore", rule.ignore), ("skip_lines", rule.skip_lines)):
        if words:
            yield f"    {key}: [{', '.join(map(_scalar, words))}]"


def _metric(column: str, tryout: Tryout) -> str:
    name, tolerance = _scalar(column), ""
    if tryout.is_deterministic:
        absolute = _absolute_tolerance(column, tryout)
        tolerance = f", tolerance: {{relative: {RELATIVE:g}, absolute: {absolute:g}}}"
    return f"{name}: {{measure: mean, column: {name}, better: same{tolerance}}}"


def _absolute_tolerance(column: str, tryout: Tryout) -> float:
    """The tolerance allows for noise around zero, but must not hide a small SI quantity."""
    calls = (calls for each in tryout.results if each.name == column for calls in each.by_target)
    largest = max(map(abs, chain.from_iterable(calls)), default=0.0)
    if not largest or _RESIDUAL.search(column):
        return ABSOLUTE
    return min(ABSOLUTE, float(f"{RELATIVE * largest:.0e}"))


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"-?\w([\w .+-]*\w)?", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _readme(tryout: Tryout, author: str) -> str:
    """Fill in the known facts. The template's questions stay, for the author to answer."""
    proposal = tryout.proposal
    means, files = ([f"`{e}`" for e in names] for names in (tryout.metrics, tryout.files.entries))
    results = listing([*means, *files], limit=30)
    judged = (
        [f"The mean of {listing(means, limit=30)} over each target's samples."] if means else []
    )
    judged += [f"Every value in {listing(files, limit=30)}."] if files else []
    targets = listing((f"`{each}`" for each in proposal.targets), limit=30)
    command = "\n".join(f"    {line}" for line in proposal.command.splitlines())
    answers = (
        f"{author}.",
        f"{_PURPOSE} {results}.",
        f"The targets are {targets}." if targets else "One case, which the command gives.",
        f"A sample is one call of:\n\n{command}",
        f"{' '.join(judged)} A change either way fails the test.",
        "The results are compared with those of the code's own earlier commits.",
        _CUTOFFS if means else "`benchwarden accept` writes the references, and records why.",
        _LIMITATIONS,
    )
    if tryout.is_suite:
        answers = (
            answers[0],
            f"{_PURPOSE} a case of the suite from `passed`.",
            "The suite's own cases.",
            answers[3],
            "Every case must pass, and none of the base's may be gone.",
            "The cases' own assertions say what is right.",
            "`benchwarden calibrate` lists the cases there, so that none can be lost unnoticed.",
            _LIMITATIONS,
        )
    text = template(proposal.name)
    for questions, answer in zip(HEADINGS.values(), answers, strict=True):
        text = text.replace(f"{questions[0]}\n", f"{questions[0]}\n\n{answer}\n", 1)
    return text
