"""tenscale's own functions in PyTorch's graphs and derivatives."""

import numpy as np
import pytest
import tenscale as ts
import torch
from programs import output_of
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

CROP = "onnx.linear,coordinate_transformation_mode=tf_crop_and_resize,extrapolation_value=9"


class Everything(torch.nn.Module):
    def forward(self, x):
        indices = (x * 0).long() + torch.arange(x.shape[-1], device=x.device)
        return (
            ts.resize(x, (9, 4), "cubic", antialias=False),
            ts.resize(x, scale=2, axes=(2, 3), dtype=torch.float64),
            ts.resize(x, (3, 3), out=x.new_empty(*x.shape[:2], 3, 3)),
            ts.resize_backward(x, (3, 2)),
            ts.resize_argmax(x, (7, 7)),
            ts.resize_threshold(x, (7, 7), threshold=0.5),
            ts.resize_labels((x * 3).int(), (7, 7)),
            ts.max_unpool(x, indices, 20, axes=-1),
            ts.max_unpool_backward(x, indices, axes=-1),
            ts.resize_window(x[..., :2], 2, 4, slice(0, 4), axes=-1),
            ts.onnx.resize(x, sizes=[4], axes=[2], mode="linear"),
            ts.ops.interpolate(x, out_h=3, out_w=9),
        )


TRACERS = {
    "compile": lambda model, x: torch.compile(model, fullgraph=True),
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "strict export": lambda model, x: torch.export.export(model, (x,), strict=True).module(),
    "make_fx": lambda model, x: make_fx(model)(x),
    "symbolic make_fx": lambda model, x: make_fx(model, tracing_mode="symbolic")(x),
    "functionalize": lambda model, x: torch.func.functionalize(model),
}
if hasattr(torch.jit, "trace"):
    TRACERS["jit"] = torch.jit.trace


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tracer", TRACERS)
def test_every_function_traces(device, tracer):
    example, x = torch.rand(2, 2, 3, 5, 6, device=device)
    assert_close(TRACERS[tracer](Everything(), example)(x), Everything()(x), rtol=0, atol=0)


def test_lengths_stay_dynamic_and_gradients_flow(device):
    def function(x):
        return ts.resize(ts.resize(x, scale=(2, 3)).sin(), x.shape[2:], "cubic").sum()

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape, stance in (((2, 3, 5, 7), "default"), ((4, 6, 9, 8), "fail_on_recompile")):
        x = torch.rand(shape, device=device, requires_grad=True)
        with torch.compiler.set_stance(stance):
            assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(function(x), x))


def test_a_scale_that_is_not_whole_gives_each_length_its_own_size():
    torch.compiler.reset()
    compiled = torch.compile(lambda x: ts.resize(x, scale=1.5), dynamic=True, backend="aot_eager")
    assert [len(compiled(torch.ones(n))) for n in (4, 7, 10)] == [6, 11, 15]


def test_the_first_call_of_a_program_may_be_compiled():
    code = """
        import torch, tenscale as ts
        double = torch.compile(lambda x: ts.resize(x, 4), fullgraph=True, backend="aot_eager")
        print(double(torch.tensor([0.0, 4.0])).tolist())
    """
    assert output_of(code) == "[0.0, 1.0, 3.0, 4.0]"


def test_what_cannot_be_in_a_graph_runs_outside_it_or_refuses():
    def function(image):
        small = ts.resize(np.arange(4.0), 2, "area")
        return ts.preprocess([image + 1], (4, 4)) + float(small[0])

    image = torch.randint(0, 200, (8, 8, 3), dtype=torch.uint8)
    assert_close(torch.compile(function, backend="eager")(image), function(image))
    with pytest.raises(TypeError, match="outside the graph"):
        make_fx(function)(image)
    with pytest.raises(TypeError, match="needs its values"):
        make_fx(lambda x: ts.identify(x, x))(torch.ones(4))


def test_a_constant_outside_the_crop_has_no_derivative(device):
    def crop(x):
        return ts.resize(x, 6, CROP, box=[(-2, 6)])

    x = torch.rand(4, dtype=torch.float64, device=device, requires_grad=True)
    assert crop(x)[0] == 9
    assert not torch.func.jvp(crop, (x,), (torch.zeros_like(x),))[1].any()
    assert torch.autograd.gradcheck(crop, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(crop, x, check_fwd_over_rev=True)


def test_a_tangent_is_carried_or_refused():
    x, tangent = torch.rand(2, 1, 1, 4, 4)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, tangent)
        for function in (
            lambda x: ts.onnx.resize(x, sizes=[1, 1, 3, 7], mode="cubic"),
            lambda x: ts.ops.interpolate(x, out_h=3, out_w=7),
            lambda x: ts.ops.interpolate_grad(x, (1, 1, 2, 3), out_h=4, out_w=4),
        ):
            assert_close(forward_ad.unpack_dual(function(dual)).tangent, function(tangent))
        for refused in (
            lambda: ts.resize(dual, (4, 4), out=torch.empty_like(x)),
            lambda: ts.resize(tangent, (4, 4), out=dual),
            lambda: ts.resize_window(dual, 4, 4, slice(0, 4), axes=-1),
        ):
            with pytest.raises(ValueError, match="requires a gradient"):
                refused()


def test_negated_and_unaligned_views():
    z = torch.complex(torch.zeros(2), torch.tensor([0.0, 4.0]))
    assert ts.resize(z.conj().imag, 4).tolist() == [0, -1, -3, -4]
    with pytest.raises(ValueError, match="negated view"):
        ts.resize(torch.ones(4), 2, out=z.conj().imag)
    odd = torch.frombuffer(bytearray(9), dtype=torch.float32, offset=1)
    assert ts.resize(odd, 4).tolist() == [0] * 4
