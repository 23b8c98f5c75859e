"""Numbered scripts, such as `1.submit.py` and `1b.rescore.sh`."""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from benchwarden.errors import UserError

LANGUAGES = (".py", ".sh", ".r")
_NAME = re.compile(r"(\d+)([a-z]?)\.[^\W\d].*\.\w+", re.IGNORECASE)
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
    """Also in a language that cannot be run, since passing over it would skip a step silently."""
    suffix = Path(filename).suffix.lower()
    return bool(_NAME.fullmatch(filename)) and suffix in LANGUAGES + _UNKNOWN_LANGUAGES


def find_scripts(folder: Path) -> list[Script]:
    """In numeric order: 2 comes before 10."""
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
        scripts.append(Script(int(match[1]), match[2].lower(), path))
    return sorted(scripts, key=lambda script: script.order)
