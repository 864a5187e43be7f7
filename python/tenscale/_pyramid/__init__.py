"""Multiscale OME-Zarr stores. Importing these modules needs the `dask` extra."""
