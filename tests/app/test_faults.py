"""A small fault run. `tests.benchmarks.app_faults` has the full one."""

import pytest

from tests.support.fault_run import FaultRun


@pytest.mark.slow
def test_faults_and_sigkills_leave_one_run_check_and_comment_each(database_url, tmp_path):
    processes = 2 if database_url.startswith("postgresql") else 1

    assert FaultRun(tmp_path, database_url, pulls=10, kills=2, processes=processes).run() == []
