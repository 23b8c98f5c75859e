"""A result's permanent pages. Code under test wrote its files, so they are sandboxed."""

import io
import json
import re
from urllib.parse import quote

from fastapi import APIRouter, Response
from sqlalchemy import select

from benchwarden.report.html.page import framed
from benchwarden.report.metrics_csv import metric_rows
from benchwarden.report.styles import style_of
from benchwarden.result.state import State
from benchwarden.result.store import METRICS_FILE, PAGE_FILE, RESULT_FILE
from benchwarden.tables.spreadsheets import csv_rows, csv_text, escape_formula, unescape_formula
from benchwarden_app.dashboard.queries import acceptances, comparisons
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import AtResult, NotFound, Number
from benchwarden_app.store.runs import StoredFile, StoredResult

router = APIRouter(route_class=VisitRoute, include_in_schema=False)

# The page gets its own origin, and cannot run scripts, send forms or load anything.
_SANDBOX = (
    "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
_PLAIN_NUMBER = r"(?<=,)-[0-9]++(?>\.[0-9]*+)?(?>[eE][-+]?[0-9]++)?[,\n]"
_DOUBTFUL = re.compile(rf"""(?:^|[,;\t\r\n])[ "]*+(?!{_PLAIN_NUMBER})(?:[-+=@\t\r]|(?i:sep)=)""")
# With another delimiter a whole line is one cell, and Excel takes `sep=` as a choice of delimiter.
_DOUBTFUL_LINE = re.compile(r" *+(?:[-+]|(?i:sep)=)")


@router.get("/results/{number}/")
def result_page(scope: AtResult, number: Number) -> Response:
    """The App shows the verdict outside the frame, where the stored page cannot cover it."""
    work, stored = scope.work, scope.result(number)
    files = work.session.scalars(select(StoredFile.name).filter_by(result_id=number)).all()
    result = stored.result
    return scope.page(
        "result.html",
        stored=stored,
        style=style_of(result),
        files=files if _has_own_files(stored) else [],
        has_report=stored.document is not None,
        earlier=comparisons.earlier_result(work, stored),
        acceptance=acceptances.status_of(work, stored) if stored.accepted else None,
        was_red=PAGE_FILE in files and _arrived_as(stored) != stored.state,
    )


@router.get("/results/{number}/{name}")
def result_file(scope: AtResult, number: Number, name: str, original: bool = False) -> Response:
    stored, headers = scope.result(number), {"Content-Security-Policy": _SANDBOX}
    how = "inline" if name in (RESULT_FILE, PAGE_FILE) else "attachment"
    headers["Content-Disposition"] = f"{how}; filename*=UTF-8''{quote(_saved_name(stored, name))}"
    if name == RESULT_FILE:
        document = stored.result.model_dump_json(indent=1)
        return Response(document, headers=headers, media_type="application/json")
    if name == METRICS_FILE:
        return Response(
            csv_text(metric_rows(stored.result)), headers=headers, media_type="text/csv"
        )
    file = scope.work.session.get(StoredFile, (number, name)) if _has_own_files(stored) else None
    if name == PAGE_FILE:
        # The run's own page has the plots, but does not know of a later acceptance.
        file = file if original or _arrived_as(stored) == stored.state else None
        html = framed(file.content.decode(errors="replace") if file else None, stored.result)
        return Response(html, headers=headers, media_type="text/html")
    if not file:
        raise NotFound
    return Response(without_formulas(file.content), headers=headers, media_type="text/csv")


def _saved_name(stored: StoredResult, name: str) -> str:
    """A name that tells downloads apart, such as docking-vina-hpc-1a2b3c4-samples.csv."""
    words = re.findall(r"\w+", f"{stored.test[-50:]} {stored.platform[:20]}")
    return "-".join([*words, stored.head[:7], name])


def _has_own_files(stored: StoredResult) -> bool:
    """False if the files are from an earlier attempt, and the re-run has brought none so far."""
    is_current = stored.state in (_arrived_as(stored), State.ACCEPTED)
    return is_current and not stored.state.is_unfinished


def _arrived_as(stored: StoredResult) -> object:
    return json.loads(stored.document or "{}").get("state")


def without_formulas(table: bytes) -> str:
    """Escape cells that a spreadsheet would run as formulas. Escaped cells are not changed."""
    text = table.decode("utf-8-sig", errors="replace").replace("\0", "\ufffd")
    if not _DOUBTFUL.search(text):  # Most tables need no escaping, and parsing them is slow.
        return text
    return csv_text(map(_guarded, csv_rows(io.StringIO(text, newline=""))))


def _guarded(row: list[str]) -> list[str]:
    cells = [escape_formula(unescape_formula(cell)) for cell in row]
    if cells and _DOUBTFUL_LINE.match(cells[0]):
        cells[0] = f"'{cells[0]}"
    return cells
