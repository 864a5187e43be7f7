"""The own family against its definition, in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
import tenscale as ts

HALF = Fraction(1, 2)


def keys(d):
    if d < 1:
        return 1.5 * d**3 - 2.5 * d**2 + 1
    return -0.5 * (d - 1) * (d - 2) ** 2 if d < 2 else 0


FILTERS = {
    "linear": lambda d: max(1 - d, 0),
    "cubic": keys,
    "lanczos": lambda d: (
        np.sinc(float(d)) * np.sinc(float(d) / 3) * (d < 3) * (d == 0 or d % 1 != 0)
    ),
}


def defined_row(name, n, centre, step, antialias):
    if name == "nearest":
        return [j == min(math.floor(centre + HALF), n - 1) for j in range(n)]
    if name == "area":
        low, high = centre - step / 2, centre + step / 2
        return [max(min(high, j + HALF) - max(low, j - HALF), 0) for j in range(n)]
    return [FILTERS[name](abs(j - centre) / (max(step, 1) if antialias else 1)) for j in range(n)]


def defined(name, n, m, antialias=True, corners=False, box=None):
    start, stop = (Fraction(end) for end in box or (0, n))
    step = Fraction(n - 1, m - 1) if corners else (stop - start) / m
    centres = [i * step if corners else start + (i + HALF) * step - HALF for i in range(m)]
    rows = np.array([defined_row(name, n, x, step, antialias) for x in centres], dtype=float)
    return rows / rows.sum(1, keepdims=True)


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic", "lanczos", "area"])
@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("corners", [True, False])
def test_weights_follow_the_definition(name, antialias, corners, rng):
    for n, m in [(9, 3), (3, 9), (7, 7), (21, 35), *rng.integers(2, 30, (12, 2)).tolist()]:
        got = ts.weights(n, m, name, antialias=antialias, align_corners=corners)
        expected = defined(name, n, m, antialias, corners)
        np.testing.assert_allclose(got, expected, atol=1e-13)
        np.testing.assert_array_equal(got == 0, expected == 0)


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic", "area"])
def test_a_box_resizes_part_of_an_axis(name, on, rng):
    x = rng.random(20)
    for box in [(2.25, 15.5), (0, 1.5), (4, 12)]:
        got = on(ts.resize, x, 7, name, box=[box])
        np.testing.assert_allclose(got, defined(name, 20, 7, box=box) @ x, atol=1e-13)
        np.testing.assert_allclose(ts.weights(20, 7, name, box=box) @ x, got, atol=1e-13)


def test_each_axis_may_have_its_own_method(on, rng):
    x = rng.random((6, 3, 11))
    got = on(ts.resize, x, (5, 13), ["area", "cubic"], axes=(2, 0))
    expected = np.einsum("ai,bk,ijk->ajb", defined("cubic", 6, 13), defined("area", 11, 5), x)
    np.testing.assert_allclose(got, expected, atol=1e-13)


def test_a_scale_sets_only_the_size(rng):
    x = rng.random(5)
    assert [len(ts.resize(x, scale=s)) for s in (0.01, 0.5, 1.29, 1.3)] == [1, 3, 6, 7]
    np.testing.assert_array_equal(ts.resize(x, scale=1.3), ts.resize(x, 7))
