"""The files of a new test, from what its trial showed."""

import json
import re
from datetime import date
from pathlib import Path

from benchwarden.cli.adopting.trial import Trial
from benchwarden.definitions.observers import is_address
from benchwarden.definitions.readme import HEADINGS, template
from benchwarden.execution.source import git
from benchwarden.words import listing

SAMPLES = 20
# Another compiler or processor rounds differently.
_ROUNDING = "0.001%"


def drafts(trial: Trial, root: Path) -> dict[str, str]:
    """By their names."""
    name, address = (_git_setting(root, key) for key in ("user.name", "user.email"))
    author = ", ".join(filter(None, [name, address, str(date.today())]))
    files = {"test.yml": _definition(trial), "readme.md": _readme(trial, author)}
    if is_address(address):
        files["observers"] = (
            f"# Who looks after this test. One address or @handle a line.\n{address}\n"
        )
    return files


def _git_setting(root: Path, key: str) -> str:
    return git(root, "config", key).decode(errors="replace").strip()


def _definition(trial: Trial) -> str:
    plan, blocks = trial.plan, []
    if plan.targets:
        blocks.append(f"targets: [{', '.join(map(_scalar, plan.targets))}]")
    if trial.is_deterministic:
        blocks.append("# Every call gives the same numbers.\ndeterministic: true")
    else:
        blocks.append(
            "# Calls of the command for each target. More of them catch smaller changes.\n"
            f"samples: {SAMPLES}"
        )
    if plan.build:
        blocks.append(f"build: {_scalar(plan.build)}")
    blocks.append(
        "# It runs in an empty folder. {source} is the repository, at the commit under test.\n"
        f"command: {_scalar(plan.command)}"
    )
    metrics = [
        "# With `better: same`, a change either way fails. `higher` and `lower` allow one way.",
        "metrics:",
        *(f"  {_metric(column, trial)}" for column in trial.results),
        *(f"  # {_metric(column, trial)}" for column in trial.others),
    ]
    blocks += [
        "\n".join(metrics),
        "# What one sample needs.\n# resources: {cpus: 1, memory: 2G, time: 10m}",
    ]
    return "\n\n".join(blocks) + "\n"


def _metric(column: str, trial: Trial) -> str:
    tolerance = f", tolerance: {_ROUNDING}" if trial.is_deterministic else ""
    name = _scalar(column)
    return f"{name}: {{measure: mean, column: {name}, better: same{tolerance}}}"


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"-?\w([\w .+-]*\w)?", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _readme(trial: Trial, author: str) -> str:
    """Only what is known to be so. The questions stay, for the author to say more."""
    plan = trial.plan
    results = listing((f"`{each}`" for each in trial.results), limit=30)
    targets = listing((f"`{each}`" for each in plan.targets), limit=30)
    command = "\n".join(f"    {line}" for line in plan.command.splitlines())
    answers = (
        f"{author}.",
        f"To notice when a change to the code moves {results}.",
        f"The targets are {targets}." if targets else "One case, which the command gives.",
        f"A sample is one call of:\n\n{command}",
        f"The mean of {results} over each target's samples. A change either way fails the test.",
        "The results are compared with those of the code's own earlier commits.",
        "`benchwarden calibrate` makes the cutoffs, and says in their file what they can catch.",
        "The test shows that the results stay the same, not that they are right.",
    )
    text = template(plan.name)
    for questions, answer in zip(HEADINGS.values(), answers, strict=True):
        text = text.replace(f"{questions[0]}\n", f"{questions[0]}\n\n{answer}\n", 1)
    return text
