import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.tables.builder import TableError
from benchwarden.tables.read import parse_table, read_table

INPUTS = Path(__file__).parent / "inputs"


def table(text):
    return parse_table(text.encode(), "f")


@pytest.mark.parametrize(
    "name",
    [
        "plain.sc",
        "header-repeats-reordered.sc",
        "silent.out",
        "json-lines-bare-nan.sc",
        "spreadsheet.csv",
        "fortran.dat",
    ],
)
def test_files_in_the_forms_of_real_ones(name):
    read = read_table(INPUTS / name)
    assert (read.numbers("total_score"), read.numbers("rms")) == ([-10.5, -9, -8], [1, 2, 6])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rows-grow.sc", "line 3: the line has 5 cells, but the header has 3"),
        ("cut-short.sc", "line 4: .* cut short"),
        ("no-header.sc", "no header"),
        ("column-twice.sc", "'rms' is ambiguous"),
        ("nan.sc", "line 3: 'rms' is 'nan'"),
    ],
)
def test_damaged_score_files_are_refused(name, message):
    with pytest.raises(TableError, match=message):
        read_table(INPUTS / name).numbers("rms")


@pytest.mark.parametrize("name", ["column-twice.sc", "nan.sc"])
def test_one_unusable_column_leaves_the_others_readable(name):
    assert read_table(INPUTS / name).numbers("total_score")[0] == -10.5


@pytest.mark.parametrize(
    "text",
    [
        "e,r\n1,2\n3,4",
        'sep=;\n"e";"r";\n1;2;\n;;\n3;4;\n',
        ",e,r\n0,1,2\n1,3,4\n",
        "   e  r\n0  1  2\n1  3  4\n",
        '"e" "r"\n"1" 1 2\n"2" 3 4\n',
        "```\n| e | r |\n|:-|-:|\n| 1 | 2 |\n| 3 | 4 |\n```\n",
        "e r\n--- ---\n1 2 # good\n# 9 9\n3\t4\n",
        "# made today\n# e r\n1 2\n# e r\n3 4\n",
        "#e\t#r\n1\t2\n3\t4\n",
        "#! FIELDS e r\n#! SET min 0\n1 2\n3 4\n",
        "e,r\n(kcal/mol),(Å)\n1,2\n3,4\n",
        "e r\n1 2\nr e\n4 3\n",
        "Model name   e   r\nmodel one   1   2\nmodel two   3   4\n",
        'note,e,r\n"two\nlines",1,2\n"say ""x"", y",3,4\n',
        "Project;X;\nYear;2024;\n\nname;e;r\na;1;2\nb;3;4\n",
        "Results, run 3\ne,r\n1,2\n3,4\n",
        "Starting run\nSeed 5\ne,r\n1,2\nWARNING: slow\n3,4\nDone.\n",
        "Using 4 threads\n 50%|##| 1/2\re r\n1 2\n3 4\nFinished in 3.2 s\n",
        "hello world\n\x1b[1me r\x1b[0m\n1 2\n3 4\nElapsed 3.2\n",
        "e,r\n1,2\n3,4\nwrote 3 files, 2 skipped\n",
        "SCORE:  e Binding energy  r description\n"
        "SCORE:  1           -7.0  2 a\nSCORE:  3           -8.0  4 b\n",
        '[INFO] go\n{"e": 1, "r": 2}\nstep 2\n{"r": 4, "e": 3}\nDone\n',
        '{"e": [1, 3], "r": [2, 4], "method": "x", "seed": 7}',
        '{"e": {"0": 1, "1": 3}, "r": {"0": 2, "1": 4}}',
        '{"rows": [{"e": 1, "r": 2}, {"e": 3, "r": 4}]}',
        '[{"e": 1, "r": 2, "steps": [1, 2, 3]}, {"e": 3, "r": 4, "steps": [4]}]',
        '{"e": 1, "r": 2, "steps": ["a", "b"]}\n{"e": 3, "r": 4, "steps": []}\n',
    ],
)
def test_every_form_gives_the_same_numbers(text):
    read = table(text)
    assert (read.numbers("e"), read.numbers("r")) == ([1, 3], [2, 4])


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("1,2\n3,4\n", 1, "no header"),
        ("m1 1 2\nm2 3 4\n", 1, "no header"),
        ("e,r\n", 1, "no rows"),
        ("e,r\n1,5,2,5\n", 2, "4 cells"),
        ("e,r\n1,2\n3", 3, "cut short"),
        ("name,r\na,2\nb", 3, "cut short"),
        ("e,r\n1,2.50\n3,4.25\n5,6.2", 4, "cut short"),
        ("r\n1.5E+01\n2.5E+01\n3.5", 4, "cut short"),
        ("SCORE: e r\nSCORE: 1 2.50\nSCORE: 3 4.2", 3, "cut short"),
        ("SCORE: e r\nSCORE: 1 SCORE: 3 4\n", 2, "run together"),
        ("e r\n1 2\nSeed 5\n", 3, "looks like a message"),
        ("e r\n1 2\n3 poses\n", 3, "looks like a message"),
        ("name r\na 1\nTime: 3\n", 3, "looks like a message"),
        ("name,r\na,1\nb failed\n", 3, "1 cell"),
        ("e,r\n1,2\nstep 3 of 4\n3,4\n", 3, "standard error"),
        ("e r\n1 2 3\ne r\n4 5\n", 1, "two tables"),
        ("1 2\ne r\n3 4\n", 1, "above the header"),
        ("name,r\na,1\nb,2\nTotal,3\n", 4, "sums up"),
        ("name r\na 1.0\nb 2.0\nmean 1.5\nsd 0.7\n", 4, "sums up"),
        ("rank,r\n#1,3\n2,4\n", 2, "a row or a comment"),
        ('e,r\n"x,2\nz,3\n', 2, "quote is not closed"),
        ('{"r": 1}\n{"r": 2', 2, "cut short"),
        ('[{"r": 1},\n{"r": 2}', 2, "cut short"),
        ('{"r": 1}\n50% {"r": 2}\n', 2, "damaged JSON row"),
        ('{"r": 0.1}\ne,r\n1,2\n', 3, "second table"),
        ('{"e": [1, 2], "r": [3]}', 1, "differ in length"),
        ("[[1, 2], [3, 4]]", 1, "no header"),
        ('{"a":' * 30 + "1" + "}" * 30, 1, "nested over 20"),
        pytest.param('{"a":' + "[" * 100_000, 1, "nested over 20", id="very deep"),
        pytest.param(json.dumps(dict.fromkeys(range(10_001), 1)), 1, "10,000 columns", id="wide"),
        (" \n\n", None, "empty"),
        ("[]", None, "no rows"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", None, "Git LFS"),
    ],
)
def test_what_could_give_a_wrong_number_is_refused(text, line, message):
    with pytest.raises(TableError, match=message) as refusal:
        table(text)
    assert refusal.value.line == line


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("target\nabc\n", ["abc"]),
        ("peptide\nabc\n1234\n", ["abc", "1234"]),
        ("target\nmy protein\nLJ 13\n", ["my protein", "LJ 13"]),
        ("# my targets\ntarget file\nabc a.pdb\n1234 b.pdb\n", ["abc", "1234"]),
        ("# target file\nabc a.pdb\n", ["abc"]),
        ("complex,kind\nabc,easy\n#off,easy\nxyz,hard\n", ["abc", "xyz"]),
        ("target steps size\na 3 1\nb auto 2\n", ["a", "b"]),
        ("pooling,seed,acc\nmax,1,0.5\ncls,1,0.6\nmean,1,0.9\n", ["max", "cls", "mean"]),
        ("status n\nfailed 1\ncompleted 2\n", ["failed", "completed"]),
    ],
)
def test_no_row_of_a_table_of_names_is_lost(text, targets):
    assert table(text).column(0) == targets


def test_nested_objects_become_dotted_names():
    assert table('{"test": {"accuracy": 0.9}}').numbers("test.accuracy") == [0.9]


def test_a_result_is_not_repeated_for_each_entry_of_a_list_beside_it():
    assert table('{"accuracy": 0.9, "losses": [3, 2, 1]}').numbers("accuracy") == [0.9]


def test_a_repeated_json_key_is_ambiguous():
    with pytest.raises(TableError, match="ambiguous"):
        table('{"r": 1, "r": 2}').numbers("r")


def as_csv(delimiter, mark="."):
    def write(names, rows):
        file = io.StringIO()
        cells = [[repr(value).replace(".", mark) for value in row] for row in rows]
        csv.writer(file, delimiter=delimiter).writerows([names, *cells])
        return file.getvalue()

    return write


def aligned(start):
    return lambda names, rows: "".join(
        start + "".join(f"{cell:>26}" for cell in row) + "\n" for row in [names, *rows]
    )


def records(names, rows):
    return [dict(zip(names, row, strict=True)) for row in rows]


WRITERS = [
    as_csv(","),
    as_csv("\t"),
    as_csv(";"),
    as_csv(";", mark=","),
    aligned(""),
    aligned("SCORE:"),
    lambda names, rows: json.dumps(records(names, rows), indent=1),
    lambda names, rows: "\n".join(map(json.dumps, records(names, rows))),
    lambda names, rows: json.dumps(dict(zip(names, zip(*rows, strict=True), strict=True))),
]
NAMES = st.lists(
    st.sampled_from(["score", "RMS", "Energy", "dG", "time", "total", "id", "docking", "x.1"]),
    min_size=1,
    max_size=4,
    unique=True,
)
VALUES = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999)
CHATTER = st.lists(
    st.sampled_from(["Loading model...", "Using 4 threads", "Seed: 12", "", "[INFO] 3 of 4"])
)


@settings(max_examples=250)
@given(st.data(), NAMES, st.sampled_from(WRITERS), CHATTER, st.sampled_from(["", "\nDone.\n"]))
def test_what_a_program_writes_is_read_back(data, names, write, before, after):
    row = st.lists(VALUES, min_size=len(names), max_size=len(names))
    rows = data.draw(st.lists(row, min_size=1, max_size=5))
    read = table("".join(f"{line}\n" for line in before) + write(names, rows) + after)
    assert [read.numbers(name) for name in names] == [list(c) for c in zip(*rows, strict=True)]


@settings(max_examples=150)
@given(st.data(), NAMES, st.sampled_from([",", "\t", " ", "   "]), st.sampled_from(["", "# "]))
def test_the_fast_path_for_one_row_agrees_with_the_full_search(data, names, delimiter, start):
    cell = st.sampled_from(["1", "-2.5e3", "nan", "name", "done", "a.pdb", "1abc", "NA"])
    row = data.draw(st.lists(cell, min_size=len(names), max_size=len(names)))
    text = f"{start}{delimiter.join(names)}\n{delimiter.join(row)}\n"
    for read in (table(text), table(text + "\n")):
        assert (read.names, list(read.rows())) == (tuple(names), [row])


PIECES = [*',;\t |"#{}[]:\n\n\n-.', "a", "b", "1", "2.5", "nan", "SCORE: ", '"a":', "mean", "é"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode) | st.binary())
def test_any_input_gives_a_whole_table_or_a_table_error(data):
    with suppress(TableError):
        read = parse_table(data, "f")
        assert [len(row) for row in read.rows()] == [len(read.names)] * len(read) != []
        assert len(read.numbers(read.names[0])) == len(read)
