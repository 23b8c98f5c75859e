"""`--exclude` and `--target`: the tests and targets that are left of a run."""

from collections.abc import Sequence

from benchwarden.definitions.catalog import Dropped, list_tests, matches, select_tests
from benchwarden.definitions.definition import Definition, matching
from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.words import suggestion


def excluded_tests(project: Project, words: Sequence[str], dropped: Sequence[Dropped]) -> set[str]:
    """The names that the words stand for. A word that matches nothing is probably a typo."""
    known, names = [*list_tests(project), *(each.name for each in dropped)], set[str]()
    for word in words:
        names.update(
            [name for name in known if matches(name, word)] or select_tests(project, [word])
        )
    return names


def with_targets(tests: Sequence[Definition], patterns: Sequence[str]) -> list[Definition]:
    """The tests that declare any of the targets, each with only those."""
    if not patterns:
        return list(tests)
    known = dict.fromkeys(name for test in tests for name in test.targets)
    for pattern in patterns:
        if not any(matching(name, [pattern]) for name in known):
            raise UserError(
                f"--target: no target matches '{pattern}'. {suggestion(pattern, known)}"
            )
    return [each for test in tests if (each := test.with_targets(patterns)).targets]
