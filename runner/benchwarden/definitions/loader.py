"""Reading a test directory."""

from pathlib import Path

from benchwarden.definitions.command import in_shell
from benchwarden.definitions.cutoffs.table import read_cutoffs
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import (
    CUTOFFS_FILES,
    TEST_FILES,
    missing_file,
    only_file,
    refuse_misnamed,
)
from benchwarden.definitions.files.accepted import read_accepted
from benchwarden.definitions.files.scripts import find_scripts
from benchwarden.definitions.files.targets import Named, read_named, read_names
from benchwarden.definitions.metric_parameters import MetricReader
from benchwarden.definitions.metrics import read_columns
from benchwarden.definitions.model.definition import ModelDefinition, expanded, model_metrics
from benchwarden.definitions.project import Project
from benchwarden.definitions.row_rules import with_row_rules, with_suite_defaults
from benchwarden.definitions.schema import INHERITED, TestKeys
from benchwarden.definitions.validation.consistency import refuse_mistakes
from benchwarden.definitions.yaml_file import YamlFile, read_yaml
from benchwarden.errors import UserError
from benchwarden.result.model import DEFAULT_TARGET, DEFAULT_VARIANT
from benchwarden.tables.names import Spelling
from benchwarden.words import suggestion


def load_definition(project: Project, name: str, folder: Path) -> Definition:
    """Read a test, and raise for any mistake that can be seen before anything runs."""
    definition = read_definition(project, name, folder)
    refuse_mistakes(definition, project)
    read_accepted(folder)
    return definition


def read_definition(project: Project, name: str, folder: Path) -> Definition:
    """Read a test without checking it as a whole, since nobody can fix the base's version."""
    scripts = find_scripts(folder)
    path = only_file(folder, *TEST_FILES)
    if path is None and not scripts:
        raise UserError("a test needs a test.yml or numbered scripts. Add one.", folder)
    file = read_yaml(path) if path else YamlFile(folder / TEST_FILES[0])
    keys = with_suite_defaults(file.parse(TestKeys))
    for key in ("targets", "variants", "expected_failures"):
        if isinstance(named := getattr(keys, key), str):
            project.require_readable(folder / named, file, key)
    if model := keys.model:
        keys = expanded(keys, model, file, project)
    if keys.files and "deterministic" not in keys.model_fields_set:
        keys = keys.model_copy(update={"deterministic": True})
    unset = set(INHERITED) - keys.model_fields_set
    keys = keys.model_copy(update={key: getattr(project.settings, key) for key in unset})
    shells = dict.fromkeys(() if model else ("command", "prepare"), keys.shell)
    shells["build"] = project.settings.shell if "build" in unset else keys.shell
    keys = keys.model_copy(update={k: in_shell(to, getattr(keys, k)) for k, to in shells.items()})
    targets = read_named(file, "targets", keys.targets)
    if keys.command and not targets:
        targets = {DEFAULT_TARGET: {}}
    variants = read_named(file, "variants", keys.variants) or {DEFAULT_VARIANT: {}}
    reader = MetricReader(file, targets, variants, bool(scripts), keys.read.is_suite)
    metrics = {n: reader.read(n, given) for n, given in keys.metrics.items()}
    metrics |= model_metrics(model) if model else {}
    derived = read_columns(file, keys.columns)
    metrics = with_row_rules(metrics, keys, derived, reader.parameters, file)
    if not (cutoffs := only_file(folder, *CUTOFFS_FILES)):
        refuse_misnamed(folder, CUTOFFS_FILES[0], in_use=str(file.data))
    return (ModelDefinition if model else Definition)(
        name=name,
        folder=folder,
        file=file,
        keys=keys,
        targets=targets,
        variants=variants,
        metrics=metrics,
        derived=derived,
        scripts=scripts,
        cutoffs=read_cutoffs(cutoffs, metrics, targets, variants) if cutoffs else None,
        expected_failures=_expected_failures(file, keys.expected_failures, targets),
        requirements=None if model else only_file(folder, "requirements.txt"),
        muted=frozenset(map(Spelling(targets), keys.muted)),
    )


def _expected_failures(file: YamlFile, filename: str | None, targets: Named) -> frozenset[str]:
    if filename is None:
        return frozenset()
    if problem := missing_file(file.path.parent, filename):
        raise file.error(f"{problem} It lists one target a line.", "expected_failures")
    path = file.path.parent / filename
    spelling = Spelling(targets)
    names = {spelling(name): line for name, line in read_names(path).items()}
    for name, line in names.items():
        if targets and name not in targets:
            problem = f"'{name}' is not a target. {suggestion(name, targets)} Reasons go after a #."
            raise UserError(problem, path, line)
    return frozenset(names)
