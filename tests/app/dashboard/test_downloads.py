import random

import pytest

from benchwarden.tables.spreadsheets import escape_formula, write_csv
from benchwarden_app.dashboard.routes.results import without_formulas
from tests.support.dashboard import Visitor
from tests.support.github import runners
from tests.support.github.workflow import LABEL


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_artifacts_table_is_served_with_the_guard(story):
    story.open_pull(labels=[LABEL])
    story.settle()
    [run] = story.waiting
    tables = {f"results/{test}/samples.csv": "a,b,c\n=1+1,'=2,-3\n" for test in run.job["tests"]}
    runners.deliver(run, runners.files_of(run) | tables)
    story.settle()

    assert Visitor(story, "ada").get("/results/1/samples.csv").text == "a,b,c\n'=1+1,'=2,-3\n"
    assert Visitor(story, "ada").get("/results/1/metrics.csv").text.startswith("metric,target,")


@pytest.mark.parametrize(
    ("table", "served"),
    [
        ("\ufeff=A1\n", "'=A1\n"),
        ("a,-1+A1\n", "a,'-1+A1\n"),
        ('a,"-1,5+A1"\n', 'a,"\'-1,5+A1"\n'),
        ('a,""@A1', "a,'@A1\n"),
        ("a;=A1\r\n", "a;'=A1\n"),
        ("-1,5+A1\n", "'-1,5+A1\n"),
        ("SEP=|\na|=A1\n", "'SEP=|\na|=A1\n"),
        ("\0=A1\n", "\ufffd=A1\n"),
    ],
)
def test_each_way_to_start_a_formula_is_guarded(table, served):
    assert without_formulas(table.encode()) == served


def test_escaping_matches_what_the_runner_writes(tmp_path):
    draw = random.Random(1)
    for number in range(500):
        cells = ["".join(draw.choices("=-+@'\" ;,\t\r\n1.eé", k=draw.randrange(5))) for _ in "ab"]
        safe, bare = tmp_path / f"safe-{number}", tmp_path / f"bare-{number}"
        write_csv(safe, [["commit", *map(escape_formula, cells)]])
        write_csv(bare, [["commit", *cells]])
        guarded = safe.read_bytes()

        assert without_formulas(guarded).encode() == guarded, cells
        if "'" not in "".join(cells):
            assert without_formulas(bare.read_bytes()).encode() == guarded, cells
