"""The fused loss, beside a resize and PyTorch's cross-entropy."""

import math

import numpy as np
import pytest
import tenscale as ts
import torch
import torch.nn.functional as F
from torch.testing import assert_close

METHODS = ("linear", "cubic", "nearest", "area", "lanczos", "torch.linear,align_corners")
TARGET_TYPES = (torch.int64, torch.int32, torch.int16, torch.uint8)


def unfused(logits, target, method="linear", **options):
    axes = range(2, logits.ndim)
    dtype = torch.promote_types(logits.dtype, torch.float32)
    resized = ts.resize(logits, target.shape[1:], method, axes=axes, dtype=dtype)
    return F.cross_entropy(resized, target.long(), **options)


def with_gradient(function, logits, *arguments, **options):
    logits = logits.detach().requires_grad_()
    loss = function(logits, *arguments, **options)
    factors = torch.linspace(0.5, 2, loss.numel(), device=loss.device).view(loss.shape)
    return loss, *torch.autograd.grad((loss * factors).sum(), logits)


def case(seed, dtype, device):
    rng = np.random.default_rng(seed)
    dims = int(rng.integers(1, 4))
    longest = [{1: 700, 2: 40, 3: 10}[dims]] * dims
    if seed % 7 == 6:
        longest = [4] * (dims - 1) + [1500]
    small, large = ([int(rng.integers(1, most)) for most in longest] for _ in range(2))
    samples, classes = int(rng.integers(1, 4)), int(rng.choice([1, 2, 5, 16, 19, 37]))
    logits = torch.from_numpy(3 * rng.standard_normal((samples, classes, *small))).to(dtype)
    if seed % 2:
        logits = logits.movedim(1, -1).contiguous().movedim(-1, 1)
    target = torch.from_numpy(rng.integers(0, classes, (samples, *large)))
    target.view(-1)[1::5] = 100
    options = {"ignore_index": 100, "reduction": ("mean", "sum", "none")[seed % 3]}
    if rng.random() < 0.5:
        weight = torch.from_numpy(0.1 + rng.random(classes))
        options["weight"] = weight.to(device, torch.promote_types(dtype, torch.float32))
    if rng.random() < 0.5:
        options["label_smoothing"] = 0.15
    method = METHODS[rng.integers(len(METHODS))]
    return (logits.to(device), target.to(device, TARGET_TYPES[seed % 4]), method), options


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-11), (torch.float32, 2e-5), (torch.float16, 2e-3), (torch.bfloat16, 1e-2)],
    ids=str,
)
def test_sweep(dtype, tolerance, device):
    for seed in range(150):
        arguments, options = case(seed, dtype, device)
        got = with_gradient(ts.resize_cross_entropy, *arguments, **options)
        expected = with_gradient(unfused, *arguments, **options)
        for ours, theirs in zip(got, expected, strict=True):
            scale = max(theirs.abs().max().item(), 1e-2 if arguments[0].shape[1] > 1 else 50)
            assert_close(
                ours, theirs, rtol=0, atol=tolerance * scale, msg=lambda m, s=seed: f"{s}: {m}"
            )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(700, 3, 1), (130, 37, 3, 5), (3, 19, 40, 31), (2, 4, 5, 9, 30)])
def test_nothing_to_resize(shape, dtype, device):
    dense = torch.randn(shape, device=device).to(dtype)
    last = dense.movedim(1, -1).contiguous().movedim(-1, 1)
    sliced = dense.repeat_interleave(2, -1)[..., ::2]
    target = torch.randint(shape[1], (shape[0], *shape[2:]), device=device)
    target = target.repeat_interleave(2, 1)[:, ::2]
    target[::3, 0] = -100
    tolerance = {torch.float64: 1e-11, torch.float32: 1e-5, torch.bfloat16: 2e-2}[dtype]
    for reduction in ("none", "sum"):
        expected = with_gradient(unfused, dense, target, reduction=reduction)
        for logits in (dense, last, sliced):
            got = with_gradient(ts.resize_cross_entropy, logits, target, reduction=reduction)
            assert_close(got, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
def test_logits_without_a_softmax_give_nan(dtype, device):
    classes = [[0, 1, -math.inf, 0], [-math.inf, math.nan, -math.inf, 200]]
    logits = torch.tensor([classes], dtype=dtype, device=device)
    target = torch.tensor([[0, 0, 1, 1]], device=device)
    loss = ts.resize_cross_entropy(logits, target, reduction="none")
    expected = F.cross_entropy(logits, target, reduction="none")
    assert_close(loss, expected, equal_nan=True)
    doubled = ts.resize_cross_entropy(
        logits, target.repeat_interleave(2, 1), "nearest", reduction="none"
    )
    assert_close(doubled[:, ::2], expected, equal_nan=True)


def test_matches_pytorch_alone(device):
    logits = torch.randn(2, 7, 9, 13, dtype=torch.float64, device=device)
    target = torch.randint(7, (2, 36, 50), device=device)
    assert_close(
        with_gradient(ts.resize_cross_entropy, logits, target, "torch.bilinear"),
        with_gradient(
            lambda x: F.cross_entropy(F.interpolate(x, (36, 50), mode="bilinear"), target), logits
        ),
    )


def test_derivatives_of_every_kind(device):
    logits = torch.randn(2, 3, 3, 2, dtype=torch.float64, device=device, requires_grad=True)
    target = torch.randint(3, (2, 5, 7), device=device)
    weight = torch.rand(3, device=device)

    def loss(x):
        return ts.resize_cross_entropy(x, target, weight=weight, label_smoothing=0.1)

    assert torch.autograd.gradcheck(loss, logits, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(loss, logits)
    assert_close(torch.func.grad(loss)(logits), torch.autograd.grad(loss(logits), logits)[0])
    assert_close(torch.vmap(loss)(torch.stack([logits] * 2)), loss(logits).expand(2))


def test_the_mean_is_over_labelled_pixels(on):
    logits = np.float32([[[0, 0], [0, 4]]])
    loss = on(ts.resize_cross_entropy, logits, np.uint8([[255, 1, 1, 255]]), ignore_index=255)
    assert loss == pytest.approx(0.180925, abs=1e-6)


def test_half_logits_do_not_overflow_the_sum(on):
    logits, target = np.ones((1, 4, 8, 8), np.float16), np.zeros((1, 320, 320), np.int64)
    assert on(ts.resize_cross_entropy, logits, target) == pytest.approx(math.log(4))


def test_huge_logits(device):
    logits = 1e30 * torch.randn(1, 20, 5, 5, device=device)
    target = torch.randint(20, (1, 5, 5), device=device)
    assert_close(*(with_gradient(f, logits, target) for f in (ts.resize_cross_entropy, unfused)))


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_masked_classes_count_as_absent(method, device):
    logits = torch.randn(2, 20, 6, 7, device=device)
    logits[:, :17] = -math.inf
    target = torch.randint(3, (2, 19, 23), device=device)
    loss, grad = with_gradient(ts.resize_cross_entropy, logits, target + 17, method)
    assert_close((loss, grad[:, 17:]), with_gradient(unfused, logits[:, 17:], target, method))
    assert not grad[:, :17].any()


def test_nothing_labelled(device):
    logits, target = (
        torch.randn(1, 3, 4, 4, device=device),
        torch.full((1, 8, 8), -100, device=device),
    )
    loss, grad = with_gradient(ts.resize_cross_entropy, logits, target)
    assert loss.isnan()
    assert not grad.any()


def test_the_same_bits_on_every_run_and_thread_count(device):
    logits = torch.randn(3, 21, 40, 50, device=device)
    target = torch.randint(21, (3, 200, 333), device=device)
    threads, results = torch.get_num_threads(), []
    for count in (1, 3, threads):
        torch.set_num_threads(count)
        results.append(with_gradient(ts.resize_cross_entropy, logits, target))
    assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)


def test_the_backward_twin_on_numpy(rng):
    logits, target = rng.standard_normal((2, 4, 5, 6)), rng.integers(0, 4, (2, 11, 9))
    got = ts.resize_cross_entropy_backward(np.array(0.5), logits, target, "cubic")
    _, expected = with_gradient(
        unfused, torch.from_numpy(logits), torch.from_numpy(target), "cubic"
    )
    assert_close(torch.from_numpy(got), expected)


def test_a_label_out_of_range(on):
    logits, target = np.zeros((1, 3, 2), np.float32), np.int64([[0, 7, 1]])
    with pytest.raises(IndexError, match="7"):
        on(ts.resize_cross_entropy, logits, target)
    assert on(ts.resize_cross_entropy, logits, target, check=False) == pytest.approx(math.log(3))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"target": np.zeros((1, 4), np.float32)}, TypeError, "target is float32"),
        ({"target": np.zeros((2, 4), np.int64)}, ValueError, "target has shape"),
        ({"logits": np.zeros((1, 3), np.float32)}, ValueError, "logits has shape"),
        ({"weight": np.ones(2)}, ValueError, "weight has shape"),
        ({"weight": torch.ones(3, requires_grad=True)}, ValueError, "weight requires"),
        ({"reduction": "max"}, ValueError, "reduction is 'max'"),
        ({"label_smoothing": 2}, ValueError, "label_smoothing is 2"),
    ],
)
def test_refusals(change, error, message):
    good = {"logits": np.zeros((1, 3, 2), np.float32), "target": np.zeros((1, 4), np.int64)}
    with pytest.raises(error, match=message):
        ts.resize_cross_entropy(**good | change)


def test_compiled_and_under_autocast(device):
    compiled = torch.compile(ts.resize_cross_entropy, fullgraph=True, dynamic=True)
    for side in (8, 11):
        logits = torch.randn(2, 5, side, side, device=device, dtype=torch.bfloat16)
        target = torch.randint(5, (2, 3 * side, 30), device=device)
        with torch.autocast(device, torch.bfloat16):
            got = with_gradient(compiled, logits, target)
        assert_close(got, with_gradient(ts.resize_cross_entropy, logits, target), rtol=0, atol=0)


@pytest.mark.gpu
def test_in_a_graph():
    logits = torch.randn(2, 6, 13, 17, device="cuda")
    target = torch.randint(6, (2, 41, 43), device="cuda")
    with_gradient(unfused, logits, target)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        got = with_gradient(ts.resize_cross_entropy, logits, target)
    logits.normal_()
    graph.replay()
    assert_close(got, with_gradient(unfused, logits, target))
