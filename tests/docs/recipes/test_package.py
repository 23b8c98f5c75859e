import os
import time

import mpmath
import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe

MODULE = "boltzmann/__main__.py"
IN_KCAL, IN_KJ = "0.0019872", "0.0083145"


def populations(outcome):
    return [outcome.metric("excited", target)["measured"] for target in ("cold", "warm")]


def exact(gas_constant):
    weights = [mpmath.exp(-1 / (mpmath.mpf(gas_constant) * kelvin)) for kelvin in (200, 300)]
    return approx([float(weight / (1 + weight)) for weight in weights])


def leave_build_folder(project):
    """As `pip install .` does. setuptools prefers what is in there to any older source file."""
    stale = project.write(f"build/lib/{MODULE}", (project.root / MODULE).read_text())
    os.utime(stale, (time.time() + 3600,) * 2)
    return stale.parents[1]


@pytest.mark.slow
def test_each_commit_imports_its_own_code(project):
    recipe = Recipe(project, "A Python package", "package")
    healthy = project.commit()
    assert populations(recipe.green("populations")) == exact(IN_KCAL)

    build = leave_build_folder(project)
    recipe.edit(MODULE, IN_KCAL, IN_KJ)
    project.git("commit", "--quiet", "--all", "--message", "Mix up the units")
    harmed = recipe.red("populations", env={"PYTHONPATH": str(build)})
    assert populations(harmed) == exact(IN_KJ)

    leave_build_folder(project)
    project.git("switch", "--quiet", "--detach", healthy)
    again = recipe.green("populations", env={"PYTHONPATH": str(build)})
    assert populations(again) == exact(IN_KCAL)
    assert again.result["run"]["head"] == healthy
