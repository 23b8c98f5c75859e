"""What `doctor` reports, and what the tests need, which decides how much a fault counts."""

from contextlib import suppress
from typing import Literal, NamedTuple, Self

from benchwarden.definitions.catalog import list_tests
from benchwarden.definitions.environment import is_container
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import Resources
from benchwarden.errors import UserError


class DoctorCheck(NamedTuple):
    level: Literal["ok", "warning", "error"]
    subject: str
    text: str

    @classmethod
    def lacking(cls, subject: str, text: str, is_needed: bool) -> Self:
        return cls("error" if is_needed else "warning", subject, text)


class Needs(NamedTuple):
    resources: Resources
    """A little of each kind that the tests ask for, so that the scheduler sees each request."""
    launcher: bool
    containers: bool
    sandbox: bool


def needs_of(project: Project, name: str | None) -> Needs:
    platform, tests = project.platform(name), []
    for test, folder in list_tests(project).items():
        # `check` reports mistakes in tests.
        with suppress(UserError):
            tests.append(load_definition(project, test, folder).keys)
    tests = [test for test in tests if not (name and test.platforms) or name in test.platforms]
    asked = [test.resources for test in tests]
    has_ranks = any(each.ranks > 1 for each in asked)
    resources = Resources(
        ranks=2 if has_ranks else 1,
        cpus=2 if any(each.cpus > 1 for each in asked) and not has_ranks else 1,
        # A GPU may be hours away, but a queue for GPUs may take no job without one.
        gpus=1 if asked and all(each.gpus for each in asked) else 0,
    ).model_copy(update={"memory": 512 * 1024**2 if any(each.memory for each in asked) else None})
    return Needs(
        resources,
        launcher=has_ranks or platform.launcher is not None,
        containers=any(is_container(test.environment) for test in tests),
        sandbox=platform.sandbox == "always",
    )
