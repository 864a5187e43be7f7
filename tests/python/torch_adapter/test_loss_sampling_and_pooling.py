"""The stand-ins for the loss, sampling and pooling, beside the functions that they replace."""

import contextlib
import itertools

import pytest
import tenscale.torch as tt
import torch
import torch.nn.functional as F
import torchvision
from programs import output_of
from torch import nn
from torch.testing import assert_close


def like(x, *shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(x)


def labels(x):
    return (like(x.float(), len(x), *x.shape[2:]) * x.shape[1]).long()


def boxes(x):
    return [x.new_tensor([[0.5, 1, 6, 7], [2, 2, 3, 9]]), x.new_tensor([[1, 0, 8, 5]])]


#: Each takes (2, 8, 9, 10), and is served under its first word.
PROGRAMS = {
    "cross_entropy": lambda x: nn.CrossEntropyLoss(like(x, 8), label_smoothing=0.1)(x, labels(x)),
    "cross_entropy unreduced": lambda x: F.cross_entropy(x, labels(x), reduction="none"),
    "grid_sample": lambda x: F.grid_sample(x, 2 * like(x, 2, 5, 6, 2) - 1, align_corners=True),
    "grid_sample by itself": lambda x: F.grid_sample(
        x, x[..., :2].sin(), "bicubic", "border", False
    ),
    "roi_align": lambda x: torchvision.ops.RoIAlign(3, 0.9, 2, True)(x, boxes(x)),
    "avg_pool2d": lambda x: nn.AvgPool2d(3, 2, 1, ceil_mode=True, divisor_override=5)(x),
    "avg_pool2d in 1D": lambda x: F.avg_pool1d(x[0], 3),
    "avg_pool3d": lambda x: F.avg_pool3d(x[None].transpose(1, 2), 2, 1, 1, count_include_pad=False),
    "adaptive_avg_pool2d": lambda x: nn.AdaptiveAvgPool2d((None, 4))(x),
    "adaptive_avg_pool3d": lambda x: F.adaptive_avg_pool3d(
        x[..., None].expand(2, 8, 9, 10, 3).clone(memory_format=torch.channels_last_3d), 2
    ),
}
each_program = pytest.mark.parametrize("name", PROGRAMS)


def both_ways(function, x):
    y = function(x := x.detach().requires_grad_())
    return y, *torch.autograd.grad(y.double().sin().sum(), x)


def with_and_without(function):
    """Return whether PyTorch can do this at all. If so, it must give the same with tenscale."""
    try:
        expected = function()
    except (RuntimeError, NotImplementedError):
        return False
    # torchvision drops a tangent without a word.
    if expected is None:
        return False
    with tt.enable():
        assert_close(function(), expected)
    return True


@each_program
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_values_and_strides(name, layout, device):
    x = torch.randn(2, 8, 9, 10, dtype=torch.float64, device=device).to(memory_format=layout)
    # On a GPU, PyTorch 2.11 misplaces the gradient of padded pooling with channels last.
    expected = both_ways(PROGRAMS[name], x.cpu())
    tt.report(reset=True)
    with tt.enable():
        got = both_ways(PROGRAMS[name], x)
    assert tt.report()[name.split()[0]] == {"served": 1, "handed_back": {}}
    assert_close(got, expected, check_device=False)
    assert got[0].stride() == PROGRAMS[name](x).stride()


@pytest.mark.parametrize("dims", [2, 3])
def test_pooling_kernels_keep_the_strides_that_compiled_graphs_check(dims, device):
    aten = torch.ops.aten
    settings = ([2] * dims, [], [0] * dims, False, True, None)
    for batch, last, grad_last in itertools.product([(), (1,), (2,)], *[(False, True)] * 2):

        def tensor(length, is_last, batch=batch):
            x = torch.rand(*batch, 3, *[length] * dims, device=device)
            return x.movedim(-dims - 1, -1).contiguous().movedim(-1, -dims - 1) if is_last else x

        x, grad = tensor(6, last), tensor(3, grad_last)
        for name, arguments in {
            f"avg_pool{dims}d": (x, *settings),
            f"avg_pool{dims}d_backward": (grad, x, *settings),
            f"_adaptive_avg_pool{dims}d": (x, [3] * dims),
            f"_adaptive_avg_pool{dims}d_backward": (grad, x),
        }.items():
            expected = getattr(aten, name)(*arguments)
            with tt.enable():
                assert_close(
                    getattr(aten, name)(*arguments),
                    expected,
                    check_stride=True,
                    msg=lambda m, n=name, x=x: f"{n} {x.shape} {x.stride()}: {m}",
                )


@each_program
def test_other_derivatives_keep_working(name, device):
    x = torch.randn(2, 8, 9, 10, dtype=torch.float64, device=device)

    def scalar(x):
        return PROGRAMS[name](x).sin().sum()

    def forward_mode():
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(x, x.cos())
            return torch.autograd.forward_ad.unpack_dual(scalar(dual)).tangent

    def batched_gradients():
        y = PROGRAMS[name](leaf := x.detach().requires_grad_())
        return torch.vmap(lambda grad: torch.autograd.grad(y, leaf, grad))(like(y, 3, *y.shape))

    worked = [
        with_and_without(function)
        for function in (
            lambda: torch.autograd.functional.vhp(scalar, x, x.cos()),
            lambda: torch.func.grad(scalar)(x),
            lambda: torch.vmap(PROGRAMS[name])(torch.stack([x, -x])),
            forward_mode,
            batched_gradients,
        )
    ]
    assert any(worked)


@each_program
def test_autocast_gives_pytorchs_types(name, device):
    x = torch.randn(2, 8, 9, 10, device=device).bfloat16()
    results = []
    for switch in (contextlib.nullcontext, tt.enable):
        with switch(), torch.autocast(device, torch.bfloat16):
            results.append(PROGRAMS[name](x))
    assert_close(*results, rtol=0.02, atol=0.2)


@each_program
@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled(name, dynamic, device):
    x = torch.randn(2, 8, 9, 10, dtype=torch.float64, device=device)
    torch.compiler.reset()
    with tt.enable():
        got = both_ways(torch.compile(PROGRAMS[name], dynamic=dynamic, backend="aot_eager"), x)
    assert_close(got, both_ways(PROGRAMS[name], x))


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_pooling_by_name(dims, device):
    x = torch.randn(2, 3, *[7] * dims, dtype=torch.float64, device=device)
    tt.report(reset=True)
    for name, arguments in ((f"avg_pool{dims}d", (3, 2, 1)), (f"adaptive_avg_pool{dims}d", (3,))):
        functions = getattr(tt, name), getattr(F, name)
        results = [both_ways(lambda x, f=f, a=arguments: f(x, *a), x) for f in functions]
        assert_close(*results, check_stride=True)
        assert tt.report()[name]["served"] == 1


def test_a_global_average_stays_with_pytorch(device):
    x = torch.randn(2, 3, 7, 7, device=device)
    tt.report(reset=True)
    with tt.enable():
        assert torch.equal(F.adaptive_avg_pool2d(x, 1), x.mean((2, 3), keepdim=True))
    assert not tt.report()["adaptive_avg_pool2d"]["served"]


def test_the_loss_keeps_no_log_softmax():
    x, saved = torch.randn(2, 50, 16, 16, requires_grad=True), []
    with tt.enable(), torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        F.cross_entropy(x, labels(x))
    assert sum(t.numel() for t in saved if t.data_ptr() != x.data_ptr()) < x.numel() / 10


def test_a_label_out_of_range_raises_pytorchs_error():
    with tt.enable(), pytest.raises(IndexError, match="Target 5 is out of bounds"):
        F.cross_entropy(torch.zeros(1, 3, 2, 2), torch.full((1, 2, 2), 5))


@pytest.mark.filterwarnings("ignore")
def test_torchscript_still_compiles_them():
    x = torch.randn(2, 8, 9, 10)
    with tt.enable():
        assert_close(
            torch.jit._script.script(nn.CrossEntropyLoss())(x, labels(x)),
            F.cross_entropy(x, labels(x)),
        )
        layer = torchvision.ops.RoIAlign(3, 1.0, 2)
        assert_close(torch.jit._script.script(layer)(x, boxes(x)), layer(x, boxes(x)))
        assert_close(torch.jit._script.script(nn.AvgPool2d(2))(x), F.avg_pool2d(x, 2))


def test_torchvision_may_be_imported_later():
    output_of("""
        import sys, torch, tenscale.torch as tt
        tt.enable()
        assert "torchvision" not in sys.modules
        from torchvision.ops import roi_align
        roi_align(torch.ones(1, 1, 4, 4), torch.tensor([[0.0, 0, 0, 2, 2]]), 2)
        assert tt.report()["roi_align"]["served"] == 1
    """)
