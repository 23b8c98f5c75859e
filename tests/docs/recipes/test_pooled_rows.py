import random
from statistics import fmean

from pytest import approx
from scipy.stats import pearsonr

from tests.docs.recipes.cookbook import Recipe

SIZES = {f"complex{n}": 11 + n for n in range(18)} | {"complex18": 30}


def ddg_recipe(project):
    recipe = Recipe(project, "Pooled rows", "ddg.py")
    project.write("scientific/ddg/complexes.txt", "\n".join(SIZES))
    chance = random.Random(1)
    for name, size in SIZES.items():
        typical = chance.uniform(-80, 120)
        areas = [typical + chance.uniform(-40, 40) for _ in range(size)]
        rows = [f"A{n}G,{a},{0.025 * a + chance.gauss(0, 0.5)}" for n, a in enumerate(areas)]
        table = "\n".join(["mutation,area,measured", *rows])
        project.write(f"scientific/ddg/mutations/{name}.csv", table)
    return recipe


def kind(energy):
    return "worse" if energy >= 1 else "better" if energy <= -1 else "neutral"


def mean_correlation(outcome):
    return fmean(outcome.value("own_pearson", name) for name in SIZES)


def test_rows_of_all_complexes_are_measured_together(project):
    outcome = ddg_recipe(project).green("ddg")

    x, y = outcome.numbers("predicted"), outcome.numbers("measured")
    pairs = list(zip(x, y, strict=True))
    assert len(pairs) == 381
    assert outcome.value("pearson", "ALL") == approx(pearsonr(x, y).statistic)
    assert outcome.value("mae", "ALL") == approx(fmean(abs(a - b) for a, b in pairs))
    assert outcome.value("classified", "ALL") == approx(fmean(kind(a) == kind(b) for a, b in pairs))
    assert outcome.value("pearson", "ALL") > mean_correlation(outcome) + 0.1


def test_an_offset_for_each_complex_is_red_though_no_complex_shows_it(project):
    recipe = ddg_recipe(project)
    recipe.edit("ddg.py", "wild_type = 0", "wild_type = len(mutations) % 7 - 3")
    outcome = recipe.red("ddg")

    assert outcome.missed() == {("pearson", "ALL"), ("mae", "ALL"), ("classified", "ALL")}
    unharmed = [
        pearsonr(*(outcome.numbers(c, target=name) for c in ("predicted", "measured"))).statistic
        for name in SIZES
    ]
    assert mean_correlation(outcome) == approx(fmean(unharmed))
    assert mean_correlation(outcome) > 0.7
