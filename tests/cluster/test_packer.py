from collections import deque

from benchwarden.definitions.project import Platform
from benchwarden.execution.cluster.packer import Packer
from benchwarden.execution.worker.tasks import SampleKey, Task

HOUR = 3600


def packs(samples, seconds, queue_limit=None, sample_limit=None, **platform):
    waiting = deque(Task(SampleKey("", "v", "t", 1, n), n, "", "", None) for n in range(samples))
    measured = {("v", "t"): [seconds]} if seconds else {}
    packer = Packer(Platform(**platform), queue_limit, sample_limit, measured)
    length, made = packer.job_length(waiting), []
    while waiting:
        made.append(packer.take(waiting, length, was_lost=False))
    assert sum(len(pack.tasks) for pack in made) == samples
    return made


def test_much_work_makes_jobs_of_an_hour():
    assert {len(pack.tasks) for pack in packs(59 * 200, 60)} == {59}


def test_less_work_is_spread_over_the_jobs_that_may_run():
    assert len(packs(3000, 60, max_jobs=100)) in range(90, 101)


def test_little_work_makes_no_very_short_jobs():
    assert len(packs(2000, 0.01)) == 1


def test_a_job_fits_the_queue_with_room_for_its_last_sample():
    for pack in packs(5000, 60, queue_limit=HOUR / 2, sample_limit=300):
        assert len(pack.tasks) * 60 <= pack.start_within + 60
        assert pack.start_within + 300 <= pack.time_limit <= HOUR / 2


def test_a_sample_of_unknown_length_gets_all_the_time_there_is():
    assert {(len(p.tasks), p.time_limit) for p in packs(3, None, 48 * HOUR)} == {(1, 48 * HOUR)}
    assert packs(1, None)[0].time_limit == 24 * HOUR
    assert packs(1, None, sample_limit=72 * HOUR)[0].time_limit > 72 * HOUR


def test_the_first_pilot_of_many_samples_has_one_poll_to_itself():
    packer = Packer(Platform(poll="30s"), None, None, {})
    asked = [(200, 29), (200, 31), (20, 0)]
    assert [packer.pilots(samples, seconds) for samples, seconds in asked] == [1, 10, 10]
