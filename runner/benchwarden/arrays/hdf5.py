"""HDF5. A link is read as text that names its target, so no other file is ever opened."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchwarden.arrays.array import Array, ArrayError, ArrayFile, Box, Values, last_axes

_NETCDF_MARKS = ("_NCProperties", "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates")


def open_hdf5(path: Path, stack: ExitStack) -> ArrayFile:
    # Network file systems often have no locks.
    file, found = stack.enter_context(h5py.File(path, "r", locking=False)), ArrayFile()
    _add_attributes(found, "", file)
    for name, member in _members(file):
        if isinstance(member, str):
            found.add(Array.of(name, member))
            continue
        if isinstance(member, h5py.Dataset):
            found.add(_array(name, member))
        _add_attributes(found, name, member)
    return found


def is_netcdf(path: Path) -> bool:
    """Whether this is NetCDF 4, and has no link that its library would follow."""
    with h5py.File(path, "r", locking=False) as file:
        members = [file, *(member for _, member in _members(file))]
        if any(isinstance(member, str) for member in members):
            return False
        return any(mark in member.attrs for member in members for mark in _NETCDF_MARKS)


def _members(file: Any) -> Iterator[tuple[str, Any]]:
    """Each group and dataset by its path, or the text of a link."""
    groups, seen = [("", file)], {file["/"].id: "/"}
    while groups:
        prefix, group = groups.pop()
        for key in sorted(group):
            name, link = f"{prefix}{key}", group.get(key, getlink=True)
            if not isinstance(link, h5py.HardLink):
                yield name, f"link to {getattr(link, 'filename', '')}{link.path}"
                continue
            member = group[key]
            if isinstance(member, h5py.Dataset) and (member.is_virtual or member.external):
                problem = f"'{name}' keeps its values in other files, which are never opened."
                raise ArrayError(f"{problem} Write the values themselves.")
            if isinstance(member, h5py.Group):
                if seen.setdefault(member.id, name) != name:  # groups can hold each other
                    yield name, f"link to {seen[member.id]}"
                    continue
                groups.append((f"{name}/", member))
            yield name, member


def _array(name: str, dataset: Any) -> Array:
    if dataset.shape is None:
        return Array.of(name, np.empty(0))
    shape, inner = dataset.shape, dataset.dtype.shape

    def read(box: Box) -> Values:
        values = last_axes(np.asarray(dataset[box[: len(shape)] or ...]), box[len(shape) :])
        if h5py.check_ref_dtype(values.dtype):
            targets = [dataset.file[each].name if each else "" for each in values.flat]
            return np.array(targets, object).reshape(values.shape)
        return values

    unit = dataset.attrs.get("units", "")
    return Array(
        name,
        shape + inner,
        dataset.dtype.base,
        read,
        dataset.chunks and dataset.chunks + inner,
        unit=unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit),
    )


def _add_attributes(found: ArrayFile, owner: str, member: Any) -> None:
    for name in member.attrs:
        is_scale = name in ("DIMENSION_LIST", "REFERENCE_LIST")
        if not is_scale and not isinstance(value := member.attrs[name], h5py.Empty):
            found.add_attribute(owner, name, value)
