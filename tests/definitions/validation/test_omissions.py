"""What would leave a part of a test unjudged is refused, or else found by the run."""

import pytest

from benchwarden.definitions.cutoffs.comments import samples_comment
from benchwarden.definitions.validation.omissions import omissions

MEAN = "metrics: {m: {measure: mean, column: x, better: lower}}"
TWO = f"targets: [a, b]\ncommand: cd {{source}}; echo x; echo 1\ndeterministic: true\n{MEAN}"
BY_KIND = """
targets: {a: {kind: u}, b: {kind: v}}
command: x
metrics: {m: {measure: mean, column: x, over: rows, by: kind, better: lower}}
"""
KNOWN = TWO.replace("better: lower", "reference: 1, tolerance: 0.1")
STEP = "command: x\nvariants:\n  a:\n    step: "


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"cutoffs": "target m\na 2"}, "no row covers b,"),
        ({"cutoffs": "target m\na 2\nb -"}, None),
        ({"cutoffs": "target m\na 2\n* -"}, None),
        ({"test.yml": KNOWN, "cutoffs": "target m\na 2"}, None),
        ({"test.yml": BY_KIND, "cutoffs": "target m\nu 2"}, "no row covers v,"),
        ({"test.yml": f"{TWO}\nvariants: [u, v]", "cutoffs": "variant m\nu 2"}, "covers a (v) and"),
        ({"cutoffs": "m rmsd\n2 2"}, "column 'rmsd' is no metric"),
        ({"cutoffs": "m size\n2 2", "2.analyze.py": "figsize = 1"}, "column 'size' is no metric"),
        ({"cutoffs": "target m note\n* 2 easy"}, None),
        ({"test.yml": f"{TWO}\nallowed_misses: 1", "cutoffs": "target m\na 2\nb -"}, "may miss"),
        ({"test.yml": f"{TWO}\nallowed_misses: 1", "cutoffs": "m\n2"}, None),
        ({"4_verify.sh": "", "readme.md": "4_verify.sh checks it."}, "this is not run"),
        ({"4_verify.sh": "", "run.sh": "bash 4_verify.sh"}, None),
        ({"2_body.py": "", "test.yml": "command: python {test}/2_body.py"}, None),
        ({"1.prepare.sh": "# before we submit\ntouch x"}, "name it 0b.prepare.sh"),
        ({"1.prepare.sh": 'echo submit >> "$BENCHWARDEN_REQUESTS"'}, None),
        ({"0b.prepare.sh": "", "test.yml": f"{TWO}\nbuild: make"}, None),
        ({"0.prepare.sh": "", "test.yml": f"{TWO}\nbuild: make"}, "the place of 'build'"),
        ({"0.compile.sh": "", "test.yml": f"{TWO}\nbuild: make"}, None),
        ({"test.yml": f"{STEP}0,5"}, "Write 0.5 if"),
        ({"test.yml": f"{STEP}-1,5e-3"}, "Write -1.5e-3 if"),
        ({"test.yml": f"{STEP}'0,1'"}, None),
    ],
)
def test_omissions(project, load, files, said):
    project.add_test(TWO, files=files)

    found = [each.problem for each in omissions(load())]

    assert len(found) == bool(said)
    assert all(said in each for each in found)


def test_a_run_refuses_an_uncovered_target_which_calibrate_covers_and_a_base_may_have(project):
    project.add_test(TWO, "target m\na 2")
    base = project.commit()

    refused = project.run()

    assert (refused.returncode, project.out.exists()) == (2, False)
    assert "no row covers b" in refused.stdout
    assert project.benchwarden("calibrate", "t").returncode == 0
    assert project.run("--base", base).returncode == 0


def recording(*numbers):
    lines = (f"printf 'record\\t%s\\t%s\\t1\\n' {each}" for each in numbers)
    return {"2.record.sh": f'({"; ".join(lines)}) >> "$BENCHWARDEN_REQUESTS"'}


def test_an_uncovered_target_that_a_script_chose_is_inconclusive(project):
    project.add_test(None, "target max_m\na 2", files=recording("a m", "b m"))

    assert project.run().returncode == 4
    assert project.result()["reason"].startswith("m of b cannot be judged: no row")
    assert project.result()["reason"].endswith("`benchwarden calibrate t`.")


def test_cutoffs_for_other_samples_neither_pass_nor_fail_a_test(project):
    noisy = "samples: 4\ncommand: echo x; echo 1\nmetrics: {m: {measure: max, column: x}}"
    for cutoff in (0, 2):
        project.add_test(noisy, f"# {samples_comment(40)}\nmin_m\n{cutoff}")

        assert project.run().returncode == 4
        assert "its cutoff was made for 40 samples, not 4" in project.result()["reason"]
        assert project.result()["reason"].endswith("`benchwarden calibrate t`.")
