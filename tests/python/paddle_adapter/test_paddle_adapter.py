"""tenscale.paddle as a stand-in for Paddle's functions, on the CPU."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_allclose
from tenscale._arrays.library import library_named
from tenscale._arrays.run import runs

paddle = pytest.importorskip("paddle")
tp = pytest.importorskip("tenscale.paddle")
F = paddle.nn.functional


def with_gradient(function, x):
    leaf = paddle.to_tensor(x, stop_gradient=False)
    y = function(leaf)
    y.sin().sum().backward()
    return y.numpy(), leaf.grad.numpy()


def assert_same(ours, theirs, x):
    before = runs.total()
    for got, expected in zip(with_gradient(ours, x), with_gradient(theirs, x), strict=True):
        assert_allclose(got, expected, atol=2e-5, strict=True)
    assert runs.total() == before + 2


@pytest.mark.parametrize(
    ("mode", "count"),
    [
        ("nearest", 2),
        ("nearest", 3),
        ("linear", 1),
        ("bilinear", 2),
        ("bicubic", 2),
        ("trilinear", 3),
    ],
)
def test_interpolate_forward_and_backward(rng, mode, count):
    size = [9, 4, 11][:count]
    targets = [
        {"size": size},
        {"size": paddle.to_tensor(size)},
        {"size": [paddle.to_tensor([n]) for n in size]},
        {"scale_factor": 1.7},
        {"scale_factor": [2, 0.6, 1.3][:count]},
        {"scale_factor": paddle.to_tensor([1.5] * count)},
    ]
    options = [
        {},
        {"align_mode": 1},
        {"align_corners": mode != "nearest"},
        {"antialias": mode in ("bilinear", "bicubic")},
    ]
    formats = [None, f"N{'DHW'[-count:]}C"]
    for target, option, data_format in itertools.product(targets, options, formats):
        how = {"mode": mode, "data_format": data_format, **target, **option}
        x = rng.random((2, *rng.integers(4, 8, count + 1)), np.float32)
        assert_same(
            lambda x, how=how: tp.interpolate(x, **how),
            lambda x, how=how: F.interpolate(x, **how),
            x,
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda f, x: f.interpolate(x, None, 1.7, "bilinear", False, True, True),
        lambda f, x: f.interpolate(input=x, size=[3, 4], mode="AREA"),
        lambda f, x: f.upsample(x, [3, 9], None, "bilinear", False, 1),
    ],
)
def test_other_forms(rng, call):
    assert_same(lambda x: call(tp, x), lambda x: call(F, x), rng.random((2, 3, 7, 5), np.float32))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_unpooling(rng, count):
    image = paddle.to_tensor(rng.random((2, 3, *[7] * count), np.float32))
    x, indices = getattr(F, f"max_pool{count}d")(image, 2, return_mask=True)
    ours, theirs = (getattr(module, f"max_unpool{count}d") for module in (tp, F))
    how = {"indices": indices, "kernel_size": 2, "output_size": list(image.shape)}
    assert_same(lambda x: ours(x, **how), lambda x: theirs(x, **how), x.numpy())
    with pytest.raises(ValueError, match="indices holds"):
        ours(x, indices + 1000, 2)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"size": [4]},
        {"size": [0, 4]},
        {"scale_factor": -1},
        {"size": [4, 4], "align_corners": True},
        {"size": [4, 4], "mode": "linear"},
        {"size": [4, 4], "data_format": "HWNC"},
    ],
    ids=str,
)
def test_errors_are_paddles(arguments):
    x = paddle.ones([1, 1, 4, 4])
    with pytest.raises(Exception) as theirs:
        F.interpolate(x, **arguments)
    with pytest.raises(theirs.type):
        tp.interpolate(x, **arguments)


class Model(paddle.nn.Layer):
    def __init__(self, convolution=None):
        super().__init__()
        self.convolution = convolution or paddle.nn.Conv2D(3, 4, 3, padding=1)
        self.up, self.unpool = (
            paddle.nn.Upsample(scale_factor=2, mode="bicubic"),
            paddle.nn.MaxUnPool2D(2),
        )

    def forward(self, x):
        return F.upsample(
            self.up(self.unpool(*F.max_pool2d(self.convolution(x), 2, return_mask=True))), [9, 9]
        )


def test_a_model_is_unchanged_and_a_static_graph_goes_to_paddle(rng):
    model, x = Model(), rng.random((2, 3, 8, 8), np.float32)
    expected = with_gradient(model, x)
    before = runs.total()
    with tp.enable():
        got = with_gradient(model, x)
        assert runs.total() == before + 6
        static = paddle.jit.to_static(Model(model.convolution), full_graph=True)(
            paddle.to_tensor(x)
        )
    with_gradient(model, x)
    assert runs.total() == before + 6
    for a, b in zip((*got, static.numpy()), (*expected, expected[0]), strict=True):
        assert_allclose(a, b, atol=2e-5)


def test_resize_is_differentiable(rng):
    y, grad = with_gradient(lambda x: ts.resize(x, (3, 9), "pillow.lanczos"), rng.random((5, 6)))
    assert_allclose(grad, ts.resize_backward(np.cos(y), (5, 6), "pillow.lanczos"))


def test_a_tensor_changed_before_backward_is_paddles_error():
    weight, out = paddle.ones([4], dtype="float32"), paddle.ones([4], dtype="float32")
    weight.stop_gradient = False
    product = (weight * out).sum()
    ts.resize(paddle.to_tensor([5.0, 6.0]), 4, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()

    indices = paddle.to_tensor([0, 2, 4, 6])
    unpooled = ts.max_unpool(weight, indices, 8).sum()
    indices.add_(paddle.to_tensor(1))
    with pytest.raises(OSError, match="modified by an inplace operation"):
        unpooled.backward()


def test_the_stream_of_a_gpu_is_asked_for_with_the_place_that_paddle_takes(monkeypatch):
    """Paddle's own Python runs. Only what its build for the CPU lacks is made up."""

    class Place:
        def __init__(self, gpu):
            self.get_device_id = lambda: gpu

    class Stream(SimpleNamespace):
        pass

    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: True)
    monkeypatch.setattr(paddle, "CUDAPlace", Place)
    core = paddle.base.core
    monkeypatch.setattr(core, "CUDAStream", Stream)
    monkeypatch.setattr(
        core, "_get_current_stream", lambda gpu: Stream(cuda_stream=100 + gpu, place=Place(gpu))
    )
    assert library_named("paddle").stream(3) == 103


def test_the_report_counts_what_was_served_and_handed_back():
    tp.report(reset=True)
    with tp.enable():
        F.interpolate(paddle.ones([1, 1, 4, 4]), [8, 8])
        with pytest.raises(ValueError, match="size"):
            F.interpolate(paddle.ones([1, 1, 4, 4]))
    assert tp.report()["interpolate"] == {
        "served": 1,
        "handed_back": {"arguments that tenscale does not take": 1},
    }


def test_the_loss_sampling_and_pooling_have_gradients(rng):
    values, points = rng.standard_normal((2, 3, 6, 7)), rng.uniform(-1, 1, (2, 4, 5, 2))
    boxes, target = np.array([[1.0, 0.5, 1, 5, 4]]), rng.integers(0, 3, (2, 13, 11))
    jobs = {
        ts.resize_cross_entropy: (
            [target],
            lambda g: ts.resize_cross_entropy_backward(g, values, target),
        ),
        ts.grid_sample: ([points], lambda g: ts.grid_sample_backward(g, values, points)[0]),
        ts.roi_align: ([boxes, 2], lambda g: ts.roi_align_backward(g, boxes, values.shape)),
        ts.avg_pool: ([(2, 2)], lambda g: ts.avg_pool_backward(g, (6, 7), 2, axes=(2, 3))),
    }
    for function, (arguments, backward) in jobs.items():
        x = paddle.to_tensor(values, stop_gradient=False)
        y = function(
            x, *(paddle.to_tensor(a) if isinstance(a, np.ndarray) else a for a in arguments)
        )
        y.sum().backward()
        np.testing.assert_array_equal(x.grad.numpy(), backward(np.ones(y.shape)))


def test_only_the_grid_may_need_a_gradient(rng):
    x = paddle.to_tensor(rng.standard_normal((2, 3, 6, 7)))
    grid = paddle.to_tensor(rng.uniform(-1, 1, (2, 4, 5, 2)), stop_gradient=False)
    (got,) = paddle.grad(ts.grid_sample(x, grid).sum(), grid)
    _, expected = ts.grid_sample_backward(np.ones((2, 3, 4, 5)), x.numpy(), grid.numpy())
    np.testing.assert_array_equal(got.numpy(), expected)
    with pytest.raises(OSError, match="no derivative of its own"):
        paddle.grad(ts.grid_sample(x, grid).sum(), grid, create_graph=True)
