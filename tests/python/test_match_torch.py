"""The torch family against PyTorch itself."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sweeps import cases

import tenscale as ts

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


def theirs(x, case, mode, options):
    target = {"scale_factor": case.scale} if case.scale else {"size": case.size}
    return F.interpolate(x, mode=mode, **target, **options)


def nearest_kernels_disagree(case, mode):
    """PyTorch has two CPU kernels for nearest; many channels last select the other."""
    for n, m, scale in zip(case.input, case.size, case.scale or [None] * 3, strict=False):
        target = {"scale_factor": (1, scale)} if scale else {"size": (1, m)}
        ramp = torch.arange(n, dtype=torch.float32).expand(1, 8, 1, n)
        direct = F.interpolate(ramp.contiguous(memory_format=torch.channels_last), mode=mode, **target)
        generic = F.interpolate(ramp[0], None if scale else m, scale, mode)
        if not torch.equal(direct.ravel(), generic.ravel()):
            return True
    return False


@pytest.mark.parametrize(("mode", "axes", "options"), METHODS, ids=str)
def test_floats_forward_and_backward(on, mode, axes, options):
    if mode == "lanczos" and not hasattr(torch._C._nn, "_upsample_lanczos2d_aa"):
        pytest.skip("this PyTorch has no lanczos")
    compared = 0
    for case in cases(axes, 260):
        x = case.floats(2, 2, *case.input)
        leaf = torch.from_numpy(x).requires_grad_()
        try:
            expected = theirs(leaf, case, mode, options)
        except RuntimeError:
            continue  # The scale rounds to an empty result.
        has_wrong_width_one = "antialias" in options and expected.shape[-1] == 1
        if has_wrong_width_one or ("nearest" in mode and nearest_kernels_disagree(case, mode)):
            continue
        how = {"method": f"torch.{mode}", "axes": range(2, 2 + axes), **options}
        got = on(ts.resize, x, **case.target, **how)
        tolerance = 0 if "nearest" in mode else 2e-5
        np.testing.assert_allclose(got, expected.detach(), rtol=0, atol=tolerance, err_msg=str(case))
        compared += 1

        # With a scale, PyTorch's backward resamples an unchanged axis that its forward copies.
        if not case.scale or all(n != m for n, m in zip(case.input, got.shape[2:], strict=True)):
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
