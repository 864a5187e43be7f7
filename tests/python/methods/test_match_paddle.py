"""The paddle family against Paddle 3 itself."""

import numpy as np
import pytest
import tenscale as ts
from sweeps import cases

paddle = pytest.importorskip("paddle")

ALIGNMENTS = [{}, {"align_mode": 1}, {"align_corners": True}]
METHODS = [
    ("nearest", 2, {}),
    ("nearest", 3, {}),
    *[("area", axes, {}) for axes in (1, 2, 3)],
    *[
        (mode, axes, how)
        for mode, axes in (("linear", 1), ("bilinear", 2), ("trilinear", 3), ("bicubic", 2))
        for how in ALIGNMENTS
    ],
    *[
        (mode, 2, {"antialias": True, **how})
        for mode in ("bilinear", "bicubic")
        for how in ALIGNMENTS
    ],
]


@pytest.mark.parametrize(("mode", "axes", "options"), METHODS, ids=str)
def test_floats(on, mode, axes, options):
    for case in cases(axes, scales=mode != "area"):
        x = case.floats(2, 2, *case.input)
        target = {"scale_factor": list(case.scale)} if case.scale else {"size": list(case.size)}
        expected = paddle.nn.functional.interpolate(
            paddle.to_tensor(x, place="cpu"), mode=mode, **target, **options
        )
        got = on(
            ts.resize, x, **case.target, method=f"paddle.{mode}", axes=range(2, 2 + axes), **options
        )
        tolerance = 0 if mode == "nearest" else 2e-5
        np.testing.assert_allclose(got, expected.numpy(), rtol=0, atol=tolerance, err_msg=str(case))
