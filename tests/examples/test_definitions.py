import re

import pytest

from tests.support.examples import EXAMPLES, REGRESSIONS, copy_example, plant_regression

NAMES = sorted(file.parent.name for file in EXAMPLES.glob("*/test.yml"))


def test_six_examples_are_shipped():
    assert NAMES == ["antenna", "circuit", "fluid", "lj", "solubility", "vina"]


@pytest.mark.parametrize("name", NAMES)
def test_an_example_passes_check_wherever_it_is_copied(project, name):
    copy_example(name, project.root / "scientific" / "my suite" / name)

    checked = project.benchwarden("check")

    assert checked.returncode == 0, checked.stdout
    assert "1 test: 0 errors, 0 warnings" in checked.stdout


@pytest.mark.parametrize("name", NAMES)
def test_a_planted_regression_is_one_line(tmp_path, name):
    def lines():
        return set((tmp_path / REGRESSIONS[name][0]).read_text().splitlines())

    copy_example(name, tmp_path)
    before = lines()

    plant_regression(name, tmp_path)

    assert len(before - lines()) == len(lines() - before) == 1


@pytest.mark.parametrize("name", ["lj", "solubility", "vina"])
def test_the_cutoffs_are_calibrated_to_be_safe_with_fresh_seeds(name):
    comments = (EXAMPLES / name / "cutoffs").read_text().replace("\n# ", " ")

    assert comments.startswith("# Calibrated for samples: ")
    assert float(re.search(r"By estimate, ([\d.]+)% of healthy", comments)[1]) <= 0.01
