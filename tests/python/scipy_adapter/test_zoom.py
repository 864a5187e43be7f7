"""`tenscale.scipy.zoom` against SciPy."""

import inspect

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from programs import output_of
from scipy import ndimage
from tenscale.scipy import report, zoom

TYPES = ["uint8", "int8", "uint16", "int16", "int32", "int64", "float32", "float64"]


def assert_matches(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert got.flags.c_contiguous
    tolerance = {"float32": 2e-5, "float64": 1e-10}.get(got.dtype.name, 1)
    assert_allclose(got.astype(float), expected.astype(float), rtol=0, atol=tolerance)


def assert_served():
    assert report()["zoom"]["served"] > 0
    assert report()["zoom"]["handed_back"] == {}


def test_the_signature_is_scipys():
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert described(zoom) == described(ndimage.zoom)


@pytest.mark.parametrize("dtype", TYPES)
def test_types_and_orders(kind, sample, dtype):
    x = sample((9, 20, 17), dtype)
    for order in range(6):
        expected = ndimage.zoom(x, (1.9, 0.55, 1), order=order)
        assert_matches(kind(zoom, x, (1.9, 0.55, 1), order=order), expected)
    assert_served()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int32"])
def test_halves_round_away_from_zero(kind, sample, dtype):
    x, options = sample((20, 30), dtype), {"order": 1, "mode": "nearest", "grid_mode": True}
    for factor in (0.5, 2):
        assert_array_equal(kind(zoom, x, factor, **options), ndimage.zoom(x, factor, **options))
    halves = np.array([-2.5, -0.5, 0.5, 2.5, 1e6])
    expected = ndimage.zoom(halves, 2, np.int16, order=0)
    assert_array_equal(kind(zoom, halves, 2, np.int16, order=0), expected)
    assert_served()


def test_a_ct_volume_seldom_rounds_the_other_way(kind, rng):
    x = rng.integers(-1024, 2000, (20, 40, 40), np.int16)
    assert np.mean(kind(zoom, x, 1.5) != ndimage.zoom(x, 1.5)) < 0.005


@pytest.mark.parametrize("mode", ["grid-constant", "nearest", "mirror", "reflect", "grid-mirror"])
@pytest.mark.parametrize("grid_mode", [False, True])
def test_modes(kind, sample, mode, grid_mode):
    x, options = sample((21, 18), "float64"), {"mode": mode, "grid_mode": grid_mode}
    assert_matches(kind(zoom, x, 1.7, **options), ndimage.zoom(x, 1.7, **options))
    assert_served()


@pytest.mark.parametrize("shape", [(9,), (3, 4, 5, 6), (3, 3, 4, 3, 5)])
@pytest.mark.parametrize(("dtype", "order"), [("float32", 3), ("int16", 1), ("bool", 0)])
def test_any_rank(kind, sample, shape, dtype, order):
    x, options = sample(shape, dtype), {"order": order, "mode": "mirror"}
    assert_matches(kind(zoom, x, 1.4, **options), ndimage.zoom(x, 1.4, **options))
    assert_served()


def test_the_output_is_a_type_or_an_array(kind, sample):
    x = sample((8, 9), "uint8")
    for output in (np.float64, "int16", float, np.dtype("int32")):
        got, expected = kind(zoom, x, 2, output), ndimage.zoom(x, 2, output)
        assert got.dtype == expected.dtype
        assert_allclose(got, expected, atol=1e-8 if got.dtype == float else 1)
    for order in (1, 3):
        out = kind.put(np.zeros((16, 18), np.int16))
        assert zoom(kind.put(x), 2, out, order) is out
        assert_matches(kind.get(out), ndimage.zoom(x, 2, np.int16, order))
    assert_served()


def test_inputs_as_files_give_them(sample):
    x = sample((6, 7, 8), "float32")
    for given in (
        np.asfortranarray(x),
        x[::-1, :, ::2],
        x.astype(">f4"),
        x.tolist(),
        np.ma.array(x),
    ):
        for factors in (np.array([2, 1.5, 1]), 1, np.float32(1.5)):
            got = zoom(given, factors)
            assert_matches(got, ndimage.zoom(given, factors))
            assert not np.shares_memory(got, x)
    assert_served()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"mode": "grid-wrap"}, "a periodic border"),
        ({"mode": "grid-constant", "cval": -5.0, "grid_mode": True}, "a cval other than zero"),
        ({"prefilter": False}, "a spline without its prefilter"),
    ],
)
def test_what_is_not_served_goes_to_the_library(kind, sample, options, reason):
    x = sample((9, 9), "float64")
    expected, out = ndimage.zoom(x, 2, **options), kind.put(np.zeros((18, 18)))
    # CuPy's own zoom, which takes its arrays, is only this close to SciPy's.
    assert_allclose(kind(zoom, x, 2, **options), expected, atol=1e-5)
    assert zoom(kind.put(x), 2, out, **options) is out
    assert_allclose(kind.get(out), expected, atol=1e-5)
    assert report(reset=True) == {"zoom": {"served": 0, "handed_back": {reason: 2}}}
    assert report() == {"zoom": {"served": 0, "handed_back": {}}}


def test_rare_calls_give_scipys_results(sample):
    x = sample((6, 6), "float64") * 9
    for arguments in [(x + 1j * x, 2), (x > 4, 2), (x, 0.01), (x, 1, np.uint8)]:
        assert_array_equal(zoom(*arguments), ndimage.zoom(*arguments), strict=True)
    assert report()["zoom"]["served"] == 0
    assert zoom(x[:0], 2).shape == (0, 12)
    expected = ndimage.zoom(x[:3, :3], 2)
    assert_matches(zoom(x[:3, :3], 2, x), expected)


def test_one_long_line_goes_to_scipy(sample):
    x = sample((5000,), "float32")
    assert_array_equal(zoom(x, 2), ndimage.zoom(x, 2))
    assert report()["zoom"]["handed_back"] == {"a spline along a few long lines": 1}


@pytest.mark.parametrize(
    "options", [{"order": 6}, {"mode": "edge"}, {"zoom": (1, 2, 3)}, {"output": np.zeros((2, 2))}]
)
def test_mistakes_get_scipys_errors(options):
    with pytest.raises(RuntimeError):
        zoom(np.ones((4, 4)), **{"zoom": 2} | options)


def test_a_tensor_has_a_gradient_or_a_refusal(device):
    x = torch.rand(5, 6, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: zoom(x, 1.5), x)
    with pytest.raises(ValueError, match="requires a gradient"):
        zoom(x, 1.5, mode="wrap")
    for mode in ("mirror", "wrap"):
        assert zoom(x.detach(), 2, torch.float32, mode=mode).dtype == torch.float32


def test_served_calls_import_no_library():
    code = """
        import sys, tenscale.scipy, tenscale.skimage
        tenscale.skimage.rescale(tenscale.scipy.zoom([1.0, 2.0], 2), 2)
        print({"scipy", "skimage", "torch", "cupy"} & set(sys.modules))
    """
    assert output_of(code) == "set()"
