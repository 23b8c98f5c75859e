"""Seeded mutations of small files through every reader of tables, with and without `read`.

Each must give a whole table or a message, and quickly. A finding is printed with the input.
With --arrays, the files are HDF5, NetCDF and Parquet, and are read in a process as a run does.
"""

import argparse
import bz2
import gzip
import io
import lzma
import random
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from benchwarden.definitions.reading import read_option
from benchwarden.execution.array_tables.client import RemoteArrays
from benchwarden.tables.advice import advice
from benchwarden.tables.builder import TableError
from benchwarden.tables.formats.array_columns import read_arrays
from benchwarden.tables.read import parse_table
from tests.benchmarks.measurement import verdict
from tests.support.array_files import hdf5, netcdf3, netcdf4, parquet
from tests.tables import test_declared as declared
from tests.tables import test_programs as programs

HANG_SECONDS = 5
"""Of CPU time, for one input."""
READS = [
    *("header: 1", "header: 3, columns: [a, e]", "header: 'e|Step', table: all", "columns: [t, e]"),
    *("table: last", "table: all", "table: 2", "row_names: true", "comments: false", "path: a.0"),
    *("path: benchmarks", "columns: e", r"values: {e: {pattern: '(\S*)$', take: all}, r: '(e)?'}"),
    *(f"format: {name}" for name in ("csv", "tsv", "text", "json", "junit", "labels")),
]
PIECES = [
    *(each.encode() for each in ',;\t |"#@&{}[]<>=:\n\n\n-.0\0²٣'),
    *(b"nan", b"1e999", b"9" * 5000, b"null", b"[]", b"{}", b"true", b"\n\n", b"\xff", b" " * 3000),
]
TEXTS = [
    *(programs.LAMMPS * 2, programs.MULTI, programs.SHAKE, programs.MESA, declared.LOG),
    *(programs.AMBER, programs.GROMACS, programs.SEXTRACTOR),
    programs.XVG + "&\n0 5\n",
    '{"columns": ["e", ["a", 1]], "index": [5], "data": [[0, 3]]}',
    '{"schema": {"fields": []}, "data": [{"e": 3}], "a": [[1, 2]]}',
    '{"machine_info": {}, "benchmarks": [{"name": "a", "params": {"n": 2}, "stats": {"e": 3}}]}',
    '<testsuite><testcase name="a"><properties><property name="e" value="1"/></properties>'
    '<failure message="m"/></testcase><testcase name="b"><skipped/></testcase></testsuite>',
]


def originals():
    files = [path.read_bytes() for path in sorted(programs.INPUTS.iterdir())]
    npy, npz = io.BytesIO(), io.BytesIO()
    np.save(npy, np.array([("a", 3)], [("name", "U1"), ("e", float)]))
    np.savez(npz, e=np.ones(2), m=np.ones((2, 2)), n=1)
    book = programs.workbook(a=[["Title"], [], [None, "e", "r"], [None, 1, True]], b=[["e"], [2]])
    return [*files, *map(str.encode, TEXTS), npy.getvalue(), npz.getvalue(), book]


def array_files():
    with tempfile.TemporaryDirectory() as folder:
        for write in (hdf5, netcdf3, netcdf4, parquet):
            write(file := Path(folder, write.__name__), {"e": np.ones(9), "n": np.arange(9.0)})
            yield file.read_bytes()


def with_other_bytes(data, chance):
    """These formats hold offsets, so a file of another length is refused at once."""
    changed = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        changed[chance.randrange(len(data))] = chance.choice([0, 1, 255, chance.randrange(256)])
    return bytes(changed)


def mutated(data, others, chance):
    if data.startswith(b"PK") and chance.random() < 0.8:
        return with_mutated_member(data, others, chance)
    for _ in range(chance.choice([1, 1, 1, 2, 3, 8])):
        start = chance.randint(0, len(data))
        end = min(len(data), start + chance.choice([0, 1, 1, 2, 10, 60, len(data)]))
        other, repeats = chance.choice(others), chance.choice([2, 2, 5, 200])
        middle = chance.choice(
            [
                *(b"", chance.choice(PIECES), chance.choice(PIECES), chance.randbytes(1)),
                *(data[start:end][:200] * repeats, other[chance.randint(0, len(other)) :][:80]),
            ]
        )
        data = data[:start] + middle + data[end:]
    return data


def with_mutated_member(data, others, chance):
    """Nearly any change of an archive's own bytes only breaks its checksum."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        chosen = chance.choice(old.namelist())
        for name in old.namelist():
            new.writestr(
                name, mutated(old.read(name), others, chance) if name == chosen else old.read(name)
            )
    return file.getvalue()


def outcome(data, options, arrays=read_arrays):
    table = None
    try:
        table = parse_table(data, "f", options, arrays)
        assert [len(row) for row in table.rows()] == [len(table.names)] * len(table) != []
        table.numbers("e" if len(data) % 2 else table.names[-1])
    except TableError as error:
        if "reader ended early" in error.problem:
            return "hung" if "too long" in error.problem else "crashed"
        advice(error, data, options, ["e"], arrays)
    return "read" if table else "refused"


class Hang(BaseException):
    """No reader catches it."""


def hang(*_):
    raise Hang


def fuzz_arrays(seconds, chance):
    """A library may crash or hang, if the user still gets a message. Nothing else may."""
    files, counts, options = list(array_files()), Counter(), read_option("").options
    end = time.monotonic() + seconds
    with closing(RemoteArrays(None)) as arrays:
        while time.monotonic() < end:
            data = chance.choice(files)
            is_cut = chance.random() < 0.1
            data = mutated(data, files, chance) if is_cut else with_other_bytes(data, chance)
            try:
                counts[outcome(data, options, arrays)] += 1
            except Exception:
                counts["faults"] += 1
                print(f"input: {data!r:.2000}\n{traceback.format_exc(-3)}", flush=True)
    print(f"{counts.total():,} inputs: {dict(counts)}")
    return 0 if verdict("tracebacks", counts["faults"], 0) else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--arrays", action="store_true", help="then --seconds is by the clock")
    arguments = parser.parse_args()
    if arguments.arrays:
        return fuzz_arrays(arguments.seconds, random.Random(arguments.seed))
    chance, files, counts = random.Random(arguments.seed), originals(), Counter()
    reads = {read: read_option(read).options for read in ("", *READS)}
    signal.signal(signal.SIGPROF, hang)
    while time.process_time() < arguments.seconds:
        data = mutated(chance.choice(files), files, chance)
        if chance.random() < 0.03:
            data = chance.choice([gzip, bz2, lzma]).compress(data)
            data = mutated(data, files, chance) if chance.random() < 0.5 else data
        read = chance.choice(["", chance.choice(READS)])
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            counts[outcome(data, reads[read])] += 1
        except (Exception, Hang):
            counts["faults"] += 1
            print(f"read: {read}\ninput: {data!r:.2000}\n{traceback.format_exc(-3)}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{counts.total():,} inputs, of which {counts['read']:,} gave a table")
    return 0 if verdict("tracebacks and hangs", counts["faults"], 0) else 1


if __name__ == "__main__":
    sys.exit(main())
