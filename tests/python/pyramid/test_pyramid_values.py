"""Each level of a pyramid holds the true mean or majority of level 0."""

import numpy as np
import pytest
import tenscale as ts
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pyramid_readers import levels, ome
from tenscale._pyramid import blocks


def true_mean(x, shape):
    return ts.resize(np.float64(x), shape, "area", axes=range(-len(shape), 0))


@pytest.mark.parametrize(("shape", "axes"), [((203, 149), "yx"), ((37, 45, 51), "zyx")])
def test_photon_counts_are_rounded_once(run, rng, shape, axes):
    x = rng.poisson(0.5, shape).astype(np.uint16)
    np.save("in.npy", x)
    run(f"in.npy out.zarr --levels 4 --axes {axes}")
    for level in levels():
        assert_allclose(level.data.compute(), true_mean(x, level.data.shape), atol=0.5 + 1e-5)
    assert sorted(zarr.open_group("out.zarr")) == list("0123")


def test_levels_beyond_one_pass_are_rounded_once_and_read_little(run, rng, monkeypatch):
    sizes, read = [], blocks.read_window

    def counted(path, window):
        sizes.append((block := read(path, window)).nbytes)
        return block

    monkeypatch.setattr(blocks, "read_window", counted)
    x = rng.poisson(0.5, (256, 512)).astype(np.uint16)
    np.save("in.npy", x)
    run("in.npy out.zarr --levels 99")
    assert levels()[-1].data.shape == (1, 1)
    for level in levels():
        assert_array_equal(level.data.compute(), np.rint(true_mean(x, level.data.shape)))
    assert max(sizes) <= blocks.BLOCK_BYTES


def test_nan_is_left_out_of_a_mean(run, rng):
    x = rng.random((130, 171), np.float32)
    x[rng.random(x.shape) < 0.01] = x[:40, :40] = np.nan
    np.save("in.npy", x)
    run("in.npy out.zarr --levels 4")
    for level in levels():
        shape = level.data.shape
        with np.errstate(invalid="ignore"):
            expected = true_mean(np.nan_to_num(x), shape) / true_mean(~np.isnan(x), shape)
        assert_allclose(level.data.compute(), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize("source", ["in.tif", "in.zarr", "xarray.zarr"])
def test_a_declared_no_data_value_is_left_out(run, rng, source, dtype):
    x = np.where(rng.random((64, 64)) < 0.7, -9999, 100).astype(dtype)
    tifffile.imwrite("in.tif", x, extratags=[(42113, "s", 0, "-9999", True)])
    zarr.create_array("in.zarr", data=x, attributes={"_FillValue": -9999})
    names = {"_ARRAY_DIMENSIONS": ["y", "x"]}
    zarr.create_array("xarray.zarr", data=x, zarr_format=2, fill_value=-9999, attributes=names)
    run(f"{source} out.zarr --levels 3")
    # A pyramid declares the value too, so a pyramid of it is the same.
    run("out.zarr again.zarr --levels 3")
    for level in levels() + levels("again.zarr"):
        expected = np.where(true_mean(x == 100, level.data.shape) > 0, 100, -9999)
        assert_allclose(level.data.compute(), expected, rtol=1e-6)


def test_transparent_pixels_are_left_out(run, rng):
    x = np.uint8([200, 100, 50, 255]) * (rng.random((40, 40, 1)) < 0.5)
    tifffile.imwrite("in.tif", x)
    run("in.tif out.zarr --levels 3")
    *colour, alpha = levels()[2].data.compute()
    assert [set(band[alpha > 0]) for band in colour] == [{200}, {100}, {50}]


def test_a_palette_is_voted_on_and_kept_as_colours(run, rng):
    x = rng.choice(np.uint8([0, 2]), (40, 40))
    image = Image.fromarray(x)
    image.putpalette([0, 0, 0, 9, 9, 9, 255, 0, 0])
    image.save("in.png")
    run("in.png out.zarr --levels 3")
    assert_array_equal(levels()[2].data.compute(), ts.resize_labels(x, (10, 10), "area"))
    assert ome()["image-label"]["colors"][2] == {"label-value": 2, "rgba": [255, 0, 0, 255]}


def test_a_colour_is_one_label(run, rng):
    tifffile.imwrite("in.tif", np.eye(3, dtype=np.uint8)[rng.integers(0, 3, (40, 40))])
    run("in.tif out.zarr --levels 3 --labels")
    assert_array_equal(levels()[2].data.compute().sum(0), np.ones((10, 10)))


@pytest.mark.parametrize(
    ("depth", "slices"),
    [
        ({"PhysicalSizeZ": 4}, [20, 20, 20, 20, 10]),
        ({"PhysicalSizeZ": 1000, "PhysicalSizeZUnit": "nm"}, [20, 20, 10, 5, 3]),
        ({"PhysicalSizeZ": 0.51}, [20, 10, 5, 3, 2]),
        ({}, [20, 10, 5, 3, 2]),
    ],
)
def test_thick_slices_wait_for_the_other_axes(run, rng, depth, slices):
    x = rng.random((20, 64, 64), np.float32)
    metadata = {"axes": "ZYX", "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5, **depth}
    tifffile.imwrite("in.ome.tif", x, metadata=metadata)
    run("in.ome.tif out.zarr --levels 5")
    assert [level.data.shape for level in levels()] == [
        (n, 64 >> i, 64 >> i) for i, n in enumerate(slices)
    ]
    assert_allclose(levels()[3].data.compute(), true_mean(x, (slices[3], 8, 8)), atol=1e-6)
