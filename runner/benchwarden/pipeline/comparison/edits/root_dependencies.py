"""Notices a change of the project's dependencies that a test's environment does not follow."""

from collections.abc import Iterator
from pathlib import Path

from benchwarden.execution.environments.declaration import root_environments
from benchwarden.execution.environments.pip import PipProject
from benchwarden.execution.environments.project_metadata import packaging_dependencies
from benchwarden.pipeline.engine.other_commit import OtherCommit
from benchwarden.result.phrases import DEPENDENCY_EDIT


def unjudged_dependencies(base: OtherCommit) -> Iterator[str]:
    """The edits, each in the words of `DefinitionEdits.unjudged`."""
    test, root, own = base.head.as_defined, base.head.run.source.root, base.head.declaration
    if test.keys.environment or test.requirements or test.keys.model:
        return
    before, is_installed = root_dependencies(base.snapshot.root), root in own.projects
    not_by_pip = {n for n, k in root_environments(root).items() if not isinstance(k, PipProject)}
    for name, declared in root_dependencies(root).items() if before else ():
        is_followed = root / name in own.files or (is_installed and name not in not_by_pip)
        if declared != before.get(name) and not is_followed:
            yield DEPENDENCY_EDIT + name


def root_dependencies(root: Path) -> dict[str, set[str]]:
    """What each file at a project's root declares."""
    found = {name: set(kind.dependencies) for name, kind in root_environments(root).items()}
    for name, declared in packaging_dependencies(root).items():
        found.setdefault(name, set()).update(declared)
    return found
