"""Tables in HDF5, NetCDF and Parquet, which a run reads in a separate process."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from benchwarden.execution.array_tables.client import RemoteArrays
from benchwarden.tables.builder import TableError
from benchwarden.tables.read import read_table
from tests.support.array_files import WRITERS, hdf5
from tests.support.tools import library, program

MEAN = "deterministic: true\nmetrics: {e: {measure: mean, column: e, better: same}}\n"

# It notes each process that opens a file, and aborts on one that ends with a mark.
WATCHED_H5PY = """
import importlib, os, sys
sys.path.remove(os.path.dirname(__file__))
del sys.modules["h5py"]
h5py = importlib.import_module("h5py")
real = h5py.File.__init__

def opening(self, path, *args, **keys):
    if isinstance(path, os.PathLike):
        print("opened by", os.getpid(), os.readlink("/proc/self/ns/pid"), file=sys.stderr)
        if path.read_bytes().endswith(b"damaged"):
            os.abort()
    real(self, path, *args, **keys)

h5py.File.__init__ = opening
"""


@pytest.fixture(scope="module")
def remote():
    with closing(RemoteArrays(None)) as arrays:
        yield arrays


@pytest.fixture
def watched(tmp_path):
    (folder := tmp_path / "modules").mkdir()
    (folder / "h5py.py").write_text(WATCHED_H5PY)
    return folder


def contents(table):
    lines = list(map(table.line, range(len(table))))
    return table.names, list(table.columns()), lines, table.units


@pytest.mark.parametrize("write", WRITERS)
def test_a_table_of_several_pieces_arrives_unchanged(remote, tmp_path, write):
    write(file := tmp_path / "f", {"e": np.arange(26_000) / 7, "n": np.arange(26_000, dtype="i4")})

    assert contents(read_table(file, arrays=remote)) == contents(read_table(file))


@pytest.mark.slow
def test_a_secret_in_a_compressed_column_is_masked(project):
    token = "MADEUP-4f9a8c7d2e"
    hdf5(project.root / "made.h5", {"e": [1.0] * 9, "kind": np.array([token.encode()] * 9)})
    assert token.encode() not in (project.root / "made.h5").read_bytes()
    metric = "metrics: {e: {measure: mean, column: e, better: same, by: kind, over: rows}}"
    project.add_test(f"env: [MY_TOKEN]\ncommand: cp {{source}}/made.h5 {{output}}\n{metric}")

    project.run(env={"MY_TOKEN": token})

    assert project.samples()[0]["kind"] == "***MY_TOKEN***"


def test_text_and_units_arrive_unchanged(remote, tmp_path):
    hdf5(file := tmp_path / "f", {"e": [1.0, np.nan], "ü": [b"1,5", b""]})
    with library("h5py").File(file, "a") as opened:
        opened["e"].attrs["units"] = "eV"

    table = read_table(file, arrays=remote)

    assert (table.text("ü"), table.units) == (["1,5", ""], {"e": "eV"})
    assert contents(table) == contents(read_table(file))


def test_a_refusal_keeps_its_message(remote, tmp_path):
    hdf5(file := tmp_path / "f", {"e": np.ones((2, 2))})

    with pytest.raises(TableError, match="f: the file has no array of one axis"):
        read_table(file, arrays=remote)


def test_a_crash_of_the_reader_fails_only_that_sample(project, watched):
    hdf5(good := project.root / "a.h5", {"e": [1.0, 3.0]})
    (project.root / "b.h5").write_bytes(good.read_bytes() + b"damaged")
    (project.root / "c.h5").write_bytes(good.read_bytes())
    project.add_test(f"targets: [a, b, c]\ncommand: cp {{source}}/{{target}}.h5 {{output}}\n{MEAN}")

    project.run("--jobs", "1", env={"PYTHONPATH": str(watched)})

    result = project.result()
    assert result["state"] == "script failed"
    assert "the HDF5 file may be damaged, since its reader ended early" in result["reason"]
    assert "SIGABRT" in result["reason"]
    assert (result["samples"]["done"], result["samples"]["failed"]) == (2, 1)


def test_one_process_in_the_sandbox_reads_what_samples_and_scripts_write(project, watched):
    program("bwrap")
    hdf5(project.root / "a.h5", {"e": [1.0, 3.0]})
    copy = "cp {source}/a.h5 {output}"
    project.add_test(f"targets: [a, b]\ncommand: {copy}\n{MEAN}")
    script = r'printf "add_rows\t%s\n" $BENCHWARDEN_SOURCE/a.h5 >> $BENCHWARDEN_REQUESTS'
    project.add_test(MEAN, name="s", files={"1.run.sh": script})
    project.write("benchwarden.yml", f"sandbox_readable: [{watched}]\n")
    project.commit()

    done = project.run("--untrusted", env={"PYTHONPATH": str(watched)})

    assert done.returncode == 0, done.stdout
    assert {each["value"] for each in project.metrics().values()} == {2}
    (opener,) = {line for line in done.stdout.splitlines() if "opened by" in line}
    assert opener.startswith("reader: ")
    assert str(Path("/proc/self/ns/pid").readlink()) not in opener
