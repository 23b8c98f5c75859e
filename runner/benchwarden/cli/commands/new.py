"""`benchwarden new`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from benchwarden.cli import options
from benchwarden.cli.builds import proposed_build, untracked
from benchwarden.errors import UserError
from benchwarden.words import duration, from_here, listing, printable

if TYPE_CHECKING:
    from benchwarden.cli.scaffold.tryout import Tryout
    from benchwarden.definitions.project import Project

_LONG_RUN_SECONDS = 60
_OTHER_TABLES = 5


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The test's name, such as docking/redock.")],
    command: Annotated[
        str | None,
        Option(
            "--command",
            metavar="COMMAND",
            help="One call of your program, such as './ising {target} {seed}'. It is tried, and "
            "the numbers and files that it gives are watched.",
        ),
    ] = None,
    targets: Annotated[
        str | None, Option(metavar="A,B,...", help="What {target} stands for in the command.")
    ] = None,
    build: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="How to build the program. Default: the project's, or by make or CMake.",
        ),
    ] = None,
    scripts: Annotated[
        bool, Option("--scripts", help="Write numbered scripts instead of a command.")
    ] = False,
) -> None:
    """Write a test of your program, or without --command an example to edit."""
    if command and scripts:
        raise UserError("give either --command or --scripts.")
    if (targets or build) and not command:
        raise UserError("--targets and --build need a --command.")
    project = options.open_project(None)
    folder = _free_folder(project, name)
    if command:
        before = untracked(project.root)
        tryout = _try_command(project, name, command, targets or "", build)
        made = sorted(untracked(project.root) - before)
        _write_from_tryout(project, folder, tryout, [str(from_here(each)) for each in made])
    else:
        _write_example(folder, name, "scripts" if scripts else "command")


def _free_folder(project: Project, name: str) -> Path:
    from benchwarden.definitions.catalog import list_tests

    if not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)*", name):
        raise UserError(f"'{name}' must be letters, digits, dots and dashes, with / after a suite.")
    if (folder := project.tests_folder / name).exists():
        raise UserError("this exists already. Choose another name, or delete it first.", folder)
    if outer := next((each for each in list_tests(project) if name.startswith(f"{each}/")), None):
        raise UserError(f"'{outer}' is a test, so it cannot be a suite too. Choose another name.")
    return folder


def _try_command(
    project: Project, name: str, command: str, targets: str, build: str | None
) -> Tryout:
    from benchwarden.cli.scaffold.tryout import Proposal, proposals, try_out

    _refuse_secrets({"--command": command, "--build": build or ""})
    names = list(dict.fromkeys(re.findall(r"[^\s,]+", targets)))
    if bool(names) != ("{target}" in command):
        raise UserError("{target} in the command and --targets go together. Give both or neither.")
    # If the command itself is make, a build by make would compute the results only once.
    if not (build or project.settings.build or re.match(r"\s*g?make\b", command)):
        build = proposed_build(project.root)
    return try_out(project, proposals(Proposal(name, command.strip(), names, build), project.root))


def _refuse_secrets(options: dict[str, str]) -> None:
    """In double quotes the shell fills in $TOKEN, and the test's files would then hold it."""
    from benchwarden.execution.worker.secrets import Secrets, without_logins

    secrets = Secrets(os.environ)
    for option, text in options.items():
        masked = secrets.mask(text)
        held = re.search(r"\*{3}(\w+)", masked) if masked != text else None
        urls = re.findall(r"://[^\s$]*", text)
        if held or any(without_logins(url) != url for url in urls):
            secret, name = (f"the value of {held[1]}", held[1]) if held else ("a password", "NAME")
            raise UserError(
                f"{option} holds {secret}, which would be committed with the test. Write ${name} "
                f"in its place, in single quotes, and list {name} under `env` in benchwarden.yml."
            )


def _write_from_tryout(project: Project, folder: Path, tryout: Tryout, products: list[str]) -> None:
    from benchwarden.cli.scaffold.drafts import drafts
    from benchwarden.pipeline.files.references import write_reference

    drafted = drafts(tryout, project.root)
    _write(folder, _starters("common") | drafted)
    for path, content in tryout.files.references.items():
        write_reference(io.BytesIO(content), folder, path)
    lines = [f"  It runs:      {tryout.proposal.command}"]
    if tryout.proposal.in_source:
        lines.append("  It runs in:   a clean copy of the repository for each sample")
    if build := tryout.proposal.build or project.settings.build:
        lines.append(f"  It builds:    {build.strip()}")
    if watched := ["whether each case passes"] if tryout.is_suite else tryout.metrics:
        lines.append(f"  It watches:   {listing(watched, limit=12)}")
    lines += _about_patterns(tryout)
    lines += _about_files(tryout)
    for why in dict.fromkeys(tryout.left_out.values()):
        names = (name for name, reason in tryout.left_out.items() if reason is why)
        lines.append(f"  It leaves out {listing(names, limit=12)}, {why}")
    if tryout.left_out:
        lines.append("If one of those is a result, take the # from its lines in test.yml.")
    for how, metrics in list(tryout.other_tables.items())[:_OTHER_TABLES]:
        lines.append(f"It does not see {listing(metrics)}. For that, add a test {how}.")
    lines += _warnings(tryout)
    if products:
        lines.append(f"The build made {listing(products)}. Put that into .gitignore.")
    if "observers" not in drafted:
        lines.append("Put your address into its file `observers`: git does not know it.")
    lines.append("Its readme.md has the facts. Add why the test matters.")
    step = "calibrate" if tryout.metrics or tryout.is_suite else "run"
    print(printable("\n".join([*lines, f"Next: benchwarden {step} {tryout.proposal.name}"])))


def _about_patterns(tryout: Tryout) -> Iterator[str]:
    if tryout.read.values:
        taken = (f"{each.name} = {each.repeated:.10g}" for each in tryout.results)
        yield f"  It took:      {listing(taken, limit=40)}. See that these are the final values."
    if unsure := [name for name in tryout.metrics if name in tryout.choices]:
        yield "  These labels have several numbers. To take another, edit `read` in test.yml:"
        yield from (f"    {name} is {tryout.choices[name]}" for name in unsure)
    if tryout.read.table:
        yield "  It took:      the last of several tables. `read` in test.yml can take another."


def _about_files(tryout: Tryout) -> Iterator[str]:
    files = tryout.files
    if not files.entries:
        return
    yield f"  It compares:  {listing(files.entries, limit=12)}, element by element"
    for pattern, rule in files.entries.items():
        lines = (f"the {'text' if '<only>' in e else 'lines with'} '{e}'" for e in rule.skip_lines)
        left_out = [*rule.ignore, *lines]
        if left_out:
            yield f"  It leaves out {listing(left_out, limit=12)} in {pattern}"
    for why in dict.fromkeys(files.left_out.values()):
        names = (name for name, reason in files.left_out.items() if reason == why)
        yield f"  It leaves out {listing(names, limit=12)}, {why}"
    if files.references:
        yield "Its folder references/ has the files as they came out now. See that they are right."
    else:
        yield "It has no references yet. Its first run says how to make them."


def _warnings(tryout: Tryout) -> Iterator[str]:
    from benchwarden.cli.scaffold.drafts import SAMPLES

    if tryout.is_suite:
        return
    if tryout.is_deterministic:
        yield (
            "Two calls gave the same numbers, so the test is deterministic. If the program is "
            "random, give it {seed} and write the test anew."
        )
        return
    if not tryout.varies:
        yield "warning: two seeds gave the same numbers. Does the program use its seed?"
    elif not tryout.proposal.is_seeded:
        yield "warning: without {seed} in the command, no sample can be replayed."
    elif loose := [each.name for each in tryout.results if not each.repeats]:
        yield (
            f"warning: two calls with one seed differ in {listing(loose)}. Does the program use "
            "its seed? Remove any timing from test.yml, or healthy runs will fail."
        )
    if (run := tryout.seconds * SAMPLES * max(len(tryout.proposal.targets), 1)) > _LONG_RUN_SECONDS:
        yield (
            f"A call takes {duration(tryout.seconds)}, so a run takes {duration(run)} on one core, "
            "and calibrating is ten runs. Fewer `samples` in test.yml cost less."
        )


def _write_example(folder: Path, name: str, kind: str) -> None:
    from benchwarden.definitions.files.readme import template

    starters = _starters("common") | _starters("example") | _starters(kind)
    _write(folder, starters | {"readme.md": template(name)})
    print(
        f"  1. Try it:  benchwarden run {name}\n"
        "  2. Change the lines marked EDIT, and answer the questions in readme.md.\n"
        f"  3. See what is left:  benchwarden check {name}\n"
        "With --command, `new` writes a whole test of your own program."
    )


def _starters(kind: str) -> dict[str, str]:
    found = (files("benchwarden.cli.scaffold") / "starters" / kind).iterdir()
    return {file.name: file.read_text(encoding="utf-8") for file in found if file.is_file()}


def _write(folder: Path, texts: dict[str, str]) -> None:
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    print(printable(f"Wrote {from_here(folder)}"))
