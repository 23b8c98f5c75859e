import pytest

from benchwarden.report.html.glossary import definition
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden.science.measures.measure import bind
from tests.support.pages import PNEAR, metric


@pytest.mark.parametrize(
    ("info", "words"),
    [
        (PNEAR, "PNear of energy against distance, with λ = 1.5 and kT = 0.62"),
        (metric("m", "fraction", column="gap", below=0.001, above=None), "with gap ≤ 0.001."),
        (metric("m", column="r", top=1, score="e", per="sample"), "best row of each sample by e"),
        (metric("m", column="r", top="10%", score="e"), "best 10% of the rows by e"),
        (metric("m", column="r", top=5, score="e"), "best 5 rows by e"),
        (metric("m", "rmse", over="rows", by="protein", x="a", y="b"), "for each protein"),
        (metric("m", "own.py:f", cut=2), "The measure own.py:f, with cut = 2."),
        (metric("m", None), "A number that a script records."),
    ],
)
def test_a_metric_is_defined_in_words(info, words):
    assert words in definition(info)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_built_in_measure_has_words_that_name_its_columns(name):
    columns = {column.key: f"my_{column.key}" for column in CATALOGUE[name].columns}
    needed = {"fraction": {"below": 1}, "count": {"above": 1}, "quantile": {"q": 0.9}}
    words = definition(metric("m", name, **bind(name, columns | needed.get(name, {})).options))
    assert not words.startswith("The measure")
    assert all(column in words for column in columns.values())
