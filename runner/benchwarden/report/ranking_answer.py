"""A ranking of variants in sentences: who leads, how surely, and what speaks against it."""

from collections.abc import Iterable, Iterator

from benchwarden.report.text import beginning
from benchwarden.science.ranking import ContestResult, Ranking, Standing
from benchwarden.words import counted, listing

_MOST_OBJECTIONS = 3


def answer(ranking: Ranking) -> list[str]:
    """A paragraph for each version of the code."""
    if not ranking.standings[1:]:
        return [" ".join(_sentences(ranking.standings[0]))]
    return [
        f"These results are of {len(ranking.standings)} versions of the code, so no winner is "
        "named across them. To rank variants, run them all on one commit.",
        *(f"At {s.code}: {' '.join(_sentences(s))}" for s in ranking.standings if s.wins),
    ]


def shown_wins(count: float) -> str:
    return f"{count:,.2f}".rstrip("0").removesuffix(".")


def _sentences(standing: Standing) -> Iterator[str]:
    leaders = standing.placed(0)
    tests = [each for each in standing.tests if each.wins]
    has_gaps = any(len(each.wins) < len(standing.wins) for each in tests)
    yield (
        f"{_names(leaders)} {'are each' if leaders[1:] else 'is'} best on "
        f"{shown_wins(standing.wins[leaders[0]])} of {counted(standing.targets, 'target')}"
        f"{', though not every variant ran every test' if has_gaps else ''}."
    )
    if not leaders[1:]:
        yield _against_runner_up(standing, leaders[0], tests)
    objections = [said for each in leaders for said in _objections(standing, each)]
    yield from objections[:_MOST_OBJECTIONS]
    if more := objections[_MOST_OBJECTIONS:]:
        yield f"The tables show {counted(len(more), 'more such case')}."


def _against_runner_up(standing: Standing, leader: str, tests: list[ContestResult]) -> str:
    """Of several runners-up, the leader must beat all."""
    leads = {each: standing.lead(leader, each) for each in standing.placed(1)}
    unbeaten = [name for name, lead in leads.items() if lead != "real"]
    named = unbeaten or list(leads)
    other = f"the runner{'s' if named[1:] else ''}-up, {_names(named)}"
    across = " across tests" if tests[1:] else ""
    if not unbeaten:
        return f"It beats {other}, by more than noise{across}."
    if all(leads[name] == "too few to tell" for name in unbeaten):
        return f"There are too few targets or samples to tell whether it beats {other}."
    won = [t.test for t in tests if all(leader in _surely_ahead_of(t, name) for name in unbeaten)]
    exception = f", only in {_names(won)}" if won else ""
    return f"It does not beat {other}, by more than noise{across}{exception}."


def _objections(standing: Standing, leader: str) -> Iterator[str]:
    """Where another variant is better than the leader. What is more than noise comes first."""
    name = _names([leader])
    pooled = (each for each in standing.across_tests if each.finding == "real")
    if better := [each.ahead for each in pooled if each.behind == leader]:
        yield f"One against one, {name} loses to {_names(better)} by more than noise across tests."
    cases: dict[tuple[bool, bool, tuple[str, ...]], list[str]] = {}
    for test in sorted(standing.tests, key=lambda each: not _surely_ahead_of(each, leader)):
        ahead = [d.ahead for d in test.differences if d.behind == leader and d.size]
        surely = _surely_ahead_of(test, leader)
        with_fewer_wins = [each for each in ahead if test.wins[each] < test.wins[leader] - 1e-9]
        if better := surely or with_fewer_wins:
            case = set(better) <= set(with_fewer_wins), bool(surely), tuple(better)
            cases.setdefault(case, []).append(test.test)
    for (disagree, is_real, others), tests in cases.items():
        yield (
            f"{'Wins and means disagree: in' if disagree else 'In'} {_names(tests)}, "
            f"{_names(others)} {'have' if others[1:] else 'has'} a better mean than {name}, "
            f"{'by more than noise' if is_real else 'though that may be noise'}."
        )


def _surely_ahead_of(test: ContestResult, variant: str) -> list[str]:
    return [d.ahead for d in test.differences if d.behind == variant and d.finding == "real"]


def _names(names: Iterable[str]) -> str:
    return listing(beginning(each, 80) for each in names)
