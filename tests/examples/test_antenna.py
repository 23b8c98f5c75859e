import shutil

import pytest

from tests.support.examples import EXAMPLES, copy_example, plant_regression
from tests.support.tools import program


@pytest.fixture(autouse=True)
def nec2c():
    return program("nec2c")


def test_the_example_passes_as_shipped_and_fails_with_a_longer_director(project):
    folder = copy_example("antenna", project.root / "scientific" / "antenna")
    assert project.run().returncode == 0

    plant_regression("antenna", folder)

    assert "The file yagi.out differs from its reference" in project.run().stdout


def test_from_new_to_a_red_on_one_number_and_on_one_wire_which_accept_clears(project):
    shutil.copy(EXAMPLES / "antenna" / "yagi.nec", project.root)
    drafted = project.benchwarden("new", "t", "--command", "nec2c -i yagi.nec -o yagi.out")
    assert "It compares:  yagi.out, element by element" in drafted.stdout
    base = project.commit()
    assert project.run().returncode == 0

    reference = project.root / "scientific/t/references/yagi.out"
    reference.write_text(reference.read_text().replace("2.2674E+01", "2.2675E+01"))
    assert "changed from 2.2675E+01 to 2.2674E+01, the only difference" in project.run().stdout
    project.git("checkout", ".")

    plant_regression("antenna", project.root)
    assert project.run("--base", base).returncode == 1
    project.benchwarden("accept", "t", "--result", project.out, "--reason", "A longer director")
    project.commit()
    assert project.run("--base", base).returncode == 0
    assert project.result()["state"] == "accepted"
    assert project.run().returncode == 0
