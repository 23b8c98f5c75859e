"""Seeds follow from the run, the lane and the sample."""

from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.driving.seeds import LARGEST_SEED, LaneSeeds, SeedRange
from benchwarden.pipeline.records.ledger import Origin

SAMPLES = [(lane, number) for lane in ("", "base") for number in range(1, 51)]


def drawn(samples, source="run", position=0, tests=1):
    of_test = SeedRange(source, position, tests)
    return {
        (lane, n): LaneSeeds(of_test, lane).of_sample(SampleKey("c", "v", "t", 1, n), Origin("", 1))
        for lane, n in samples
    }


def test_a_seed_depends_on_the_run_and_not_on_the_order_of_drawing():
    seeds = drawn(SAMPLES)

    assert drawn(reversed(SAMPLES)) == seeds
    assert set(drawn(SAMPLES, "another run").values()).isdisjoint(seeds.values())


def test_seeds_are_distinct_even_where_hashes_collide():
    of_two_tests = [drawn(SAMPLES, position=n, tests=LARGEST_SEED // 100) for n in (0, 1)]

    assert sorted(seed for each in of_two_tests for seed in each.values()) == list(range(1, 201))
