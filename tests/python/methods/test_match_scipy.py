"""The scipy and skimage families against those libraries' own code."""

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sweeps import cases

pytestmark = pytest.mark.filterwarnings("ignore:It is recommended to use mode")

TOLERANCES = {"float32": 2e-5, "float64": 1e-10}
#: On a shorter axis, the prefilter of SciPy's `reflect` does not pass through the samples.
LEAST_EXACT_LENGTH = 16


def mirror_images(x, copies=LEAST_EXACT_LENGTH // 2):
    """Return a longer array that a reflected border extends to the same signal."""
    for axis, length in enumerate(x.shape):
        if length < LEAST_EXACT_LENGTH:
            x = np.concatenate([x, np.flip(x, axis)] * copies, axis)
    return x


def scipy_zoom(x, size, order, mode, grid_mode):
    """SciPy's zoom, without the two defects that the manual lists."""
    if mode == "reflect" and order > 1 and min(x.shape) < LEAST_EXACT_LENGTH:
        centres = [
            (np.arange(m) + 0.5) * (n / m) - 0.5 if grid_mode else np.linspace(0, n - 1, m)
            for n, m in zip(x.shape, size, strict=True)
        ]
        points = np.meshgrid(*centres, indexing="ij")
        return ndimage.map_coordinates(mirror_images(x), points, order=order, mode=mode)
    options = {"order": order, "mode": mode, "grid_mode": grid_mode}
    factors = np.divide(size, x.shape)
    y = ndimage.zoom(x, factors, cval=np.nan if mode == "constant" else 0, **options)
    if grid_mode or mode != "constant":
        return np.nan_to_num(y)
    is_lost = np.isnan(y)
    assert not is_lost[(slice(-1),) * y.ndim].any()
    return np.where(is_lost, ndimage.zoom(x, factors, order=order, mode="mirror"), y)


def check(on, x, expected, case, method, **options):
    for dtype, tolerance in TOLERANCES.items():
        how = {**case.target, "method": method, "axes": range(x.ndim), **options}
        got = on(ts.resize, x.astype(dtype), **how)
        assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=f"{case} {options} {dtype}")


@pytest.mark.parametrize("mode", ["constant", "grid-constant", "nearest", "mirror", "reflect"])
@pytest.mark.parametrize("order", range(6))
def test_zoom(on, order, mode):
    for case in cases(2):
        x, grid_mode = case.floats(*case.input).astype(float), bool(case.rng.integers(2))
        size = ndimage.zoom(x, case.scale, order=0).shape if case.scale else case.size
        expected = scipy_zoom(x, size, order, mode, grid_mode)
        check(on, x, expected, case, "scipy.zoom", order=order, mode=mode, grid_mode=grid_mode)


@pytest.mark.parametrize("axes", [1, 3])
def test_zoom_with_its_defaults(on, axes):
    for case in cases(axes, scales=False):
        x = case.floats(*case.input).astype(float)
        check(on, x, scipy_zoom(x, case.size, 3, "constant", False), case, "scipy.zoom")


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize("order", range(6))
def test_skimage_resize(on, order, mode):
    transform = pytest.importorskip("skimage.transform")
    for case in cases(2):
        x = case.floats(*case.input).astype(float)
        blur = [None, True, False][case.rng.integers(3)]
        options = {"order": order, "mode": mode, "anti_aliasing": blur}
        if case.scale:
            expected = transform.rescale(x, case.scale, clip=False, **options)
        else:
            expected = transform.resize(x, case.size, clip=False, **options)
        if mode == "symmetric" and order > 1 and min(x.shape) < LEAST_EXACT_LENGTH:
            sigma = np.maximum(np.divide(x.shape, expected.shape) - 1, 0) / 2 * (blur is not False)
            blurred = ndimage.gaussian_filter(x, sigma, mode="reflect")
            expected = scipy_zoom(blurred, expected.shape, order, "reflect", True)
        check(on, x, expected, case, "skimage.resize", **options)


def test_order_0_picks_the_same_labels_without_a_blur(on):
    transform = pytest.importorskip("skimage.transform")
    for case in cases(2, scales=False):
        x = case.bytes(*case.input)
        got = on(ts.resize, x, case.size, "skimage.resize", order=0)
        assert_array_equal(got, transform.resize(x, case.size, order=0), str(case))


def test_wide_integers_get_the_taps_of_float64(on, rng):
    x = rng.integers(-(2**29), 2**29, (40, 50), np.int32)
    got = on(ts.resize, x, (60, 75), "scipy.zoom,mode=mirror")
    assert_allclose(got, ndimage.zoom(x, 1.5, mode="mirror"), rtol=0, atol=1)


def test_the_last_output_stays_inside():
    assert_allclose(ts.resize(np.full(8, 7.0), scale=3.25, method="scipy.zoom"), [7] * 26)


def test_a_reflected_spline_passes_through_its_samples():
    got = ts.resize(np.array([0.0, 1000]), 3, "scipy.zoom,mode=reflect")
    assert_allclose(got, [0, 500, 1000], atol=1e-9)


def test_a_nan_stays_within_the_taps():
    x = np.ones(200, np.float32)
    x[100] = np.nan
    spoiled = np.flatnonzero(np.isnan(ts.resize(x, 400, "scipy.zoom")))
    assert 178 <= spoiled.min() < spoiled.max() <= 222


@pytest.mark.parametrize("method", ["scipy.zoom", "skimage.resize,order=3", "matlab.bicubic"])
def test_backward_is_the_transpose(on, rng, method):
    x, y = rng.random((9, 40)), rng.random((23, 17))
    forward = on(ts.resize, x, y.shape, method)
    backward = on(ts.resize_backward, y, x.shape, method)
    assert np.vdot(forward, y) == pytest.approx(np.vdot(x, backward), rel=1e-12)
