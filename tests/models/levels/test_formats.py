import hashlib
import json

import pytest

from benchwarden.models.checks import Fault
from benchwarden.models.levels.formats import round_trip
from benchwarden.models.package import sheets
from benchwarden.models.package.columns import ModelColumn
from benchwarden.models.package.sheets import Sheet, read_sheet

KEY = hashlib.md5(b"CCO").hexdigest()


def store(form, folder, **cells):
    columns = [ModelColumn(f"my {type}", type, "", "") for type in cells]
    output = Sheet([column.name for column in columns], [list(cells.values())])
    round_trip(form, columns, ["CCO"], output, folder)
    return folder / f"results.{form}"


def test_csv_and_json_have_the_hubs_form(tmp_path):
    as_csv, as_json = (store(f, tmp_path, integer="3.0", string='a,"b') for f in ("csv", "json"))

    assert as_csv.read_text() == f'key,input,my integer,my string\n{KEY},CCO,3,"a,""b"\n'
    assert json.loads(as_json.read_text()) == [
        {
            "input": {"key": KEY, "input": "CCO", "text": "CCO"},
            "output": {"my integer": 3, "my string": 'a,"b'},
        }
    ]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ({"integer": ""}, "int32"),
        ({"integer": "3", "float": ""}, "float32"),
        ({"float": "0.1", "string": "µ"}, "object"),
    ],
)
def test_hdf5_has_the_hubs_datasets(h5py, tmp_path, cells, kind):
    with h5py.File(store("h5", tmp_path, **cells)) as file:
        assert set(file) == {"Values", "Keys", "Inputs", "Features"}
        assert (file["Values"].dtype, file["Values"].shape) == (kind, (1, len(cells)))
        assert file["Keys"].asstr()[0] == KEY


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        ("h5", {"integer": str(2**40)}),
        ("h5", {"float": "1e60"}),
        ("h5", {"string": "a\0b"}),
        ("json", {"float": "inf"}),
    ],
)
def test_a_value_that_a_format_cannot_hold_is_a_fault(tmp_path, form, cells):
    with pytest.raises(Fault, match=r"HDF5|JSON"):
        store(form, tmp_path, **cells)


@pytest.mark.parametrize(
    ("text", "rows"),
    [("x\n1\n\n3\n\n", ["1", "", "3"]), ("x\r\r\n1\r\r\n2\r\r\n3\r\r\n", ["1", "2", "3"])],
)
def test_a_blank_line_is_a_row_only_where_one_is_missing(tmp_path, text, rows):
    (tmp_path / "out.csv").write_text(text, newline="")

    assert read_sheet(tmp_path / "out.csv", "it", expected_rows=3).column(0) == rows


def test_a_huge_output_is_counted_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "KEPT_CELLS", 10)
    (tmp_path / "out.csv").write_text("a,b\n" + "1,2\n" * 100)

    sheet = read_sheet(tmp_path / "out.csv", "it")

    assert (len(sheet), len(sheet.rows)) == (100, 5)
