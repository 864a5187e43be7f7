"""The opencv family against OpenCV's own code."""

import numpy as np
import pytest
import tenscale as ts
from sweeps import cases

cv2 = pytest.importorskip("cv2", minversion="5")
cv2.ipp.setUseIPP(False)

EXACT = ["nearest", "nearest_exact", "linear", "linear_exact"]


def opencv(x, case, name):
    interpolation = getattr(cv2, f"INTER_{name.upper()}")
    if case.scale:
        y = cv2.resize(x, None, fy=case.scale[0], fx=case.scale[1], interpolation=interpolation)
    else:
        y = cv2.resize(x, case.size[::-1], interpolation=interpolation)
    return y.reshape(y.shape[:2] + x.shape[2:])


@pytest.mark.parametrize("name", [*EXACT, "cubic", "area", "lanczos4"])
def test_floats_and_bytes(on, name):
    for case in cases(2, 400):
        channels = case.rng.integers(1, 5 if name == "area" else 7)
        for x, tolerance in (
            (case.floats(*case.input, channels), 0 if "nearest" in name else 2e-5),
            (case.bytes(*case.input, channels), 0 if name in EXACT else 1),
        ):
            got = on(ts.resize, x, **case.target, method=f"opencv.{name}", axes=(0, 1))
            expected = opencv(x, case, name).astype(float)
            np.testing.assert_allclose(
                got, expected, rtol=0, atol=tolerance, err_msg=f"{case} {channels}"
            )


@pytest.mark.parametrize("name", ["linear", "linear_exact"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_halving_and_single_axes(on, rng, name, channels):
    x = rng.integers(0, 256, (40, 300, channels), np.uint8)
    for size, axes in (((20, 150), (0, 1)), ((40, 211), (1,))):
        expected = cv2.resize(x, size[::-1], interpolation=getattr(cv2, f"INTER_{name.upper()}"))
        got = on(ts.resize, x, size[-len(axes) :], f"opencv.{name}", axes=axes)
        np.testing.assert_array_equal(got, expected.reshape(got.shape))


def test_a_scale_rounds_halves_to_even():
    assert [len(ts.resize(np.zeros(n), scale=0.5, method="opencv.linear")) for n in (5, 7)] == [
        2,
        4,
    ]
