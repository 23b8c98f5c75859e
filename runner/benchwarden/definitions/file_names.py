"""What the files of a test are called. People write their names in any letter case."""

import os
import re
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.words import nearest

# Notepad adds .txt to a name without showing it.
TEST_FILES = ("test.yml", "test.yaml", "test.yml.txt")
CUTOFFS_FILES = ("cutoffs", "cutoffs.txt", "cutoffs.csv", "cutoffs.tsv")
README_FILES = ("readme.md", "readme", "readme.txt")
CITATION_FILES = ("citation", "citations", "citation.txt")
OBSERVERS_FILE = "observers"
ACCEPTED_FILE = "accepted.yml"
REFERENCES = "references"

_DOCUMENTS = (*README_FILES, *CITATION_FILES, OBSERVERS_FILE, ACCEPTED_FILE)
_AS_SAVED = r"(?: ?\(\d+\)| copy)?(?:\.(?:txt|[ct]sv|ya?ml|md|rtf|docx?|xlsx?|ods|numbers))*"


def is_document(file: str) -> bool:
    """Whether a file of a test directory has no part in its samples or its cutoffs."""
    return file.lower() in _DOCUMENTS


def is_cutoffs(file: str) -> bool:
    """Whether a file holds cutoffs, including the old ones that `calibrate` keeps."""
    return file.lower().partition(".old")[0] in CUTOFFS_FILES


def find_file(folder: Path, *names: str) -> Path | None:
    """The file that has the first of these lower-case names to be found in `folder`."""
    files = {path.name.lower(): path for path in _files(folder) if path.is_file()}
    return next((files[name] for name in names if name in files), None)


def only_file(folder: Path, *names: str) -> Path | None:
    """Like `find_file`, but refuses two matches, since ignoring one could change the verdict."""
    found = [path for path in _files(folder) if path.name.lower() in names]
    if len(found) > 1:
        raise UserError(f"both {found[0].name} and {found[1].name} are here. Keep one.", folder)
    return found[0] if found else None


def refuse_misnamed(folder: Path, name: str, in_use: str = "") -> None:
    """Where `name` is absent, refuse a file that is meant as it, unless `in_use` has its path."""
    stem = Path(name).stem.removesuffix("s")
    form = r"(?=.*\.ya?ml)" if name.endswith(".yml") else ""
    alike = rf"{form}\.?{stem}s?{_AS_SAVED}"
    for path in _files(folder):
        is_alike = re.fullmatch(alike, re.sub("[-_]", "", path.name.lower()))
        if is_alike and f"/{path.name}" not in in_use:
            raise UserError(
                f"this file is not read. Save it as plain text under the name '{name}', or move it "
                "to a subfolder if it is something else.",
                path,
            )


def missing_file(folder: Path, name: str) -> str | None:
    """The message if a file that test.yml names is not in the test, or None if it is there."""
    if os.path.isfile(folder / name):  # noqa: PTH113 (Path raises for a too long name)
        return None
    close = nearest(name[:255], (path.name for path in _files(folder)), similarity=0.8)
    hint = f" Did you mean '{close}'?" if close else ""
    return f"no file '{name:.60}' in the test.{hint}"


def _files(folder: Path) -> list[Path]:
    """List the folder's files, including broken links."""
    return sorted(path for path in folder.glob("*") if not path.is_dir())
