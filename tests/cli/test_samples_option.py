"""`--samples N`, in the commands that take it."""

import pytest

from benchwarden.errors import UserError
from benchwarden.pipeline.calibration.calibrator import with_samples

TEST = """
    samples: 8  # enough
    command: bash {source}/program.sh {sample}
    metrics:
      typical: {measure: mean, column: x, better: lower}
      worst: {measure: max, column: x, better: lower}
"""


@pytest.fixture
def counting(project):
    """Each sample prints its number."""
    project.write("program.sh", "echo x; echo $1")
    return project


@pytest.mark.parametrize(
    ("cutoffs", "samples", "code"),
    [("typical\n4", 2, 4), ("worst\n8", 12, 4), ("typical\n7", 12, 0), ("typical\n4", 8, 1)],
)
def test_cutoffs_judge_only_a_number_of_samples_that_they_hold_for(
    counting, cutoffs, samples, code
):
    counting.add_test(TEST, cutoffs)
    assert counting.run("--samples", samples).returncode == code


def test_fewer_samples_are_said_replayed_and_no_edit_of_the_test(counting):
    counting.add_test(TEST)
    counting.commit()
    assert counting.run("--base", "HEAD", "--samples", 6, "--id", "x").returncode == 0
    result = counting.result()
    assert (result["goalposts"], result["comparison"]["looks"]) == (None, [6])
    assert "`--samples 6`, where the test asks for 8" in result["reason"]
    resumed = counting.run("--base", "HEAD", "--samples", 7, "--id", "x")
    assert "These have changed: the number of samples." in resumed.stdout
    counting.run("--samples", 3)
    assert "Nothing differs" in counting.benchwarden("replay", counting.out / "t").stdout


def test_a_bisection_takes_that_many_samples_of_each_end(counting):
    counting.add_test(TEST)
    good = counting.commit()
    counting.write("program.sh", "echo x; echo $1 # the same")
    counting.commit()
    counting.benchwarden("bisect", "t", "--good", good, "--samples", 11, "--out", counting.out)
    ends = counting.result()["bisection"]["commits"]
    assert [each["samples"] for each in ends] == [22, 22]  # on shared seeds, then on separate ones


def test_too_many_samples_are_refused(counting):
    counting.add_test(TEST)
    ran = counting.run("--samples", 10**9)
    assert (ran.returncode, "over the limit" in ran.stdout) == (2, True)


def test_a_calibration_leaves_a_test_that_fits_its_cutoffs(counting):
    counting.add_test(TEST, "worst\n8")
    assert counting.benchwarden("calibrate", "t", "--runs", 2, "--samples", 10).returncode == 0
    assert counting.run().returncode == 0
    assert counting.result()["samples"]["done"] == 10


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("samples: 1_000 # why\r\n", "samples: 5 # why\r\n"),
        ("command: 'echo samples: 2'\nsamples: 2", "command: 'echo samples: 2'\nsamples: 5"),
        ("command: x", "command: x\nsamples: 5\n"),
        ("{samples: 2, command: x}", "{samples: 5, command: x}"),
    ],
)
def test_only_the_number_of_samples_is_edited(tmp_path, before, after):
    (tmp_path / "test.yml").write_text(before)
    assert with_samples(tmp_path, 5) == (tmp_path / "test.yml", after)


def test_a_file_that_cannot_be_edited_is_refused(tmp_path):
    (tmp_path / "test.yml").write_text("{command: x}")
    with pytest.raises(UserError, match="set `samples: 5` here"):
        with_samples(tmp_path, 5)
