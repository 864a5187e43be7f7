import ngff_zarr
import zarr
from ome_zarr_models.v05.image import Image


def validated(path="out.zarr"):
    """Check a store and its labels against the specification."""
    return Image.from_zarr(zarr.open_group(path, mode="r"))


def levels(path="out.zarr"):
    validated(path)
    return ngff_zarr.from_ngff_zarr(path).images


def ome(path="out.zarr"):
    return zarr.open_group(path, mode="r").attrs["ome"]
