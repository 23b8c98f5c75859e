"""Commands that run a workflow tool, which skips a step if its output is already there."""

import re

_TOOL = re.compile(
    r"(?:^|[\s;&|(/])(g?make|snakemake|nextflow|ninja|scons|doit|luigi|dvc)(?=$|[\s;&|)])"
    r"|\btar_make\("
)
_ENTERS_SOURCE = re.compile(r"""\b(?:cd|pushd)\s+["']?\{(?:source|test)\}""")


def runs_workflow(command: str) -> bool:
    return bool(_TOOL.search(command))


def works_in_source(command: str) -> bool:
    """Whether files that an earlier call left in the repository could answer for this one."""
    names_source = "{source}" in command or "{test}" in command
    return bool(_ENTERS_SOURCE.search(command)) or (names_source and runs_workflow(command))
