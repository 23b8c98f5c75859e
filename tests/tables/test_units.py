"""The units that a table gives its columns."""

import pytest

from benchwarden.tables.column_units import column_units
from benchwarden.tables.read import parse_table
from benchwarden.tables.unit_names import leading_unit


def units(text, column="x"):
    table = parse_table(text.encode(), "f")
    return set(column_units(table.names, table.text, table.units).get(column, {""}))


@pytest.mark.parametrize(
    "text",
    [
        "x = 3 ms\n",
        "x = 3 ms, y = 2 eV\n",
        "x: 3.0 +/- 0.1 ms in all\r\n",
        "x = 3.0(1) [ms]\n",
        "x = 3 ms (5 s in all)\n",
        "x = 3\nunit = ms\n",
        "x,y\n(ms),[eV]\n3,4\n",
        "x;y\n(ms);\n3,5;4\n",
        "# x y\n# (ms) (eV)\n3 4\n",
        "x y\n# ms -\n3 4\n",
        "# units: ms\nx\n3\n",
        "x,unit\n3,ms\n",
        '{"x": 3, "xUnit": "ms", "unit": "eV"}',
        '[{"x": 3, "x_units": "msec"}, {"x": 4, "x_units": "ms"}]',
    ],
)
def test_a_unit_belongs_to_its_column(text):
    assert units(text) == {"ms"}


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("x = 12%\n", "x", {"%"}),
        ("x = 12 %\n", "x", {"%"}),
        ("E (meV)\n3\n", "E (meV)", {"meV"}),
        ("E_MeV\n3\n", "E_MeV", {"MeV"}),
        ("x,y\n(furlong),(s)\n3,4\n", "x", {"furlong"}),
        ('{"t": {"value": 3, "unit": "s"}, "n": 1}', "t.value", {"s"}),
        ('{"t": {"value": 3, "unit": "s"}, "n": 1}', "n", {""}),
        ("cpu_time,n,time_unit\n900,1,us\n1.2,1,ms\n", "cpu_time", {"us", "ms"}),
        ("cpu_time,n,time_unit\n900,1,us\n1.2,1,ms\n", "n", {""}),
        ("# x y\n# (us) (s)\n3 4\n# x y\n# (ms) (s)\n3 4\n", "x", {"us", "ms"}),
        ("unit,x\nA,1\nB,2\n7,3\nICU,4\n", "x", {""}),
        ("x = 3 T = 300\n", "x", {""}),
    ],
)
def test_other_units_and_none(text, column, expected):
    assert units(text, column) == expected


def test_spellings_of_a_unit_agree_and_different_units_do_not():
    groups = [
        "us|µs|μs|usec|microseconds",
        "Å|\u212b|A|angstrom|Angstroms|Ang",
        "s|sec|secs|Seconds|s.|s elapsed",
        "kcal/mol|kcal mol-1|kcal·mol⁻¹|kcal / mol|kcal per mole|kcal mol^-1 at 300 K",
        "J/(mol K)|J/mol/K|J mol-1 K-1",
        "Ha|hartree|Eh",
        "m/s^2|m s-2|m/s²",
        "eV/atom|eV per atom",
        *("eV", "meV", "MeV", "mM", "MM", "mm", "it/s", "s/it", "m/s", "kJ/mol", "a.u.", "°C"),
    ]
    names = [set(map(leading_unit, group.split("|"))) for group in groups]

    assert [each for each in names if len(each) > 1 or "" in each] == []
    assert len(set().union(*names)) == len(groups)


@pytest.mark.parametrize(
    "text", ["converged", "iterations", "(best so far)", "as expected", "has run", "in 3 s", "y/n"]
)
def test_another_word_is_no_unit(text):
    assert leading_unit(text) == ""
