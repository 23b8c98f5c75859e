"""Tables that come from a spreadsheet, and written files that go to one."""

import csv
import io
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.definitions.cutoffs.table import Cutoffs, read_cutoffs
from benchwarden.execution.worker.sample import SampleKey
from benchwarden.pipeline.calibration.cutoff_choice import set_cutoffs
from benchwarden.pipeline.calibration.cutoffs_file import cutoffs_text
from benchwarden.pipeline.calibration.forecasts import from_samples
from benchwarden.pipeline.records.cell_rows import Sample
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.records.samples_csv import read_samples, write_samples
from benchwarden.tables.numbers import is_number
from benchwarden.tables.read import parse_table, read_table
from benchwarden.tables.spreadsheets import escape_formula, unescape_formula
from benchwarden.tables.table import table_of
from tests.support.saved_files import NAMES, NUMBERS, decomposed, exported, saved
from tests.support.simulation import NORMAL, Drawn, define

TEXT = st.text("=+-@\t\r\n'\";, a(", max_size=6)


def formulas(text):
    """The cells that a spreadsheet would run, at whichever delimiter it is set to split."""
    rows = (row for d in ",;\t" for row in csv.reader(io.StringIO(text, newline=""), delimiter=d))
    starts = (cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r")))
    return [cell for cell in starts if not is_number(cell.partition(",")[0])]


def written(target, records, read):
    sample = Sample(SampleKey("c", "v", target, 1, 1), 7, table_of(records, "t"))
    with tempfile.TemporaryDirectory() as folder:
        write_samples(path := Path(folder, "samples.csv"), [sample])
        return path.read_bytes().decode(), read(path)


@given(st.data(), NAMES, st.sampled_from([str, decomposed]))
def test_a_table_from_any_spreadsheet_is_the_same(data, names, spell):
    rows = [[name, data.draw(NUMBERS)] for name in names]
    text = data.draw(exported(["name", spell("énergie")], rows))
    table = parse_table(data.draw(saved(text)), "f")
    assert list(map(list, zip(table.text("name"), table.numbers("énergie"), strict=True))) == rows


def test_a_quoted_title_is_not_the_header_of_a_table_from_r():
    table = parse_table(b'"Our benchmark"\n"name"\t"x"\n"a"\t"0.5"\n"b"\t"1.5"\n', "f")
    assert (table.names, table.numbers("x")) == (("name", "x"), [0.5, 1.5])


@given(TEXT | st.text())
def test_escaping_formulas_can_be_undone_for_any_text(text):
    assert unescape_formula(escape_formula(text)) == text


@pytest.mark.parametrize("number", ["-1.5", "+3", "-1e-05", "-0.105D+02", "-inf", "a-b", "[1, -2]"])
def test_numbers_and_harmless_text_are_not_escaped(number):
    assert escape_formula(number) == number


@settings(max_examples=200)
@given(TEXT, TEXT.filter(bool), TEXT)
def test_samples_hold_no_formula_and_are_read_back_as_they_were(target, column, cell):
    text, table = written(target, [{column: cell}], lambda path: read_samples(path, None))
    assert formulas(text) == []
    assert (table.text("target"), table.names[-1], table.row(0)[-1]) == ([target], column, cell)


def test_samples_that_are_named_as_a_table_are_unescaped_too():
    text, table = written("-O2", [{"+x": -1.5, "note": "=1+1"}], read_table)
    assert text.endswith("'+x,note\nc,v,'-O2,1,1,7,-1.5,'=1+1\n")
    assert (table.text("target"), table.numbers("+x")) == (["-O2"], [-1.5])
    assert table.text("note") == ["=1+1"]


@pytest.mark.parametrize("name", ["cutoffs.csv", "cutoffs.tsv"])
@pytest.mark.parametrize("targets", [["=1+1", "-O2"], ["@a", "a,=b", "a;+b", "#3"]])
def test_calibrated_cutoffs_hold_no_formula_and_still_apply(tmp_path, name, targets):
    metric = "{measure: mean, column: x, better: higher}"
    test = define(f"targets: {targets}\nsamples: 5\nmetrics: {{+m: {metric}}}")
    test = replace(test, cutoffs=Cutoffs(tmp_path / name, 1, [], {}, has_targets=True))
    drawn = Drawn(test, NORMAL, np.random.default_rng(1))
    side = drawn.side({Cell("default", target): 50 for target in targets})
    text = cutoffs_text(test, set_cutoffs(test, from_samples(test, side, 0.01), 0.01), [])
    (tmp_path / name).write_text(text)

    read = read_cutoffs(tmp_path / name, test.metrics, test.targets, test.variants)

    assert formulas(text) == []
    assert all(read.row_for(target, "default").amounts["+m"].number < 0 for target in targets)
