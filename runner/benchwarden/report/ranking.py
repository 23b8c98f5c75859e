"""A ranking of variants as heat maps and tables, for the page and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from benchwarden.report.html.renderer import render
from benchwarden.report.ranking_answer import answer, shown_wins
from benchwarden.report.styles import BLUE, GREEN, GREY, StatusStyle
from benchwarden.report.text import beginning, percent, rough
from benchwarden.science.ranking import ContestResult, Ranking, VariantDifference
from benchwarden.words import counted, figure, listing

HEADER = ["Test", "Ahead", "Behind", "Finding", "Difference", "Corrected p", "Judged by"]
_ALL_TESTS = "All tests"
_COLD, _HOT = (255, 250, 235), (247, 166, 59)
"""The ends of the colour scale. Both suit dark text."""
_FINDINGS = {
    "real": StatusStyle("more than noise", "✓", GREEN),
    "within noise": StatusStyle("within noise", "≈", GREY),
    "too few to tell": StatusStyle("too few to tell", "?", BLUE),
}


@dataclass(frozen=True)
class Tile:
    words: str = "–"
    colour: str | None = None


class Row(NamedTuple):
    test: str
    about: str
    tiles: list[Tile]
    """One for each variant."""


@dataclass(frozen=True)
class HeatMap:
    title: str
    explanation: str
    rows: dict[str, list[Row]]
    """By the version of the code."""


def ranking_page(ranking: Ranking, notes: Sequence[str]) -> Markup:
    return render(
        "ranking.html",
        variants=ranking.variants,
        answer=answer(ranking),
        maps=heat_maps(ranking),
        header=HEADER,
        differences=differences(ranking),
        notes=[*notes, *remarks(ranking)],
    )


def heat_maps(ranking: Ranking) -> list[HeatMap]:
    def row(test: str, about: str, tiles: dict[str, Tile]) -> Row:
        return Row(test, about, [tiles.get(name, Tile()) for name in ranking.variants])

    def won(test: str, wins: dict[str, float], targets: int) -> Row:
        tiles = {name: _tile(shown_wins(count), count / targets) for name, count in wins.items()}
        return row(test, counted(targets, "target"), tiles)

    wins, means = {}, {}
    for each in ranking.standings:
        if rows := [won(t.test, t.wins, t.targets) for t in each.tests if t.wins]:
            total = [won(_ALL_TESTS, each.wins, each.targets)] if rows[1:] else []
            wins[each.code] = rows + total
        means[each.code] = [
            row(t.test, f"{t.metric}, {t.better} is better; {t.source}", _means(t))
            for t in each.tests
        ]
    maps = [
        HeatMap("Winner takes all", "On how many targets each is best. Ties are shared.", wins),
        HeatMap("Means", "★ is ahead of all others by more than noise.", means),
    ]
    return [each for each in maps if each.rows]


def differences(ranking: Ranking) -> list[tuple[list[str], StatusStyle]]:
    """The cells under `HEADER`, with the style of their finding. The real ones come first."""
    found = []
    for standing in ranking.standings:
        at = f" at {standing.code}" if ranking.standings[1:] else ""
        for each in standing.across_tests:
            found.append((_ALL_TESTS + at, each, counted(round(each.size), "win")))
        for test in standing.tests:
            found += [(test.test + at, each, rough(each.size)) for each in test.differences]
    found.sort(key=lambda row: row[1].finding != "real")
    return [([test, *_cells(each, size)], _FINDINGS[each.finding]) for test, each, size in found]


def remarks(ranking: Ranking) -> Iterator[str]:
    for test in ranking.tests:
        if test.left_out:
            names = listing(beginning(each, 80) for each in test.left_out)
            yield f"{test.test}: left out, since a variant has no value there: {names}."
    grounds = {each.grounds for test in ranking.tests for each in test.differences}
    for units in sorted(grounds - {"targets"}):
        yield f"By {units}: they were shuffled between two variants. That holds for these targets."
    if "targets" in grounds:
        yield (
            "By targets: the two variants' values were swapped at random within each target. "
            "That takes the targets as independent, and needs about ten or more."
        )
    if any(each.across_tests for each in ranking.standings):
        yield (
            f"{_ALL_TESTS}: the difference is how many more targets one of the two wins. "
            "A target that is in several tests is swapped in all of them at once."
        )
    rate = percent(ranking.false_alarm)
    yield f"The chance that any difference is wrongly called more than noise is at most {rate}."


def _cells(difference: VariantDifference, size: str) -> list[str]:
    numbers = [size, f"{difference.p_value:.2g}"]
    finding = _FINDINGS[difference.finding].text
    return [difference.ahead, difference.behind, finding, *numbers, difference.grounds]


def _means(test: ContestResult) -> dict[str, Tile]:
    """A tile for each variant's mean. Colours are scaled per test, since tests share no scale."""
    means = test.means.values()
    low, high = min(means, default=0.0), max(means, default=0.0)
    tiles = {}
    for name, mean in test.means.items():
        height = (mean / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5
        beaten = sum(each.ahead == name and each.finding == "real" for each in test.differences)
        words = figure(mean, *(other for other in means if abs(other - mean) > 1e-9 * abs(mean)))
        star = " ★" if 0 < beaten == len(means) - 1 else ""
        tiles[name] = _tile(words + star, height if test.better == "higher" else 1 - height)
    return tiles


def _tile(words: str, heat: float) -> Tile:
    channels = (round(cold + heat * (hot - cold)) for cold, hot in zip(_COLD, _HOT, strict=True))
    return Tile(words, f"#{bytes(channels).hex()}")
