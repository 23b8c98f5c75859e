"""Input that would take far more memory than its size gets a result or a refusal without it."""

import json

import numpy as np
import pytest

from benchwarden.science import expressions
from benchwarden.science.measures import labels
from benchwarden.tables import table, text
from benchwarden.tables.builder import TableError
from benchwarden.tables.formats import json_rows
from benchwarden.tables.formats.json_rows import has_more_values
from benchwarden.tables.read import parse_table
from tests.support.memory import peak_bytes

MB = 10**6


def parsed(content):
    return parse_table((content if isinstance(content, str) else json.dumps(content)).encode(), "f")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: {"log": "x" * 10**5, "a": [1] * 3000}, "'log' is repeated in each of 3,000 rows"),
        (lambda: {"log": "é" * 10**5, "rows": [{"a": 1}] * 3000}, "limit of 256 MB"),
        (lambda: {"k" * MB: {f"c{n}": 1 for n in range(100)}}, "limit of 10,000,000 characters in"),
        (lambda: "SCORE: a\nSCORE:" + " 12" * MB, "line 2: the line is over the limit"),
        (lambda: 'a,b\n1,"x\n' + ("12," * 200_000 + "\n") * 5 + '"\n', "line 2: the line is over"),
        (lambda: "a=12, " * 500_000, "over 10,000 columns"),
    ],
    ids=["columns", "rows", "long key", "score line", "quoted lines", "labels"],
)
def test_a_table_that_would_take_much_memory_is_refused_early(content, said):
    given = content()

    def refuse():
        with pytest.raises(TableError, match=said):
            parsed(given)

    assert peak_bytes(refuse) < 25 * MB


@pytest.mark.parametrize("shape", [{"a": [1, 2] * 500}, {"rows": [{"a": 1}, {"a": 2}] * 500}])
def test_a_long_text_beside_a_list_is_held_once(shape):
    log = "é, x" * 25_000

    def read():
        found = parsed({"log": log, "tool": "vina"} | shape)
        assert found.numbers("a") == [1, 2] * 500
        assert found.text("log") == [log] * 1000
        assert sorted(found.row(1)) == sorted(list(found.rows())[1]) == ["2", "vina", log]

    assert peak_bytes(read) < 5 * MB


def test_the_empty_cells_of_sparse_rows_take_no_room():
    content = "".join(f'{{"a": "1,5", "c{n}": 2}}\n' for n in range(2000))
    tables = []

    assert peak_bytes(lambda: tables.append(parsed(content))) < 1.5 * MB  # of 2,000,000 cells
    assert tables[0].numbers("a") == [1.5] * 2000
    assert tables[0].row(1500) == ["1,5", *[""] * 1500, "2", *[""] * 499]


def test_only_one_json_object_is_held_to_the_limit_of_values(monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_JSON_VALUES", 10)
    row = {"a": 1, "b": {"c": '"}]\\'}}
    assert len(parsed([row] * 20)) == len(parsed(f"{json.dumps(row)}\n" * 20)) == 20
    assert len(parsed({"a": [1] * 9})) == 9
    with pytest.raises(TableError, match="line 2: the JSON object is over the limit of 10 "):
        parsed(f"{json.dumps(row)}\n{json.dumps(row | {'d': [[]] * 4})}")


@pytest.mark.parametrize("ending", ["", '"cut', "]}"])
def test_values_are_counted_in_json_that_is_cut_short(ending):
    assert has_more_values('{"a": [' + "1," * 20 + ending, 0, 10)


def test_the_search_for_a_header_keeps_no_rows_of_those_it_rejects():
    names = ",".join(f"c{n}" for n in range(100))
    content = names + "\n" + ("AB," * 99 + "AB\n") * 50
    assert peak_bytes(lambda: parsed(content)) < 30 * len(content) + MB


def test_reading_in_pieces_changes_nothing(monkeypatch):
    content = 'a;b;c\n1,5;"x\n\ny";\x1b[1m3\x1b[0m\n\n2,5;z;4\n'
    monkeypatch.setattr(text, "_SPLIT_AT_ONCE", 3)
    monkeypatch.setattr(table, "_CELLS_AT_ONCE", 4)
    found = parsed(content)
    assert list(found.rows()) == [["1.5", "x\n\ny", "3"], ["2.5", "z", "4"]]
    assert list(found.columns()) == [["1,5", "2,5"], ["x\n\ny", "z"], ["3", "4"]]
    assert [found.line(0), found.line(1)] == [2, 6]


def test_long_column_names_count_once_for_each_record():
    found = parsed(f"a,{'n' * 500_000}\n" + "1,2\n" * 600)
    with pytest.raises(TableError, match="characters of column names in all, over the limit"):
        found.records()


def test_a_long_formula_holds_only_some_rows_of_its_parts():
    x = np.arange(520_000.0)
    formula = expressions.parse(f"max({', '.join(f'x + {n}' for n in range(40))})")
    assert peak_bytes(lambda: formula.evaluate(lambda _: x)) < 10 * x.nbytes
    assert (formula.evaluate(lambda _: x) == x + 39).all()


def test_a_sequence_that_all_rows_share_is_not_copied_for_each():
    native = np.array(["ac" * 1000] * 100, dtype=object)
    assert peak_bytes(lambda: labels.sequence_recovery(native, native)) < 100_000
