"""The first days of the month that tests/benchmarks/month.py lives through, with fewer tests."""

import pytest

from tests.support.month import Month


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_days_of_commits_starve_no_test_keep_the_budget_and_name_each_culprit_once(lab):
    month = Month(lab, tests=6, days=4, slots=2, budget=5000, planted=2).live()

    assert month.longest_wait <= 3 * month.fair_wait
    assert month.pulls
    assert month.held_up == 0
    # Pull requests always run, so only the start of background work is held to the budget's pace.
    # One that gives way before its first leg starts later, and is not held back again.
    shares = [spent / (4500 * (0.1 + 0.9 * hour / 744)) for hour, spent in month.starts]
    assert 0.7 < max(shares) < 1.05
    assert month.misreported == []
    for test in month.planted[0].tests:
        assert month.told(test, "broke: build failed") == 1
