import os
from pathlib import Path

import pytest

from tests.docs.recipes.cookbook import Recipe
from tests.support.tools import program


@pytest.mark.slow
def test_results_that_were_committed_do_not_hide_a_change(project):
    project.env["PATH"] += f"{os.pathsep}{Path(program('snakemake')).parent}"
    recipe = Recipe(project, "A Snakemake or make workflow", "workflow")
    project.write("results/energy.txt", "-76.02\n")
    project.write("results/summary.csv", "energy\n-76.02\n")
    base = project.commit()
    recipe.edit("simulate.sh", "-76.02", "-75.9")

    assert recipe.red("pipeline", "--base", base).value("energy") == -75.9
    assert project.git("status", "--short") == "M simulate.sh"
