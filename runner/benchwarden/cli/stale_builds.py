"""Detects compiled programs that could be older than their source code."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from benchwarden.cli.builds import MAKE, compiled_sources, proposed_build
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.validation.advice import Advice
from benchwarden.errors import UserError, within
from benchwarden.execution.git import git_names, ls_files
from benchwarden.execution.programs import HEADER_SUFFIX, QUOTED_PLACEHOLDER, words_in
from benchwarden.execution.source import Source, WorkingTree, is_compiled
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.run_tests import Plan
from benchwarden.pipeline.runs.planned_run import Choice
from benchwarden.result.state import State

_FROM_SCRATCH = re.compile(r" -\w*B|always-make|clean|\brm\b")


def stale_builds(test: Definition, root: Path) -> Iterator[Advice]:
    """Find the ways in which a change to the code might not reach the program that is tested."""
    programs = _programs(test, root)
    if build := test.keys.build:
        if _is_incremental(build):
            yield from _committed_products(programs, root)
    elif programs and not any(script.number == 0 for script in test.scripts):
        yield from _never_built(programs, root)


def with_build_check(choose: Choice, warn: Callable[[str], None]) -> Choice:
    def checked(project: Project, source: Source) -> list[Definition]:
        tests = choose(project, source)
        for test in tests:
            for error, must_fix in stale_builds(test, project.root):
                if must_fix:
                    raise error
                warn(f"{test.name}: warning: {within(project.root, error)}")
        return tests

    return checked


def with_header_check(plan: Plan) -> Plan:
    """In the working tree, make misses an edit to a header that the Makefile does not list."""

    def checked(commit_runs: CommitRuns) -> Work:
        verdict = yield from plan(commit_runs)
        run = commit_runs.run
        may_be_stale = isinstance(run.source, WorkingTree) and verdict.state is State.PASSED
        if may_be_stale and (problem := _missed_header(commit_runs.test, run.checkout)):
            return replace(verdict, state=State.INCONCLUSIVE, reason=problem)
        return verdict

    return checked


def _missed_header(test: Definition, root: Path) -> str | None:
    if not _is_incremental(test.keys.build or ""):
        return None
    names = git_names(root, "diff", "-z", "--name-only", "--relative", "HEAD", "--")
    edited = map(root.joinpath, names)
    headers = [each for each in edited if HEADER_SUFFIX.fullmatch(each.suffix) and each.exists()]
    for program, header in product(_programs(test, root), headers):
        if _mtime(program) < _mtime(header):
            return (
                f"The build left {program.relative_to(root)} older than the edited "
                f"{header.relative_to(root)}, so old code may have run. Remove the program and its "
                f"object files and run again, or build with `{MAKE}`."
            )
    return None


def _programs(test: Definition, root: Path) -> list[Path]:
    words = words_in(QUOTED_PLACEHOLDER.sub(r"\1", test.keys.command or ""))
    paths = (word.partition("/") for word in words)
    named = (root / rest for top, _, rest in paths if top in ("{source}", "."))
    return list(filter(is_compiled, dict.fromkeys(named)))


def _is_incremental(build: str) -> bool:
    return bool(re.search(r"\bmake\b", build)) and not _FROM_SCRATCH.search(build)


def _mtime(file: Path) -> float:
    return file.stat().st_mtime


def _never_built(programs: list[Path], root: Path) -> Iterator[Advice]:
    tracked = ls_files(root)
    if not (sources := [each for each in compiled_sources(tracked) if each.exists()]):
        return
    newest = max(sources, key=_mtime)
    fix = f"Put `build: {proposed_build(root) or 'COMMAND'}` into benchwarden.yml."
    for program in programs:
        # A committed program may be a third party's, and its file time means nothing.
        if program not in tracked and _mtime(program) < _mtime(newest):
            problem = f"it is older than {newest.relative_to(root)}, and nothing builds it."
            yield Advice(UserError(f"{problem} {fix}", program))
        else:
            problem = "nothing builds it, so a change to its code would go untested."
            yield Advice(UserError(f"{problem} {fix}", program), must_fix=False)


def _committed_products(programs: list[Path], root: Path) -> Iterator[Advice]:
    tracked = ls_files(root)
    stems = {each.stem for each in compiled_sources(tracked)}
    for file in tracked:
        if (file.suffix == ".o" or file in programs) and file.stem in stems:
            problem = (
                "it is in git, so make may take it for up to date and leave a change untested. "
                f"Take it out with `git rm --cached`, or build with `{MAKE}`."
            )
            yield Advice(UserError(problem, file))
