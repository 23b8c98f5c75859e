import pytest

from benchwarden.result.failure_causes import MAX_CAUSES, failure_causes, first_of_commonest
from tests.support.pages import failed_sample

EXIT = "exit code 1"


def causes(*failures):
    samples = [
        failed_sample(target, reason=reason, log=log, seed=seed)
        for seed, (target, reason, log) in enumerate(failures)
    ]
    return failure_causes(samples, {("default", each.target): 9 for each in samples})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((EXIT, "no SCF after 200 steps, dE = -1.5e-03"), (EXIT, "no SCF after 9 steps, dE = 2.5")),
        ((EXIT, "cannot open /scratch/x1/a.pdb"), (EXIT, "cannot open /scratch/yy/b.pdb")),
        ((EXIT, "cannot open frame_12.xyz"), (EXIT, "cannot open frame_7.xyz")),
        ((EXIT, "not a number"), (EXIT, "not a number")),
        (("killed by SIGSEGV", "reading the input"), ("killed by SIGSEGV", "minimising")),
        (("line 3: it is empty. Say `read: x`.", ""), ("line 71: it is empty.", "")),
    ],
)
def test_numbers_names_folders_and_progress_make_no_new_cause(one, other):
    [cause] = causes(("a", *one), ("b", *other), ("b", *other))
    assert [(e.target, e.failed, e.seed) for e in cause.cells] == [("b", 2, 1), ("a", 1, 0)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("exit code 1", ""), ("exit code 2", "")),
        (("exit code 134 (SIGABRT)", ""), ("exit code 139 (SIGSEGV)", "")),
        ((EXIT, "no basis set for Xe"), (EXIT, "the box is too small")),
        ((EXIT, "cannot open /data/basis.dat"), (EXIT, "cannot open /data/charges.dat")),
        ((EXIT, "ERROR: lost atoms\nBye"), (EXIT, "ERROR: bad bond\nBye")),
        ((EXIT, "Error in g()\nExecution halted"), (EXIT, "Error in f()\nExecution halted")),
        ((EXIT, "bad grid\nERROR STOP 1"), (EXIT, "negative density\nERROR STOP 1")),
    ],
)
def test_another_ending_or_message_is_another_cause(one, other):
    assert len(causes(("1", *one), ("1", *other))) == 2


def test_output_that_differs_in_every_sample_hides_no_rare_crash_and_loses_no_count():
    noisy = [("a", EXIT, "G" * length) for length in range(1, 200)]
    found = causes(*noisy, ("b", "killed by SIGSEGV", ""))
    assert len(found) == MAX_CAUSES + 1
    assert found[1].reason == "killed by SIGSEGV"
    assert (found[-1].reason, found[-1].failed) == ("150 other causes", 150)
    assert sum(each.failed for each in found) == 200


def test_the_verdict_quotes_the_cause_that_is_listed_first():
    failures = [("a", EXIT, "bad grid"), ("b", EXIT, "lost 3 atoms"), ("c", EXIT, "lost 9 atoms")]
    ends = [(("default", target), reason, log) for target, reason, log in failures]

    assert first_of_commonest(ends, []) == causes(*failures)[0].first.seed == 1
