"""Numbered scripts, such as `1.submit.py` and `1b.rescore.sh`."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from enum import IntEnum
from importlib.util import decode_source
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.tables.text import read_typed

LANGUAGES = (".py", ".sh", ".r")
_NAME = re.compile(r"(\d+)([a-z]?)\.[^\W\d].*\.\w+", re.IGNORECASE)
_NEARLY = re.compile(r"\d\d?[a-z]?[-_. ]+[^\W\d].*\.(py|sh|r)(\.txt)?", re.IGNORECASE)
_UNKNOWN_LANGUAGES = (".pl", ".jl", ".rb", ".js", ".m", ".tcl", ".bash", ".csh", ".zsh", ".ipynb")


class Stage(IntEnum):
    BUILD = 0
    SUBMIT = 1
    ANALYZE = 2
    PLOT = 3
    FINALIZE = 9


@dataclass(frozen=True)
class Script:
    number: int
    letter: str
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def order(self) -> tuple[int, str, str]:
        return self.number, self.letter, self.name

    def replaces(self, stage: Stage) -> bool:
        return self.number == stage and not self.letter


def is_script(filename: str) -> bool:
    """A script in an unsupported language counts too, or its step would be silently skipped."""
    suffix = Path(filename).suffix.lower()
    return bool(_NAME.fullmatch(filename)) and suffix in LANGUAGES + _UNKNOWN_LANGUAGES


def find_scripts(folder: Path) -> list[Script]:
    """List a test's scripts in numeric order, so that 2 comes before 10."""
    scripts = []
    for path in folder.iterdir():
        if not (is_script(path.name) and (match := _NAME.fullmatch(path.name))):
            continue
        if path.suffix.lower() not in LANGUAGES:
            raise UserError(
                "numbered scripts are Python (.py), bash (.sh) or R (.R). "
                "Take the number off this one, and call it from a numbered .sh script.",
                path,
            )
        read_typed(path)  # refuses what is no text at all
        # The interpreter would refuse it too, but only after all the samples had run.
        if problem := saving_problem(path):
            raise UserError(problem, path)
        scripts.append(Script(int(match[1]), match[2].lower(), path))
    return sorted(scripts, key=lambda script: script.order)


def looks_numbered(filename: str) -> bool:
    """Whether a file that is no script, such as `2_analyze.py`, seems to be meant as one."""
    return _NEARLY.fullmatch(filename) is not None and not is_script(filename)


def saving_problem(script: Path) -> str | None:
    """Say how to save the script, if its interpreter cannot read it as it is."""
    data, language = script.read_bytes(), script.suffix.lower()
    if language == ".py":
        try:
            decode_source(data)
        except (SyntaxError, UnicodeError, LookupError):
            return f"Save {script.name} as UTF-8: Python cannot read its encoding."
    if b"\0" in data or (language != ".py" and data.startswith(BOM_UTF8)):
        return f"Save {script.name} as UTF-8 without a byte order mark (BOM)."
    if language == ".sh" and b"\r\n" in data:
        return f"Save {script.name} with LF line ends: bash does not take CRLF."
    return None
