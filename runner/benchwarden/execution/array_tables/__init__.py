"""The separate process in which a run reads tables from HDF5, NetCDF and Parquet files."""
