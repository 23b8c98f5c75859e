"""The first level: the checks that run nothing of the model."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchwarden.definitions.model.checks import CheckStatus, Group, ModelCheck
from benchwarden.models.checks import CheckResult, CheckResults, Fault, skipped
from benchwarden.models.hub import Hub
from benchwarden.models.package import columns as declared
from benchwarden.models.package.columns import ModelColumn
from benchwarden.models.package.documents import read_mapping
from benchwarden.models.package.files import check_weights, files_in, megabytes, size_of
from benchwarden.models.package.metadata import Metadata, check_metadata, rules_by_check
from benchwarden.models.package.pins import check_pins
from benchwarden.models.package.recipe import Recipe, read_recipe
from benchwarden.models.package.sheets import Sheet, read_sheet
from benchwarden.words import counted

DIMENSION = ModelCheck(
    Group.FILES, "metadata_dim_and_run_column_file_dim_check", "Output dimension"
)
NAMES = ModelCheck(Group.FILES, "column_names_validation_check", "Column names")
WEIGHTS = ModelCheck(Group.FILES, "model_weights", "Weights")
COLUMNS = ModelCheck(Group.CONTENTS, "columns", "Columns")
EXAMPLES = ModelCheck(Group.CONTENTS, "examples", "Examples")
DIRECTORY_SIZE = ModelCheck(Group.SIZES, "directory_size_mb", "Directory")


@dataclass(frozen=True)
class Package:
    """A model that is complete enough to run."""

    folder: Path
    metadata: Metadata
    recipe: Recipe
    columns: list[ModelColumn]
    example_input: Sheet
    example_output: Sheet


class Inspection:
    def __init__(self, folder: Path, id: str, hub: Hub, results: CheckResults):
        self._folder = folder
        self._id = id
        self._hub = hub
        self._results = results
        self._layout = layout = hub.layout_of(folder)
        self._files = {
            name: ModelCheck(Group.FILES, re.sub(r"\W", "_", name.lower()), name)
            for name in hub.required_files(layout)
        }
        key = "dockerfile_check" if "Dockerfile" in layout.install else "install_yaml_check"
        self._pins = ModelCheck(Group.CONTENTS, key, "Dependencies")

    def run(self) -> Package | None:
        results = self._results
        results.expect(*rules_by_check(self._hub.metadata), *self._files.values())
        results.expect(DIMENSION, NAMES, WEIGHTS, COLUMNS, EXAMPLES, self._pins)
        for name, check in self._files.items():
            results.judge(check, partial(self._present, name))
        metadata, columns, recipe = self._metadata(), self._columns(), self._recipe()
        examples = self._examples()
        if metadata is not None and columns:
            results.judge(DIMENSION, lambda: _dimension(metadata, columns, self._hub))
        if columns and examples:
            self._compare(columns, *examples)
        files = files_in(self._folder)
        results[WEIGHTS] = check_weights(self._folder, files, metadata or {}, self._hub.files)
        results[DIRECTORY_SIZE] = size_result(size_of(files))
        can_run = results.are_ok(self._files[self._hub.files.script], NAMES, EXAMPLES)
        if can_run and metadata is not None and recipe and columns and examples:
            return Package(self._folder, metadata, recipe, columns, *examples)
        return None

    def _present(self, name: str) -> CheckResult:
        path = self._folder / name
        if path.is_file():
            return CheckResult()
        stem = path.stem.lower()
        near = (f.name for f in path.parent.glob("*") if f.stem.lower() == stem and f.is_file())
        fix = next((f"Rename {other} to {path.name}." for other in near), "Add it.")
        raise Fault(f"{name} is missing.", fix)

    def _path(self, name: str) -> Path | None:
        return self._folder / name if self._results.are_ok(self._files[name]) else None

    def _metadata(self) -> Metadata | None:
        if path := self._path(self._layout.metadata):
            with self._results.catching(self._files[self._layout.metadata]):
                metadata = read_mapping(path)
                check_metadata(metadata, self._id, self._hub, self._results)
                return metadata
        return None

    def _columns(self) -> list[ModelColumn] | None:
        columns = None
        if path := self._path(self._hub.files.columns):
            with self._results.catching(COLUMNS):
                columns = declared.read_columns(path)
                declared.require_rules(columns, self._hub.columns)
        return columns

    def _recipe(self) -> Recipe | None:
        recipe = None
        if path := self._path(self._layout.install):
            with self._results.catching(self._pins):
                recipe = read_recipe(path, self._layout, self._hub.sources.conda_channel)
                self._results[self._pins] = check_pins(recipe, self._folder)
        return recipe

    def _examples(self) -> tuple[Sheet, Sheet] | None:
        files = self._hub.files
        with self._results.catching(EXAMPLES):
            if path := self._path(files.example_input):
                inputs = read_sheet(path, path.name)
                _require_inputs(inputs, path.name)
                if path := self._path(files.example_output):
                    return inputs, read_sheet(path, path.name, len(inputs))
        return None

    def _compare(self, columns: list[ModelColumn], inputs: Sheet, output: Sheet) -> None:
        results, name = self._results, Path(self._hub.files.example_output).name
        with results.catching(NAMES):
            declared.require_distinct(columns)
            declared.require_names(output, columns, name)
            results[NAMES] = CheckResult(f"As in {name}.")
        if not results.are_ok(NAMES):
            return
        if results[COLUMNS].status is not CheckStatus.FAILED:
            results[COLUMNS] = CheckResult(f"{counted(len(columns), 'column')}.")
        with results.catching(EXAMPLES):
            declared.require_rows(output, columns, len(inputs), name)
            declared.require_values(output, name)
            results[EXAMPLES] = CheckResult(f"{counted(len(inputs), 'input')}, each with a row.")


def size_result(size: int) -> CheckResult:
    return CheckResult(f"{megabytes(size):,} MB", value=megabytes(size))


def _require_inputs(inputs: Sheet, name: str) -> None:
    fix = "Write one column: a header such as smiles, and an input on each line below it."
    if len(inputs.names) != 1:
        raise Fault(f"{name} has {counted(len(inputs.names), 'column')}.", fix)
    if not inputs.rows:
        raise Fault(f"{name} has no input.", fix)


def _dimension(metadata: Metadata, columns: list[ModelColumn], hub: Hub) -> CheckResult:
    if all(rule.field != "Output Dimension" for rule in hub.metadata.values()):
        return skipped("The hub has no rule for Output Dimension.")
    dimension = metadata.get("Output Dimension")
    if type(dimension) is not int or dimension != len(columns):
        text = f"is {dimension}" if type(dimension) is int else "is not given as a number"
        raise Fault(
            f"Output Dimension {text}, but the columns file has {counted(len(columns), 'column')}.",
            f"Set it to {len(columns)}, or fix the columns file.",
        )
    return CheckResult()
