"""`tenscale.skimage` against scikit-image."""

import inspect

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from tenscale.skimage import report, rescale, resize

skimage = pytest.importorskip("skimage")
transform = skimage.transform

TYPES = ["uint8", "int8", "uint16", "int16", "int32", "float16", "float32", "float64"]


def check(kind, function, x, *arguments, **options):
    expected = getattr(transform, function.__name__)(x, *arguments, **options)
    got = kind(function, x, *arguments, **options)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert report(reset=True)[function.__name__] == {"served": 1, "handed_back": {}}
    if got.dtype.kind == "f":
        tolerance = (2e-5 if got.dtype == np.float32 else 1e-10) * np.nanmax(abs(expected))
        assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=str(options))
    else:
        assert_array_equal(got, expected)
    return got


@pytest.mark.parametrize("function", [resize, rescale])
def test_the_signatures_are_skimages(function):
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert described(function) == described(getattr(transform, function.__name__))


@pytest.mark.parametrize("dtype", TYPES)
def test_types_orders_and_ranges(kind, sample, dtype):
    x = sample((24, 19), dtype)
    for order in (None, 0, 1, 3):
        for preserve_range in (False, True):
            for shape in ((9, 30), (31, 40)):
                check(kind, resize, x, shape, order, preserve_range=preserve_range)


def test_a_mask_stays_one(kind, sample):
    check(kind, resize, sample((24, 19), "bool"), (9, 30))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize("offset", [0, 0.05, 5, -1.05])
def test_clipping(kind, sample, mode, offset):
    """With an offset the border's zero is outside the range, and the result may reach it or not."""
    x = sample((20, 18), "float64").round() + offset
    for order in (1, 3):
        for clip in (True, False):
            check(kind, resize, x, (45, 31), order, mode, clip=clip)


def test_clipping_leaves_nan_out(kind, sample):
    x = sample((60, 60), "float32").round()
    x[0, 0] = np.nan
    got = kind(resize, x, (90, 90), 3)
    assert (np.nanmin(got), np.nanmax(got)) == (0, 1)
    assert np.isnan(got[0, 0]) and np.isfinite(got[30:]).all()


def test_a_photograph_can_go_back_to_bytes(kind):
    photo = skimage.data.astronaut()[:90, :120]
    got = check(kind, resize, photo, (200, 50), 3)
    assert skimage.img_as_ubyte(got).shape == (200, 50, 3)


@pytest.mark.parametrize("shape", [(5, 9), (5, 9, 2), (5.0, 9.0, 4, 2), np.array([7, 8, 3])])
def test_shapes(kind, sample, shape):
    check(kind, resize, sample((7, 8, 3), "float32"), shape)


@pytest.mark.parametrize(
    ("scale", "channel_axis"),
    [(0.5, None), (0.01, -1), ((2, 0.7), 0), ((2, 0.7), 1), ([1.5], 2), ((1, 2, 0.3), None)],
)
def test_rescale(kind, sample, scale, channel_axis):
    check(kind, rescale, sample((7, 9, 5), "uint8"), scale, channel_axis=channel_axis)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"mode": "wrap"}, "a periodic border"),
        ({"mode": "constant", "cval": 0.5}, "a cval other than zero"),
        ({"anti_aliasing_sigma": 2}, "a given anti_aliasing_sigma"),
        ({"anti_aliasing": True, "order": 0}, "a blur in integers"),
        ({"output_shape": (4.4, 5)}, "a length that is not whole"),
    ],
)
def test_what_is_not_served_goes_to_the_library(kind, sample, options, reason):
    x, options = sample((9, 9), "uint8"), {"output_shape": (4, 5)} | options
    assert_array_equal(kind(resize, x, **options), transform.resize(x, **options), strict=True)
    assert report()["resize"] == {"served": 0, "handed_back": {reason: 1}}


def test_mistakes_get_skimages_errors():
    x = np.ones((4, 4, 4))
    for call, message in [
        (lambda: resize(x, (2,)), "output_shape length"),
        (lambda: resize(x, (2, 2), order=7), "range 0-5"),
        (lambda: resize(x, (2, 2), mode="mirror"), "Unknown mode"),
        (lambda: resize(x > 0, (2, 2), order=1), "bool"),
        (lambda: rescale(x, (2, 2)), "single scale"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_tensor_has_a_gradient(device, sample):
    x = torch.tensor(sample((5, 6), "float64"), device=device, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: resize(x, (9, 4), 3), x)
