"""A model's files, and the user's own beside them, however they were saved."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.errors import UserError
from benchwarden.models.checks import Fault
from benchwarden.models.hub import Layout
from benchwarden.models.hub_file import read_hub
from benchwarden.models.package.columns import read_columns
from benchwarden.models.package.documents import read_mapping
from benchwarden.models.package.pins import check_pins
from benchwarden.models.package.recipe import read_recipe
from benchwarden.models.routes.inputs import read_inputs
from tests.support.models import COLUMNS, EXAMPLE_OUTPUT, SCRIPT
from tests.support.saved_files import NAMES, anything, exported, saved

YAML = ["&a ", "*a", "<<: ", "? ", "!!int ", "!!bool ", "2026-13-01", ": ", "a"]


def pins(path):
    return check_pins(read_recipe(path, Layout("", ""), "c"), path.parent)


READERS = {
    "metadata.yml": (read_mapping, YAML),
    "metadata.json": (read_mapping, ['"a":', "NaN"]),
    "install.yml": (pins, [*YAML, 'python: "3"\ncommands: ', "pip", " install -r ", "cd "]),
    "Dockerfile": (pins, ["FROM py311\n", "RUN ", "ENV ", "pip install ", "\\", "-r ", "="]),
    "columns.csv": (read_columns, ["name,type,direction,description\n", "a,b,c,d"]),
    "inputs.csv": (read_inputs, ["input", "a"]),
    "hub.yml": (read_hub, [*YAML, "layouts: ", "metadata: ", "agreement: ", "pattern: "]),
}


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=50)
@given(st.data())
def test_any_bytes_are_read_or_refused_with_a_reason(tmp_path_factory, name, data):
    read, pieces = READERS[name]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(data.draw(anything(*pieces)))
    with suppress(UserError if name in ("inputs.csv", "hub.yml") else Fault):
        assert read(path) is not None


@settings(max_examples=60)
@given(st.data(), NAMES, st.sampled_from([["input"], ["id", "smiles"]]))
def test_own_inputs_from_any_spreadsheet_are_the_same(tmp_path_factory, data, names, header):
    table = exported(header, [["x", name][-len(header) :] for name in names])
    (path := tmp_path_factory.getbasetemp() / "own").write_bytes(data.draw(table.flatmap(saved)))
    assert read_inputs(path) == names


def test_a_byte_order_mark_and_crlf_change_nothing(model, check):
    for path in (*model.folder.rglob("*.csv"), *model.folder.glob("*.yml")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert check().exit_code == 0


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        (COLUMNS, lambda text: text.replace(",", ";"), "has semicolons or tabs"),
        (COLUMNS, lambda text: f"{text},,,\n", "a row of empty cells"),
        (EXAMPLE_OUTPUT, lambda text: f"Our results,,\n{text}", "not with a header"),
        (EXAMPLE_OUTPUT, lambda text: f"Our results\n{text}", "Remove any title"),
        (EXAMPLE_OUTPUT, lambda text: f"{text},,\n", "spare rows of commas"),
        ("metadata.yml", lambda text: text.replace(": ", ":\xa0", 1), "no-break space"),
    ],
)
def test_what_the_hub_would_not_read_is_named(model, check, file, change, said):
    model.write(file, change((model.folder / file).read_text()))
    verdict = check()
    assert verdict.exit_code == 1
    assert said in verdict.screen


def test_a_byte_order_mark_in_the_script_is_named(model, check):
    model.write(SCRIPT, "\ufeff" + (model.folder / SCRIPT).read_text())
    assert "Save run.sh as UTF-8 without a byte order mark" in check("--surface").screen
