"""Finds a change of the project's dependencies that a test runs without."""

from collections.abc import Iterator

from benchwarden.execution.environments.declaration import root_environments
from benchwarden.execution.environments.pip import PipProject
from benchwarden.pipeline.engine.other_commit import OtherCommit
from benchwarden.result.phrases import DEPENDENCY_EDIT


def unjudged_dependencies(base: OtherCommit) -> Iterator[str]:
    """The edits, each in the words of `DefinitionEdits.unjudged`."""
    test, root, own = base.head.as_defined, base.head.run.source.root, base.head.declaration
    if test.keys.environment or test.requirements or test.keys.model:
        return
    before = root_environments(base.snapshot.root)
    for name, kind in root_environments(root).items() if before else ():
        is_same = name in before and before[name].dependencies == kind.dependencies
        is_project = isinstance(kind, PipProject) and root in own.projects
        if not (is_same or is_project or root / name in own.files):
            yield DEPENDENCY_EDIT + name
