"""A difference is planted in each format, and must be found and located."""

import bz2
import gzip
import json
import lzma
from itertools import product

import numpy as np
import pytest
import yaml

from benchwarden.definitions.schema import FileKeys
from benchwarden.differences.compare import compare_files
from tests.support.array_files import WITH_AXES, WRITERS, hdf5, netcdf4, npz, parquet
from tests.support.tools import library


@pytest.fixture
def compare(tmp_path):
    def compare(base, head, write=None, name="out", **keys):
        for side, content in {"base": base, "head": head}.items():
            if write:
                write(tmp_path / side, content)
            else:
                data = content.encode() if isinstance(content, str) else content
                (tmp_path / side).write_bytes(data)
        return compare_files(tmp_path / "base", tmp_path / "head", name, FileKeys(**keys).rule())

    return compare


def npy(path, arrays):
    with path.open("wb") as file:
        np.save(file, arrays["T"])


def as_json(path, arrays):
    path.write_text(json.dumps({name: values.tolist() for name, values in arrays.items()}))


def as_yaml(path, arrays):
    path.write_text(yaml.safe_dump({name: values.tolist() for name, values in arrays.items()}))


def worst(found):
    element = found.difference.worst
    return element.place, element.base, element.head


@pytest.mark.parametrize("write", [npy, as_json, as_yaml, *WITH_AXES])
def test_one_element_of_a_field_is_located(compare, write):
    base = np.random.default_rng(1).uniform(1, 2, (3, 12, 15))
    base[1, 7, 9] = 1.5
    head, name = base * (1 + 1e-9), "out.yml" if write is as_yaml else "out"
    assert compare({"T": base}, {"T": head}, write, name, tolerance="1e-6").outcome == "same"

    head[1, 7, 9] = 1.75
    found = compare({"T": base}, {"T": head}, write, name, tolerance="1e-6")

    place, *values = worst(found)
    assert place in ("T[1, 7, 9]", "element [1, 7, 9]", "T[T_0=1, T_1=7, T_2=9]")
    assert values == ["1.5", "1.75"]
    assert (found.difference.differing, found.difference.compared) == (1, 540)
    assert found.plot.worst == (7, 9) and found.plot.difference[7][9] == 0.25


@pytest.mark.parametrize("write", WRITERS)
def test_a_difference_in_a_late_piece_is_located_and_plotted(compare, write):
    base = np.arange(700_000.0)
    head = np.where(base == 654_321, -1, base)
    found = compare({"T": base}, {"T": head}, write)

    assert worst(found)[0] in ("T[654321]", "T[T_0=654321]", "T in row 654,322")
    assert (found.plot.x[found.plot.worst], found.plot.head[found.plot.worst]) == (654_321, -1)
    assert len(found.plot.x) < 1000


@pytest.mark.parametrize("write", [as_json, *WRITERS])
def test_missing_and_new_variables_shapes_and_nans_are_differences(compare, write):
    one = np.array([1.0, np.nan, 3.0])

    def problems(head):
        return compare({"a": one, "b": one}, head, write, tolerance="100").difference.problems

    assert problems({"a": one}) in (["it lacks the variable b"], ["it lacks the column b"])
    assert "has gained" in problems({"a": one, "b": one, "c": one})[0]
    assert problems({"a": one[:2], "b": one[:2]})[0] in (
        "a has the shape (2,), not (3,)",
        "it has 2 rows, not 3",
    )
    moved = compare({"a": one}, {"a": np.roll(one, 1)}, write, tolerance="100").difference
    assert (moved.differing, moved.worst.base, moved.passing_tolerance) == (2, "nan", None)


def test_masks_units_and_attributes_count_and_histories_do_not(compare):
    def write(path, given):
        netcdf4(path, {"T": np.ma.masked_equal([1.0, 2.0, 3.0], given.get("mask", 2))})
        with library("netCDF4").Dataset(path, "a") as file:
            file.history, file.dt = given.get("history", "Monday"), given.get("dt", 0.5)
            file.calendar = given.get("calendar", "noleap")
            file["T"].units = given.get("units", "K")

    assert compare({}, {"history": "Tuesday"}, write).outcome == "same"
    assert compare({}, {"history": "Tuesday"}, write, variables="@history").outcome == "changed"
    assert worst(compare({}, {"mask": 3}, write)) == ("T[T_0=1]", "masked", "2.0")
    assert worst(compare({}, {"calendar": "julian"}, write))[0] == "@calendar"
    assert worst(compare({}, {"dt": 1.0}, write)) == ("@dt", "0.5", "1")
    assert compare({}, {"units": "C"}, write).difference.problems == ["T has the unit 'C', not 'K'"]


def test_variables_and_ignore_choose_by_name_group_and_pattern(compare):
    base = {"run/T": [1.0], "run/wall": [1.0], "u": [1.0]}
    head = base | {"run/wall": [2.0]}

    def outcome(**keys):
        return compare(base, head, hdf5, **keys).outcome

    assert outcome(variables=["run/T", "u"]) == outcome(ignore="*/wall") == "same"
    assert outcome(variables="run") == outcome(ignore="wall") == "changed"
    assert outcome(variables=["u", "run/t"]) == outcome(ignore="*") == "unmatched"


def as_csv(path, arrays):
    rows = [arrays, *zip(*arrays.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize(
    ("write", "other"),
    [
        *product([as_csv, as_json, npz, parquet], ["t/J", "t.err", "t@0"]),
        *product([as_json, hdf5, netcdf4], ["t.max", "t[0]"]),
    ],
)
def test_a_name_does_not_stand_for_others_that_start_with_it(compare, write, other):
    def outcome(t, value):
        base, head = ({"t": a, other: b, "u": a * 0} for a, b in np.array([[[1], [1]], [t, value]]))
        return compare(base, head, write, ignore="t").outcome

    assert (outcome([2], [1]), outcome([1], [2])) == ("same", "changed")


def test_a_name_stands_for_its_fields_attributes_and_inner_keys(compare):
    def write(path, value):
        with library("h5py").File(path, "w") as file:
            file["u"], file["run/t"] = 0, np.array([(value, value)], "i4,f8")
            file["run/t"].attrs["step"] = value

    assert compare(1, 2, write, ignore="run/t").outcome == "same"
    assert compare(1, 2, write, ignore="run").outcome == "same"
    trees = (json.dumps({"u": 0, "t": [{"a": {"b": value}}]}) for value in (1, 2))
    assert compare(*trees, ignore="t[*].a").outcome == "same"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (np.array([2**62]), np.array([2**62 + 1])),
        (np.array([1 + 1j]), np.array([1 - 1j])),
        (np.array([True]), np.array([False])),
        (np.array([np.inf]), np.array([-np.inf])),
        (np.array(["Fe"]), np.array(["Co"])),
        (np.array(["2024-01-01"], "M8[D]"), np.array(["2025-01-01"], "M8[D]")),
        (np.array([1.0]), np.array(["one"])),
        (np.array([(1, 2.0)], "i4,f8"), np.array([(1, 3.0)], "i4,f8")),
    ],
)
def test_values_of_every_type_are_compared(compare, base, head):
    assert compare({"a": base}, {"a": head}, npz, tolerance="0.5").outcome == "changed"
    assert compare({"a": head}, {"a": head}, npz).outcome == "same"


def test_every_array_that_was_saved_to_one_npy_file_is_compared(compare):
    def write(path, frames):
        with path.open("wb") as file:
            for frame in frames:
                np.save(file, frame)

    assert worst(compare([[1, 2], [3, 4]], [[1, 2], [3, 5]], write)) == ("arr_1[1]", "4", "5")
    assert compare([[1], [2]], [[1], [2], [3]], write).outcome == "changed"


def test_long_lists_in_parquet_cells_are_compared_in_full(compare):
    base, head = ({"a": [{"v": [0.0] * 999 + [x] + [0.0] * 999}]} for x in (1.0, 2.0))
    assert worst(compare(base, head, parquet)) == ("a in row 1", "1.0", "2.0")


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("x,u\n0,1\n1,2\n", "x,u\n0,1\n1,2.5\n", ("u in row 2", "2", "2.5")),
        ("x;u\n0;1,05\n1;2\n", "x;u\n0;1,5\n1;2\n", ("u in row 1", "1.05", "1.5")),
        ("a u\nFe 1\nCo 2\n", "a u\nFe 1\nNi 2\n", ("a in row 2", "'Co'", "'Ni'")),
        ("# E = 4\nx,u\n0,1\n", "# E = 5\nx,u\n0,1\n", ("line 1", "4", "5")),
        (
            "ok\nTotal energy = -1.5D+00 eV\n",
            "ok\nTotal energy = -1.7D+00 eV\n",
            ("line 2 (Total energy)", "-1.5D+00", "-1.7D+00"),
        ),
        ("go!\n 1.00-2.00\n", "go!\n 1.00-3.00\n", ("number 2 of line 2", "-2.00", "-3.00")),
        ("converged.\n", "diverged.\n", ("line 1", "'converged.'", "'diverged.'")),
        ('{"a": [{"x": 1}, {"x": 2}]}', '{"a": [{"x": 1}, {"x": 3}]}', ("a[1].x", "2", "3")),
        ('{"a": 1, "a": 2}', '{"a": 3, "a": 2}', ("number 1 of line 1", "1", "3")),
    ],
)
def test_a_difference_in_text_is_located(compare, base, head, expected):
    place, *values = worst(compare(base, head, tolerance="0.1"))
    assert place.startswith(expected[0]) and tuple(values) == expected[1:]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("x,u\n0,1\n1,2\n", "x,u\n0,1\n1,2\nwarning: diverged\n"),
        ("x u\n0 1 # fine\n1 2\n", "x u\n0 1 # broken\n1 2\n"),
        ("x u\n0 1\n\nx u\n0 5\n", "x u\n0 1\n\nx u\n0 6\n"),
        ("id 12345678901234567\n", "id 12345678901234568\n"),
        ("n\n12345678901234567\n1\n", "n\n12345678901234568\n1\n"),
        ("E = 1.0\n", "E = NaN\n"),
        ("E = inf\n", "E = -inf\n"),
        ("E = inf\n", "E = nan\n"),
        ("E = 1.0 eV\n", "E = 1.0 Ha\n"),
        ("x,E (eV)\n0,1\n", "x,E (Ha)\n0,1\n"),
        ("a 1\nb 2\n", "a 1\n"),
        ("12 3\n", "1 23\n"),
        ("1,05 2,5\n", "1,5 2,5\n"),
        ("1\t\t2\n3\t4\t5\n", "1\t2\t\n3\t4\t5\n"),
        ("1.0\n", ""),
        ('{"a": {}}', '{"a": []}'),
        ('{"a": [[1, 2], [3]]}', '{"a": [[1], [2, 3]]}'),
        ('{"a": null}', '{"a": 0}'),
        ('{"a.b": 1, "a": {"b": 2}}', '{"a.b": 3, "a": {"b": 2}}'),
        pytest.param(*(b"1\n" * 40_000 + end for end in (b"\0 1.00", b"\0 1.01")), id="late"),
        (b"\0\1 1.00", b"\0\1 1.01"),
    ],
)
def test_nothing_in_a_file_is_passed_over(compare, base, head):
    assert compare(base, head, tolerance="0.1").outcome == "changed"
    assert compare(head, base, tolerance="0.1").outcome == "changed"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("E =  0.000 eV\n", "E = -0.000 eV\r\n\r\n"),
        ("E = 1.0\n", "E = 1.1\n"),
        ("E = nan eV, 1.0 nan\n", "E = -nan eV, 1.0-nan\n"),
        ("E = NaN, F = -inf, inf\n", "E = -nan(ind), F = -Infinity, +Inf\n"),
        ("x,u\n0,nan\n1,a\n", "x,u\n0,-nan\n1,a\n"),
        ("E = 1.0\n", "E = 1.0\n".encode("utf-16")),
        ("x,u\n0,1\n", "\ufeffu,x\n1.0,0\n"),
        ('{"a": 1, "b": [2]}', '{\n "b": [2.0],\n "a": 1\n}'),
        (gzip.compress(b"E = 1\n", mtime=1), gzip.compress(b"E = 1.01\n", mtime=2)),
        (bz2.compress(b"E = 1\n"), lzma.compress(b"E = 1.01\n")),
    ],
)
def test_layout_is_no_difference(compare, base, head):
    assert compare(base, head, tolerance="0.1").outcome == "same"


def test_a_column_can_be_ignored_beside_one_with_a_number_in_its_unit(compare):
    base, head = (f"x,k (1/s),wall\n0,1,{seconds}\n" for seconds in (3, 4))
    assert compare(base, head, ignore="wall").outcome == "same"


@pytest.mark.parametrize(
    "form",
    [
        "energy = %d eV\nwall = %d s\n",
        "Starting\nenergy: %d, wall: %d\nenergy: 0, wall: 0\n",
        '{"energy": %d, "wall": "%d s"}\n{"energy": 0, "wall": {"user": 1}}\n',
        '[{"energy": %d, "wall": %d}]',
        "x,energy\n0,%d\n1,0\n\nwall = %d\n",
    ],
)
def test_ignore_leaves_out_a_label_or_a_key_of_each_record(compare, form):
    assert compare(form % (1, 1), form % (1, 20), ignore="wall").outcome == "same"
    assert worst(compare(form % (1, 1), form % (2, 20), ignore="wall"))[1:] == ("1", "2")


def test_ignore_says_what_it_cannot_do_in_text(compare):
    found = compare("E is 1, wall 3 s!\n", "E is 1, wall 4 s!\n", ignore="wall")
    assert "wall in line 1, but `skip_lines` can" in found.difference.problems[0]
    assert not compare("E: 1, wall: 3 s\n", "E: 2, wall: 4 s\n", ignore="wall").difference.problems
    assert compare("wall time = 1\n", "wall time = 2\n", ignore="time").outcome == "changed"
    assert compare("n: 1  2.5\nE: 0\n", "n: 1  3.5\nE: 0\n", ignore="n").outcome == "changed"
    assert compare("wall = 1\n", "wall = 2\n", ignore="wall").outcome == "unmatched"


@pytest.mark.parametrize("keys", [{"variables": "u"}, {"key": "u"}])
def test_a_file_that_is_not_read_has_no_variables(compare, keys):
    pickled = {"T": np.array([{}])}
    assert compare(b"\0\1", b"\0\1", **keys).outcome == "unmatched"
    assert compare(pickled, pickled, npy, **keys).outcome == "unmatched"


def test_rows_are_matched_by_key(compare):
    base = "id,u\na,1\nb,2\nc,3\n"

    assert compare(base, "id,u\nc,3\na,1\nb,2\n", key="id").outcome == "same"
    assert compare(base, "id,u\nc,3\na,1\nb,2\n").outcome == "changed"
    found = compare(base, "id,u\nc,4\na,1\na,1\n", key="id")
    assert worst(found) == ("u in the row with id=c", "3", "4")
    assert found.difference.problems == [
        "it lacks the row with id=b",
        "it has gained the row with id=a",
    ]
    columns = {"id": [1, 2], "u": [5.0, 6.0]}, {"id": [2, 1], "u": [6.0, 5.0]}
    assert compare(*columns, parquet, key="id").outcome == "same"


@pytest.mark.parametrize("rest", ["\n\nx u\n0 %d\n", "done\n0 %d\n", "%d\n"])
def test_naming_a_column_passes_over_no_later_row(compare, rest):
    base, head = ("x u\n0 1\n1 2\n" + rest % each for each in (5, 6))
    assert compare(base, head, variables="u").outcome != "same"


def test_a_named_column_keeps_its_unit(compare):
    base, head = (f"energy = -1.5 {unit}\n" for unit in ("eV", "Ha"))
    assert compare(base, head, variables="energy").outcome == "changed"


def test_skipped_lines_keep_the_numbering_and_cannot_be_all(compare):
    base, head = "Wall time 1\nok\nE: 1 eV\n", "Wall time 2\nWall time 3\nok\nE: 2 eV\n"

    assert worst(compare(base, head, skip_lines="^Wall"))[0] == "line 4"
    assert compare(base, head, skip_lines=["^Wall", "^E"]).outcome == "same"
    assert compare(base, head, skip_lines=".").outcome == "unmatched"


def test_what_cannot_be_read_differs_and_says_why(compare):
    pickled = compare({"T": np.array([{}])}, {"T": np.array([{1: 2}])}, npy)
    cut_short = compare(gzip.compress(b"1\n"), gzip.compress(b"2\n")[:-9])

    assert (pickled.outcome, cut_short.outcome) == ("changed", "changed")
    assert "pickled objects" in pickled.difference.problems[0]
    assert "cannot be unpacked" in cut_short.difference.problems[0]


def test_yaml_aliases_are_not_expanded(compare):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    found = compare(f"a0: &a0 [1]\n{levels}", f"a0: &a0 [2]\n{levels}", name="out.yml")
    assert worst(found)[1:] == ("1", "2")
