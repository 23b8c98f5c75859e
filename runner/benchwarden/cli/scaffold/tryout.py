"""Tries a program out, to learn where it writes its numbers and which of them are results."""

import os
import re
import shlex
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from benchwarden.cli.display import Display
from benchwarden.cli.scaffold.columns import SEEDS, Exclusion, OutputColumn, excluded_columns
from benchwarden.cli.scaffold.outputs import LOG, LOG_FILE, OUTPUT, Calls
from benchwarden.cli.scaffold.written_files import PRINTED, WrittenFiles, written_files
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.environment import NONE, ImageKeys
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.workflows import runs_workflow, works_in_source
from benchwarden.errors import UserError
from benchwarden.execution.environments.declaration import root_environments
from benchwarden.execution.environments.requirements import PACKAGING_FILES
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.records.journal_state import Origin
from benchwarden.pipeline.run_tests import judge_the_head, run_tests
from benchwarden.pipeline.runs.settings import RunSettings
from benchwarden.result.model import DEFAULT_VARIANT, Result
from benchwarden.result.state import State
from benchwarden.tables.advice import as_yaml
from benchwarden.tables.options import UNDECLARED, ReadOptions
from benchwarden.words import listing

_PATH = re.compile(r"""(?P<before>(?P<program>^|[(;&|]\s*)|>\s*|[\s<=])(?P<first>[\w.][\w.+-]*)/""")
_WORD = re.compile(r"""(?<![^\s=<"'])(?<!> )[\w.][\w.+-]*(?![^\s;&|)"'])""")
"""A word that may name a file in the current folder, and is not redirected to."""
_PRINTS_FILE = re.compile(r"(&&|;)\s*cat\b|\|")
_NOT_FOUND = re.compile(r"No such file|not found|No module|cannot open|does not exist")
_MISSING_MODULE = re.compile(r"No module named '?(\w+)")
_PYTEST = re.compile(r"(\S+ -m |\S*/)?pytest( [^;&|>\n]*)?")
_AGAIN = "again"


@dataclass(frozen=True)
class Proposal:
    """What a new test is to run."""

    name: str
    command: str
    targets: list[str]
    build: str | None
    """The test's own build, if it needs another than the project's."""
    in_source: bool = False
    """Whether the test needs `workdir: source`."""

    @property
    def names_output(self) -> bool:
        return "output" in parse_command(self.command).names

    @property
    def is_seeded(self) -> bool:
        return "seed" in parse_command(self.command).names


@dataclass(frozen=True)
class Tryout:
    proposal: Proposal
    """Its command is extended so that its output is the chosen table."""
    results: list[OutputColumn]
    left_out: dict[str, Exclusion]
    seconds: float
    """The mean time of one call."""
    other_tables: dict[str, list[str]] = field(default_factory=dict)
    """The metrics of the other tables, by the words that say which test would see them."""
    read: ReadOptions = UNDECLARED
    log_file: str | None = None
    """The file that `read` takes its values from, if not from the output."""
    choices: dict[str, str] = field(default_factory=dict)
    """What is taken for each value that could also be read otherwise."""
    files: WrittenFiles = field(default_factory=WrittenFiles)

    @property
    def metrics(self) -> list[str]:
        return [each.name for each in self.results]

    @property
    def is_suite(self) -> bool:
        return self.read.format == "junit"

    @property
    def varies(self) -> bool:
        return any(each.varies for each in self.results)

    @property
    def is_deterministic(self) -> bool:
        return not (self.varies or self.proposal.is_seeded)


def proposals(typed: Proposal, root: Path) -> list[Proposal]:
    """List the ways to run a command that works from here, the cheapest first."""
    here = Path(os.path.relpath(Path.cwd().resolve(), root))
    change_folder = f"cd {shlex.quote(here.as_posix())} && " if here.parts else ""
    is_pytest = _PYTEST.fullmatch(typed.command)
    if is_pytest and not typed.names_output:
        typed = replace(typed, command=f"{typed.command} --junitxml={{output}}")
    in_source = replace(typed, command=change_folder + typed.command, in_source=True)
    words = _WORD.findall(typed.command)
    if (
        is_pytest
        or runs_workflow(typed.command)
        or works_in_source(typed.command)
        or any(map(os.path.isfile, words))
    ):
        return [in_source]
    return [replace(typed, command=anchored(typed.command, root)), in_source]


def anchored(command: str, root: Path) -> str:
    """Samples run in an empty folder, so paths that work from here must start at {source}."""
    here = Path.cwd().resolve()

    def anchor(path: re.Match[str]) -> str:
        before, first = path["before"], path["first"]
        # The program's own folder may not exist until the build has run.
        is_ours = (here / first).is_dir() or path["program"] is not None
        if ">" in before or not is_ours:
            return path[0]
        return f"{before}{Path('{source}', os.path.relpath(here / first, root)).as_posix()}/"

    return _PATH.sub(anchor, command)


def try_out(project: Project, ways: list[Proposal]) -> Tryout:
    """Find the first way that works, by debug runs in which each sample keeps all its files."""
    with tempfile.TemporaryDirectory(prefix="benchwarden-") as name:
        proposal, sampler = _first_that_works(project, ways, Path(name).resolve())
        if sampler.calls.is_suite:
            return Tryout(proposal, [], {}, sampler.seconds, read=ReadOptions(format="junit"))
        tables = list(sampler.calls.tables(proposal.names_output))
        # What a workflow prints is its progress, and what it writes last is its result.
        is_workflow = runs_workflow(proposal.command) and not proposal.names_output
        if is_workflow and not _PRINTS_FILE.search(proposal.command):
            tables.sort(key=lambda each: each[0] in ("", LOG))
        found = {end: _tryout(proposal, end, columns, sampler) for end, columns in tables}
        tryouts = {end: each for end, each in found.items() if each.results}
        is_steady = not (proposal.is_seeded or any(each.varies for each in tryouts.values()))
        if is_steady and (with_files := _with_files(proposal, tryouts, sampler, project.root)):
            return with_files
        if not tryouts:
            raise sampler.calls.unmeasurable()
    # Prefer tables that vary: a constant one may only list the program's settings.
    tryouts = {end: each for end, each in tryouts.items() if each.varies} or tryouts
    if (first := next(iter(tryouts))) not in ("", LOG) and len(tryouts) > 1 and not is_workflow:
        ends = listing(f"`{end.strip()}`" for end in sorted(tryouts))
        raise UserError(f"the command writes several tables. End it with one of {ends}.")
    chosen = tryouts.pop(first)
    others = {_how_to_see(end, each): each.metrics for end, each in tryouts.items() if end}
    return replace(chosen, other_tables=others)


def _with_files(
    proposal: Proposal, tables: dict[str, Tryout], sampler: "_Sampler", root: Path
) -> Tryout | None:
    """The test that compares a deterministic program's files, if it has any to compare.

    A mean would hide most changes of a profile, so only a table of one row gives metrics.
    """
    calls, written = sampler.calls, written_files(sampler.calls, root)
    single = [end for end in tables if not calls.is_profile(end)]
    has_one_file = len(tables.keys() - {"", LOG}) == 1
    end = next((each for each in single if each in ("", LOG) or has_one_file), None)
    if end is not None and end in calls.sources:
        written.drop(calls.sources[end])
    is_log = not calls.is_profile("") or runs_workflow(proposal.command)
    if is_log and (end is not None or len(written.rules) > 1):
        written.drop(OUTPUT)  # it only tells of the progress
    if not written.rules:
        return None
    suffix = "" if end is None else tables[end].proposal.command.removeprefix(proposal.command)
    command = proposal.command
    if OUTPUT in written.rules:
        command = f"({command})" if re.search(r"[;&|\n]", command) else command
        is_read = suffix or end == LOG
        saving = " && cp {output}" if proposal.names_output else " | tee" if is_read else " >"
        command += f"{saving} {PRINTED}"
    written.keep_references(calls if len(proposal.targets) <= len(calls.by_target) else None)
    tryout = Tryout(proposal, [], {}, sampler.seconds) if end is None else tables[end]
    return replace(tryout, proposal=replace(proposal, command=command + suffix), files=written)


def _how_to_see(end: str, tryout: Tryout) -> str:
    if end not in (LOG, LOG_FILE):
        return f"that ends in `{end.strip()}`"
    keys = as_yaml(ReadOptions(values={n: tryout.read.values[n] for n in tryout.metrics[:5]}))
    return f"with `read: {keys}`" + (f" and `file: {tryout.log_file}`" if tryout.log_file else "")


def _tryout(
    proposal: Proposal, end: str, columns: list[OutputColumn], sampler: "_Sampler"
) -> Tryout:
    excluded = dict.fromkeys(sampler.calls.timings(end), Exclusion.CALL)
    others = [each for each in columns if each.name not in excluded]
    excluded |= excluded_columns(others, proposal.targets, proposal.is_seeded)
    results = [each for each in columns if each.name not in excluded]
    results.sort(key=lambda each: not each.varies)  # the first is the test's headline
    suffix = "" if end in (LOG, LOG_FILE) else end
    if proposal.in_source and re.search(r"\bcd\b", proposal.command):
        suffix = suffix.replace(" mv ", " mv {source}/")
    proposal, calls = replace(proposal, command=proposal.command + suffix), sampler.calls
    file = calls.log_file if end == LOG_FILE else None
    tryout = Tryout(proposal, results, excluded, sampler.seconds, read=calls.reads[end])
    return replace(tryout, log_file=file, choices=calls.choices(end))


class _Sampler:
    """Calls each target with two seeds, and repeats the very first call."""

    def __init__(self) -> None:
        self.calls, self.seconds, self._first = Calls(), 0.0, ""

    def work(self, commit_runs: CommitRuns) -> Work:
        commit_run, self._first = commit_runs.head, next(iter(commit_runs.test.targets))
        commit_run.seeds = self
        verdict = yield from judge_the_head(commit_runs)
        for key in commit_run.journal.planned:
            folder = Path(commit_run.workspace.kept_in(key))
            if key.variant == _AGAIN:
                self.calls.repeated = folder
            else:
                self.calls.by_target.setdefault(key.target, []).append(folder)
        self.seconds = commit_run.journal.sample_seconds / max(len(commit_run.journal.planned), 1)
        return verdict

    def of_sample(self, key: SampleKey, origin: Origin) -> int | None:
        is_wanted = key.variant != _AGAIN or (key.target, key.number) == (self._first, 1)
        return SEEDS[key.number - 1] if is_wanted else None

    def of_script(self, origin: Origin) -> int:
        return SEEDS[0]


class _QuietDisplay(Display):
    """A tryout's result is shown only if no way works."""

    def advance(self, test: str, doing: str, done: int, total: int) -> None:
        pass

    def finished(self, result: Result) -> None:
        pass


def _first_that_works(
    project: Project, ways: list[Proposal], scratch: Path
) -> tuple[Proposal, _Sampler]:
    failures: list[tuple[Proposal, Result]] = []
    for proposal in ways:
        sampler = _Sampler()
        result = _run(project, proposal, scratch / str(len(failures)), sampler)
        if not result.state.exit_code:
            return proposal, sampler
        failures.append((proposal, result))
        if result.failed_step:
            break
    # A failure that comes from running in the wrong folder is the least useful to show.
    proposal, result = next((e for e in failures if not _lacks_its_folder(e[1])), failures[-1])
    update = {"command": proposal.command}
    failed = [each.model_copy(update=update) for each in result.failed_samples]
    with Display() as display:
        display.finished(result.model_copy(update={"failed_samples": failed, "failure_causes": []}))
    problem = "trying it failed, so no test was written."
    logs = [*(each.log for each in failed), result.failed_step.log if result.failed_step else ""]
    if missing := _MISSING_MODULE.search("\n".join(logs)):
        problem += f" {_how_to_install(missing[1], project)}"
    elif result.failed_step or not (proposal.build or project.settings.build):
        problem += " --build says how to build the program."
    raise UserError(problem)


def _how_to_install(module: str, project: Project) -> str:
    root, named = project.root, project.settings.environment
    places = (root / folder / name for folder in ("", "src") for name in (module, f"{module}.py"))
    if any(place.exists() for place in places):
        if any((root / name).exists() for name in PACKAGING_FILES):
            return "To have this project installed for it, put `install: [.]` into benchwarden.yml."
        folder = "{source}/src" if any((root / "src").glob(f"{module}*")) else "{source}"
        return f"To have {module} found, put `PYTHONPATH={folder}` before the command."
    if isinstance(named, ImageKeys):
        return f"Add the package that has the module {module} to the image, or to `install`."
    if named and named != NONE:
        return f"Add the package that has the module {module} to {named}."
    if file := next(iter(root_environments(root)), None):
        return f"To have its packages installed, put `environment: {file}` into benchwarden.yml."
    return (
        f"List the package that has the module {module} in a requirements.txt, and put "
        "`environment: requirements.txt` into benchwarden.yml."
    )


def _lacks_its_folder(result: Result) -> bool:
    logs = (each.log for each in result.failed_samples)
    return result.state is State.INCONCLUSIVE or any(map(_NOT_FOUND.search, logs))


def _run(project: Project, proposal: Proposal, scratch: Path, sampler: _Sampler) -> Result:
    saving = f"; cp {{output}} {OUTPUT}; printf 'x\\n1\\n' >{{output}}"
    command = f"(\n{proposal.command}\n){saving if proposal.names_output else f' | tee {OUTPUT}'}"
    keys = {"command": command, "samples": 2, "keep": ["*"], "targets": proposal.targets}
    keys |= {"build": proposal.build, "variants": {DEFAULT_VARIANT: {}, _AGAIN: {}}}
    keys |= {"workdir": "source"} if proposal.in_source else {}
    (folder := scratch / "test").mkdir(parents=True)
    text = yaml.safe_dump({key: value for key, value in keys.items() if value})
    (folder / "test.yml").write_text(text, encoding="utf-8", newline="\n")
    try:
        test = load_definition(project, proposal.name, folder)
    except UserError as error:
        raise UserError(error.problem) from None
    with _QuietDisplay() as display:
        settings = RunSettings(out=scratch / "out", debug=True)
        [result] = run_tests(project, lambda *_: [test], settings, display, sampler.work)
    if result.state is State.CANCELLED:
        raise KeyboardInterrupt
    return result
