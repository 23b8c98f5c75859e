"""Seeds follow from the run, the commit run and the sample."""

from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.engine.seeds import LARGEST_SEED, CommitSeeds, SeedRange
from benchwarden.pipeline.records.journal_state import Origin

SAMPLES = [(commit_run, number) for commit_run in ("", "base") for number in range(1, 51)]


def drawn(samples, source="run", position=0, tests=1):
    of_test = SeedRange(source, position, tests)
    return {
        (commit_run, n): CommitSeeds(of_test, commit_run).of_sample(
            SampleKey("c", "v", "t", 1, n), Origin("", 1)
        )
        for commit_run, n in samples
    }


def test_a_seed_depends_on_the_run_and_not_on_the_order_of_drawing():
    seeds = drawn(SAMPLES)

    assert drawn(reversed(SAMPLES)) == seeds
    assert set(drawn(SAMPLES, "another run").values()).isdisjoint(seeds.values())


def test_seeds_are_distinct_even_where_hashes_collide():
    of_two_tests = [drawn(SAMPLES, position=n, tests=LARGEST_SEED // 100) for n in (0, 1)]

    assert sorted(seed for each in of_two_tests for seed in each.values()) == list(range(1, 201))
