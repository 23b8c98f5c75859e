"""Histories in which identical rows could point at the wrong commit."""

import numpy as np
import pytest

from benchwarden.pipeline.bisection.chosen_samples import SeedIndex
from benchwarden.pipeline.comparison.analysis.stored_sides import read_side
from benchwarden.pipeline.records.journal_state import Cell
from tests.support.simulation import bisected, by_formula, define, hit_rate, hits, normal_around

GOOD, BAD, WORSE = (normal_around(0, t0=shift) for shift in (0, -3, -6))


def fails_on_a_fifth(target, count, chance):
    x = chance.normal(size=count)
    return x - 20 * (chance.random(count) < 0.2) * (target == "t0")


SOME_SEEDS = by_formula(fails_on_a_fifth)


def search(versions, trials=4, **more):
    test, chance = define(hit_rate(60)), np.random.default_rng(0)
    return [bisected(test, versions, chance, 16, **more)[0] for _ in range(trials)]


def test_commits_are_judged_by_their_rows_if_only_the_culprit_changes_them():
    for found in search({0: GOOD, 11: BAD}):
        assert found.culprit == "11"
        assert sum(each.samples for each in found.commits[1:-1]) < 30
        assert [each.identical_to for each in found.commits[10:12]] == ["good", "bad"]


@pytest.mark.parametrize(
    ("versions", "culprits"),
    [
        ({0: GOOD, 5: GOOD, 11: BAD}, {"11"}),
        ({0: GOOD, 10: GOOD, 11: BAD}, {"11"}),
        ({0: GOOD, 5: BAD, 11: BAD}, {"5"}),
        ({0: GOOD, 5: BAD, 11: WORSE}, {"5", "11"}),
        ({0: GOOD, 5: GOOD, 11: (SOME_SEEDS, 5)}, {"11"}),
        ({0: GOOD, 5: (SOME_SEEDS, 0), 11: SOME_SEEDS}, {"5"}),
    ],
    ids=["before", "just before", "after", "harmful too", "before few seeds", "after few seeds"],
)
def test_another_commit_that_changes_the_rows_misleads_nothing(versions, culprits):
    assert {found.culprit for found in search(versions)} <= culprits


def test_a_harmless_commit_is_not_blamed_for_missing_where_the_bad_end_misses():
    rare, never = hits(t0=-0.2), hits(t0=-0.5)
    found = search({0: rare, 5: rare, 11: never}, trials=12)
    assert all("11" in each.candidates for each in found)


@pytest.mark.parametrize("good", [GOOD, hits(t0=0.5)], ids=["numbers", "hits"])
def test_a_program_that_does_not_repeat_by_seed_is_judged_by_statistics(good):
    for found in search({0: good, 11: BAD if good is GOOD else hits(t0=0.1)}, repeats=False):
        assert found.culprit == "11"
        assert not any(each.identical_to for each in found.commits)


def test_an_index_keeps_the_groups_of_a_metric_apart(tmp_path):
    test = define("samples: 2\nmetrics: {x: {measure: mean, column: x, over: rows, by: kind}}")
    (table := tmp_path / "rows.csv").write_text("sample,kind,x\n1,a,1\n1,b,2\n")
    index, cell = SeedIndex(read_side(test, table)), Cell("default", *test.targets)
    found = [index.units(test.metrics["x"].at("default", kind), cell).numbers("x") for kind in "ab"]
    assert found == [[1], [2]]


def test_a_culprit_after_commits_that_do_not_build_is_a_range():
    [found] = search({0: GOOD, 11: BAD}, trials=1, broken={8, 10})
    assert (found.answer, found.candidates) == ("range", ["10", "11"])
