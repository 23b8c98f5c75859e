"""Writes named arrays in each format, with the library that users would write it with."""

import numpy as np

from tests.support.tools import library


def npz(path, arrays):
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def hdf5(path, arrays):
    with library("h5py").File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, compression="gzip" if np.ndim(values) else None)


def netcdf4(path, arrays, form="NETCDF4"):
    with library("netCDF4").Dataset(path, "w", format=form) as file:
        for name, values in arrays.items():
            axes = [f"{name}_{axis}" for axis in range(values.ndim)]
            for axis, length in zip(axes, values.shape, strict=True):
                file.createDimension(axis, length)
            file.createVariable(name, values.dtype, axes)[...] = values


def netcdf3(path, arrays):
    netcdf4(path, arrays, "NETCDF3_CLASSIC")


def parquet(path, arrays):
    library("pyarrow.parquet").write_table(library("pyarrow").table(arrays), path, 50_000)


WITH_AXES = [npz, hdf5, netcdf3, netcdf4]
WRITERS = [*WITH_AXES, parquet]
