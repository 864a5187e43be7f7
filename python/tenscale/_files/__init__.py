"""The readers and writers of the command line. `formats` is the entrance, and `raster` the data."""
