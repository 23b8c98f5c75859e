from queue import SimpleQueue

from benchwarden.pipeline.comparison.heartbeat import heartbeat


def test_a_long_analysis_says_again_and_again_that_it_goes_on():
    said = SimpleQueue()
    with heartbeat(said.put, first=0.001):
        lines = [said.get(timeout=60) for _ in range(2)]
    assert all(line.startswith("comparing the samples, ") for line in lines)


def test_a_short_one_says_nothing():
    said = []
    with heartbeat(said.append, first=3600):
        pass
    assert said == []
