"""The report files of a result folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchwarden.errors import writing
from benchwarden.report.evidence import Evidence
from benchwarden.report.html.page import Chapter, chapter, page
from benchwarden.report.html.plots.drawings import as_files
from benchwarden.report.junit import junit
from benchwarden.report.markdown import summary
from benchwarden.report.metrics_csv import metric_rows
from benchwarden.result.model import Result
from benchwarden.result.store import METRICS_FILE, PAGE_FILE, PLOTS_FOLDER, write_whole
from benchwarden.tables.spreadsheets import csv_text

RANKING_TITLE = "Ranking of variants"
SITE_TITLE = "Scientific tests"
_TITLE = re.compile(rb"<title>([^<]*) \xc2\xb7 benchwarden</title>\s*<style>")


def write_report(result: Result, evidence: Evidence | None, folder: Path) -> Chapter:
    """Write one test's page, plots, tables and summary. `evidence` is None if nothing ran."""
    write_whole(folder / "summary.md", summary(result))
    write_whole(folder / "junit.xml", junit(result))
    if result.metrics or result.comparison:
        write_whole(folder / METRICS_FILE, csv_text(metric_rows(result)))
    written = chapter(result, evidence)
    for name, svg in as_files(written.drawings):
        with writing(file := folder / PLOTS_FOLDER / name):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(svg.encode())
    write_whole(folder / PAGE_FILE, page([written]))
    return written


def write_run_page(chapters: Sequence[Chapter], out: Path) -> None:
    """Write the whole run as one file that can be opened without the rest of `out`."""
    write_whole(out / PAGE_FILE, page(chapters))


def title_of(file: Path) -> str | None:
    """The title of a page that benchwarden wrote; None for any other file."""
    if file.is_symlink() or not file.is_file():
        return None
    with file.open("rb") as content:
        found = _TITLE.search(content.read(10_000))
    return found[1].decode(errors="replace").strip() if found else None
