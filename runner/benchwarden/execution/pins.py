"""The versions that pip first chose for unpinned packages, which other commits then get too.

Otherwise a base installed last month and a head installed today would differ in more than code.
"""

import tomllib
from contextlib import suppress
from pathlib import Path

from benchwarden.execution.cache import Entry
from benchwarden.execution.source import Source, checksum, digest

Versions = dict[str, str]

_FILE = "pins.txt"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")


def declarations(source: Source) -> list[str]:
    """Checksums of the places where a project names its dependencies."""
    lists = {*source.root.glob("*requirements*"), *source.root.glob("requirements/*")}
    files = source.files(source.root)
    return [_declared(file) for file in files if file.name in _PACKAGING or file in lists]


def _declared(file: Path) -> str:
    """A checksum of the dependencies only, which a new version number does not change."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        project = tomllib.loads(file.read_text(encoding="utf-8"))["project"]
        return digest([project["dependencies"], project.get("optional-dependencies")])
    return checksum(file)


def versions_in(environment: Path) -> Versions:
    """The versions of the packages that came from an index."""
    found = environment.glob("lib/*/site-packages/*-*.dist-info")
    from_index = (each for each in found if not (each / "direct_url.json").exists())
    return dict(each.stem.lower().split("-", 1) for each in from_index)


def read_pins(entry: Entry) -> Versions:
    with suppress(OSError, ValueError):
        if not entry.damage():
            lines = (entry.path / _FILE).read_text(encoding="utf-8").splitlines()
            return dict(line.split("==") for line in lines)
    return {}


def write_pins(folder: Path, versions: Versions) -> Path:
    folder.mkdir(exist_ok=True)
    lines = (f"{name}=={version}\n" for name, version in sorted(versions.items()))
    (file := folder / _FILE).write_text("".join(lines), encoding="utf-8")
    return file
