"""TIFF and its dialects through `tenscale resize`. GDAL checks the georeferencing."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tenscale as ts
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

HALF = ("--scale", "0.5")


def halved(x, axes=(-2, -1)):
    return ts.resize(x, scale=0.5, axes=axes)


def first_page(name):
    with tifffile.TiffFile(name) as file:
        return file.pages.first


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("compression", [None, "deflate"])
def test_every_type_keeps_its_values(run, rng, dtype, byteorder, compression):
    x = rng.integers(-100 * (dtype[0] != "u"), 100, (12, 18)).astype(dtype)
    tifffile.imwrite("a.tif", x, byteorder=byteorder, compression=compression)
    assert run("a.tif", "b.tif", *HALF) == ""
    assert_array_equal(tifffile.imread("b.tif"), halved(x), strict=True)


def test_signed_bytes_are_averaged_with_their_sign(run):
    tifffile.imwrite("a.tif", np.int8([[-1, 1]]))
    run("a.tif", "b.tif", "--size", "1,1")
    assert_array_equal(tifffile.imread("b.tif"), np.int8([[0]]), strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True},
        {"compression": "zstd", "tile": (16, 32)},
        {"compression": "packbits", "bigtiff": True},
        {"compression": "jpeg"},
        {"compression": "webp"},
    ],
)
def test_the_compression_is_kept(run, options):
    x = np.broadcast_to(np.uint8([200, 100, 30]), (40, 64, 3))
    tifffile.imwrite("a.tif", x, **options)
    assert run("a.tif", "b.tif", *HALF) == ""
    for name in ("compression", "predictor", "tile", "photometric"):
        assert getattr(first_page("b.tif"), name) == getattr(first_page("a.tif"), name)
    assert_allclose(tifffile.imread("b.tif"), x[:20, :32], atol=2)


@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "count"), [("minisblack", 2), ("rgb", 4), ("minisblack", 13)]
)
def test_bands_of_data_are_all_kept_and_none_is_alpha(run, rng, planarconfig, photometric, count):
    is_last = planarconfig == "contig"
    x = rng.integers(0, 9999, (20, 30, count) if is_last else (count, 20, 30), np.uint16)
    extras = (0,) * (count - (3 if photometric == "rgb" else 1))
    layout = {"photometric": photometric, "planarconfig": planarconfig, "extrasamples": extras}
    tifffile.imwrite("a.tif", x, **layout)
    run("a.tif", "b.tif", *HALF)
    assert_array_equal(tifffile.imread("b.tif"), halved(x, (0, 1) if is_last else (1, 2)))
    assert first_page("b.tif").extrasamples == extras
    assert f"{count} bands" in run("a.tif", "b.png", *HALF, status=1)


def test_bands_that_tifffile_saved_as_pages_of_rows_are_ambiguous(run, rng):
    x = rng.random((30, 40, 2))
    tifffile.imwrite("a.tif", x)
    assert "--axes 0,1" in run("a.tif", "b.tif", *HALF, status=1)
    run("a.tif", "b.tif", *HALF, "--axes", "0,1")
    assert_array_equal(tifffile.imread("b.tif"), halved(x, (0, 1)))


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_all_pages_are_resized(run, rng, one_at_a_time):
    x = rng.integers(0, 256, (10, 12, 18), np.uint8)
    for part in x if one_at_a_time else [x]:
        tifffile.imwrite("a.tif", part, append=True)
    assert run("a.tif", "b.tif", *HALF) == ""
    assert_array_equal(tifffile.imread("b.tif"), halved(x))
    for name in ("b.png", "b.jpg"):
        assert "10 frames" in run("a.tif", name, *HALF, status=1)


def test_pages_that_the_ome_xml_leaves_out_are_resized_too(run, rng):
    x = rng.integers(0, 256, (4, 12, 18), np.uint8)
    tifffile.imwrite("a.ome.tif", x[0])
    tifffile.imwrite("a.ome.tif", x[1:], append="force", ome=False, photometric="minisblack")
    run("a.ome.tif", "b.ome.tif", *HALF)
    assert_array_equal(tifffile.imread("b.ome.tif", key=range(4)), halved(x))


def test_resizing_needs_neither_zarr_nor_dask(run):
    tifffile.imwrite("a.tif", np.full((5, 8, 8), 7, np.uint8), compression="lzw")
    script = """
import sys
sys.modules.update(dict.fromkeys(["dask", "zarr"]))
from tenscale._cli.main import main
sys.exit(main(["resize", "a.tif", "b.tif", "--scale", "0.5"]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert_array_equal(tifffile.imread("b.tif"), np.full((5, 4, 4), 7))


def test_unlike_pages_keep_their_order_and_their_own_tags(run):
    sizes = [(8, 6), (8, 6), (4, 10), (8, 6)]
    with tifffile.TiffWriter("a.tif") as writer:
        for i, size in enumerate(sizes):
            writer.write(np.full(size, i, np.uint8), description=f"page {i}", metadata=None)
    run("a.tif", "b.tif", *HALF)
    with Image.open("b.tif") as file:
        pages = [(p.size, p.getpixel((0, 0)), p.tag_v2[270]) for p in ImageSequence.Iterator(file)]
    assert pages == [((w // 2, h // 2), i, f"page {i}") for i, (h, w) in enumerate(sizes)]
    assert "--series" in run("a.tif", "b.png", *HALF, status=1)
    run("a.tif", "b.png", *HALF, "--series", "1")
    assert_array_equal(Image.open("b.png"), np.full((2, 5), 2))


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "zlib"}])
def test_a_file_that_was_cut_short_is_refused(run, rng, options):
    tifffile.imwrite("a.tif", rng.integers(0, 256, (10, 64, 64), np.uint8), **options)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:20000])
    assert "damaged" in run("a.tif", "b.tif", *HALF, status=1)


def test_white_as_zero_and_premultiplied_alpha_are_converted(run):
    tifffile.imwrite("a.tif", np.uint8([[0, 55]]), photometric="miniswhite")
    run("a.tif", "a.png", "--scale", "1")
    assert_array_equal(Image.open("a.png"), [[255, 200]])
    tifffile.imwrite("b.tif", np.uint8([[[51, 20, 0, 51]]]), extrasamples=["assocalpha"])
    run("b.tif", "b.png", "--scale", "1")
    assert_array_equal(Image.open("b.png"), [[[255, 100, 0, 51]]])


def test_a_fax_stays_bilevel_with_labels(run, rng):
    x = rng.random((20, 24)) > 0.5
    Image.fromarray(x).save("a.tif", compression="group4")
    assert "Deflate" in run("a.tif", "b.tif", "--scale", "2", "--labels")
    assert_array_equal(np.asarray(Image.open("b.tif"))[::2, ::2], x)


def test_an_imagej_hyperstack_keeps_its_calibration(run, rng):
    x = rng.integers(0, 999, (2, 6, 2, 12, 18), np.uint16)
    tables = [np.uint8(np.outer(colour, range(256))) for colour in ([0, 1, 0], [1, 0, 1])]
    facts = {"unit": "um", "spacing": 2.5, "finterval": 7, "xorigin": 6, "Info": "a note"}
    metadata = {"axes": "TZCYX", "mode": "composite", "LUTs": tables, **facts}
    tifffile.imwrite("a.tif", x, imagej=True, resolution=(4, 4), metadata=metadata)
    assert run("a.tif", "b.tif", "--size", "3,6,9") == ""
    with tifffile.TiffFile("b.tif") as file:
        assert file.series[0].axes == "TZCYX"
        assert_array_equal(file.asarray(), halved(x, (1, 3, 4)))
        assert file.pages.first.resolution == (2, 2)
        kept = file.imagej_metadata
    assert {key: kept[key] for key in facts} == facts | {"spacing": 5, "xorigin": 3}
    assert_array_equal(kept["LUTs"], tables)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}])
def test_a_lookup_table_marks_no_labels(run, options):
    colormap = np.uint16(np.outer([0, 257, 0], range(256)))
    tifffile.imwrite("a.tif", np.uint8([[10, 20]]), colormap=colormap, **options)
    run("a.tif", "b.tif", "--size", "1,1")
    with tifffile.TiffFile("b.tif") as file:
        assert file.asarray().item() == 15
        assert_array_equal(file.pages.first.colormap, colormap)


def test_an_ome_tiff_keeps_its_positions_and_channels(run, rng):
    x = rng.integers(0, 999, (2, 2, 3, 12, 18), np.uint16)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    with tifffile.TiffWriter("a.ome.tif") as writer:
        for position in x:
            metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "β-actin"]}, **sizes}
            writer.write(position, metadata=metadata)
    for name, choice, kept in [("b.ome.tif", (), x), ("c.ome.tif", ("--series", "1"), x[1:])]:
        assert run("a.ome.tif", name, *HALF, *choice) == ""
        with tifffile.TiffFile(name) as file:
            assert_array_equal([series.asarray() for series in file.series], halved(kept))
            images = np.atleast_1d(tifffile.xml2dict(file.ome_metadata)["OME"]["Image"])
        assert len(images) == len(kept)
        for pixels in (image["Pixels"] for image in images):
            assert [pixels[key] for key in sizes] == [0.5, 1, 2]
            assert [channel["Name"] for channel in pixels["Channel"]] == ["DAPI", "β-actin"]


def save_map(x, tags=None, **options):
    bands, height, width = x.shape
    place = {"crs": "EPSG:32633", "transform": Affine(10, 0, 5e5, 0, -10, 4e6)} | options
    with rasterio.open("a.tif", "w", "GTiff", width, height, bands, dtype=x.dtype, **place) as file:
        file.update_tags(**tags or {})
        file.set_band_description(1, "red edge")
        file.write(x)


@pytest.mark.parametrize("raster_type", ["Area", "Point"])
@pytest.mark.parametrize("shear", [0, 3])
def test_a_map_covers_the_same_ground(run, rng, raster_type, shear):
    transform = Affine(10, shear, 5e5, shear, -10, 4e6)
    x = rng.integers(0, 9999, (5, 20, 30), np.int16)
    save_map(x, {"AREA_OR_POINT": raster_type}, transform=transform, compress="lzw")
    assert run("a.tif", "b.tif", "--size", "8,7") == ""
    with rasterio.open("b.tif") as file:
        assert file.transform.almost_equals(transform @ Affine.scale(30 / 7, 20 / 8))
        assert (file.crs.to_epsg(), file.descriptions[0]) == (32633, "red edge")
        assert_array_equal(file.read(), ts.resize(x, (8, 7), axes=(1, 2)))


def test_control_points_move_with_their_pixels(run):
    points = [GroundControlPoint(row, col, col, -row) for row, col in [(0, 0), (20, 4), (6, 30)]]
    save_map(np.zeros((1, 20, 30), np.uint8), transform=None, gcps=points)
    run("a.tif", "b.tif", *HALF)
    with rasterio.open("b.tif") as file:
        assert [(p.row, p.col, p.x) for p in file.gcps[0]] == [(0, 0, 0), (10, 2, 4), (3, 15, 30)]


@pytest.mark.parametrize("method", ["area", "linear", "lanczos"])
@pytest.mark.parametrize(
    ("dtype", "no_data"), [("i2", -9999), ("f4", -3.4028235e38), ("f4", np.nan)]
)
def test_missing_values_are_left_out(run, rng, method, dtype, no_data):
    x = np.where(rng.random((1, 20, 30)) < 0.6, no_data, 100).astype(dtype)
    save_map(x, nodata=float(x.dtype.type(no_data)))
    run("a.tif", "b.tif", *HALF, "--method", method)
    with rasterio.open("b.tif") as file:
        result = file.read(1, masked=True)
    assert_array_equal(result.mask, (x != 100).reshape(10, 2, 15, 2).all((1, 3)))
    assert_allclose(result.compressed(), 100, rtol=1e-5)


def test_a_mean_never_passes_for_a_missing_value(run):
    save_map(np.int16([[[-1, 1, 0, 0]]]), nodata=0)
    run("a.tif", "b.tif", "--size", "1,2", "--method", "area")
    assert tifffile.imread("b.tif").tolist() == [[1, 0]]


def test_a_map_of_classes_is_voted_on(run, rng):
    x = rng.choice(np.uint8([11, 42, 90]), (20, 30))
    colormap = rng.integers(0, 65536, (3, 256), np.uint16)
    tifffile.imwrite("a.tif", x, colormap=colormap)
    run("a.tif", "b.tif", *HALF)
    with tifffile.TiffFile("b.tif") as file:
        assert_array_equal(file.asarray(), ts.resize_labels(x, (10, 15)))
        assert_array_equal(file.pages.first.colormap, colormap)


def test_a_microscopes_private_tag_is_reported_and_not_copied(run):
    settings = (34682, "s", 0, "[Scan]\r\nPixelWidth=1e-9\r\n", True)
    tifffile.imwrite("a.tif", np.ones((8, 8), np.uint8), extratags=[settings])
    assert "FEI_HELIOS" in run("a.tif", "b.tif", *HALF)
    assert 34682 not in first_page("b.tif").tags


def test_a_slide_keeps_its_scale(run):
    description = "Aperio Image Library v12\r\n64x64|AppMag = 20|MPP = 0.499"
    x = np.zeros((64, 64, 3), np.uint8)
    tifffile.imwrite("a.svs", x, tile=(16, 16), description=description, metadata=None)
    run("a.svs", "b.tif", *HALF)
    assert first_page("b.tif").description.endswith("|AppMag = 10|MPP = 0.998")
