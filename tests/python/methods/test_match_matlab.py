"""The matlab family against a port of `imresize` in NumPy. MATLAB itself is not run."""

import math

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_allclose, assert_array_equal
from sweeps import cases


def box(x):
    return 1.0 * ((x >= -0.5) & (x < 0.5))


def keys(x):
    x = abs(x)
    near, far = np.polyval([1.5, -2.5, 0, 1], x), np.polyval([-0.5, 2.5, -4, 2], x)
    return np.select([x <= 1, x <= 2], [near, far])


#: Each filter, and its width.
FILTERS = {
    "nearest": (box, 1),
    "box": (box, 1),
    "bilinear": (lambda x: np.maximum(1 - abs(x), 0), 2),
    "bicubic": (keys, 4),
    "lanczos2": (lambda x: np.sinc(x) * np.sinc(x / 2) * (abs(x) < 2), 4),
    "lanczos3": (lambda x: np.sinc(x) * np.sinc(x / 3) * (abs(x) < 3), 6),
}


def resize_rows(x, length, scale, name, antialias):
    """Pixels count from 1, as in MATLAB."""
    kernel, width = FILTERS[name]
    squeeze = min(scale, 1) if antialias else 1
    centres = np.arange(1, length + 1)[:, None] / scale + 0.5 * (1 - 1 / scale)
    pixels = np.floor(centres - width / squeeze / 2) + np.arange(math.ceil(width / squeeze) + 2)
    weights = kernel(squeeze * (centres - pixels))
    weights /= weights.sum(1, keepdims=True)
    period = np.concatenate([x, x[::-1]])
    return np.einsum("ot,ot...->o...", weights, period[(pixels.astype(int) - 1) % len(period)])


def imresize(x, case, name, antialias):
    scales = case.scale or np.divide(case.size, case.input)
    size = np.ceil(np.multiply(case.input, scales)).astype(int) if case.scale else case.size
    for axis in np.argsort(scales, kind="stable"):
        y = resize_rows(x.swapaxes(0, axis), size[axis], scales[axis], name, antialias)
        if x.dtype == np.uint8:
            y = np.floor(y + 0.5).clip(0, 255).astype(np.uint8)
        x = y.swapaxes(0, axis)
    return x


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("name", FILTERS)
def test_floats_and_bytes(on, name, antialias):
    differing = total = 0
    for case in cases(2):
        how = {**case.target, "method": f"matlab.{name}", "axes": (0, 1), "antialias": antialias}
        x = case.floats(*case.input, 2).astype(float)
        expected = imresize(x, case, name, antialias)
        for dtype, tolerance in (("float32", 2e-5), ("float64", 1e-10)):
            got = on(ts.resize, x.astype(dtype), **how)
            assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=str(case))
        x = case.bytes(*case.input, 3)
        errors = on(ts.resize, x, **how).astype(int) - imresize(x, case, name, antialias)
        # A sum that is a half but for its last bit may round either way, in each of two passes.
        assert abs(errors).max() <= 2, case
        differing, total = differing + np.count_nonzero(errors), total + errors.size
    assert differing <= 0.01 * total


@pytest.mark.parametrize("scale", [1 / 4, 1 / 2, 2, 4])
def test_bicubic_bytes_are_exact_at_powers_of_two(on, scale):
    for case in cases(2, 40):
        case.scale = (scale, scale)
        x = case.bytes(*case.input)
        got = on(ts.resize, x, scale=case.scale, method="matlab.bicubic")
        assert_array_equal(got, imresize(x, case, "bicubic", True))


@pytest.mark.parametrize("name", FILTERS)
def test_all_but_nearest_antialias_by_default(rng, name):
    x, method = rng.random(30), f"matlab.{name}"
    assert_allclose(ts.resize(x, 7, method), resize_rows(x, 7, 7 / 30, name, name != "nearest"))


def test_a_scale_that_would_make_an_endless_filter_is_refused():
    assert ts.resize(np.ones(1), scale=0.01, method="matlab.bicubic") == pytest.approx([1])
    with pytest.raises(ValueError, match="must be at least"):
        ts.resize(np.ones(5), scale=1e-30, method="matlab.bicubic")
