"""Inputs that other libraries get wrong."""

import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_allclose, assert_array_equal

OWN = ["nearest", "linear", "cubic", "lanczos", "area"]


def ramp(n):
    return np.arange(n, dtype=np.float32)


@pytest.mark.parametrize("method", ["linear", "torch.linear", "paddle_v2.linear", "onednn.linear"])
def test_a_long_axis_is_exact_to_its_tail(on, method):
    n = 2**22 + 4
    y = on(ts.resize, ramp(n) % 2, 2 * n, method)
    assert_array_equal(y[1:-1], np.tile([0.25, 0.75, 0.75, 0.25], n // 2)[:-2])
    grad = on(ts.resize_backward, np.ones(2 * n, np.float32), n, method)
    assert (grad == 2).all()


def test_nearest_breaks_ties_exactly(on):
    assert on(ts.resize, ramp(128), 160, "nearest")[7] == 6
    assert_array_equal(on(ts.resize, ramp(10), 1920, "nearest"), ramp(10).repeat(192))


@pytest.mark.parametrize("width", [1, 7, 200])
@pytest.mark.parametrize("channels_last", [False, True])
def test_layout_does_not_change_the_picks(on, width, channels_last):
    x = np.broadcast_to(ramp(4)[:, None], (1, 5, 4, width)).copy()
    x = x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2) if channels_last else x
    y = on(ts.resize, x, None, "torch.nearest", scale=2.05, axes=(2, 3))
    assert (y == np.array([0, 0, 0, 1, 1, 2, 2, 3])[:, None]).all()


def test_backward_is_the_transpose_with_a_scale(on):
    assert_array_equal(
        on(ts.resize, ramp(4), None, "torch.nearest", scale=2.2), [0, 0, 0, 1, 1, 2, 2, 3]
    )
    grad = on(ts.resize_backward, np.ones(8), 4, "torch.nearest", scale=2.2)
    assert_array_equal(grad, [3, 2, 2, 1])


@pytest.mark.parametrize("method", ["linear", "torch.bilinear,antialias"])
def test_an_output_of_width_one(on, method):
    y = on(ts.resize, ramp(8)[:, None], (4, 1), method)
    assert_allclose(y[:, 0], [5 / 7, 2.5, 4.5, 44 / 7], rtol=1e-6)


def test_area_is_true_coverage(on):
    x = np.array([0.0, 3, 0])
    assert_allclose(on(ts.resize, x, 2, "area"), [1, 1])
    assert_allclose(on(ts.resize, x, 2, "torch.area"), [1.5, 1.5])


@pytest.mark.parametrize("method", OWN)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.int32])
def test_the_largest_integer_stays_constant(on, method, dtype):
    top = np.iinfo(dtype).max
    assert (on(ts.resize, np.full((522, 522), top, dtype), (512, 512), method) == top).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_sums_in_float32(device, dtype):
    grad = torch.ones(128, 128, dtype=dtype, device=device)
    assert ts.resize_backward(grad, (1, 1), "torch.bicubic").item() == 16384


@pytest.mark.parametrize(
    "values", [[True, False], np.int16([-7, 30000]), [2**53 + 1, -(2**62) - 1]]
)
def test_masks_keep_their_values_and_type(on, values):
    x = np.array(values)
    assert_array_equal(on(ts.resize, x, 40, "nearest"), x.repeat(20), strict=True)


def test_infinity_stays_put(on):
    y = on(ts.resize, np.float32([1, 2, np.inf, 4]), 7, align_corners=True)
    assert_array_equal(y, [1, 1.5, 2, np.inf, np.inf, np.inf, 4])


def test_more_than_2_to_the_31_elements(device):
    batch = 17 if device == "cuda" else 9
    with open("/proc/meminfo") as memory:  # noqa: PTH123
        if device == "cpu" and int(memory.readlines()[2].split()[1]) < 9 << 20:
            pytest.skip("needs 9 GB of free memory")
    x = torch.ones(batch, 512, 512, 256, dtype=torch.bfloat16, device=device).movedim(-1, 1)
    y = ts.resize(x, scale=(2, 2), method="nearest")
    assert y.numel() > 2**31
    assert all(
        (sample.movedim(0, -1).view(torch.int64) == 0x3F803F803F803F80).all() for sample in y
    )
    grad = ts.resize_backward(y, (512, 512), "nearest", out=x)
    assert all((sample == 4).all() for sample in grad)


def test_more_planes_than_a_grid_dimension(on, rng):
    x = rng.integers(0, 256, (2048, 256, 8, 8), np.uint8)
    assert_array_equal(on(ts.resize, x, (16, 16), "nearest")[..., 1::2, ::2], x)


@pytest.mark.parametrize("method", OWN)
@pytest.mark.parametrize(("shape", "size"), [((941, 941), (10, 10)), ((20000, 3), (1, 1))])
def test_huge_ratios(on, method, shape, size):
    assert_allclose(on(ts.resize, np.ones(shape, np.float32), size, method), 1, rtol=2e-6)


def test_many_channels(on, rng):
    x = rng.random((9, 9, 586), np.float32)
    w = ts.weights(9, 4, "area")
    got = on(ts.resize, x, (4, 4), "area", axes=(0, 1))
    assert_allclose(got, np.einsum("ai,bj,ijc->abc", w, w, x), rtol=1e-5)


def test_a_permuted_image_stays_channels_last(device):
    x = torch.rand(32, 32, 3, device=device).as_strided((1, 3, 32, 32), (3, 1, 96, 3))
    assert ts.resize(x, (20, 24)).is_contiguous(memory_format=torch.channels_last)


def test_a_broadcast_gradient(device):
    grad = torch.tensor(1.5, device=device).expand(2, 3, 40, 50)
    assert torch.equal(
        ts.resize_backward(grad, (9, 70)), ts.resize_backward(grad.contiguous(), (9, 70))
    )


def test_the_last_duplicate_index_wins(on):
    assert_array_equal(on(ts.max_unpool, np.float32([1, 2]), np.array([2, 2]), 5), [0, 0, 2, 0, 0])
    many = ramp(100_000)
    assert_array_equal(on(ts.max_unpool, many, np.zeros(len(many), np.int32), 2), [many[-1], 0])
    grad = on(ts.max_unpool_backward, ramp(5), np.array([2, 2]), axes=0)
    assert_array_equal(grad, [2, 2])


@pytest.mark.parametrize("index", [-1, 5, 2**32 + 1])
def test_a_bad_index_is_refused_or_skipped(device, index):
    x = torch.ones(2, device=device)
    indices = torch.tensor([0, index], device=device)
    memory = torch.full((15,), 7.0, device=device)
    with pytest.raises(IndexError, match=f"holds {index};"):
        ts.max_unpool(x, indices, 5, out=memory[5:10])
    ts.max_unpool(x, indices, 5, out=memory[5:10], check=False)
    assert memory.tolist() == [7] * 5 + [1, 0, 0, 0, 0] + [7] * 5


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("index_type", [torch.int32, torch.int64])
def test_unpooling_an_odd_size_puts_values_back(device, rank, channels_last, index_type):
    functional = torch.nn.functional
    size = (5,) * rank
    pool = getattr(functional, f"max_pool{rank}d")
    x, indices = pool(torch.rand(2, 3, *size, device=device), 2, return_indices=True)
    expected = getattr(functional, f"max_unpool{rank}d")(x, indices, 2, output_size=size)
    if channels_last:
        x, indices = (t.movedim(1, -1).contiguous().movedim(-1, 1) for t in (x, indices))
    y = ts.max_unpool(x, indices.to(index_type), size)
    assert torch.equal(y, expected)
    assert (y.stride(1) == 1) == channels_last
    assert torch.equal(
        ts.max_unpool_backward(y, indices.to(index_type), axes=range(2, 2 + rank)), x
    )
