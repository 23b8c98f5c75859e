"""Commands that run a workflow tool, which skips a step if its output is already there."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

_TOOL = re.compile(
    r"(?:^|[\s;&|(/])(g?make|snakemake|nextflow|ninja|scons|doit|luigi|dvc)(?=$|[\s;&|)])"
    r"|\btar_make\("
)
_ENTERS_SOURCE = re.compile(r"""\b(?:cd|pushd)\s+["']?\{(?:source|test)\}""")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_INPUT_FOLDERS = {"data", "resources", "input", "inputs", "raw", "config"}
_MAKEFILE = re.compile(r"(GNUm|[Mm])akefile|.*\.mk")
_SNAKEFILE = re.compile(r"[Ss]nakefile.*|.*\.smk")
_MAKE_RULE = re.compile(r"(?m)^([^\s:=][^:=&\n]*)&?::?(?!:?=)([^;\n]*)(?:;|\n+\t)")
_MAKE_VARIABLE = re.compile(r"(?m)^(\w+)\s*[:?]?=[ \t]*(.*)")
_SNAKEMAKE_OUTPUT = re.compile(r"(?m)^([ \t]+)output:(.*(?:\n(?:\1[ \t].*|[ \t]*$))*)")
_TABLE = re.compile(r"""\b(?:cat|cp|mv)\s+["']?([^\s;&|"']+)["']?\s*(?:>?\s*\{output\}|$)""")
_WILDCARD = re.compile(r"%|\{[^{}]*\}|\$[({][^)}]*[)}]")


def runs_workflow(command: str) -> bool:
    return bool(_TOOL.search(_COMMENT.sub("", command)))


def works_in_source(command: str) -> bool:
    """Whether the command could reuse outputs that an earlier call left in the repository."""
    names_source = "{source}" in command or "{test}" in command
    return bool(_ENTERS_SOURCE.search(command)) or (names_source and runs_workflow(command))


def old_outputs(command: str, root: Path, files: Sequence[str]) -> list[str]:
    """Those of the project's files that the command's workflow would take as up to date.

    The rules are only read, since forcing the tool would also remake outputs outside the project.
    """
    command = _COMMENT.sub("", command).strip()
    scripts = (name for name in files if name.endswith(".sh") and name in command)
    text = "\n".join([command, *(_text(root / name) for name in scripts)])
    tools = set(_TOOL.findall(text))
    if not tools:
        return []
    patterns = [name.removeprefix("{source}/") for name in _TABLE.findall(command)[-1:]]
    for file in map(PurePosixPath, files):
        if tools & {"make", "gmake"} and _MAKEFILE.fullmatch(file.name):
            patterns += (f"{file.parent}/{each}" for each in _make_outputs(_text(root / file)))
        elif "snakemake" in tools and _SNAKEFILE.fullmatch(file.name):
            patterns += _snakemake_outputs(_text(root / file))
    patterns = [str(PurePosixPath(each)) for each in patterns]
    is_output = _matcher(each for each in patterns if not _is_only_a_suffix(each))
    may_be_output = _matcher(filter(_is_only_a_suffix, patterns))
    # Inputs match `%.csv` too, so there must be a file of the same stem to make it from.
    stems = {PurePosixPath(name).with_suffix("") for name in files if not may_be_output(name)}
    # A link among the files may stand for a folder of outputs, as on scratch space.
    folders = {str(folder) for each in patterns for folder in PurePosixPath(each).parents}
    return [
        name
        for name in files
        if is_output(name)
        or (may_be_output(name) and PurePosixPath(name).with_suffix("") in stems)
        or name in folders
    ]


def _make_outputs(text: str) -> Iterator[str]:
    text = text.replace("\\\n", " ")
    values = dict(_MAKE_VARIABLE.findall(text))
    for targets, needs in _MAKE_RULE.findall(text):
        names = re.sub(r"\$[({](\w+)[)}]", lambda m: values.get(m[1], m[0]), targets).split()
        yield from (name for name in names if not _is_download(name, bool(needs.strip())))


def _snakemake_outputs(text: str) -> Iterator[str]:
    for rule in re.split(r"(?m)^[ \t]*(?:rule|checkpoint)\b", text):
        block = found[2] if (found := _SNAKEMAKE_OUTPUT.search(rule)) else ""
        # A report's caption is an input.
        block = re.sub(r"""caption\s*=\s*["'][^"']*["']""", "", block)
        for folder, _, name in re.findall(r"""(directory\(\s*)?f?(["'])(.*?)\2""", block):
            if not _is_download(name, "input:" in rule):
                yield f"{name.rstrip('/')}/%" if folder else name


def _is_only_a_suffix(pattern: str) -> bool:
    parts = _WILDCARD.split(pattern)
    return len(parts) > 1 and not parts[0] and bool(re.fullmatch(r"/?(\.\w+)*", "".join(parts)))


def _matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    regexes = (".+".join(map(re.escape, _WILDCARD.split(each))) for each in patterns)
    return re.compile("|".join(regexes)).fullmatch


def _is_download(output: str, rule_has_inputs: bool) -> bool:
    return not rule_has_inputs and bool(_INPUT_FOLDERS.intersection(output.split("/")[:-1]))


def _text(file: Path) -> str:
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    return _COMMENT.sub("", text)
