"""Argmax, threshold and labels against the steps that they fuse."""

import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_array_equal
from sweeps import cases

METHODS = [
    "linear",
    "cubic",
    "lanczos",
    "area",
    "nearest",
    "torch.bilinear,align_corners",
    "pillow.bilinear",
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [2, 3])
def test_argmax_and_threshold_equal_the_float32_resize(on, method, count):
    for case in cases(count, 40, scales=False):
        dtype = case.rng.choice([np.float32, np.float32, np.float16, np.float64, np.uint8])
        # Few values make many ties, which only the very same sums break alike.
        x = case.rng.integers(0, 3, (2, *case.input, 5)).astype(dtype)
        if dtype != np.uint8:
            x.flat[case.rng.integers(x.size, size=3)] = np.nan, np.inf, -np.inf
        x = np.moveaxis(x, -1, 1).copy(case.rng.choice(["K", "C"]))
        how = {"size": case.size, "method": method, "axes": range(2, 2 + count)}
        floats = on(ts.resize, x, dtype="float32", **how)
        assert_array_equal(on(ts.resize_argmax, x, **how), floats.argmax(1), strict=True)
        assert_array_equal(on(ts.resize_threshold, x, threshold=1, **how), floats > 1, strict=True)


def test_argmax_types_and_axes(device):
    x = torch.rand(200, 6, 7, device=device, requires_grad=True)
    expected = ts.resize(x, (20, 9), axes=(1, 2)).argmax(0)
    assert torch.equal(ts.resize_argmax(x, (20, 9), axis=0, dtype=torch.uint8), expected.byte())
    assert torch.equal(ts.resize_argmax(x.movedim(0, -1), (20, 9), axis=-1, axes=(0, 1)), expected)
    for error, message, how in [
        (ValueError, "cannot hold 200 classes", {"axis": 0, "dtype": "int8"}),
        (TypeError, "integer type", {"axis": 0, "dtype": "float32"}),
        (ValueError, "one of the resized axes", {"axes": (1, 2)}),
        (ValueError, "axis is 3", {"axis": 3, "axes": (1, 2)}),
    ]:
        with pytest.raises(error, match=message):
            ts.resize_argmax(x, (20, 9), **how)


def one_hot_winner(labels, size, method):
    values = np.unique(labels)
    scores = ts.resize(
        np.equal.outer(values, labels).astype(float), size, method, axes=range(1, 1 + len(size))
    )
    is_tied = scores >= scores.max(0) - 1e-10
    centre = ts.resize(labels, size, "nearest", axes=range(len(size)))
    centre_is_tied = (is_tied & np.equal.outer(values, centre)).any(0)
    return np.where(centre_is_tied, centre, values[is_tied.argmax(0)])


@pytest.mark.parametrize("method", METHODS[:5])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_labels_equal_one_hot_resizing(on, method, count):
    palettes = [
        np.array([False, True]),
        np.int8([-100, 0, 7, 90]),
        np.array([-(2**62), 2**53, 2**53 + 1]),
    ]
    for case in cases(count, 30, scales=False):
        labels = case.rng.choice(palettes[case.rng.integers(3)], case.input)
        expected = one_hot_winner(labels, case.size, method)
        assert_array_equal(on(ts.resize_labels, labels, case.size, method), expected, strict=True)


def test_ties_do_not_favour_the_background(on):
    assert on(ts.resize_labels, np.uint8([0, 1, 1, 1, 1, 0, 0, 0]), 4, "area").sum() == 2
    lines = np.uint8(np.arange(7 * 64) % 7 < 3)
    halved = on(ts.resize_labels, on(ts.resize_labels, lines, 7 * 32, "area"), 7 * 16, "area")
    assert halved.mean() == pytest.approx(3 / 7)


def test_a_majority_among_thousands_of_labels(on, rng):
    labels = rng.permutation(60 * 120).astype(np.int32).reshape(60, 120)
    labels[0, :2] = 99999
    assert on(ts.resize_labels, labels, (1, 2), "area").tolist() == [[99999, labels[30, 90]]]
    with pytest.raises(TypeError, match="labels is float64"):
        ts.resize_labels(labels / 2, (2, 2))


@pytest.mark.parametrize("method", ["torch.bilinear", "cubic", "nearest"])
def test_a_resize_a_crop_and_a_resize_in_one_pass(method, on, rng):
    for _ in range(20):
        x = rng.standard_normal((2, 5, *rng.integers(2, 40, 2)), dtype=np.float32)
        via, size = (tuple(rng.integers(8, 150, 2).tolist()) for _ in range(2))
        crop = [(int(rng.integers(0, 3)), int(rng.integers(4, n + 1))) for n in via]
        cropped = ts.resize(x, via, method, axes=(2, 3))[(..., *(slice(*pair) for pair in crop))]
        expected = ts.resize(cropped, size, method, axes=(2, 3))
        how = {"axes": (2, 3), "via": via, "crop": crop}
        mask = on(ts.resize_threshold, x, size, method, **how)
        assert (abs(expected[mask != (expected > 0)]) < 1e-5).all()
        classes = on(ts.resize_argmax, x, size, method, **how)
        chosen = np.take_along_axis(expected, classes[:, None], 1)[:, 0]
        np.testing.assert_allclose(chosen, expected.max(1), atol=1e-5)


def test_a_crop_alone_is_cut_from_the_input(on, rng):
    x = rng.standard_normal((1, 1, 20, 30), dtype=np.float32)
    got = on(ts.resize_threshold, x, (50, 50), crop=[(4, 16), (0, 30)])
    np.testing.assert_array_equal(got, on(ts.resize_threshold, x[..., 4:16, :], (50, 50)))


def test_a_crop_must_lie_within_via():
    with pytest.raises(ValueError, match="crop"):
        ts.resize_threshold(np.ones((8, 8)), (4, 4), via=(16, 16), crop=[(0, 17), (0, 16)])


def test_a_box_that_passes_the_edge(on, rng):
    x = rng.standard_normal((1, 4, 12, 12), dtype=np.float32)
    box = [(-2.5, 9), (3, 14.25)]
    resized = on(ts.resize, x, (30, 31), box=box)
    np.testing.assert_array_equal(on(ts.resize_threshold, x, (30, 31), box=box), resized > 0)
    np.testing.assert_array_equal(on(ts.resize_argmax, x, (30, 31), box=box), resized.argmax(1))
    labels = on(ts.resize_labels, np.full((12, 12), 7, np.uint8), (30, 31), box=box)
    np.testing.assert_array_equal(labels, 7 * (resized[0, 0] != 0))
