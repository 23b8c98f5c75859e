"""`benchwarden rank`."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from benchwarden.cli import options
from benchwarden.errors import not_ours

if TYPE_CHECKING:
    from benchwarden.science.ranking import Ranking

_DATA_FILE = "ranking.json"
_SHOWN_DIFFERENCES = 40


def rank(
    results: options.Results,
    out: options.Out = Path("benchwarden-ranking"),
    as_json: options.Json = False,
) -> None:
    """Compare variants across tests, and say which differences are more than noise."""
    from benchwarden.pipeline.ranking import rank_results
    from benchwarden.report.folder import RANKING_TITLE, title_of
    from benchwarden.report.ranking import ranking_page
    from benchwarden.result.store import PAGE_FILE, write_whole

    page = out / PAGE_FILE
    if os.path.lexists(page) and title_of(page) != RANKING_TITLE:
        raise not_ours(page)
    if os.path.lexists(out / _DATA_FILE) and not _is_a_ranking(out / _DATA_FILE):
        raise not_ours(out / _DATA_FILE)
    ranking, notes = rank_results(options.stored_results(results))
    data = json.dumps({"format": 2, **asdict(ranking), "notes": notes}, indent=1)
    if not out.exists():
        write_whole(out / ".gitignore", "*\n")
    write_whole(out / _DATA_FILE, data + "\n")
    write_whole(page, ranking_page(ranking, notes))
    if as_json:
        print(data)
    else:
        _show(ranking, notes, page)


def _is_a_ranking(file: Path) -> bool:
    try:
        return {"format", "variants", "false_alarm", "notes"} <= set(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def _show(ranking: Ranking, notes: Sequence[str], page: Path) -> None:
    from benchwarden.cli.terminal import Terminal, style
    from benchwarden.report.ranking import HEADER, differences, heat_maps, remarks
    from benchwarden.report.ranking_answer import answer

    terminal = Terminal()
    terminal.say("\n".join(answer(ranking)), "bold")
    for each in heat_maps(ranking):
        terminal.say(f"\n{each.title}. {each.explanation}")
        for code, rows in each.rows.items():
            lines = [[row.test, row.about, *(tile.words for tile in row.tiles)] for row in rows]
            styles = [
                ["", "", *(f"black on {tile.colour}" if tile.colour else "" for tile in row.tiles)]
                for row in rows
            ]
            terminal.table([["Test", f"At {code}", *ranking.variants], *lines], styles)
    found = differences(ranking)
    if first := found[:_SHOWN_DIFFERENCES]:
        terminal.say("\nDifferences.")
        terminal.table([HEADER, *(cells for cells, _ in first)], [style(each) for _, each in first])
    if hidden := len(found) - len(first):
        terminal.say(f"  and {hidden:,} more on the page")
    terminal.say("\n".join(["", *notes, *remarks(ranking), f"Open the page: {page}"]))
