"""Finding a test's documents, whose names people write in any letter case."""

from pathlib import Path

_DOCUMENTS = ("readme.md", "readme", "observers", "citation", "citations")


def find_document(folder: Path, *names: str) -> Path | None:
    """The file that has the first of these lower-case names to be found in `folder`."""
    files = {path.name.lower(): path for path in sorted(folder.glob("*")) if path.is_file()}
    return next((files[name] for name in names if name in files), None)


def is_document(file: str) -> bool:
    """Whether a file of a test directory only tells of the test."""
    return file.lower() in _DOCUMENTS
