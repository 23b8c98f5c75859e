"""The platforms on which the action and the App run a test."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ConfigDict, Field

from benchwarden.definitions.file_names import TEST_FILES
from benchwarden.definitions.project import Platform, Project
from benchwarden.definitions.values import Words
from benchwarden.definitions.yaml_file import Schema, read_yaml
from benchwarden.errors import UserError
from benchwarden.words import listing


class Placement(Schema):
    """The part of a `test.yml` that says where the test may run."""

    model_config = ConfigDict(extra="allow")

    platforms: Words = Field(default_factory=list)

    def among(self, declared: Mapping[str, Platform], test: str) -> list[str]:
        """List the platforms that the test names, or else all with runners, or else ''."""
        usable = with_runners(declared)
        if not (declared and self.platforms):
            return usable or [""]
        if chosen := [name for name in usable if name in self.platforms]:
            return chosen
        raise UserError(
            f"the test {test} runs only on {listing(self.platforms)}, but the default branch's "
            "benchwarden.yml has no such platform with runs_on. Declare it, or fix the name."
        )


def with_runners(declared: Mapping[str, Platform]) -> list[str]:
    return [name for name, platform in declared.items() if platform.runs_on]


def placed_elsewhere(project: Project, tests: Mapping[str, Path], platform: str) -> list[str]:
    """List the tests that run only on other platforms."""
    placements = {name: placement_in(folder) for name, folder in tests.items()}
    return [
        name
        for name, placement in placements.items()
        if placement.platforms
        and platform not in placement.platforms
        and platform not in placement.among(project.platforms, name)
    ]


def placement_in(folder: Path) -> Placement:
    """A test whose file cannot be read runs everywhere, so that its mistake is reported."""
    files = (path for path in folder.iterdir() if path.name.lower() in TEST_FILES)
    try:
        return next((read_yaml(path).parse(Placement) for path in files), Placement())
    except UserError:
        return Placement()
