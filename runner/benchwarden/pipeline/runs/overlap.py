"""Which tests of a run may be under way at the same time."""

from collections.abc import Mapping

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.execution.source import Source, WorkingTree
from benchwarden.pipeline.runs.settings import RunContext


def may_overlap(
    run: RunContext, sources: Mapping[str, Source], one: Definition, other: Definition
) -> bool:
    if not run.backend.uses_this_machine:
        return True
    if _runs_alone(one) or _runs_alone(other):
        return False
    share_tree = all(isinstance(sources[test.name], WorkingTree) for test in (one, other))
    # In the working tree, one test's build would replace the program under the other's samples.
    return not share_tree or _build_alike(one, other)


def _runs_alone(test: Definition) -> bool:
    """Scripts may use all CPUs, and may write into the code that other tests' samples run."""
    return test.keys.resources.exclusive or bool(test.scripts)


def _build_alike(one: Definition, other: Definition) -> bool:
    if one.keys.build != other.keys.build:
        return False
    shared = {"source", "cpus"}
    if not any(test.requirements or test.keys.install or test.keys.python for test in (one, other)):
        shared.add("python")
    return parse_command(one.keys.build or "").names <= shared
