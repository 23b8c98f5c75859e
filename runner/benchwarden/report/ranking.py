"""A ranking of variants as heat maps and in words, for the page and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchwarden.report.html.renderer import render
from benchwarden.report.styles import BLUE, GREEN, GREY, StatusStyle
from benchwarden.report.text import beginning, percent, rough
from benchwarden.science.ranking import ContestResult, Ranking, VariantDifference
from benchwarden.words import counted, figure, listing

HEADER = ["Test", "Ahead", "Behind", "Finding", "Difference", "Corrected p", "Judged by"]
_MISSING = "#d9dee4"
_COLD, _HOT = (255, 250, 235), (247, 166, 59)
"""The ends of the colour scale. Both suit dark text, and differ from the grey of no value."""
_FINDINGS = {
    "real": StatusStyle("more than noise", "✓", GREEN),
    "within noise": StatusStyle("within noise", "≈", GREY),
    "too few to tell": StatusStyle("too few to tell", "?", BLUE),
}


@dataclass(frozen=True)
class Tile:
    words: str = "–"
    colour: str = _MISSING


@dataclass(frozen=True)
class HeatMap:
    title: str
    explanation: str
    rows: list[tuple[str, str, list[Tile]]]
    """Each row has a test's name, a subtitle, and a tile for each variant."""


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


def answer(ranking: Ranking) -> str:
    most = ranking.wins[ranking.variants[0]]
    leaders = [beginning(name, 80) for name, wins in ranking.wins.items() if most - wins < 1e-9]
    targets = counted(sum(each.targets for each in ranking.tests), "target")
    found = [each.finding for test in ranking.tests for each in test.differences]
    real = found.count("real")
    has_gaps = any(len(each.wins) < len(ranking.variants) for each in ranking.tests)
    caveat = ", though not every variant ran every test" if has_gaps else ""
    return (
        f"{listing(leaders)} {'are each' if leaders[1:] else 'is'} best on {_wins(most)} "
        f"of {targets}{caveat}. "
        f"{real or 'None'} of {counted(len(found), 'difference')} between means "
        f"{'are' if real > 1 else 'is'} more than noise."
    )


def heat_maps(ranking: Ranking) -> list[HeatMap]:
    def won(label: str, wins: dict[str, float], targets: int) -> tuple[str, str, list[Tile]]:
        tiles = {name: _tile(_wins(count), count / targets) for name, count in wins.items()}
        return label, counted(targets, "target"), in_order(tiles)

    def in_order(tiles: dict[str, Tile]) -> list[Tile]:
        return [tiles.get(name, Tile()) for name in ranking.variants]

    tests = ranking.tests
    wins = [won(each.test, each.wins, each.targets) for each in tests]
    if tests[1:]:
        wins.append(won("All tests", ranking.wins, sum(each.targets for each in tests)))
    means = [(t.test, f"{t.metric}, {t.better} is better", in_order(_means(t))) for t in tests]
    return [
        HeatMap("Winner takes all", "On how many targets each is best. Ties are shared.", wins),
        HeatMap("Means", "★ is ahead of all others by more than noise.", means),
    ]


def differences(ranking: Ranking) -> list[tuple[list[str], StatusStyle]]:
    """The cells under `HEADER`, with the style of their finding. The real ones come first."""
    found = [(test.test, each) for test in ranking.tests for each in test.differences]
    found.sort(key=lambda pair: pair[1].finding != "real")
    return [([test, *_cells(each)], _FINDINGS[each.finding]) for test, each in found]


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
    rate = percent(ranking.false_alarm)
    yield f"The chance that any difference is wrongly called more than noise is at most {rate}."


def _cells(difference: VariantDifference) -> list[str]:
    numbers = [rough(difference.size), f"{difference.p_value:.2g}"]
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
        star = " ★" if beaten == len(means) - 1 else ""
        tiles[name] = _tile(words + star, height if test.better == "higher" else 1 - height)
    return tiles


def _wins(count: float) -> str:
    return f"{count:,.2f}".rstrip("0").removesuffix(".")


def _tile(words: str, heat: float) -> Tile:
    channels = (round(cold + heat * (hot - cold)) for cold, hot in zip(_COLD, _HOT, strict=True))
    return Tile(words, f"#{bytes(channels).hex()}")
