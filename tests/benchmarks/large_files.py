"""Comparing two arrays of 2 GB, beside loading them with their own library.

Times are the CPU times of whole processes, which other work disturbs less. The time of reading
only the bytes, into one small buffer, is shown too.
"""

import argparse
import os
import resource
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.benchmarks.measurement import timed, verdict

COLUMNS, ROWS_AT_ONCE = 16_384, 256
COMPARE = """
import sys
from pathlib import Path
from benchwarden.differences.compare import compare_files
from benchwarden.differences.rule import Rule
from benchwarden.science.bounds import Amount
found = compare_files(Path(sys.argv[1]), Path(sys.argv[2]), "", Rule(Amount(1e-4, True, 1e-12)))
sys.exit(found.difference.differing != int(sys.argv[3]))
"""
IN_PIECES = """
import sys
piece = bytearray(1 << 21)
for name in sys.argv[1:]:
    with open(name, "rb", buffering=0) as file:
        while file.readinto(piece): pass
"""
# Each format's own library, loading one array after the other as a user's script would.
READ = {
    "npy": "import numpy, sys\nfor name in sys.argv[1:]: numpy.load(name)",
    "hdf5": "import h5py, sys\nfor name in sys.argv[1:]: h5py.File(name)['T'][...]",
    "netcdf": "import netCDF4, sys\nfor name in sys.argv[1:]: netCDF4.Dataset(name)['T'][...]",
}


@contextmanager
def rows_of(form, path, rows):
    """Yield a function that writes rows from a given one on."""
    if form == "npy":
        with path.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (rows, COLUMNS)}
            np.lib.format.write_array_header_1_0(file, header)
            yield lambda _, values: values.tofile(file)
        return
    import h5py
    import netCDF4

    with h5py.File(path, "w") if form == "hdf5" else netCDF4.Dataset(path, "w") as file:
        if form == "hdf5":
            array = file.create_dataset("T", (rows, COLUMNS), "f8")
        else:
            axes = file.createDimension("y", rows), file.createDimension("x", COLUMNS)
            array = file.createVariable("T", "f8", axes, fill_value=False)
        yield lambda at, values: array.__setitem__(slice(at, at + len(values)), values)


def write(form, path, rows, factor, planted):
    block = np.random.default_rng(1).uniform(1, 2, (ROWS_AT_ONCE, COLUMNS))
    with rows_of(form, path, rows) as put:
        for at in range(0, rows, ROWS_AT_ONCE):
            values = (block + at) * factor
            values[-1, -1] += planted and at + ROWS_AT_ONCE == rows
            put(at, values)


def measured(code, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    timing = timed([sys.executable, "-c", code, *arguments], env=variables)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=" ".join(READ))
    parser.add_argument("--rows", type=int, default=15_360, help="15,360 rows are 2.01 GB")
    arguments = parser.parse_args()
    rows, met = arguments.rows, []
    cases = {
        "one element differs": (1, 1),
        "all differ within the tolerance, and one beyond": (1 + 1e-9, 1),
        "all differ beyond it": (1.01, rows * COLUMNS),
    }
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "base"), Path(folder, "head")
        for form in arguments.formats or READ:
            write(form, files[0], rows, 1, False)
            for case, (factor, differing) in cases.items():
                write(form, files[1], rows, factor, True)
                plain, _ = measured(IN_PIECES, *files)
                loading, loaded = measured(READ[form], *files)
                seconds, compared = measured(COMPARE, *files, str(differing))
                label = f"{form}, {case}: {seconds:.1f} s over {loading:.1f} s"
                met.append(verdict(f"{label} (the bytes: {plain:.1f} s)", seconds / loading, 2))
                met.append(verdict("  MB", compared.peak_mb, 300))
                met.append(not (loaded.returncode or compared.returncode))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
