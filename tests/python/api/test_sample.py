"""grid_sample and roi_align, beside PyTorch and torchvision."""

import itertools
import math

import numpy as np
import pytest
import tenscale as ts
import torch
import torch.nn.functional as F
import torchvision
from torch.testing import assert_close

TOLERANCES = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 1e-2}
each_type = pytest.mark.parametrize("dtype", TOLERANCES, ids=str)


def with_gradients(function, *inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    result = function(*inputs)
    # Every float type holds these exactly.
    grad = (torch.arange(result.numel()) * 7 % 13 - 6).view(result.shape).to(result) / 4
    return result, *torch.autograd.grad(result, inputs, grad)


def assert_near(got, expected, dtype, case):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.dtype == dtype
        scale = max(theirs.abs().max().item() if theirs.numel() else 0, 1)
        assert_close(
            ours.cpu().double(),
            theirs,
            rtol=0,
            atol=TOLERANCES[dtype] * scale,
            msg=lambda m: f"{case}: {m}",
        )


def image(rng, shape, dtype, channels_last):
    x = torch.from_numpy(rng.standard_normal(shape)).to(dtype)
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x


def has_cubic_volumes():
    try:
        F.grid_sample(
            torch.ones(1, 1, 1, 1, 1), torch.ones(1, 1, 1, 1, 3), "bicubic", "zeros", False
        )
    except RuntimeError:
        return False
    return True


@each_type
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_grid_sweep(mode, dims, dtype, device):
    if (mode, dims) == ("bicubic", 3) and not has_cubic_volumes():
        pytest.skip("this PyTorch has no bicubic sampling of volumes")
    settings = itertools.product(("zeros", "border", "reflection"), (False, True), range(8))
    for seed, (padding, corners, _) in enumerate(settings):
        rng = np.random.default_rng(seed)
        samples, channels = rng.integers(1, 4), rng.choice([1, 2, 3, 8, 20, 37])
        lengths, points = (rng.integers(1, rng.choice([4, 80 // dims**2]), dims) for _ in range(2))
        x = image(rng, (samples, channels, *lengths), dtype, seed % 2)
        # Half types would put many points on the borders of pixels, where rounding decides.
        exact = torch.promote_types(dtype, torch.float32)
        grid = torch.from_numpy(
            rng.uniform(-1, 1, (samples, *points, dims)) * rng.choice([1, 1.3, 4])
        ).to(exact)
        how = (mode, padding, corners)
        *got, of_grid = with_gradients(
            lambda *both, how=how: ts.grid_sample(*both, *how), x.to(device), grid.to(device)
        )
        *expected, expected_of_grid = with_gradients(
            lambda *both, how=how: F.grid_sample(*both, *how), x.double(), grid.double()
        )
        assert_near(got, expected, dtype, seed)
        assert_near([of_grid], [expected_of_grid], exact, seed)


def test_a_half_grid(device):
    x = torch.randn(2, 8, 10, 14, device=device).half()
    grid = (2 * torch.rand(2, 9, 9, 2, device=device) - 1).half()
    expected = with_gradients(ts.grid_sample, x.cpu().double(), grid.cpu().double())
    assert_near(with_gradients(ts.grid_sample, x, grid), expected, torch.float16, "")


@pytest.mark.parametrize("dims", [2, 3])
def test_nearest_rounds_halves_to_even(dims, on):
    x = np.float32([10, 20, 30, 40, 50]).reshape((1,) * (dims + 1) + (5,))
    grid = np.zeros((1,) * dims + (4, dims), np.float32)
    grid[..., 0] = np.float32([0.5, 1.5, 2.5, 3.5]) / 2 - 1
    assert on(ts.grid_sample, x, grid, "nearest", "zeros", True).ravel().tolist() == [
        10,
        30,
        30,
        50,
    ]


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_coordinates_that_are_not_finite(mode, device):
    x = torch.ones(1, 8, 5, 5, device=device)
    values = torch.tensor([math.nan, math.inf, -math.inf, 1e30, -1e30], device=device)
    grid = torch.cartesian_prod(values, torch.cat([values, values.new_zeros(1)])).view(1, 5, 6, 2)
    assert not any(
        t.any() for t in with_gradients(lambda *both: ts.grid_sample(*both, mode), x, grid)
    )
    for padding in ("border", "reflection"):
        assert_close(ts.grid_sample(x, grid, mode, padding), x.new_ones(1, 8, 5, 6))


def test_a_nan_reaches_only_the_points_that_weigh_it(on):
    x = np.float32([[[[1, math.nan, 3]]]])
    grid = np.float32([[[[-1, 0], [-0.5, 0], [1, 0]]]])
    np.testing.assert_equal(
        on(ts.grid_sample, x, grid, align_corners=True).ravel(), [1, math.nan, 3]
    )


@pytest.mark.parametrize("channels", [1, 8])
def test_a_million_points_in_one_cell(channels, device):
    x = torch.randn(1, channels, 8, 8, dtype=torch.float64)
    grid = 0.01 + 0.1 * torch.rand(1, 1000, 1000, 2, dtype=torch.float64)
    expected = with_gradients(lambda *both: F.grid_sample(*both, align_corners=False), x, grid)
    assert_near(
        with_gradients(ts.grid_sample, x.to(device), grid.to(device)), expected, torch.float64, ""
    )


@pytest.mark.parametrize("shape", [(3, 16, 20, 30), (3, 3, 90, 80), (40, 1, 9, 9)], ids=str)
def test_the_same_bits_on_every_run_and_in_any_batch(shape, device):
    x = torch.randn(shape, device=device)
    grid = 2 * torch.rand(shape[0], shape[2], 11 if shape[0] > 3 else 70, 2, device=device) - 1
    grad = torch.randn_like(ts.grid_sample(x, grid))

    def results(part):
        return ts.grid_sample(x[part], grid[part]), *ts.grid_sample_backward(
            grad[part], x[part], grid[part]
        )

    whole = results(slice(None))
    assert_close(results(slice(None)), whole, rtol=0, atol=0)
    assert_close(results(slice(1, 2)), [t[1:2] for t in whole], rtol=0, atol=0)


def test_only_the_wanted_gradients_are_made(rng):
    x, grid = rng.random((1, 2, 4, 4)), rng.uniform(-1, 1, (1, 3, 3, 2))
    grad = rng.random((1, 2, 3, 3))
    of_x, of_grid = ts.grid_sample_backward(grad, x, grid)
    np.testing.assert_equal(
        ts.grid_sample_backward(grad, x, grid, wanted=(True, False)), (of_x, None)
    )
    np.testing.assert_equal(
        ts.grid_sample_backward(grad, x, grid, wanted=(False, True)), (None, of_grid)
    )
    assert (of_x * x).sum() == pytest.approx((grad * ts.grid_sample(x, grid)).sum())


def test_gradcheck(device):
    x = torch.randn(2, 2, 4, 5, dtype=torch.float64, device=device, requires_grad=True)
    grid = (2 * torch.rand(2, 3, 2, 2, dtype=torch.float64, device=device) - 1).requires_grad_()
    assert torch.autograd.gradcheck(ts.grid_sample, (x, grid), check_batched_grad=True)
    boxes = torch.tensor([[0, 0.3, 0.2, 3, 4], [1, -1, 1, 2, 2.5]], device=device)

    def pooled(x):
        return ts.roi_align(x, boxes, (2, 3))

    assert torch.autograd.gradcheck(pooled, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(pooled, x)
    assert_close(
        torch.vmap(pooled)(torch.stack([x, 2 * x])), torch.stack([pooled(x), pooled(2 * x)])
    )


@each_type
def test_box_sweep(dtype, device):
    for seed in range(120):
        rng = np.random.default_rng(seed)
        samples, channels, count = (
            rng.integers(1, 4),
            rng.choice([1, 3, 16, 41]),
            rng.choice([0, 1, 9, 300]),
        )
        lengths, scale = rng.integers(1, 45, 2), rng.choice([1, 0.25])
        x = image(rng, (samples, channels, *lengths), dtype, seed % 2)
        corners = rng.uniform(-0.3, 1.3, (count, 2, 2)) * lengths[::-1] / scale
        corners = np.sort(corners, 1) if seed % 5 else corners
        boxes = np.column_stack([rng.integers(0, samples, count), corners.reshape(count, 4)])
        boxes = torch.from_numpy(boxes).to(torch.promote_types(dtype, torch.float32))
        # torchvision refuses, or misreads, an aligned box whose corners are in the wrong order.
        how = (
            rng.integers(1, 9, 2).tolist(),
            float(scale),
            int(rng.choice([-1, 0, 1, 2, 3])),
            bool(seed % 5 % 2),
        )
        got = with_gradients(
            lambda x, b=boxes, how=how: ts.roi_align(x, b.to(device), *how), x.to(device)
        )
        expected = with_gradients(
            lambda x, b=boxes, how=how: torchvision.ops.roi_align(x, b.double(), *how), x.double()
        )
        assert_near(got, expected, dtype, seed)


def test_aligned_boxes(on):
    x, boxes = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4), np.float32([[0, 1, 1, 3, 3]])
    assert on(ts.roi_align, x, boxes, 2, aligned=True).ravel().tolist() == [5, 6, 9, 10]


def test_boxes_without_a_place_give_zeros(on):
    x = np.ones((1, 2, 6, 6), np.float32)
    boxes = np.float32(
        [[1, 0, 0, 3, 3], [-1, 0, 0, 3, 3], [0, math.nan, 0, 3, 3], [0, 0, 0, math.inf, 3]]
    )
    assert not on(ts.roi_align, x, boxes, 2).any()
    assert not on(ts.roi_align_backward, np.ones((4, 2, 2, 2), np.float32), boxes, x.shape).any()


def test_compiled(device):
    def both(x, grid, boxes):
        return ts.roi_align(ts.grid_sample(x, grid, "bicubic"), boxes, 3)

    compiled = torch.compile(both, fullgraph=True, dynamic=True)
    for side in (9, 12):
        x, grid = (
            torch.randn(2, 4, side, 7, device=device),
            torch.rand(2, 6, side, 2, device=device),
        )
        boxes = torch.tensor([[1, 0.5, 1, 5, 4]] * side, device=device)
        results = [
            with_gradients(lambda *two, f=f, b=boxes: f(*two, b), x, grid) for f in (compiled, both)
        ]
        assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (ts.grid_sample, (np.ones((2, 3, 3, 2)),), ValueError, "grid has shape"),
        (ts.grid_sample, (np.ones((1, 3, 3, 2), int),), TypeError, "grid is int64"),
        (ts.grid_sample, (np.ones((1, 3, 3, 2)), "linear"), ValueError, "mode is 'linear'"),
        (ts.roi_align, (np.ones((2, 4)), 2), ValueError, "boxes has shape"),
        (ts.roi_align, (np.ones((2, 5)), 0), ValueError, "size is 0"),
        (ts.roi_align, (np.ones((2, 5)), 2, math.inf), ValueError, "spatial_scale is inf"),
    ],
)
def test_refusals(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(np.ones((1, 2, 4, 4)), *arguments)
