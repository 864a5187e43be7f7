"""tenscale.torch as a stand-in for PyTorch's functions."""

import inspect
import io
import itertools

import pytest
import tenscale as ts
import tenscale.torch as tt
import torch
import torch.nn.functional as F
from tenscale._arrays.run import runs as counted
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import interpolate as imported_earlier
from torch.testing import assert_close

MODES = [
    ("nearest", 1),
    ("nearest", 2),
    ("nearest-exact", 3),
    ("area", 1),
    ("area", 2),
    ("area", 3),
    ("linear", 1),
    ("bilinear", 2),
    ("bicubic", 2),
    ("trilinear", 3),
]


def runs_of(call):
    before = counted.total()
    result = call()
    return counted.total() - before, result


def pooled(x, count=2, **window):
    return getattr(F, f"max_pool{count}d")(x, return_indices=True, **(window or {"kernel_size": 2}))


@pytest.mark.parametrize(("mode", "count"), MODES)
def test_values_gradients_and_memory_formats(device, mode, count):
    torch.manual_seed(0)
    targets = [
        {"size": 9},
        {"size": [4, 11, 6][:count]},
        {"scale_factor": 1.7},
        {"scale_factor": (0.6, 3, 1.5)[:count], "recompute_scale_factor": True},
        {"size": [torch.tensor(3)] * count},
    ]
    for target, channels, layout in itertools.product(targets, (1, 4), ("first", "last", "sliced")):
        x = torch.rand(2, *[7, 5, 8][:count], channels, device=device).movedim(-1, 1)
        x = {"first": x.contiguous(), "last": x, "sliced": x[..., 1:]}[layout].requires_grad_()
        runs, got = runs_of(lambda: tt.interpolate(x, mode=mode, **target))  # noqa: B023
        expected = F.interpolate(x, mode=mode, **target)
        assert runs == 1
        assert_close(got, expected, check_stride=channels > 1)
        grad = torch.rand_like(expected)
        assert_close(torch.autograd.grad(got, x, grad), torch.autograd.grad(expected, x, grad))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("leading", [(3,), (2, 3)])
def test_unpooling_matches(device, count, leading):
    window = {"kernel_size": 3, "stride": 2, "padding": 1}
    image = torch.rand(*leading, *[8] * count, device=device)
    for layout in (image, image.movedim(-count - 1, -1).contiguous().movedim(-1, -count - 1)):
        x, indices = pooled(layout, count, **window)
        arguments = {"input": x.requires_grad_(), "output_size": [8] * count, **window}
        expected = getattr(F, f"max_unpool{count}d")(indices=indices, **arguments)
        got = getattr(tt, f"max_unpool{count}d")(indices=indices.int(), **arguments)
        assert_close(got, expected, check_stride=True)
        assert_close(torch.autograd.grad(got, x, image), torch.autograd.grad(expected, x, image))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(2, 64, 40, 48), (3, 5, 91, 77), (1, 700, 6, 8), (9, 3, 2, 2)])
def test_unpooling_with_channels_last(device, shape, dtype):
    image = torch.rand(shape, device=device).to(dtype, memory_format=torch.channels_last)
    x, indices = pooled(image)
    got, expected = (m.max_unpool2d(x, indices, 2, output_size=shape) for m in (tt, F))
    assert_close(got, expected, rtol=0, atol=0, check_stride=True)


def test_unpooling_matches_when_it_outgrows_the_cache(device):
    image = torch.rand(2, 3, 900, 1002, device=device)
    x, indices = pooled(image, 2, kernel_size=2)
    x.requires_grad_()
    got, expected = (module.max_unpool2d(x, indices, 2) for module in (tt, F))
    assert torch.equal(got, expected)
    assert torch.equal(*(torch.autograd.grad(y, x, image)[0] for y in (got, expected)))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"size": 4, "scale_factor": 2},
        {"size": 0},
        {"size": (4.0, 4.0)},
        {"size": (4, 4, 4)},
        {"scale_factor": -1.0},
        {"scale_factor": 0.01},
        {"size": 4, "mode": "linear"},
        {"size": 4, "mode": "sinc"},
        {"size": 4, "align_corners": False},
        {"size": 4, "antialias": True},
        {"size": 4, "recompute_scale_factor": True},
    ],
    ids=str,
)
def test_errors_are_pytorchs(arguments):
    x = torch.rand(1, 2, 6, 6)
    tt.interpolate(x, (4, 4))
    with pytest.raises(Exception) as theirs:
        F.interpolate(x, **arguments)
    with pytest.raises(theirs.type):
        tt.interpolate(x, **arguments)


def test_a_bad_index_on_the_cpu_is_a_runtime_error():
    x, indices = pooled(torch.rand(1, 1, 4, 4))
    with pytest.raises(RuntimeError, match="invalid max index"):
        tt.max_unpool2d(x, indices + 16, 2)
    with pytest.raises(ValueError, match="invalid output_size"):
        tt.max_unpool2d(x, indices, 2, output_size=(9, 9))


def test_it_takes_what_pytorch_refuses(device):
    x = torch.rand(1, 2, 9, 9, 9, device=device)
    expected = ts.resize(x, (4, 4, 4), "torch.trilinear,antialias")
    assert_close(tt.interpolate(x.half(), 4, mode="trilinear", antialias=True), expected.half())
    assert tt.interpolate(x[0, :, 0], 4, mode="linear", antialias=True).shape == (2, 9, 4)
    for mask in (x > 0.5, (x * 2**60).long()):
        assert torch.equal(tt.interpolate(mask, scale_factor=2)[..., ::2, ::2, 1::2], mask)
    image = (x[0] * 255).byte()
    assert torch.equal(
        tt.interpolate(image, 5, mode="bicubic").cpu(),
        F.interpolate(image.cpu(), 5, mode="bicubic"),
    )


def test_enable_reaches_every_spelling_and_disable_restores_everything():
    x, indices = pooled(torch.rand(1, 2, 8, 8))
    calls = [
        lambda: F.interpolate(x, 9),
        lambda: imported_earlier(x, 9, mode="area"),
        lambda: nn.UpsamplingBilinear2d(9)(x),
        lambda: nn.MaxUnpool2d(2)(x, indices),
    ]
    before = (F.interpolate.__code__, dict(vars(F.interpolate)))
    signature = inspect.signature(F.interpolate)
    with tt.enable():
        with tt.enable():
            assert inspect.signature(F.interpolate) == signature
        assert [runs_of(call)[0] for call in calls] == [1] * 4
    assert [runs_of(call)[0] for call in calls] == [0] * 4
    tt.enable()
    tt.disable()
    assert before == (F.interpolate.__code__, dict(vars(F.interpolate)))


class Both(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.unpool = nn.Upsample(scale_factor=1.5, mode="bilinear"), nn.MaxUnpool2d(2)
        self.pool = nn.MaxPool2d(2, return_indices=True)

    def forward(self, x):
        values, indices = self.pool(self.up(x))
        return F.interpolate(self.unpool(values, indices), x.shape[2:], mode="bicubic")


@pytest.mark.filterwarnings("ignore")
def test_what_is_not_served_goes_to_pytorch():
    x = torch.rand(1, 2, 8, 8)
    expected = Both()(x)
    converters = [lambda model: torch.export.export(model, (x,)).module()]
    if hasattr(torch.jit, "trace"):
        converters.append(lambda model: torch.jit.trace(model, x))
    with tt.enable():
        for convert in converters:
            runs, got = runs_of(lambda converted=convert(Both()): converted(x))  # noqa: B008
            assert runs == 0
            assert_close(got, expected)
        # PyTorch cannot script its own unpooling module.
        scripted = torch.jit._script.script(Both().up)
        assert runs_of(lambda: scripted(x).shape) == (0, (1, 2, 12, 12))
        quantized = torch.quantize_per_tensor(x, 0.1, 0, torch.quint8)
        assert F.interpolate(quantized, 4).is_quantized
        assert "interpolate" in torch.fx.symbolic_trace(nn.Upsample(4)).code


@pytest.mark.filterwarnings("ignore")
def test_onnx_export_sees_pytorchs_operator():
    onnx = pytest.importorskip("onnx")
    file = io.BytesIO()
    with tt.enable():
        torch.onnx.export(
            nn.Upsample(9, mode="bilinear"), torch.rand(1, 2, 8, 8), file, dynamo=False
        )
    assert "Resize" in [node.op_type for node in onnx.load_from_string(file.getvalue()).graph.node]


def test_subclasses_default_devices_and_meta_tensors():
    class Tagged(torch.Tensor):
        pass

    with tt.enable():
        runs, y = runs_of(lambda: F.interpolate(torch.rand(1, 1, 4, 4).as_subclass(Tagged), 8))
        assert (runs, type(y)) == (1, Tagged)
        with torch.device("cpu"):
            assert runs_of(lambda: Both()(torch.rand(1, 1, 4, 4)))[0] == 3
        x = torch.empty(2, 3, 8, 8, device="meta", requires_grad=True)
        Both()(x).sum().backward()
        assert x.grad.shape == x.shape


def differentiable(device):
    x = torch.rand(1, 2, 5, 4, dtype=torch.float64, device=device, requires_grad=True)
    indices = torch.randperm(80, device=device)[:40].view(x.shape)
    return x, [
        lambda x: tt.interpolate(x, scale_factor=(1.7, 0.6), mode="bicubic"),
        lambda x: tt.interpolate(x, 3, mode="bilinear", antialias=True),
        lambda x: tt.max_unpool2d(x, indices, 2),
        lambda x: ts.resize(x, (3, 7), "pillow.bicubic", box=[(0.5, 4), (0, 4)]),
        lambda x: ts.max_unpool(x, indices, (10, 8)),
    ]


def test_first_and_second_derivatives_in_both_modes(device):
    x, functions = differentiable(device)
    for function in functions:
        assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)
        assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True)


@pytest.mark.parametrize("tracked", [False, True])
def test_a_scale_must_give_the_gradients_size(tracked):
    grad = torch.ones(8, requires_grad=tracked)
    assert ts.resize_backward(grad, 4, "torch.nearest", scale=2.2).tolist() == [3, 2, 2, 1]
    with pytest.raises(ValueError, match=r"turns shape \(4,?\) into \(12,?\), not \(8,?\)"):
        ts.resize_backward(grad, 4, "torch.nearest", scale=3)


def test_a_nan_at_a_skipped_index_stays_out_of_the_second_derivative():
    grad = torch.ones(3, requires_grad=True)
    gathered = ts.max_unpool_backward(grad, torch.tensor([1, 7]), axes=0, check=False)
    gathered.backward(torch.tensor([1, torch.nan]))
    assert grad.grad.tolist() == [0, 1, 0]


def test_unpool_names_the_argument_that_a_gradient_cannot_take():
    x, indices = torch.ones(3, requires_grad=True), torch.arange(3)
    with pytest.raises(TypeError, match="indices is a ndarray"):
        ts.max_unpool(x, indices.numpy(), 5)
    with pytest.raises(ValueError, match=r"^the input requires a gradient"):
        ts.max_unpool_backward(x, indices, axes=0, out=torch.empty(3))


def test_torch_func(device):
    x, functions = differentiable(device)
    x, batch = x.detach(), torch.rand(3, *x.shape, dtype=x.dtype, device=device)
    for function in functions:
        assert_close(torch.func.jvp(function, (x,), (batch[0],))[1], function(batch[0]))
        assert_close(
            torch.vmap(function, 2)(batch.movedim(0, 2)), torch.stack([*map(function, batch)])
        )
        assert_close(torch.func.jacrev(function)(x), torch.func.jacfwd(function)(x))
        loss = lambda x: function(x).square().sum()  # noqa: B023, E731
        leaf = batch[1].clone().requires_grad_()
        assert_close(
            torch.vmap(torch.func.grad(loss))(batch)[1], torch.autograd.grad(loss(leaf), leaf)[0]
        )


def test_opcheck(device):
    x, indices = pooled(torch.rand(2, 3, 8, 8, device=device))
    x.requires_grad_()
    graph = make_fx(lambda x: ts.max_unpool(ts.resize(x, (4, 4)), indices, (8, 8)))(x).graph
    nodes = [node for node in graph.nodes if "tenscale" in str(node.target)]
    for node, tensors in zip(nodes, [(x,), (x, indices)], strict=True):
        torch.library.opcheck(node.target, (*tensors, *node.args[len(tensors) :]))


@pytest.mark.parametrize(("mode", "count"), MODES)
def test_autocast_gives_pytorchs_type(device, mode, count):
    x = torch.rand(1, 2, *[4] * count, device=device, dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast(device, torch.bfloat16):
        got, expected = (f(x, 6, mode=mode) for f in (tt.interpolate, F.interpolate))
        pair = pooled(x, count)
        assert (
            getattr(tt, f"max_unpool{count}d")(*pair, 2).dtype
            == getattr(F, f"max_unpool{count}d")(*pair, 2).dtype
        )
    assert_close(got, expected, atol=0.02, rtol=0)
    assert torch.autograd.grad(got.sum(), x)[0].dtype == x.dtype


@pytest.mark.parametrize("by_name", [False, True])
def test_compiling_once_for_all_shapes(device, by_name):
    def named(x):
        values, indices = pooled(tt.interpolate(x, scale_factor=1.5, mode="bilinear"))
        return tt.interpolate(tt.max_unpool2d(values, indices, 2), x.shape[2:], mode="bicubic")

    torch.compiler.reset()
    compiled = torch.compile(named if by_name else Both(), fullgraph=True, dynamic=True)
    for shape, stance in (((2, 3, 12, 16), "default"), ((4, 3, 20, 28), "fail_on_recompile")):
        x = torch.rand(shape, device=device, requires_grad=True)
        with tt.disable() if by_name else tt.enable(), torch.compiler.set_stance(stance):
            runs, grad = runs_of(lambda: torch.autograd.grad(compiled(x).square().sum(), x))  # noqa: B023
        assert runs == 6
        assert_close(grad, torch.autograd.grad(Both()(x).square().sum(), x), atol=1e-4, rtol=0)


def test_data_loader_workers_after_the_parent_has_used_threads():
    images = torch.rand(4, 1, 3, 300, 300)
    expected = [tt.interpolate(image, 500, mode="bicubic") for image in images]
    loader = torch.utils.data.DataLoader(
        images,
        None,
        num_workers=2,
        timeout=60,
        multiprocessing_context="fork",
        collate_fn=lambda image: tt.interpolate(image, 500, mode="bicubic"),
    )
    assert all(map(torch.equal, loader, expected))


def test_two_training_runs_end_with_the_same_weights(device):
    def train():
        torch.manual_seed(0)
        model = nn.Sequential(
            nn.Conv2d(3, 8, 3),
            nn.Upsample(scale_factor=3.3, mode="bilinear"),
            nn.Conv2d(8, 8, 3),
            nn.Upsample(scale_factor=2, mode="bicubic"),
        ).to(device)
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(8):
            optimizer.zero_grad()
            model(torch.rand(4, 3, 32, 32, device=device)).sin().mean().backward()
            optimizer.step()
        return list(model.parameters())

    torch.use_deterministic_algorithms(True)
    try:
        with tt.enable():
            runs, first = runs_of(train)
            assert runs == 32
            assert all(map(torch.equal, first, train()))
    finally:
        torch.use_deterministic_algorithms(False)
