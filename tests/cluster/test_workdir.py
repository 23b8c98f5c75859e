"""The repository as the samples of a cluster job see it."""

import pytest

from tests.cluster.stand_in import StandIn


@pytest.mark.parametrize(("workdir", "code"), [("source", 0), ("empty", 4)])
def test_only_a_copy_may_be_written_to(project, tmp_path, workdir, code):
    site = StandIn(project, tmp_path / "site")
    command = "test ! -e {source}/out && touch {source}/out"
    project.add_test(f"workdir: {workdir}\nsamples: 2\ncommand: {command}")
    project.commit()

    for _ in range(5):
        if (leg := site.leg()).returncode != 75:
            break
        site.run_jobs()

    assert leg.returncode == code, leg.stdout


def test_a_binary_file_under_the_programs_own_name_arrives_whole(project, tmp_path):
    site = StandIn(project, tmp_path / "site")
    project.add_test(
        "command: seq 1000 | gzip > {seed}.gz\nread: {file: '{seed}.gz', columns: [n]}\n"
        "metrics: {n: {measure: mean, column: n}}"
    )
    project.commit()

    for _ in range(5):
        if (leg := site.leg()).returncode != 75:
            break
        site.run_jobs()

    assert (leg.returncode, "500.5" in leg.stdout) == (0, True), leg.stdout
