"""Opening a file of arrays, whose format is told from its signature and never from its name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchwarden.arrays.array import Array, ArrayError, ArrayFile, Box, Values
from benchwarden.arrays.numpy_files import is_npz, open_npy, open_npz

_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048)  # MATLAB, for one, puts a block of its own first
_NETCDF_3 = (b"CDF\x01", b"CDF\x02", b"CDF\x05")

# A small file can declare arrays that would take years to read. Deflate packs 1,032 to 1 at best.
_FREE_BYTES = 4_000_000_000
_MAX_PACKING = 2_000


def array_format(path: Path) -> str | None:
    """The name of the file's format, or None if it holds no arrays. NetCDF 4 is HDF5 too."""
    with path.open("rb") as file:
        start = file.read(_HDF5_OFFSETS[-1] + len(_HDF5))
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    if start.startswith(b"PK\x03\x04"):
        return "npz" if is_npz(path) else None
    if start.startswith(_NETCDF_3):
        return "NetCDF"
    if start.startswith(b"PAR1\x15"):
        return "Parquet"
    return "HDF5" if any(start.startswith(_HDF5, at) for at in _HDF5_OFFSETS) else None


@contextmanager
def open_arrays(path: Path, source: str | Path | None = None) -> Iterator[ArrayFile]:
    """Any fault in the file, now or in a later read, is an ArrayError that names `source`."""
    source = source or path
    with ExitStack() as stack:
        with _explained(source):
            found = _open(path, stack)
            declared = sum(
                each.size * max(1, each.dtype.itemsize) for each in found.arrays.values()
            )
            if declared > _FREE_BYTES + _MAX_PACKING * path.stat().st_size:
                problem = f"it declares {declared // 10**9:,} GB of values, and holds far less."
                raise ArrayError(f"{problem} Leave out arrays that are never filled.")
        arrays = {name: _with_errors(array, source) for name, array in found.arrays.items()}
        yield ArrayFile(arrays, found.attributes)


def _open(path: Path, stack: ExitStack) -> ArrayFile:
    form = array_format(path)
    if form is None:
        raise ArrayError("this is no npy, npz, HDF5, NetCDF or Parquet file.")
    if form in ("npy", "npz"):
        return (open_npy if form == "npy" else open_npz)(path, stack)
    if form == "Parquet":
        from benchwarden.arrays.parquet import open_parquet

        return open_parquet(path, stack)
    if form == "HDF5":
        from benchwarden.arrays.hdf5 import is_netcdf, open_hdf5

        if not is_netcdf(path):
            return open_hdf5(path, stack)
    from benchwarden.arrays.netcdf import open_netcdf

    return open_netcdf(path, stack)


def _with_errors(array: Array, source: str | Path) -> Array:
    def read(box: Box) -> Values:
        with _explained(source):
            return array.read(box)

    return replace(array, read=read)


class MissingLibrary(ArrayError):
    """The file may be sound, but this installation cannot read its format."""


@contextmanager
def _explained(source: str | Path) -> Iterator[None]:
    try:
        yield
    except ArrayError as error:
        raise ArrayError(error.problem, source) from None
    except ModuleNotFoundError as error:
        problem = f"reading it needs {error.name}. Install benchwarden with its extra 'arrays'."
        raise MissingLibrary(problem, source) from None
    except Exception as error:  # each library has errors of its own for a damaged file
        said = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ArrayError(
            f"the file cannot be read ({said:.200}). Write it again.", source
        ) from None
