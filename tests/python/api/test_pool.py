"""Average pooling, beside PyTorch."""

import numpy as np
import pytest
import tenscale as ts
import torch
import torch.nn.functional as F
from torch.testing import assert_close


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_sweep(dims, device):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        kernel, stride = (rng.integers(1, 7, dims) for _ in range(2))
        padding = rng.integers(0, kernel // 2 + 1)
        lengths = kernel + rng.integers(0, 60 // dims**2, dims)
        how = [values.tolist() for values in (kernel, stride, padding)]
        options = {"ceil_mode": seed % 2 == 0, "count_include_pad": seed % 3 == 0}
        x = torch.from_numpy(rng.standard_normal((2, 5, *lengths))).requires_grad_()
        expected = getattr(F, f"avg_pool{dims}d")(x, *how, **options)
        got = ts.avg_pool(x.to(device), *how, **options)
        assert_close(got.cpu(), expected)
        grad = torch.randn_like(expected)
        (expected_grad,) = torch.autograd.grad(expected, x, grad)
        assert_close(torch.autograd.grad(got, x, grad.to(device))[0], expected_grad)
        twin = ts.avg_pool_backward(grad.to(device), lengths, *how, **options)
        assert_close(twin.cpu(), expected_grad)


def test_channels_last_bytes_are_rounded(on):
    x = np.uint8([[[0, 9], [3, 9]], [[0, 9], [0, 8]]])
    assert on(ts.avg_pool, x, 2, axes=(0, 1)).tolist() == [[[1, 9]]]


def test_adaptive_windows_overlap(on):
    assert_close(
        on(ts.resize, np.float32([0, 6, 12, 18, 24]), 3, "torch.area"), np.float32([3, 12, 21])
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((9,), "must fit"),
        ((0,), "kernel is 0"),
        ((2, 0), "stride is 0"),
        ((2, 1, 2), "padding is 2"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        ts.avg_pool(np.ones(5), *arguments)


def test_a_gradient_of_another_size_is_refused():
    with pytest.raises(ValueError, match="grad has shape"):
        ts.avg_pool_backward(np.ones(3), 8, 2)
