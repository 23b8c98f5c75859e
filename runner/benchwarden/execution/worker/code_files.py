"""Which files of a repository can change a result, going by their names."""

from __future__ import annotations

import re

CACHE_FOLDERS = (
    *("__pycache__", ".git", ".hg", ".svn", ".idea", ".vscode", ".Rproj.user"),
    *(".ipynb_checkpoints", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    *(".tox", ".nox", ".snakemake", ".nextflow", "benchwarden-results"),
)
_CACHE_FILE = re.compile(
    r".*\.(pyc|nbi|nbc)|\.coverage.*|\.DS_Store|Thumbs\.db|\.Rhistory|\.nfs[0-9a-f]+"
    r"|\..*\.(sw[a-p]|swx|kate-swp)|.*~|#.*#|\.#.*|4913|~\$.*|\.~lock\..*"  # of editors
)
_DOCUMENT = re.compile(
    r".*\.(md|rst|adoc|tex|bib|pdf|docx?|odt|pptx?|cff)"
    r"|(readme|licen[cs]e|copying|changelog|authors|citations?|notes|todo)(\.txt)?"
    r"|observers|accepted\.yml|cutoffs(\.old.*)?",  # a run reads these only as it starts
    re.IGNORECASE,
)
_LOG = re.compile(
    r".*\.log(\.\d+)?|(.*[-_.])?log([-_.\d].*)?\.txt|log|nohup\.out|slurm-.*\.(out|err)"
    r"|.*\.[oe]\d+|screenlog\.\d+|typescript"
)
_PROGRAM = re.compile(
    r".*\.(py|pyx|r|jl|m|sh|pl|awk|c|cc|cpp|cxx|cu|h|hpp|f|for|f\d\d|rs|go|java|js|smk|nf|mk)"
    r"|(gnu)?makefile|snakefile|configure",
    re.IGNORECASE,
)


def is_code(path: str, in_git: bool = False) -> bool:
    """Whether a file is no cache, document or log. A log in git counts, as it may be an input.

    `path` leads from the top of the repository, with forward slashes.
    """
    name = path.rpartition("/")[2]
    is_log = not in_git and _LOG.fullmatch(name)
    return not (is_cache(path) or _DOCUMENT.fullmatch(name) or is_log)


def is_cache(path: str) -> bool:
    """Whether an interpreter, a tool or an editor keeps this file for itself."""
    parts = path.split("/")
    # The rest of `.cache` is where programs keep results, which would answer for new code.
    is_in_folder = any(part in CACHE_FOLDERS for part in parts) or "/.cache/clangd/" in f"/{path}"
    return is_in_folder or bool(_CACHE_FILE.fullmatch(parts[-1]))


def is_figure_or_notebook(path: str) -> bool:
    """People save these beside a run, and a test seldom reads them."""
    return path.lower().endswith((".ipynb", ".png", ".svg", ".jpg", ".jpeg", ".eps", ".gif"))


def is_program(path: str) -> bool:
    """Whether this is a program's text, which people write and samples hardly ever do."""
    return bool(_PROGRAM.fullmatch(path.rpartition("/")[2]))
