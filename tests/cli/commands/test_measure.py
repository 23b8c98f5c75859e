import math

import pytest


def test_pnear_is_the_last_line_and_its_parameters_are_shown(project):
    project.write("score.sc", "SCORE: score rms\nSCORE: -26000 1.5\nSCORE: -26000 0\n")
    done = project.benchwarden("measure", "score.sc", "pnear", "rmsd=rms")
    settings, value = done.stdout.splitlines()
    assert done.returncode == 0
    assert "lambda=1.5 kT=0.62" in settings
    assert float(value) == pytest.approx((1 + math.exp(-1)) / 2, rel=1e-15)


def test_samples_of_different_targets_are_told_apart(project):
    project.write("s.csv", "target,sample,score,r\na,1,-2,1\na,1,-1,9\nb,1,-1,4\n")
    done = project.benchwarden("measure", "s.csv", "mean", "column=r", "top=1", "per=sample")
    assert done.stdout.splitlines()[-1] == "2.5"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "mean", "column=r"], "absent.csv: there is no such file"),
        (["t.csv", "mean", "r"], "'r' is not KEY=VALUE"),
        (["t.csv", "mean", "column=r", "column=score"], "given twice"),
        (["t.csv", "sd", "column=r"], "t.csv: sd has no value"),
        (["t.csv", "mean", "column=r", "top=1", "per=sample"], "needs a column 'sample'"),
    ],
)
def test_a_mistake_gets_one_message(project, arguments, message):
    project.write("t.csv", "score,r\n1,2\n")
    done = project.benchwarden("measure", *arguments)
    assert (done.returncode, len(done.stdout.splitlines())) == (2, 1)
    assert message in done.stdout


def test_a_refusal_proposes_the_keys_that_the_option_takes(project):
    project.write("log", '{"loss": 3}\n{"val": 9}\n{"loss": 1}\n')
    refused = project.benchwarden("measure", "log", "mean", "column=loss")
    keys = refused.stdout.split("`")[1]
    done = project.benchwarden("measure", "log", "mean", "column=loss", "--read", keys)
    assert (keys, done.stdout.splitlines()[-1]) == ("read: {missing: skip}", "2.0")
