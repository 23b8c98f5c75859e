import re
import tracemalloc
from pathlib import Path

import pytest

from benchwarden.definitions.cutoffs.table import read_cutoffs
from benchwarden.definitions.files.observers import read_observers
from benchwarden.definitions.schema import MAX_SAMPLES, MAX_VALUES
from benchwarden.definitions.yaml_file import read_yaml
from benchwarden.errors import UserError
from benchwarden.models.checks import Fault
from benchwarden.models.package.documents import read_mapping
from benchwarden.pipeline.planners import size_limits
from benchwarden.science import expressions
from benchwarden.tables import limits
from benchwarden.tables.read import parse_table, read_table

STATED = {
    "bytes in a table": limits.MAX_TABLE_BYTES,
    "lines in a table": limits.MAX_LINES,
    "columns in a table": limits.MAX_COLUMNS,
    "characters in all column names": limits.MAX_NAME_CHARACTERS,
    "cells in a table": limits.MAX_CELLS,
    "lines of text above": limits.MAX_LINES_ABOVE,
    "characters in a line of a table": limits.MAX_TABLE_LINE,
    "values in one JSON object": limits.MAX_JSON_VALUES,
    "rows that a script adds": limits.MAX_RECORDS,
    "cells in a table of targets": limits.MAX_RECORD_CELLS,
    "bytes in any other file": limits.MAX_TYPED_BYTES,
    "characters in a line of `cutoffs`": limits.MAX_TYPED_LINE,
    "levels of YAML": limits.MAX_DEPTH,
    "values in a YAML file": limits.MAX_YAML_VALUES,
    "characters in a YAML key": limits.MAX_YAML_KEY,
    "characters in a formula": expressions.MAX_LENGTH,
    "operations within one another": expressions.MAX_DEPTH,
    "samples in a test": MAX_SAMPLES,
    "samples in all runs": size_limits.MAX_SAMPLES_IN_ALL,
    "samples on each commit": size_limits.MAX_COMPARED_SAMPLES,
    "bytes in the names": limits.MAX_TABLE_BYTES,
    "values in a test": MAX_VALUES,
    "values in a comparison": size_limits.MAX_COMPARED_VALUES,
    "values in those, if they are noisy": size_limits.MAX_RESAMPLED_VALUES,
    "values in a calibration": size_limits.MAX_CALIBRATED_VALUES,
}
BOMB = "a0: &a0 {k: v}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 50)}]}}\n" for n in range(8)
)
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30))


def cutoffs(path):
    return read_cutoffs(path, [], [], [])


def observers(path):
    return read_observers(path.parent)


def test_the_manual_states_each_limit_as_it_is():
    page = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (.*) \| ([\d,]+) \|$", page)
    for (what, said), (start, limit) in zip(rows, STATED.items(), strict=True):
        assert (what[: len(start)], said) == (start, f"{limit:,}")
    assert {value for name, value in vars(limits).items() if name.isupper()} <= {*STATED.values()}


@pytest.mark.parametrize("read", [read_yaml, read_mapping, cutoffs, observers, read_table])
def test_a_file_that_is_too_large_is_refused_unread(tmp_path, read):
    limit = limits.MAX_TABLE_BYTES if read is read_table else limits.MAX_TYPED_BYTES
    with (tmp_path / "observers").open("wb") as file:
        file.truncate(limit + 1)
    tracemalloc.start()
    try:
        with pytest.raises((UserError, Fault), match=f"limit of {limit // 10**6} MB"):
            read(tmp_path / "observers")
        assert tracemalloc.get_traced_memory()[1] < limit / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("read", [read_yaml, read_mapping])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param(BOMB, "line 5: more than 500,000 values", id="bomb"),
        pytest.param(f"a: &a {'x' * 10**5}\nb: [{'*a, ' * 101}]", "line 2: .* 10 MB", id="long"),
        pytest.param(CHAIN, "line 20: nested more than 20", id="chain"),
        pytest.param("[" * 100_000, "line 1: nested more than 20", id="deep"),
    ],
)
def test_yaml_is_refused_at_the_line_where_it_passes_a_limit(tmp_path, read, text, said):
    (tmp_path / "a.yml").write_text(text)
    with pytest.raises((UserError, Fault), match=said):
        read(tmp_path / "a.yml")


def test_a_yaml_key_that_is_too_long_is_refused(tmp_path):
    (tmp_path / "a.yml").write_text(f"a: 1\n? {'k' * 1025}\n: 2\n")
    with pytest.raises(UserError, match="line 2: the key is over the limit of 1,024"):
        read_yaml(tmp_path / "a.yml")


@pytest.mark.parametrize("read", [cutoffs, observers, read_table])
def test_a_line_that_is_too_long_is_refused(tmp_path, read):
    limit = limits.MAX_TABLE_LINE if read is read_table else limits.MAX_TYPED_LINE
    (tmp_path / "observers").write_text(f"# a\n{'1' * (limit + 1)}\n")
    with pytest.raises(UserError, match=f"line 2: the line is over the limit of {limit:,}"):
        read(tmp_path / "observers")


@pytest.mark.parametrize("first", [b"step 0\n", b"some words\nand more\n"])
def test_a_table_below_too_long_a_log_is_refused_with_the_limit(first):
    text = b"step 1\n" * limits.MAX_LINES_ABOVE + b"e,f\n1,2\n3,4\n"
    assert parse_table(text, "f").numbers("e") == [1, 3]
    with pytest.raises(UserError, match="At most 10,000 lines of other text"):
        parse_table(first + text, "f")
