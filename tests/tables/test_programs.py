"""Files in the forms that particular programs write, which are read without being told."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path
from statistics import fmean

import numpy as np
import openpyxl
import pytest

from benchwarden import compression
from benchwarden.definitions.reading import read_option
from benchwarden.tables.advice import advice
from benchwarden.tables.builder import TableError
from benchwarden.tables.options import UNDECLARED
from benchwarden.tables.read import parse_table, read_table, read_typed_table
from tests.support import array_files

INPUTS = Path(__file__).parent / "inputs"

LAMMPS_RUN = """\
Per MPI rank memory allocation (min/avg/max) = 3.2 | 3.2 | 3.2 Mbytes
   Step          Temp          TotEng
         0   {}           -2.25
WARNING: Bond is long (src/bond.cpp:5)
        50   {}           -2.5
Loop time of 0.5 on 1 procs for 50 steps with 4000 atoms

Section |  min time  |  avg time
Pair    | 0.4        | 0.4
"""
LAMMPS = "LAMMPS (2 Aug 2023)\nunits lj\nrun 50\n" + LAMMPS_RUN.format(3, 1)
MULTI = """\
Memory usage per processor = 3.2 Mbytes
---------------- Step        0 ----- CPU =      0.0000 (sec) ----------------
TotEng   =    -25.5 KinEng   =     21.5 Temp     =       3.0
E_bond   =      2.5
SHAKE stats (type/ave/delta) on step 50
  4 1.111 1.44e-05
---------------- Step       50 ----- CPU =      0.5000 (sec) ----------------
TotEng   =    -25.0 KinEng   =     21.0 Temp     =       1.0
E_bond   =      2.0
Loop time of 0.5 on 1 procs for 50 steps with 4000 atoms
"""
SHAKE = """\
Memory usage per processor = 3.2 Mbytes
Step Temp E_pair E_mol Press
0 3 -5 0 1
SHAKE stats (type/ave/delta) on step 50
  4 1.111 1.44e-05 640
50 1 -5 0 1
Loop time of 0.5 on 1 procs for 50 steps with 4000 atoms
"""
AMBER_STEP = """\
 NSTEP =      500   TIME(PS) =       1.000  TEMP(K) =   300.00  PRESS =     0.0
 Etot   = {:14.4f}  1-4 NB =         2.5000  EAMBER (non-restraint)  =  -7.0
 Ewald error estimate:   0.1000E-03
 ------------------------------------------------------------------------------

"""
GROMACS_STEP = """           Step           Time
{0:15}{0:15.5f}

   Energies (kJ/mol)
          Angle    Proper Dih.
    1.00000e+00    2.00000e+00
      Potential Pressure (bar)
{1:15.5e}   -3.00000e+02

"""
GROMACS = GROMACS_STEP.format(0, 3) + GROMACS_STEP.format(10, 1)
GROMACS += "\t<====  A V E R A G E S  ====>\n\n" + GROMACS_STEP.format(0, 2).partition("\n\n")[2]
SEXTRACTOR = """#   1 NUMBER      Running object number
#   2 MAG_APER    Fixed aperture magnitude vector   [mag]
#   4 X_IMAGE     Object position along x           [pixel]
   1  -9.5  -9.7   20.5
   2  -8.5  -8.7   30.5
"""
AMBER = (
    f"   4.  RESULTS\n\n{AMBER_STEP.format(3)}"
    f"      A V E R A G E S   O V E R     500 S T E P S\n\n{AMBER_STEP.format(7)}"
    f"      R M S  F L U C T U A T I O N S\n\n{AMBER_STEP.format(9)}{AMBER_STEP.format(1)}"
    f"      DV/DL, AVERAGES OVER     500 STEPS\n\n{AMBER_STEP.format(0)}"
)
MESA = """\
      1          2          3
version   compiler   initial_mass
 "r24"   "gnu 13"   1.0E+000

      1             2        3
   model_number  star_age  log_L
      1          1.0E+000  3.0E+000
      2          2.0E+000  9.0E+000
      2          2.5E+000  1.0E+000
""".replace("version", "  version")
XVG = '@ xaxis label "Time (ps)"\n@ yaxis label "RMSD (nm)"\n@TYPE xy\n0 3\n1 1\n'


def table(data, read=""):
    data = data.encode() if isinstance(data, str) else data
    return parse_table(data, "f", read_option(read).options)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "read", "column", "mean"),
    [
        ("energy.xvg", "", "Temperature", 300),
        ("gbench.json", "", "real_time", 3),
        ("lammps-ave-time-vector.txt", "", "c_m", 1),
        ("picard.metrics", "", "PERCENT_DUPLICATION", 0.04),
        ("picard.metrics", "table: histogram", "VALUE", 1.48),
        ("vina.log", "", "affinity", -6.5),
        ("r-write-table-subset.txt", "", "e", -9.5 / 3),
        ("r-rownames-empty-last.tsv", "row_names: true", "e", -3),
        ("r-rownames-empty-last.tsv", "row_names: false", "e", 2.5),
        ("hash-in-row-names.tsv", "comments: false", "run_a", 3015),
        ("hash-in-row-names.tsv", "comments: true", "run_a", 6000),
    ],
)
def test_small_files_give_their_known_means(name, read, column, mean):
    found = read_table(INPUTS / name, read_option(read).options)
    assert fmean(found.numbers(column)) == pytest.approx(mean)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ((INPUTS / "r-rownames-empty-last.tsv").read_text(), "row_names"),
        ("e,r,note\nabc,1,2,\nxyz,3,4,\n", "row_names"),
        ((INPUTS / "hash-in-row-names.tsv").read_text(), "a row or a comment"),
        ("name,n\nN50,3000\n#contigs,40\n", "a row or a comment"),
        ("Assembly      run_a\n# contigs     40\nN50           3000\n", "a row or a comment"),
        ("# Row c_m\n1000 2\n1 0.5\n2 1.5\n2000 2\n1 0.5\n2 1.5\n", "start of a block"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(text, doubt):
    with pytest.raises(TableError, match=doubt):
        table(text)


@pytest.mark.parametrize(
    "text",
    [
        "r,e\n0.5,3,\n1.5,1,\n",
        "step,e\n0,3,\n1,1,\n",
        "name,e,\na,3,\nb,1,\n",
        "sample,e\na,3,\nb,1,\n",
        "name,e\na,3\n# a remark, in words\nb,1\n# Total,4\n",
        "step e\n0 3\n1 1\n",
    ],
)
def test_what_only_resembles_those_is_read(text):
    assert table(text).numbers("e") == [3, 1]


def test_a_person_may_comment_out_a_row(tmp_path):
    (file := tmp_path / "targets.csv").write_text("target,size\na,1\n#b,2\n")
    assert read_typed_table(file).column(0) == ["a"]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (XVG, "RMSD (nm)"),
        (
            XVG.replace("@TYPE xy", '@ s0 legend "e"\n@TYPE xydy').replace(" 3", " 3 9")[:-1]
            + " 9",
            "e",
        ),
        (XVG.replace(" 3", " 3 VAL-18")[:-1] + " PHE-19", "RMSD (nm)"),
        (LAMMPS, "Temp"),
        (SHAKE, "Temp"),
        (MULTI, "Temp"),
        (MESA, "log_L"),
        (
            "# Chunk-averaged data for fix 1\n# Timestep Number-of-chunks Total-count\n"
            "# Chunk Coord1 Ncount\n100 2 4\n 1 0.25 3\n 2 0.75 1\n",
            "Ncount",
        ),
        ('"e","r"\n"7",3,NA\n"2",1,4\n', "e"),
        ('"e"\t"note"\n"a"\t3\t""\n"b"\t1\t""\n', "e"),
        ('{"columns": ["r", "e"], "index": [5, 6], "data": [[0, 3], [0, 1]]}', "e"),
        ('{"schema": {"fields": [], "pandas_version": "1.4"}, "data": [{"e": 3}, {"e": 1}]}', "e"),
        (
            '{"machine_info": {}, "benchmarks": [{"name": "a", "stats": {"mean": 3, "data": [3]}},'
            ' {"name": "b", "params": {"n": 2}, "stats": {"mean": 1, "data": [1]}}]}',
            "mean",
        ),
    ],
)
def test_each_format_gives_its_rows(text, column):
    assert table(text).numbers(column) == [3, 1]


def test_google_benchmarks_summaries_are_no_rows_beside_the_repetitions():
    def entry(name, time, **more):
        return {"name": name, "run_name": name[0], "real_time": time} | more

    entries = [
        *(entry("a", time) for time in (3, 1)),
        *(entry(f"{name}_mean", 2, aggregate_name="mean") for name in "ab"),
        entry("a", 9, run_type="aggregate"),
        entry("a_stddev", 9, aggregate_name="stddev"),
    ]
    found = table(json.dumps({"context": {}, "benchmarks": entries}))
    assert (found.text("name"), found.numbers("real_time")) == (["a", "a", "b_mean"], [3, 1, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAMMPS.partition("Loop")[0], "did not come to its end"),
        (LAMMPS.replace("-2.5", ""), "2 cells"),
        (LAMMPS.replace("WARNING", "SHAKE stats\n 4 1.1 0.1\nW"), "SHAKE"),
        ((INPUTS / "lammps-ave-time-vector.txt").read_text()[:-6], "cut short"),
        (XVG + "&\n0 5\n&\n", "2 tables"),
        ((INPUTS / "vina.log").read_text() * 2, "2 tables"),
        ('{"context": {}, "benchmarks": [{"name": "a", "error_occurred": true}]}', "did not run"),
        ("<testsuites></testsuites>", "format: junit"),
    ],
)
def test_an_unfinished_or_doubtful_file_is_refused(text, message):
    with pytest.raises(TableError, match=message):
        table(text)


@pytest.mark.parametrize(
    ("which", "values"), [("first", [3, 1]), ("last", [7, 5]), ("2", [7, 5]), ("all", [3, 1, 7, 5])]
)
def test_one_of_several_runs_is_chosen(which, values):
    assert table(LAMMPS + LAMMPS_RUN.format(7, 5), f"table: {which}").numbers("Temp") == values


@pytest.mark.parametrize("module", [gzip, lzma, bz2])
def test_a_compressed_file_is_read_whole_or_not_at_all(module, monkeypatch):
    packed = module.compress(b"e\n3\n") + module.compress(b"1\n")
    assert table(packed).numbers("e") == [3, 1]
    with pytest.raises(TableError, match="cannot be decompressed"):
        table(packed[:-5])

    # The damage at the end is never reached.
    monkeypatch.setattr(compression, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(TableError, match="over the limit of 1 MB"):
        table((module.compress(b"1\n" * 500_000) * 8)[:-5])


def test_ambers_averages_and_fluctuations_are_no_steps():
    found = table(AMBER)
    assert (found.numbers("Etot"), found.numbers("1-4 NB")) == ([3, 1], [2.5, 2.5])
    assert found.numbers("EAMBER (non-restraint)") == [-7, -7]
    with pytest.raises(TableError, match="cut short"):
        table(AMBER + AMBER_STEP.format(1234)[:100])


def test_ambers_regions_are_not_mixed():
    text = "".join(f"| TI region  {1 + n % 2}\n\n{AMBER_STEP.format(n)}" for n in range(4))
    assert table(text, "table: region_2").numbers("Etot") == [1, 3]
    with pytest.raises(TableError, match="2 tables"):
        table(text)


def test_picards_reports_may_be_joined_with_rules():
    report = "## METRICS CLASS\tDuplicationMetrics\nLIBRARY\te\na\t{}\n\n--------\n\n"
    assert table(report.format(3) + report.format(1), "table: all").numbers("e") == [3, 1]


def test_the_one_sheet_with_a_column_is_found_among_many():
    book = workbook(data=[["e"], [3]], **{f"run{n}": [["r"], [n]] for n in range(20)})
    with pytest.raises(TableError) as refusal:
        table(book)
    assert "Try `read: {table: data}`, which gives 3." in advice(
        refusal.value, book, UNDECLARED, ["e"]
    )


def test_a_workbook_is_read_like_a_table():
    rows = [["Results of May"], [], [None, "name", "e", "note"], [None, "a b", 3], [None, "c", 1.0]]
    assert table(workbook(data=rows)).numbers("e") == [3, 1]

    two = workbook(data=rows, other=[["e"], [7]])
    assert table(two, "table: other").numbers("e") == [7]
    assert table(two, "table: 1, header: 3").numbers("e") == [3, 1]
    with pytest.raises(TableError, match=r"2 tables.*data and other") as refusal:
        table(two)
    assert "7: `read: {table: other}`" in advice(refusal.value, two, UNDECLARED, ["e"])


def test_a_workbook_that_unpacks_beyond_the_limit_is_refused(monkeypatch):
    file = io.BytesIO(workbook(data=[["e"], [1]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large", bytes(2_000_000))
    monkeypatch.setattr(compression, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(TableError, match="over the limit"):
        table(file.getvalue())


@pytest.mark.parametrize("write", array_files.WRITERS)
def test_arrays_of_one_length_are_columns(write, tmp_path):
    write(file := tmp_path / "f", {"e": np.array([3.5, 0.1]), "n": np.array([1, 2], np.int32)})
    found = read_table(file)
    assert (found.numbers("e"), found.numbers("n")) == ([3.5, 0.1], [1, 2])


def test_arrays_of_two_lengths_are_not_called_damaged():
    np.savez(file := io.BytesIO(), e=np.ones(2), r=np.ones(3))
    with pytest.raises(TableError, match="names are e and r") as refusal:
        table(file.getvalue())
    assert "cannot be read" not in advice(refusal.value, file.getvalue(), UNDECLARED, ["e"])


def test_other_arrays_are_chosen_and_named(tmp_path):
    arrays = {"a/e": np.ones(3), "b/e": np.array([3, 1]), "m": np.array([[0, 3], [0, 1]])}
    array_files.hdf5(file := tmp_path / "f", arrays | {"steps": np.array(5)})
    data = file.read_bytes()

    assert table(data, "path: b").numbers("e") == [3, 1]
    assert table(data, "table: b/e").numbers("b/e") == [3, 1]
    assert table(data, "path: m, columns: [r, e]").numbers("e") == [3, 1]
    assert table(data, "path: steps").numbers("steps") == [5]
    with pytest.raises(TableError, match="3 tables"):
        table(data)


def test_an_npy_file_holds_one_column_or_records(tmp_path):
    np.save(file := tmp_path / "f.npy", np.array([3.0, 1]))
    assert read_table(file).numbers("value") == [3, 1]
    np.save(file, np.array([("a", 3), ("b", 1)], [("name", "U1"), ("e", float)]))
    assert list(read_table(file).rows()) == [["a", "3.0"], ["b", "1.0"]]


def test_a_gromacs_log_has_a_row_for_each_step_and_none_for_its_averages():
    table = parse_table(GROMACS.encode(), "f")
    assert (table.numbers("Step"), table.numbers("Potential")) == ([0, 10], [3, 1])
    assert table.numbers("Pressure (bar)") == [-300, -300]
    with pytest.raises(TableError, match="cut short"):
        parse_table(GROMACS_STEP.format(0, 3)[:-20].encode(), "f")


def test_a_sextractor_catalogue_is_named_by_its_list_of_columns():
    table = parse_table(SEXTRACTOR.encode(), "f")
    assert table.names == ("NUMBER", "MAG_APER", "MAG_APER_1", "X_IMAGE")
    assert table.numbers("X_IMAGE") == [20.5, 30.5]
