"""Boxes that pass the edge, against SimpleITK, and MONAI's tensors."""

import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_allclose, assert_array_equal
from tenscale import scipy, skimage


def grids():
    """Yield an input's shape, and a grid's size and box. The boxes pass both edges or neither."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        shape, size = rng.integers(2, 14, (2, 3))
        starts, stops = rng.uniform(-4, shape / 2), rng.uniform(shape / 2 + 0.5, shape + 4)
        yield rng, tuple(shape), size.tolist(), np.stack([starts, stops], 1)


def itk_resample(x, size, box, interpolator):
    sitk = pytest.importorskip("SimpleITK")
    spacing = (box[:, 1] - box[:, 0]) / size
    origin = box[:, 0] + spacing / 2 - 0.5
    result = sitk.Resample(
        sitk.GetImageFromArray(x),
        size[::-1],
        interpolator=getattr(sitk, interpolator),
        outputOrigin=origin[::-1].tolist(),
        outputSpacing=spacing[::-1].tolist(),
    )
    return sitk.GetArrayFromImage(result)


def test_linear_and_nearest(on):
    for rng, shape, size, box in grids():
        x, box_list = rng.random(shape) + 1, box.tolist()
        got = on(ts.resize, x, size, "linear", box=box_list, antialias=False)
        assert_allclose(got, itk_resample(x, size, box, "sitkLinear"), atol=1e-12)
        got = on(ts.resize, x, size, "nearest", box=box_list)
        assert_array_equal(got, itk_resample(x, size, box, "sitkNearestNeighbor"))


def test_labels(on):
    for rng, shape, size, box in grids():
        labels = rng.integers(1, 5, shape, np.uint8)
        got = on(ts.resize_labels, labels, size, box=box.tolist(), antialias=False)
        assert_array_equal(got, itk_resample(labels, size, box, "sitkLabelLinear"))


def test_argmax_and_threshold(on):
    for rng, shape, size, box in grids():
        logits, how = rng.standard_normal((3, *shape)), {"box": box.tolist(), "antialias": False}
        expected = np.stack([itk_resample(x, size, box, "sitkLinear") for x in logits])
        logits, how["axes"] = logits.astype(np.float32), (1, 2, 3)
        assert_array_equal(on(ts.resize_argmax, logits, size, axis=0, **how), expected.argmax(0))
        for threshold in (-0.1, 0.1):
            got = on(ts.resize_threshold, logits, size, threshold=threshold, **how)
            assert_array_equal(got, expected > threshold)


def test_what_lies_outside_is_zero(on):
    x, how = np.array([[3, 3], [5, 5]], np.uint8), {"axes": (1,), "box": [(-2, 4)]}
    expected = np.pad(x, ((0, 0), (2, 2)))
    assert_array_equal(on(ts.resize, x, 6, "cubic", **how), expected)
    assert_array_equal(on(ts.resize_labels, x, 6, **how), expected)
    x = x.astype(np.float32)
    assert_array_equal(on(ts.resize_threshold, x, 6, threshold=1, **how), expected > 1)
    assert_array_equal(on(ts.resize_argmax, x, 6, axis=0, **how), expected.argmax(0))


def test_a_result_does_not_keep_a_stale_affine(monkeypatch):
    # MONAI 1.6 is imported with this decorator, which PyTorch 2.16 no longer has.
    monkeypatch.setattr(torch.jit, "interface", lambda defined: defined, raising=False)
    monai_data = pytest.importorskip("monai.data")
    values = torch.rand(1, 4, 5, 6)
    x = monai_data.MetaTensor(values, affine=torch.diag(torch.tensor([2.0, 2, 2, 1])))
    for call in (
        lambda x: ts.resize(x, (8, 10, 12)),
        lambda x: ts.resize_labels((x > 0.5).long(), (8, 10, 12)),
        lambda x: scipy.zoom(x, (1, 2, 2, 2)),
        lambda x: scipy.zoom(x, (1, 2, 2, 2), mode="wrap"),
        lambda x: skimage.rescale(x, 2, channel_axis=0),
    ):
        assert type(call(x)) is torch.Tensor
        assert torch.equal(call(x), call(values))
