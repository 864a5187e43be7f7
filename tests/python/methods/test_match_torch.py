"""The torch family against PyTorch itself."""

import operator
from dataclasses import replace

import numpy as np
import pytest
import tenscale as ts
import torch
import torch.nn.functional as F
from sweeps import cases

METHODS = [
    *[(mode, axes, {}) for mode in ("nearest", "nearest-exact", "area") for axes in (1, 2, 3)],
    *[
        (mode, axes, {"align_corners": corners})
        for mode, axes in (("linear", 1), ("bilinear", 2), ("trilinear", 3), ("bicubic", 2))
        for corners in (False, True)
    ],
    *[
        (mode, 2, {"align_corners": corners, "antialias": True})
        for mode in ("bilinear", "bicubic")
        for corners in (False, True)
    ],
    ("lanczos", 2, {"antialias": True}),
]


def skip_without(mode):
    if mode == "lanczos" and not hasattr(torch._C._nn, "_upsample_lanczos2d_aa"):
        pytest.skip("this PyTorch has no lanczos")


def theirs(x, case, mode, options):
    target = {"scale_factor": case.scale} if case.scale else {"size": case.size}
    return F.interpolate(x, mode=mode, **target, **options)


def their_channels_last(x, case, mode, options):
    """Use PyTorch's other CPU kernels, which exist in 2D and 3D."""
    if x.ndim > 3:
        return theirs(x.movedim(1, -1).contiguous().movedim(-1, 1), case, mode, options)
    lifted = replace(case, size=(1, *case.size), scale=case.scale and (1, *case.scale))
    mode = "bilinear" if mode == "linear" else mode
    return their_channels_last(x[:, :, None], lifted, mode, options)[:, :, 0]


def nearest_kernels_disagree(case, mode):
    for axis, n in enumerate(case.input):
        one = replace(case, size=case.size[axis:][:1], scale=case.scale and case.scale[axis:][:1])
        ramp = torch.arange(n, dtype=torch.float32).repeat(1, 4, 1)
        if not torch.equal(theirs(ramp, one, mode, {}), their_channels_last(ramp, one, mode, {})):
            return True
    return False


@pytest.mark.parametrize(("mode", "axes", "options"), METHODS, ids=str)
def test_floats_forward_and_backward(on, mode, axes, options):
    skip_without(mode)
    compared = 0
    for case in cases(axes, 260):
        x = case.floats(2, 4, *case.input)
        leaf = torch.from_numpy(x).requires_grad_()
        expected = theirs(leaf, case, mode, options)
        resamples_unchanged = case.scale and any(map(operator.eq, case.input, expected.shape[2:]))
        if "antialias" in options and expected.shape[-1] == 1:
            continue  # PyTorch's result is wrong.
        if "nearest" in mode:
            if resamples_unchanged or nearest_kernels_disagree(case, mode):
                continue  # Its kernels disagree.
        elif "linear" in mode:
            # Like its CUDA kernels, these fuse the coordinate's multiply-add in every release.
            expected = their_channels_last(leaf, case, mode, options)
        how = {"method": f"torch.{mode}", "axes": range(2, 2 + axes), **options}
        got = on(ts.resize, x, **case.target, **how)
        tolerance = 0 if "nearest" in mode else 2e-5
        np.testing.assert_allclose(
            got, expected.detach(), rtol=0, atol=tolerance, err_msg=str(case)
        )
        compared += 1

        # Otherwise PyTorch's backward is not the transpose of its forward.
        if not resamples_unchanged:
            grad = case.floats(*got.shape)
            expected.backward(torch.from_numpy(grad))
            got = on(ts.resize_backward, grad, case.input, scale=case.scale, **how)
            np.testing.assert_allclose(got, leaf.grad, rtol=1e-4, atol=1e-4, err_msg=str(case))
    assert compared >= 200


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("antialias", [False, True])
def test_float64_has_float64_coordinates(on, rng, mode, antialias):
    x = rng.random((1, 1, 7, 2311))
    expected = F.interpolate(torch.from_numpy(x), (11, 1777), mode=mode, antialias=antialias)
    got = on(ts.resize, x, (11, 1777), f"torch.{mode}", antialias=antialias)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("mode", "options"), [(m, o) for m, axes, o in METHODS if axes == 2 and o], ids=str
)
def test_bytes(on, mode, options):
    skip_without(mode)
    for case in cases(2, 300):
        x = case.bytes(1, *case.input, case.rng.integers(1, 5)).transpose(0, 3, 1, 2)
        expected = theirs(torch.from_numpy(x), case, mode, options)
        got = on(ts.resize, x, **case.target, method=f"torch.{mode}", axes=(2, 3), **options)
        np.testing.assert_array_equal(got, expected, str(case))


def test_bytes_keep_their_own_precision_where_lengths_recur(rng):
    methods = [(m, o) for m, axes, o in METHODS if axes == 2 and o and m != "lanczos"]
    for length in range(10, 40):
        x = rng.integers(0, 256, (1, 16, length, length), dtype=np.uint8)
        scale = 9.9 / length
        for mode, options in methods:
            for ours, its in (({"size": (9, 9)},) * 2, ({"scale": scale}, {"scale_factor": scale})):
                expected = F.interpolate(torch.from_numpy(x), mode=mode, **its, **options)
                got = ts.resize(x, **ours, method=f"torch.{mode}", axes=(2, 3), **options)
                np.testing.assert_array_equal(got, expected, f"{length} {mode} {options} {ours}")
