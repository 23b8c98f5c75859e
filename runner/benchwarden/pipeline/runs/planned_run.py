"""Resolves a run's options to its code, its tests and its folders, and then claims the run."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from benchwarden.definitions.catalog import Dropped, require_one, select_tests
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.accepted import read_accepted
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import Platform, Project, load_project
from benchwarden.definitions.validation.consistency import too_many_samples
from benchwarden.definitions.validation.omissions import omissions
from benchwarden.errors import PlatformError, UserError, within
from benchwarden.execution.array_tables.client import RemoteArrays
from benchwarden.execution.backend import BackendContext, backend_class
from benchwarden.execution.cache import Cache, Checks
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.git import commit_of, commit_time
from benchwarden.execution.snapshots import patched, snapshot_of
from benchwarden.execution.source import Source, WorkingTree, checksums, moved, uncommitted
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.pipeline.runs.clean_copies import choose_sources
from benchwarden.pipeline.runs.fingerprints import untracked_files
from benchwarden.pipeline.runs.folder import RunFolder, default_state, run_id
from benchwarden.pipeline.runs.partial import excluded_tests, with_targets
from benchwarden.pipeline.runs.resume import InputTracker
from benchwarden.pipeline.runs.sandbox_rules import expanded, readable_by
from benchwarden.pipeline.runs.settings import RunContext, RunSettings
from benchwarden.result.model import RunInfo

Choice = Callable[[Project, Source], list[Definition]]
"""A function that picks the tests from the project as it is at the commit under test."""
_VERSION = re.compile(r"\w[\w .+-]*")


def by_name(
    wanted: Sequence[str],
    checkout: Path,
    dropped: Sequence[Dropped] = (),
    needs_cutoffs: bool = True,
    platform: str | None = None,
    excluded: Sequence[str] = (),
) -> Choice:
    """Choose by names, patterns and paths. A path in the checkout is looked up at the commit."""

    def choose(project: Project, _: Source) -> list[Definition]:
        def in_copy(words: Sequence[str]) -> tuple[str, ...]:
            root = project.root
            return tuple(str(moved(Path(w), checkout, root)) if w[:1] == "/" else w for w in words)

        gone = [replace(each, words=in_copy(each.words)) for each in dropped]
        with chdir(moved(Path.cwd(), checkout, project.root)):
            folders = select_tests(project, in_copy(wanted), gone)
            unwanted = excluded_tests(project, in_copy(excluded), gone)
        if excluded and unwanted >= {*folders, *(each.name for each in dropped)}:
            raise UserError("--exclude leaves no test to run.")
        names = sorted(folders.keys() - unwanted - {each.name for each in dropped})
        tests = [load_definition(project, name, folders[name]) for name in names]
        for test in tests:
            if mistake := next(iter(omissions(test, needs_cutoffs, platform)), None):
                raise mistake
        return tests

    return choose


def just_one(wanted: str, checkout: Path) -> Choice:
    """Choose the one test of a calibration or a bisection, which needs no cutoffs."""

    def choose(project: Project, source: Source) -> list[Definition]:
        tests = by_name([wanted], checkout, needs_cutoffs=False)(project, source)
        require_one(wanted, [test.name for test in tests])
        return tests

    return choose


def state_folder(
    project: Project, platform: str | None, given: Path | None, untrusted: bool
) -> Path:
    of_platform = project.platform(platform).state
    state = given or (project.root / expanded(of_platform) if of_platform else default_state())
    return state.resolve() / "untrusted" if untrusted else state.resolve()


def run_folder_and_cache(
    checkout: Project, settings: RunSettings, say: Callable[[str], None]
) -> tuple[RunFolder, Cache]:
    state = state_folder(checkout, settings.platform, settings.state, settings.untrusted)
    folder = RunFolder(state / "runs" / run_id(settings.id))
    if os.path.lexists(folder.path) and not folder.is_ours:
        raise UserError("benchwarden did not make this. Choose another --id.", folder.path)
    return folder, Cache(state, folder.path, Checks(say), trusted=not settings.untrusted)


def other_project(root: Path, head: Project) -> Project:
    """The project in another commit. If its settings are broken, those of the head are used."""
    try:
        return load_project(root)
    except UserError:
        return replace(head, root=root)


class ClaimedRun(NamedTuple):
    run: RunContext
    tests: list[Definition]
    sources: dict[str, Source]
    """The code that each test runs: the run's source, or a clean copy of it."""
    inputs: InputTracker


@dataclass(frozen=True)
class PlannedRun:
    """A run whose folder is not locked yet. A dry run needs no more than this."""

    run: RunContext
    tests: list[Definition]
    say: Callable[[str], None]

    @contextmanager
    def claimed(self) -> Iterator[ClaimedRun]:
        """Lock the run's folder, and start or resume the run."""
        run = self.run
        before, now = run.folder.executor, run.platform.executor
        # This is a platform error, since the platform comes from the default branch.
        if before not in (None, now) and run.settings.executor is None:
            raise PlatformError(
                f"run '{run.info.id}' began with the executor {before}, and its platform now has "
                f"{now}. Put that back to go on, or start a new run."
            )
        with run.folder.claim(self._request()) as began, closing(run.arrays):
            run = replace(run, info=run.info.model_copy(update={"started": began}))
            inputs = InputTracker(run, self.tests, self.say)
            inputs.check()
            with run.folder.leg(run.settings.retries_crashes):
                sources = choose_sources(run, self.tests, self.say)
                try:
                    yield ClaimedRun(run, self.tests, sources, inputs)
                finally:
                    inputs.note_products(used_working_tree=run.source in sources.values())

    def _request(self) -> dict[str, Any]:
        """The options that must be the same in every leg. Fingerprints cover the rest."""
        run, settings = self.run, self.run.settings
        purpose = " ".join(filter(None, [settings.purpose, settings.commit_range]))
        return {
            "the choice of tests": [test.name for test in self.tests],
            "--target": sorted(settings.targets) or None,
            "--exclude": sorted(settings.excluded) or None,
            "--rev": settings.revision is not None,
            "--base": run.info.base,
            "--full": settings.full or None,
            "what it is for": purpose or None,
            "--debug": settings.debug,
            "--sandbox": settings.sandbox or None,
            "--platform": settings.platform,
            "--executor": run.platform.executor,
        }


def plan_run(
    checkout: Project,
    choose: Choice,
    settings: RunSettings,
    sandbox: Sandbox | None,
    say: Callable[[str], None],
) -> PlannedRun:
    """A mistake in any definition is raised here, before anything runs."""
    folder, cache = run_folder_and_cache(checkout, settings, say)
    source: Source
    if settings.revision is None:
        top = cache.state.parent if settings.untrusted else cache.state
        source = WorkingTree(checkout.root, leave_out=[settings.out, top, *settings.rewrites])
    else:
        folder.create()
        source = snapshot_of(checkout.root, settings.revision, cache)
        source = patched(source, settings.patch, cache) if settings.patch else source
    try:
        may_read = None
        if sandbox and settings.untrusted:
            cache = replace(cache, head=source.content)
            may_read = readable_by(source, checkout.root, sandbox.allowing([folder.path]))
        project = replace(load_project(source.root), may_read=may_read)
        project = replace(project, trusted=checkout.trusted, trusted_file=checkout.trusted_file)
        project.require_readable(project.tests_folder, project.file, "tests")
        tests = [test.on_platform(settings.platform) for test in choose(project, source)]
        tests = [
            test.with_samples(settings.samples) for test in with_targets(tests, settings.targets)
        ]
        for test in tests if may_read else ():
            installed = Declaration(test, source)
            for path in (*installed.files, *installed.projects):
                project.require_readable(path, test.file, "install")
            for path in installed.kind.copied:
                project.require_readable(path, test.file, "environment")
        if problem := next(filter(None, map(too_many_samples, tests)), None):
            raise UserError(f"--samples {settings.samples}: {problem}")
        platform = project.platform(settings.platform)
        platform = platform.model_copy(update={"executor": settings.executor or platform.executor})
        refuse_bad_options(project, platform, settings.platform)
        backend = backend_class(platform.executor)
        if settings.low_priority:
            platform = platform.at_low_priority(backend.low_priority)
        data = _data_paths(tests, project, settings, checkout.root)
    except UserError as error:
        raise error if settings.revision is None else within(source.root, error) from None
    info = RunInfo(
        id=folder.path.name,
        head=source.commit,
        committed=commit_time(checkout.root, source.commit) if source.commit else None,
        base=settings.base and commit_of(checkout.root, settings.base),
        dirty=source.changes is not None,
        platform=settings.platform,
        trusted=not settings.untrusted,
        debug=settings.debug,
        samples=settings.samples if any(test.overridden_samples for test in tests) else None,
        targets=list(settings.targets),
        excluded=list(settings.excluded),
        seed=settings.seed,
        started=datetime.now(UTC),
    )
    context = BackendContext(platform, cache, folder.mark, settings.jobs, say, folder.confirm_claim)
    run = RunContext(
        settings=settings,
        info=info,
        project=project,
        checkout=checkout.root,
        source=source,
        patch=source.patch if isinstance(source, WorkingTree) else settings.patch,
        inputs={test.name: checksums(source, test.folder) for test in tests},
        uncommitted={t.name: uncommitted(source, t.folder, project.file.path) for t in tests},
        untracked=untracked_files(source, tests) if isinstance(source, WorkingTree) else {},
        platform=platform,
        data=data,
        cache=cache,
        folder=folder,
        backend=backend(context),
        noisy_tests=sum(test.has_noisy_metrics for test in tests),
        accepted_runs=[e.run for test in tests for e in read_accepted(test.folder) if e.run],
        sandbox=sandbox,
        arrays=RemoteArrays(sandbox),
    )
    return PlannedRun(run, tests, say)


def refuse_bad_options(project: Project, platform: Platform, name: str | None) -> None:
    if name is None:
        return
    backend = backend_class(platform.executor)
    if platform.queue and not backend.has_queues:
        advice = f"{platform.executor} has no queues. Remove 'queue'; `options` can choose nodes."
        raise project.trusted_file.error(advice, "platforms", name, "queue")
    given = [("options", platform.options), ("low_priority", platform.low_priority or [])]
    given += [("request", [flags]) for _, flags in platform.request if flags]
    for key, options in given:
        if problem := backend.option_problem(options):
            raise project.trusted_file.error(f"'{key}' {problem}", "platforms", name, key)


def _data_paths(
    tests: Sequence[Definition], project: Project, settings: RunSettings, root: Path
) -> dict[str, Path]:
    # The sandbox shows all data, so a stranger must not say where it is.
    is_untrusted = project.may_read is not None
    platform = (project.trusted_platform if is_untrusted else project.platform)(settings.platform)
    file = "the default branch's benchwarden.yml" if is_untrusted else "benchwarden.yml"
    if unknown := settings.data.keys() - {name for test in tests for name in test.keys.data}:
        name = min(unknown)
        raise UserError(f"--data {name}: none of the chosen tests declares data of this name.")
    paths = {name: str(path) for name, path in {**platform.data, **settings.data}.items()}
    for test in tests:
        for name, wanted in test.keys.data.items():
            if (given := paths.get(name)) is None:
                if wanted.url:
                    continue
                raise test.file.error(
                    f"where is the data '{name}'? Give it a `url`, or say `--data {name}=PATH` or "
                    f"`data: {{{name}: PATH}}` in {file} or under its platform.",
                    *("data", name),
                )
            if is_untrusted and "{version}" in given and not _VERSION.fullmatch(wanted.version):
                problem = "the version of an untrusted test's data must be one word, such as 2.1."
                raise test.file.error(problem, "data", name)
    return {name: root / expanded(path) for name, path in paths.items()}
