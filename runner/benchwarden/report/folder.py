"""Writing the reports into a result folder."""

from collections.abc import Sequence
from pathlib import Path

from benchwarden.report.evidence import Evidence
from benchwarden.report.junit import junit
from benchwarden.report.markdown import summary
from benchwarden.report.page import Chapter, chapter, page
from benchwarden.result.model import Result
from benchwarden.result.store import PAGE_FILE


def write_report(result: Result, evidence: Evidence | None, folder: Path) -> Chapter:
    """Write one test's page, summary and JUnit file. `evidence` is None if nothing ran."""
    _write(folder / "summary.md", summary(result))
    _write(folder / "junit.xml", junit(result))
    written = chapter(result, evidence)
    _write(folder / PAGE_FILE, page([written]))
    return written


def write_run_page(chapters: Sequence[Chapter], out: Path) -> None:
    """Write the whole run as one file that can be opened without the rest of `out`."""
    _write(out / PAGE_FILE, page(chapters))


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8", errors="replace")
