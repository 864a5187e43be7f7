"""Paddle's interpolate operator: recorded results, the size's precedence, and its old faults."""

import json
from pathlib import Path

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_allclose, assert_array_equal
from tenscale.ops import interpolate, interpolate_grad

HALF_PIXEL = {"align_corners": False, "align_mode": 0}


@pytest.mark.parametrize(("version", "count"), [("v2", 50), ("v1", 40)])
def test_results_recorded_from_paddles_kernels(on, version, count):
    recorded = np.load(Path(__file__).parents[1] / "data" / f"paddle_{version}_kernels.npz")
    cases = json.loads(str(recorded["cases"]))
    assert len(cases) == count
    for k, given in enumerate(cases):
        attributes = given | {"version": version}
        x, grad = (recorded[f"{name}{k}"].astype(np.float32) for name in "xg")
        assert_allclose(on(interpolate, x, **attributes), recorded[f"y{k}"], rtol=0, atol=2e-4)
        got = on(interpolate_grad, grad, x.shape, **attributes)
        assert_allclose(got, recorded[f"dx{k}"], rtol=0, atol=2e-4)


@pytest.mark.parametrize("version", ["v2", "v1", "2016", "onednn"])
def test_precedence_of_the_ways_to_give_a_size(on, version):
    ways = {
        "size_tensor": ([on.put(np.int32([3])), 4], (3, 4)),
        "out_size": (on.put(np.int32([5, 6])), (5, 6)),
        "scale_tensor": (on.put(np.float32([2, 0.5])), (20, 50)),
        "scale": (0.29, (2, 29)),
    }
    x = np.zeros((1, 2, 10, 100), np.float32)
    for name in list(ways):
        attributes = {way: value for way, (value, _) in ways.items()}
        assert (
            on(interpolate, x, version, out_h=7, out_w=8, **attributes).shape[2:]
            == ways.pop(name)[1]
        )
    assert on(interpolate, x, version, out_h=7, out_w=8).shape[2:] == (7, 8)


def test_only_v2_samples_by_a_scale_and_only_if_it_set_the_size(on, rng):
    x = rng.random((1, 1, 5, 5), np.float32)
    grad = rng.random((1, 1, 7, 7), np.float32)
    for version in ("v2", "v1", "onednn"):
        how = {"version": version, **HALF_PIXEL}
        by_size = on(interpolate, x, out_size=[7, 7], **how)
        assert np.array_equal(on(interpolate, x, scale=1.5, **how), by_size) == (version != "v2")
        for way in ("out_size", "size_tensor"):
            assert_array_equal(on(interpolate, x, scale=0.1, **{way: [7, 7]}, **how), by_size)
            assert_array_equal(
                on(interpolate_grad, grad, x.shape, scale=0.1, **{way: [7, 7]}, **how),
                on(interpolate_grad, grad, x.shape, out_h=7, out_w=7, **how),
            )


def test_what_each_version_does_with_alignment(on):
    x = np.float32([[[[0, 3]]]])

    def row(version, **attributes):
        return on(interpolate, x, version, out_size=[1, 4], **attributes).ravel()

    assert_allclose(row("v2"), [0, 1, 2, 3])
    assert_allclose(row("v2", align_corners=False), [0, 1.5, 3, 3])
    assert_allclose(row("v1", **HALF_PIXEL), [0, 0.75, 2.25, 3])
    assert_allclose(row("2016", **HALF_PIXEL), [0, 1, 2, 3])
    assert_allclose(row("onednn"), [0, 0.75, 2.25, 3])
    assert_allclose(row("v1", scale=0), [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("method", "rank"),
    [("linear", 3), ("bicubic", 4), ("trilinear", 5), ("nearest", 3), ("nearest", 5)],
)
def test_samples_are_independent_in_both_layouts(on, rng, method, rank):
    x = rng.random((3, 2, *[4] * (rank - 2)))
    how = {"interp_method": method, "scale": 1.75, **HALF_PIXEL}
    y = on(interpolate, x, **how)
    grad = on(interpolate_grad, y, x.shape, **how)
    last = np.moveaxis(x[2:], 1, -1).copy()
    y_last = on(interpolate, last, data_layout="NHWC", **how)
    assert_allclose(np.moveaxis(y_last, -1, 1), y[2:])
    grad_last = on(interpolate_grad, y_last, last.shape, data_layout="NHWC", **how)
    assert_allclose(np.moveaxis(grad_last, -1, 1), grad[2:])


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_integers_get_real_weights(on, dtype):
    y = on(interpolate, np.array([[[[0, 100]]]], dtype), out_size=[1, 4], **HALF_PIXEL)
    assert_array_equal(y.ravel(), np.array([0, 25, 75, 100], dtype), strict=True)


def test_nearest_stays_inside_a_long_axis(on):
    x = np.uint8([[[1, 2, 3]]])
    y = on(interpolate, x, interp_method="nearest", align_corners=False, out_w=21_000_000)
    assert_array_equal(y.ravel(), x.repeat(7_000_000))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3)])
def test_gradient_at_a_large_ratio_past_1024_columns(on, shape):
    grad = on(
        interpolate_grad,
        np.ones((2, 1, 200, 1500), np.float32),
        (2, 1, *shape),
        out_size=[200, 1500],
    )
    assert_allclose(grad.sum((1, 2, 3)), 300_000, rtol=1e-6)


def test_a_gradient_overwrites_its_result_with_the_same_bits(on, rng):
    grad = rng.random((4, 8, 90, 90), np.float32)
    first = on(interpolate_grad, grad, (4, 8, 7, 7), "2016", out_size=[90, 90])
    out = on.put(np.full_like(first, np.nan))
    for _ in range(3):
        again = on(ts.resize_backward, grad, (7, 7), "paddle_v1.bilinear", out=out)
        assert_array_equal(again, first)


def test_unpooling_nothing(on):
    assert on(ts.max_unpool, np.zeros((0, 3, 5, 5)), np.zeros((0, 3, 5, 5), int), (9, 9)).shape == (
        0,
        3,
        9,
        9,
    )
    assert_array_equal(on(ts.max_unpool, np.zeros(0), np.zeros(0, int), 3), [0, 0, 0])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"scale": [2, 2, 2]}, "one for each of the 2 axes"),
        ({"scale": 0}, "one positive number"),
        ({"scale_tensor": [-1.0], "version": "v1"}, "scale_tensor is"),
        ({"scale": 0.01}, "into 0"),
        ({"out_size": [4]}, "out_size is"),
        ({"size_tensor": [4, 4, 4]}, "size_tensor is"),
        ({"out_h": 4}, r"\(out_h, out_w\) is \(4, -1\)"),
        ({"scale": 2, "interp_method": "trilinear"}, "needs an input of rank 5"),
        ({"scale": 2, "interp_method": "sinc"}, "interp_method is 'sinc'"),
        ({"scale": 2, "interp_method": "bicubic", "version": "onednn"}, "version onednn has"),
        ({"scale": 2, "interp_method": "nearest", "version": "2016"}, "has bilinear"),
        ({"scale": 2, "data_layout": "nChw16c"}, "last axis of 16"),
        ({"scale": 2, "align_mode": 2}, "align_mode"),
        ({"scale": 2, "version": "v3"}, "version is 'v3'"),
        ({"scales": 2}, "attribute scales is unknown"),
    ],
)
def test_bad_attributes_are_refused(attributes, message):
    with pytest.raises(ValueError, match=message):
        interpolate(np.zeros((1, 1, 4, 4), np.float32), **attributes)
