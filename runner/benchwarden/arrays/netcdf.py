"""NetCDF 3 and 4, with packed values unpacked and fill values masked."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from benchwarden.arrays.array import Array, ArrayError, ArrayFile, Box, Values

_CACHE_BYTES = 1 << 20  # pieces are whole chunks, and the library would keep 64 MB of each variable


def open_netcdf(path: Path, stack: ExitStack) -> ArrayFile:
    # An absolute path cannot be taken for the address of a server.
    file, found = stack.enter_context(netCDF4.Dataset(path.absolute())), ArrayFile()
    file.set_auto_chartostring(False)
    if file.data_model.startswith("NETCDF3"):
        # The library reads zeros beyond the end.
        stored = sum(int(each.size) * each.dtype.itemsize for each in file.variables.values())
        if stored > path.stat().st_size:
            raise ArrayError("the file is cut short. Write it again.")
    groups: list[Any] = [file]
    while groups:
        group = groups.pop()
        groups += group.groups.values()
        _add_attributes(found, group.path.strip("/"), group)
        for key, variable in group.variables.items():
            name = f"{group.path}/{key}".lstrip("/")
            found.add(_array(name, variable))
            _add_attributes(found, name, variable)
    return found


def _array(name: str, variable: Any) -> Array:
    def read(box: Box) -> Values:
        values: Values = np.ma.asanyarray(variable[box or ...])
        return values if np.ma.getmask(values).dtype.names is None else np.asarray(values)

    chunk = variable.chunking()
    if is_chunked := isinstance(chunk, list):
        variable.set_var_chunk_cache(size=_CACHE_BYTES)
    is_ragged = isinstance(variable.datatype, netCDF4.VLType)
    is_packed = {"scale_factor", "add_offset"} & set(variable.ncattrs())
    return Array(
        name,
        tuple(map(int, variable.shape)),
        np.dtype(object if is_ragged else float if is_packed else variable.dtype),
        read,
        tuple(chunk) if is_chunked else None,
        variable.dimensions,
        str(getattr(variable, "units", "")),
    )


def _add_attributes(found: ArrayFile, owner: str, member: Any) -> None:
    for name in member.ncattrs():
        found.add_attribute(owner, name, member.getncattr(name))
