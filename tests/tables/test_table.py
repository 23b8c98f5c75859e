import pytest

from benchwarden.tables.builder import TableError
from benchwarden.tables.read import parse_table
from benchwarden.tables.table import table_of


def table(text):
    return parse_table(text.encode(), "f")


def test_names_that_look_like_numbers_stay_as_written():
    assert table("target\n1e10\n0123\n").text("target") == ["1e10", "0123"]
    assert table('[{"target": 1e10}]').text("target") == ["1e10"]


def test_an_exact_name_wins_and_otherwise_case_is_ignored():
    read = table("dG,DG,Rms\n1,2,3\n")
    assert (read.find("DG"), read.find("rms"), read.find("other")) == ("DG", "Rms", None)
    assert (read.numbers("DG"), read.numbers("rms")) == ([2], [3])
    with pytest.raises(TableError, match="'dg' is ambiguous"):
        read.numbers("dg")


def test_an_unknown_column_gets_the_nearest_name():
    with pytest.raises(TableError, match=r"no column 'rmsd'\. Did you mean 'rms'"):
        table("score,rms\n1,2\n").numbers("rmsd")


@pytest.mark.parametrize("cell", ["nan", "-inf", "", "NA", "1_0", "****", "#DIV/0!", "1e999"])
def test_a_bad_cell_spoils_only_its_column(cell):
    read = table(f"a,b\n1,2\n\n{cell},4\n")
    assert read.numbers("b") == [2, 4]
    with pytest.raises(TableError, match=r"^f, line 4: 'a' is"):
        read.numbers("a")


def test_true_and_false_count_as_one_and_zero():
    assert table("ok\nTrue\nfalse\n").numbers("ok") == [1, 0]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a;b\n1,234;2\n", [1.234]),
        ("a;b\n1.234;2\n", [1.234]),
        ("a\tb\n1,234\t2,5\n", [1.234]),
        ("a\n-10,5\n1,234\n", [-10.5, 1.234]),
        ('a,b\n"1,234",2.5\n', [1234]),
        ('a,b\n"1,234.5",2\n"1,234,567",3\n', [1234.5, 1234567]),
        ("a;b\n1.234,5;2\n1\u00a0234,5;3\n", [1234.5, 1234.5]),
        ('a,b\n1.234,"3,4"\n0.5,"5,6"\n', [1.234, 0.5]),
    ],
)
def test_commas_and_points_mean_what_the_table_shows(text, values):
    assert table(text).numbers("a") == values


@pytest.mark.parametrize("text", ["a\n1,234\n", 'a,b\n"1,234",5\n', "a;b\n1.234;2,5\n"])
def test_a_number_with_two_meanings_is_refused(text):
    with pytest.raises(TableError, match=r"line 2: .* may mean 1\.234 or 1234"):
        table(text).numbers("a")


def test_a_list_of_residues_does_not_make_json_numbers_into_thousands():
    assert table('{"a": 1.234, "residues": "3,4"}').numbers("a") == [1.234]


def test_rows_have_decimal_points_only_in_columns_of_numbers():
    read = table("name;x\n1,2-diol;-1,5\n3,4;\n")
    assert list(read.rows()) == [["1,2-diol", "-1.5"], ["3,4", ""]]
    assert read.text("x") == ["-1,5", ""]


def test_records_may_differ_in_their_keys():
    read = table_of([{"a": 0.1, "b": None}, {"c": "x\0y", "a": True}], "records")
    assert read.names == ("a", "b", "c")
    assert list(read.rows()) == [["0.1", "", ""], ["True", "", "x\ufffdy"]]


def test_a_long_table_keeps_its_order_and_lines():
    read = table("a,b\n" + "".join(f"{row},{-row}\n" for row in range(60_000)))
    assert read.numbers("a") == list(range(60_000))
    assert (read.line(59_999), read.row(59_999)) == (60_001, ["59999", "-59999"])


def test_tables_with_one_header_share_it():
    assert table("a,b\n1,2\n").names is table("a b\n3 4\n5 6\n").names
