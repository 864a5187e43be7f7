"""Photographs, drawings and animations through `tenscale resize`."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tenscale as ts
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, ImageSequence
from PIL.ExifTags import GPS, IFD, Base
from PIL.PngImagePlugin import PngInfo
from skimage import data

PHOTO = data.astronaut()[:60, 150:230]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description xmp:Rating="4"%s/></x:xmpmeta>'


def frames_of(name, mode="RGBA"):
    with Image.open(name) as file:
        return np.stack([frame.convert(mode) for frame in ImageSequence.Iterator(file)])


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.JPEG", "CMYK", {}),
        ("a.png", "LA", {}),
        ("a.tif", "RGBA", {}),
        ("a.tiff", "F", {}),
        ("a.webp", "RGB", {}),
    ],
)
def test_modes_and_colour_profiles_survive(run, name, mode, options):
    Image.fromarray(PHOTO).convert(mode).save(name, icc_profile=PROFILE, **options)
    assert run(name, f"b{name}", "--scale", "0.5", "--method", "area") == ""
    result = Image.open(f"b{name}")
    assert (result.mode, result.size, result.info["icc_profile"]) == (
        mode,
        (40, 30),
        PROFILE,
    )
    expected = Image.open(name).convert(mode).resize((40, 30), Image.BOX)
    assert np.abs(np.float32(result) - np.float32(expected)).mean() < 4


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
def test_a_rotated_photograph_comes_out_upright(run, name):
    exif = Image.Exif()
    exif.update({274: 6, 271: "a camera"})
    Image.fromarray(PHOTO).save(
        name, exif=exif.tobytes(), **({"quality": 98} if name == "a.jpg" else {})
    )
    run(name, "b.png", "--scale", "1")
    result = Image.open("b.png")
    assert np.abs(np.float32(result) - np.rot90(PHOTO, -1)).mean() < 3
    assert dict(result.getexif()) == {271: "a camera"}


def test_16_bit_grey_keeps_its_depth(run):
    grey = np.arange(0, 60000, 100, np.uint16).reshape(20, 30)
    Image.fromarray(grey).save("a.png")
    assert run("a.png", "b.png", "--size", "9,11") == ""
    assert_array_equal(Image.open("b.png"), ts.resize(grey, (9, 11)), strict=True)
    assert "cannot store 16 bits" in run("a.png", "b.jpg", "--scale", "1")


def test_transparent_pixels_leave_no_fringe(run):
    pixels = np.zeros((16, 16, 4), np.uint8)
    pixels[5:11, 5:11] = 255, 200, 100, 255
    Image.fromarray(pixels).save("a.png")
    run("a.png", "b.png", "--scale", "2.3", "--method", "cubic")
    result = np.array(Image.open("b.png"))
    assert (result[result[..., 3] > 0][:, :3] == (255, 200, 100)).all()
    assert "laid on white" in run("a.png", "b.jpg", "--scale", "2")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_every_orientation(run, name, orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    Image.fromarray(PHOTO).save(name, exif=exif.tobytes())
    run(name, "b" + name, "--scale", "1")
    result = ImageOps.exif_transpose(Image.open("b" + name))
    assert_array_equal(result, ImageOps.exif_transpose(Image.open(name)))


@pytest.mark.parametrize("source", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize("result", ["b.jpg", "b.png", "b.webp", "b.tif"])
def test_metadata_moves_between_formats_and_follows_the_size(run, source, result):
    exif = Image.Exif()
    exif.update({Base.Make: "a camera", Base.XResolution: 300, Base.YResolution: 300})
    if source != "a.tif":
        exif.update({Base.ImageWidth: 80, Base.ImageLength: 60})
    exif[IFD.Exif] = {Base.ISOSpeedRatings: 400, Base.ExifImageWidth: 80, Base.FNumber: 2.8}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 12.5)}
    xmp = XMP % b' exif:PixelXDimension="80"'
    options = {"xmp": xmp, "dpi": (300, 300), "icc_profile": PROFILE}
    if source == "a.tif":
        exif[Base.XMLPacket] = xmp
    if source == "a.png":
        options["pnginfo"] = PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp)
    Image.fromarray(PHOTO).save(source, exif=exif.tobytes(), **options)
    assert run(source, result, "--scale", "0.5") == ""

    image = Image.open(result)
    assert np.abs(np.float32(image) - ts.resize(PHOTO, (30, 40), axes=(0, 1))).mean() < 5
    kept = image.getexif()
    assert kept[Base.Make] == "a camera"
    assert kept.get(Base.ImageWidth, 40) == 40
    assert kept.get_ifd(IFD.Exif) == {Base.ISOSpeedRatings: 400, Base.FNumber: pytest.approx(2.8)}
    assert kept.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (51, 30, 12.5)
    assert (image.info["xmp"], image.info["icc_profile"]) == (XMP % b"", PROFILE)
    dpi = kept[Base.XResolution] if result == "b.webp" else image.info["dpi"][0]
    assert float(dpi) == pytest.approx(150, abs=0.1)


def test_a_jpeg_keeps_its_kind_its_comment_and_iptc(run):
    iptc = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00\x00\x00\x00\x08\x1c\x02\x78\x00\x03cat"
    extra = b"\xff\xed" + (len(iptc) + 2).to_bytes(2) + iptc
    Image.fromarray(PHOTO).save("a.jpg", progressive=True, subsampling=0, comment="hi", extra=extra)
    assert run("a.jpg", "b.jpg", "--scale", "0.5") == ""
    result = Image.open("b.jpg")
    assert (result.info["progressive"], result.info["comment"]) == (1, b"hi")
    assert result.layer[0][1:3] == (1, 1)
    assert result.app["APP13"] == iptc
    assert "cannot store the comment, IPTC" in run("a.jpg", "b.png", "--scale", "0.5")


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif", "gif", "bmp", "tga", "qoi", "ico"])
def test_16_bits_are_scaled_to_8(run, suffix):
    Image.fromarray(np.full((16, 16), 1000, np.uint16)).save("a.png")
    assert "cannot store 16 bits" in run("a.png", f"b.{suffix}", "--scale", "1")
    assert_allclose(Image.open(f"b.{suffix}").convert("L"), 4, atol=1)
    assert "16-bit labels" in run("a.png", f"c.{suffix}", "--scale", "1", "--labels", status=1)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("how", ["--method nearest", "--labels"])
def test_a_palette_mask_keeps_its_indices(run, rng, suffix, how):
    indices = np.uint8([[0, 1], [15, 255]])
    image = Image.fromarray(indices.repeat(4, 0).repeat(4, 1))
    image.putpalette(rng.bytes(768))
    image.save(f"a.{suffix}", optimize=False)
    assert run(f"a.{suffix}", f"b.{suffix}", "--scale", "0.25", *how.split()) == ""
    result = Image.open(f"b.{suffix}")
    assert_array_equal(result, indices)
    assert result.getpalette() == image.getpalette()


@pytest.mark.parametrize(
    ("mode", "options", "blended"),
    [("P", {}, "RGB"), ("P", {"transparency": 0}, "RGBA"), ("1", {}, "L")],
)
def test_blending_leaves_the_palette_and_says_so(run, mode, options, blended):
    Image.fromarray(PHOTO).convert(mode).save("a.png", **options)
    assert "--labels" in run("a.png", "b.png", "--scale", "0.5", "--method", "area")
    expected = Image.open("a.png").convert(blended).resize((40, 30), Image.BOX)
    assert np.abs(np.float32(Image.open("b.png")) - np.float32(expected)).mean() < 1


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_lossless_webp_stays_lossless(run, mode):
    Image.fromarray(PHOTO).convert(mode).save("a.webp", lossless=True)
    run("a.webp", "b.webp", "--scale", "0.5")
    assert_array_equal(Image.open("b.webp"), ts.resize(PHOTO, (30, 40), axes=(0, 1)))


@pytest.mark.parametrize("source", ["a.gif", "a.png", "a.webp"])
@pytest.mark.parametrize("result", ["b.gif", "b.png", "b.webp"])
def test_an_animation_keeps_its_frames_and_timing(run, source, result):
    pixels = np.zeros((3, 16, 48, 4), np.uint8)
    for index in range(3):
        pixels[index, :, 16 * index : 16 * index + 16] = 250, 100 * index, 0, 255
    pixels[:, 4:8, 4::16] = pixels[:, 4:8, 5::16] = 0
    first, *rest = map(Image.fromarray, pixels)
    options = {"duration": [40, 70, 200], "loop": 3, "lossless": True}
    first.save(
        source, save_all=True, append_images=rest, disposal=2 * (source == "a.gif"), **options
    )
    run(source, result, "--scale", "0.5", "--method", "area")
    frames, expected = frames_of(result), pixels[:, ::2, ::2]
    assert_array_equal(frames[..., 3], expected[..., 3])
    assert_allclose(frames[frames[..., 3] > 0], expected[expected[..., 3] > 0], atol=8)
    with Image.open(result) as file:
        assert file.info["loop"] == 3
        assert [f.copy().info["duration"] for f in ImageSequence.Iterator(file)] == [40, 70, 200]
    assert "3 frames" in run(source, "b.jpg", "--scale", "0.5", status=1)


def test_a_gif_keeps_frames_that_are_alike(run):
    stack = np.uint8([10, 10, 200]).reshape(3, 1, 1).repeat(8, 1).repeat(8, 2)
    tifffile.imwrite("a.tif", stack, photometric="minisblack")
    run("a.tif", "b.gif", "--scale", "0.5")
    assert_array_equal(frames_of("b.gif", "L"), stack[:, :4, :4])


def test_cmyk_is_converted_where_it_must_be(run):
    Image.fromarray(PHOTO).convert("CMYK").save("a.tif")
    assert "converted to RGB" in run("a.tif", "b.png", "--scale", "1")
    assert_array_equal(Image.open("b.png"), PHOTO)


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3)])
def test_jpeg_2000_keeps_deep_values(run, rng, shape):
    x = rng.integers(0, 4096, shape, np.uint16)
    Path("a.jp2").write_bytes(imagecodecs.jpeg2k_encode(x, bitspersample=12))
    run("a.jp2", "b.jp2", "--scale", "0.5")
    assert_array_equal(
        imagecodecs.imread("b.jp2"), ts.resize(x, (10, 15), axes=(0, 1)), strict=True
    )


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif_keeps_its_values(run, rng, bits):
    x = rng.integers(0, 1 << bits, (20, 30, 3), np.uint16)
    Path("a.avif").write_bytes(imagecodecs.avif_encode(x, level=100, bitspersample=bits))
    run("a.avif", "b.png", "--scale", "1")
    assert_array_equal(np.rint(imagecodecs.imread("b.png") / 65535 * (2**bits - 1)), x)
    assert "scaled to 8" in run("a.avif", "b.avif", "--scale", "1")


def test_deep_colour_that_pillow_would_cut_is_refused(run):
    Path("a.ppm").write_bytes(b"P6 1 1 65535 " + bytes(6))
    assert "more than 8 bits" in run("a.ppm", "b.png", "--scale", "1", status=1)


def test_too_many_pixels_are_refused_before_decoding(run):
    Path("a.pgm").write_bytes(b"P5 50000 50000 255 ")
    assert "limit of 2,000,000,000" in run("a.pgm", "b.png", "--width", "9", status=1)
