name: dask
