"""Every depth and colour type of PNG, written and read back by PyPNG."""

from pathlib import Path

import numpy as np
import png
import pytest
import tenscale as ts
import tifffile
from numpy.testing import assert_array_equal

KINDS = [(1, depth) for depth in (1, 2, 4, 8, 16)] + [(n, d) for n in (2, 3, 4) for d in (8, 16)]


def save(name, pixels, **options):
    height, width, bands = pixels.shape
    colour = {} if "palette" in options else {"greyscale": bands < 3, "alpha": bands in (2, 4)}
    with Path(name).open("wb") as file:
        png.Writer(width, height, **colour, **options).write(
            file, pixels.reshape(height, -1).tolist()
        )


def load(name):
    width, height, rows, info = png.Reader(bytes=Path(name).read_bytes()).read()
    return np.reshape(list(rows), (height, width, -1)), info


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(("bands", "depth"), KINDS)
def test_scale_1_changes_nothing(run, rng, bands, depth, interlace):
    x = rng.integers(0, 2**depth, (9, 13, bands))
    key = {"transparent": tuple(x[0, 0].tolist())} if bands in (1, 3) else {}
    key["background"] = (1,) if bands < 3 else (1, 2, 3)
    save("a.png", x, bitdepth=depth, interlace=interlace, gamma=0.7, **key)
    assert run("a.png", "b.png", "--scale", "1") == ""
    pixels, info = load("b.png")
    assert_array_equal(pixels, x)
    assert info == load("a.png")[1] | {"interlace": 0}


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_a_palette_keeps_its_transparency(run, rng, depth):
    palette = [tuple(colour) for colour in rng.integers(0, 255, (2**depth, 4)).tolist()]
    x = rng.integers(0, 2**depth, (9, 13, 1))
    save("a.png", x, bitdepth=depth, palette=palette)
    run("a.png", "b.png", "--scale", "2", "--method", "nearest")
    pixels, info = load("b.png")
    assert_array_equal(pixels[::2, ::2], x)
    assert (info["palette"], info["bitdepth"]) == (palette, depth)


def test_deep_colour_is_resized_in_16_bits(run, rng):
    x = rng.integers(0, 65536, (20, 30, 3), np.uint16)
    x[:10] = 200, 1000, 4095
    save(
        "a.png", x, bitdepth=16, x_pixels_per_unit=8000, y_pixels_per_unit=4000, unit_is_meter=True
    )
    expected = ts.resize(x, (10, 15), axes=(0, 1))
    for result in ("b.png", "b.tif"):
        assert run("a.png", result, "--scale", "0.5") == ""
    pixels, info = load("b.png")
    assert_array_equal(pixels, expected)
    assert_array_equal(tifffile.imread("b.tif"), expected, strict=True)
    assert tuple(info["physical"]) == (4000, 2000, True)


def test_a_blended_colour_key_becomes_alpha(run):
    save("a.png", np.array([[[7], [60000]]]), bitdepth=16, transparent=7)
    run("a.png", "b.png", "--size", "1,1")
    assert load("b.png")[0].tolist() == [[[60000, 32768]]]
