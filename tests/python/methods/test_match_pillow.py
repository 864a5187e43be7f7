"""The pillow family against Pillow itself."""

import numpy as np
import PIL
import pytest
import tenscale as ts
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data
from sweeps import cases

NAMES = ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]
pytestmark = pytest.mark.skipif(int(PIL.__version__.split(".")[0]) < 13, reason="needs Pillow 13")


def pillow(x, size, name, box=None):
    corners = box and (box[1][0], box[0][0], box[1][1], box[0][1])
    return np.asarray(
        Image.fromarray(x).resize(size[::-1], Image.Resampling[name.upper()], corners)
    )


def random_box(case):
    if case.rng.random() < 0.7:
        return None
    return [(n * case.rng.integers(4) / 10, n * case.rng.integers(6, 11) / 10) for n in case.input]


@pytest.mark.parametrize("name", NAMES)
def test_floats_and_bytes(on, name):
    for case in cases(2, 300, scales=False):
        box = random_box(case)
        how = {"method": f"pillow.{name}", "axes": (0, 1), "box": box}
        x = case.floats(*case.input)
        expected = pillow(x, case.size, name, box)
        tolerance = 0 if name == "nearest" else 2e-6
        assert_allclose(
            on(ts.resize, x, case.size, **how), expected, 0, tolerance, err_msg=f"{case} {box}"
        )
        x = case.bytes(*case.input, *[3][: case.rng.integers(2)])
        assert_array_equal(
            on(ts.resize, x, case.size, **how), pillow(x, case.size, name, box), f"{case} {box}"
        )


@pytest.mark.parametrize("factor", [8, 3.3, 1.1, 1 / 1.5, 1 / 4.7, 1 / 16, 1 / 37, 1 / 100])
@pytest.mark.parametrize("source", ["noise", "wide photograph", "tall photograph"])
def test_bicubic_bytes_from_8x_to_a_hundredth(on, rng, factor, source):
    photo = data.chelsea() if factor > 1 else np.tile(data.chelsea(), (5, 5, 1))
    x = {
        "noise": rng.integers(0, 256, photo.shape, np.uint8),
        "wide photograph": photo,
        "tall photograph": photo[:, : len(photo) // 3].copy(),
    }[source]
    size = tuple(round(n * factor) for n in x.shape[:2])
    expected = pillow(x, size, "bicubic")
    assert_array_equal(on(ts.resize, x, size, "pillow.bicubic", axes=(0, 1)), expected)
    planar = on(ts.resize, x.transpose(2, 0, 1).copy(), size, "pillow.bicubic", axes=(1, 2))
    assert_array_equal(planar.transpose(1, 2, 0), expected)


@pytest.mark.parametrize("name", NAMES)
def test_width_first_is_the_order_of_earlier_releases(on, rng, name):
    x = rng.integers(0, 256, (300, 90, 3), np.uint8)
    expected = pillow(pillow(x, (300, 60), name), (70, 60), name)
    assert name == "nearest" or (expected != pillow(x, (70, 60), name)).any()
    assert_array_equal(
        on(ts.resize, x, (70, 60), f"pillow.{name},width_first", axes=(0, 1)), expected
    )


def test_the_scheme_follows_the_shape_and_not_the_memory_or_the_axes_argument(on):
    x = data.camera()[:200, :300]
    expected = pillow(x, (77, 90), "lanczos")
    assert_array_equal(on(ts.resize, np.asfortranarray(x), (77, 90), "pillow.lanczos"), expected)
    assert_array_equal(on(ts.resize, x, (90, 77), "pillow.lanczos", axes=(1, 0)), expected)


def test_three_axes_go_from_the_last_to_the_first(on, rng):
    expected = x = rng.integers(0, 256, (20, 30, 40), np.uint8)
    for axis, length in ((2, 17), (1, 44), (0, 9)):
        expected = ts.resize(expected, length, "pillow.bicubic", axes=axis)
    assert_array_equal(on(ts.resize, x, (9, 44, 17), "pillow.bicubic"), expected)


def test_ties_follow_the_running_sum():
    assert ts.resize(np.arange(128), 160, "pillow.nearest")[7] == 5


@pytest.mark.parametrize("name", NAMES)
def test_16_bits_are_clipped_between_the_passes(on, name):
    for case in cases(2, 100, scales=False):
        x = case.rng.choice(np.uint16([0, 4000, 65535]), case.input)
        got, expected = on(ts.resize, x, case.size, f"pillow.{name}"), pillow(x, case.size, name)
        assert_allclose(got.astype(int), expected, 0, 2, err_msg=str(case))
    checker = np.kron(np.uint16([[0, 4000], [4000, 0]]), np.ones((2, 2), np.uint16))
    how = (checker, (8, 8))
    assert on(ts.resize, *how, f"pillow.{name}")[3, 2] == pillow(*how, name)[3, 2]
