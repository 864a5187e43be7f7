"""Pyramids of the TIFFs of microscopes, slide scanners and satellites."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from pyramid_readers import levels, ome


def finest():
    return levels()[0].data.compute()


def names_and_colours():
    return [(channel["label"], channel["color"]) for channel in ome()["omero"]["channels"]]


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"compression": "zlib"}])
def test_planes_written_one_at_a_time_are_all_taken(run, rng, options):
    x = rng.integers(0, 999, (12, 20, 21), np.uint16)
    for plane in x:
        tifffile.imwrite("in.tif", plane, append="force", **options)
    assert "--axes zyx" in run("in.tif out.zarr", status=1)
    run("in.tif out.zarr --axes zyx")
    assert_array_equal(finest(), x)


def test_one_of_several_positions_must_be_chosen(run):
    with tifffile.TiffWriter("in.ome.tif") as writer:
        for i in (1, 2):
            writer.write(np.full((20, 20), i, np.uint8), metadata={"PhysicalSizeX": i})
    assert "--series" in run("in.ome.tif out.zarr", status=1)
    run("in.ome.tif out.zarr --series 1")
    assert (finest()[0, 0], levels()[0].scale["x"]) == (2, 2)


def ome_xml(body, uuid):
    namespace = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{namespace}" UUID="urn:uuid:{uuid}">{body}</OME>'


def file_set(planes_of_images):
    """Describe images of 40 x 40 pixels, given the numbers of their channels' files."""
    return "".join(
        f'<Image ID="Image:{i}"><Pixels ID="Pixels:{i}" DimensionOrder="XYCZT" Type="uint16" '
        f'SizeX="40" SizeY="40" SizeC="{len(numbers)}" SizeZ="1" SizeT="1">'
        + "".join(
            f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
            f'<UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
            for c, n in enumerate(numbers)
        )
        + "</Pixels></Image>"
        for i, numbers in enumerate(planes_of_images)
    )


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("has_companion", [False, True])
@pytest.mark.parametrize("images", [[[0, 1, 2]], [[0], [1], [2]]])
def test_a_set_of_files_gives_the_right_pixels_or_an_error(
    run, rng, compression, has_companion, images
):
    x, body = rng.integers(0, 999, (3, 40, 40), np.uint16), file_set(images)
    if has_companion:
        Path("set.companion.ome").write_text(ome_xml(body, 9))
        body = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:9"/>'
    for n, plane in enumerate(x):
        options = {"description": ome_xml(body, n), "metadata": None, "compression": compression}
        tifffile.imwrite(f"{n}.ome.tif", plane, rowsperstrip=8, **options)
    for index, numbers in enumerate(images):
        run(f"1.ome.tif out.zarr --series {index} --overwrite")
        assert_array_equal(finest(), x[numbers].squeeze())
    Path("2.ome.tif").unlink()
    assert "2.ome.tif" in run("0.ome.tif other.zarr", status=1)


def test_ome_channels_and_stage_position(run):
    channels = {"Name": ["DAPI", "GFP"], "Color": [0x0000FFFF, -16711681]}
    stage = {"PositionX": [1.5] * 2, "PositionXUnit": ["mm"] * 2, "PositionY": [-20] * 2}
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    metadata = {"axes": "CYX", "Channel": channels, "Plane": stage, **sizes}
    tifffile.imwrite("in.ome.tif", np.ones((2, 20, 20), np.uint16), metadata=metadata)
    assert run("in.ome.tif out.zarr") == ""
    assert names_and_colours() == [("DAPI", "0000FF"), ("GFP", "FF00FF")]
    assert levels()[0].translation == pytest.approx({"c": 0, "y": -20, "x": 1500})


def test_imagej_channels_and_calibration(run):
    tables = [np.uint8(np.outer(colour, range(256))) for colour in ([0, 1, 0], [1, 0, 1])]
    facts = {"unit": "\\u00B5m", "xorigin": 8, "Labels": ["a", "b"], "Ranges": (0, 50, 5, 90)}
    metadata = {"axes": "CYX", "LUTs": tables, **facts}
    x = np.ones((2, 20, 20), np.uint16)
    tifffile.imwrite("in.tif", x, imagej=True, resolution=(4, 4), metadata=metadata)
    run("in.tif out.zarr")
    assert names_and_colours() == [("a", "00FF00"), ("b", "FF00FF")]
    assert ome()["omero"]["channels"][1]["window"] == {
        "min": 0,
        "max": 65535,
        "start": 5,
        "end": 90,
    }
    level = levels()[0]
    assert (level.scale["x"], level.translation["x"], level.axes_units["x"]) == (
        0.25,
        -2,
        "micrometer",
    )


def test_an_aperio_slide_with_its_thumbnail_and_label(run, rng):
    x = rng.integers(0, 256, (96, 128, 3), np.uint8)
    options = {
        "description": "Aperio Image Library v12\r\n|AppMag = 20|MPP = 0.499",
        "metadata": None,
    }
    with tifffile.TiffWriter("in.svs") as writer:
        writer.write(x, tile=(32, 32), compression="jpeg", resolution=(72, 72), **options)
        writer.write(x[::8, ::8], **options)
        writer.write(x[::2, ::2], tile=(32, 32), compression="jpeg", **options)
        writer.write(x[:9, :9], subfiletype=1, **options)
    assert "2 thumbnails" in run("in.svs out.zarr")
    assert_array_equal(finest(), tifffile.imread("in.svs").transpose(2, 0, 1))
    assert (levels()[0].scale["x"], levels()[0].axes_units["x"]) == (0.499, "micrometer")
    assert [colour for _, colour in names_and_colours()] == ["FF0000", "00FF00", "0000FF"]


@pytest.mark.parametrize(
    ("dpi", "scale", "unit"), [(72, 1, None), (96, 1, None), (400, 0.0025, "inch")]
)
def test_a_placeholder_is_no_pixel_size(run, dpi, scale, unit):
    tifffile.imwrite("in.tif", np.ones((9, 9), np.uint8), resolution=(dpi, dpi))
    run("in.tif out.zarr")
    axis = ome()["multiscales"][0]["axes"][1]
    assert (levels()[0].scale["x"], axis.get("unit")) == (scale, unit)


def test_a_cloud_optimised_map(run, rng):
    x = rng.integers(0, 9999, (2, 300, 300), np.uint16)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open(
        "in.tif", "w", "COG", 300, 300, 2, dtype="uint16", blocksize=128, **place
    ) as file:
        file.write(x)
        file.descriptions = ("red", "near infrared")
    assert run("in.tif out.zarr --levels 1") == ""
    assert_array_equal(finest(), x)
    assert (levels()[0].scale["y"], levels()[0].axes_units["y"]) == (10, "meter")
    assert [name for name, _ in names_and_colours()] == ["red", "near infrared"]


def test_the_pages_are_not_parsed_again_for_each_plane(run, monkeypatch):
    x = np.ones((100, 8, 8), np.uint8)
    tifffile.imwrite("in.tif", x, compression="zlib", metadata={"axes": "TYX"})
    parsed, parse = [], tifffile.TiffFrame.__init__

    def counted(*arguments, **options):
        parsed.append(1)
        parse(*arguments, **options)

    monkeypatch.setattr(tifffile.TiffFrame, "__init__", counted)
    run("in.tif out.zarr")
    assert_array_equal(finest(), x)
    assert 0 < len(parsed) <= 2 * len(x)
