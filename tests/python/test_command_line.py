"""The command line, on files as people have them."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from skimage import data
from tenscale._cli.main import main

PHOTO = data.astronaut()[:60, 150:230]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(["resize", *arguments]) == status
        return capsys.readouterr().err

    return run


def test_methods_and_info():
    def output(command):
        return subprocess.check_output([sys.executable, "-m", "tenscale", command], text=True)

    assert [line.split()[0] for line in output("methods").splitlines()] == list(ts.methods())
    assert ts.info()["instruction_set"] in output("info")


@pytest.mark.parametrize(
    "how", ["--width 40", "--height 30", "--width 40 --height 30", "--scale 0.5", "--size 30,40"]
)
def test_every_way_to_give_the_size(run, how):
    Image.fromarray(PHOTO).save("été 1.PNG")
    assert run("été 1.PNG", "petit é.Png", *how.split(), "--method", "cubic") == ""
    assert_array_equal(Image.open("petit é.Png"), ts.resize(PHOTO, (30, 40), "cubic", axes=(0, 1)))


@pytest.mark.parametrize(
    ("name", "mode", "options", "result_mode"),
    [
        ("a.jpg", "RGB", {"progressive": True}, "RGB"),
        ("a.JPEG", "CMYK", {}, "CMYK"),
        ("a.png", "P", {}, "RGB"),
        ("a.png", "P", {"transparency": 0}, "RGBA"),
        ("a.png", "1", {}, "L"),
        ("a.png", "LA", {}, "LA"),
        ("a.tif", "RGBA", {}, "RGBA"),
        ("a.tiff", "F", {}, "F"),
        ("a.webp", "RGB", {}, "RGB"),
    ],
)
def test_modes_and_colour_profiles_survive(run, name, mode, options, result_mode):
    Image.fromarray(PHOTO).convert(mode).save(name, icc_profile=PROFILE, **options)
    assert run(name, f"b{name}", "--scale", "0.5", "--method", "area") == ""
    result = Image.open(f"b{name}")
    assert (result.mode, result.size, result.info["icc_profile"]) == (
        result_mode,
        (40, 30),
        PROFILE,
    )
    expected = Image.open(name).convert(result_mode).resize((40, 30), Image.BOX)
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


def test_what_is_lost_is_reported(run, tmp_path):
    frames = [Image.fromarray(PHOTO), Image.fromarray(255 - PHOTO)]
    frames[0].save("a.tiff", save_all=True, append_images=frames[1:])
    assert "first of 2 frames" in run("a.tiff", "b.png", "--scale", "2")
    frames[0].convert("CMYK").save("a.jpg")
    assert "converted to RGB" in run("a.jpg", "b.png", "--scale", "2")

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    parts = [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(7)),
        b"IEND",
    ]
    (tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts)))
    assert "read as 8 bits" in run("deep.png", "b.png", "--scale", "2")


def test_arrays_in_fortran_order_and_big_endian(run, rng):
    volume = rng.random((5, 6, 7), np.float32)
    np.save("a.npy", np.asfortranarray(volume.astype(">f4")))
    run("a.npy", "b.npy", "--size", "3,9,8")
    np.testing.assert_allclose(np.load("b.npy"), ts.resize(volume, (3, 9, 8)), atol=1e-6)
    run("a.npy", "b.npy", "--scale", "2", "--axes", "0")
    assert np.load("b.npy").shape == (10, 6, 7)
    assert "--axes 0,1" in run("a.npy", "b.npy", "--width", "4", status=1)


def test_several_files_go_into_a_folder_even_if_one_is_bad(run, tmp_path):
    for name in ("a.png", "c.jpg"):
        Image.fromarray(PHOTO).save(name)
    assert "b.png" in run("a.png", "b.png", "c.jpg", "small", "--width", "8", status=1)
    assert sorted(path.name for path in (tmp_path / "small").iterdir()) == ["a.png", "c.jpg"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cut.png b.png --scale 2", "truncated"),
        ("text.jpg b.png --scale 2", "not an image"),
        ("none.png b.png --scale 2", "No such file"),
        ("pickle.npy b.npy --scale 2", "plain numbers"),
        ("cut.npy b.npy --scale 2", "not a whole"),
        ("a.png b.xyz --scale 2", "cannot write"),
        ("a.png nowhere/b.png --scale 2", "does not exist"),
        ("a.png ./a.png --scale 2", "--overwrite"),
        ("a.png . --scale 2", "--overwrite"),
        ("a.png a.png b.png --scale 2", "must be a folder"),
        ("a.png b.png", "give --width"),
        ("a.png b.png --width 0", "must lie in"),
        ("a.png b.png --scale nan", "positive and finite"),
        ("a.png b.png --scale 2 --method best", "unknown"),
        ("a.png b.webp --width 20000 --height 2", "16383"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, tmp_path, arguments, cause):
    Image.fromarray(PHOTO).save("a.png")
    np.save("cut.npy", PHOTO[..., 0])
    np.save("pickle.npy", np.array([{}]))
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:900])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:900])
    (tmp_path / "text.jpg").write_text("hello")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = run(*arguments.split(), status=1).splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
