"""PyTorch's own samples for its operators, with and without `enable()`."""

import contextlib

import pytest
import tenscale.torch as tt
import torch
from torch.testing import assert_close

pytest.importorskip("expecttest")
op_db = pytest.importorskip("torch.testing._internal.common_methods_invocations").op_db

NAMES = (
    "cross_entropy",
    "interpolate",
    "upsample",
    "max_unpool",
    "avg_pool",
    "adaptive_avg_pool",
    "grid_sample",
)
OPERATORS = [op for op in op_db if op.name.startswith(tuple(f"nn.functional.{n}" for n in NAMES))]
each_operator = pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.full_name)
#: The reasons for which samples may be handed back.
NOT_OURS = {
    "cross_entropy": {"no spatial axes, or more than three", "a target of probabilities"},
    "adaptive_avg_pool": {"a global average"},
}
pytestmark = pytest.mark.filterwarnings("ignore")


def outcome(function, sample, switch):
    """Return the result with two derivatives, or else the kind of error."""
    x = sample.input.detach().requires_grad_(
        sample.input.dtype == torch.float64 and function.supports_autograd
    )
    with switch():
        try:
            y = function(x, *sample.args, **sample.kwargs)
        except Exception as error:
            return type(error)
        if not y.requires_grad or y.numel() == 0:
            return [y]
        found = [y, *torch.autograd.grad(y.sin().sum(), x, retain_graph=True)]
        if function.supports_gradgrad:
            (first,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
            found += [first, *torch.autograd.grad(first.square().sum(), x)]
        return found


def tolerance(op, dtype):
    """PyTorch's own kernels differ this much in float32, on these values of up to 9."""
    if dtype == torch.uint8:
        return 1 if "inter-area" in op.full_name else 0
    # Its coordinates reach 1000, where a float32 is 6e-5 of a pixel.
    if dtype == torch.float32 and "grid_sample" in op.name:
        return 1e-2
    return 5e-4 if dtype == torch.float32 else 1e-6 if "inter-area" in op.full_name else 1e-9


def is_departure(op, sample):
    """These are on the page of departures."""
    if "unpool" in op.name:
        indices = sample.args[0].flatten(-int(op.name[-2]))
        return bool((indices.sort().values.diff() == 0).any())
    return False


@each_operator
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.uint8], ids=str)
def test_values_strides_and_derivatives(op, dtype, device):
    tt.report(reset=True)
    samples = op.reference_inputs(device, dtype) if op.supports_dtype(dtype, device) else []
    for sample in samples:
        if is_departure(op, sample):
            continue
        expected = outcome(op, sample, contextlib.nullcontext)
        got = outcome(op, sample, tt.enable)
        if isinstance(expected, type):
            assert got is expected
        else:
            assert got[0].stride() == expected[0].stride()
            assert_close(got, expected, rtol=0, atol=tolerance(op, dtype))
    reasons = {reason for counts in tt.report().values() for reason in counts["handed_back"]}
    assert reasons <= NOT_OURS.get(op.name.removeprefix("nn.functional.").rstrip("123d"), set())


@each_operator
def test_errors(op, device):
    for case in op.error_inputs(device) if op.error_inputs_func else []:
        sample = case.sample_input
        with tt.enable(), pytest.raises(case.error_type, match=case.error_regex):
            op(sample.input, *sample.args, **sample.kwargs)


@each_operator
def test_compiled(op, device):
    samples = [s for s in op.sample_inputs(device, torch.float32) if not is_departure(op, s)]
    samples = samples[:: max(1, len(samples) // 6)]

    def all_samples(inputs):
        return [op.op(x, *s.args, **s.kwargs) for x, s in zip(inputs, samples, strict=True)]

    inputs = [sample.input for sample in samples]
    torch.compiler.reset()
    tt.report(reset=True)
    with tt.enable():
        got = torch.compile(all_samples, fullgraph=True)(inputs)
    # The compiler makes its own code for pooling, and many samples of the loss are not ours.
    if not any(name in op.name for name in NOT_OURS.keys() | {"avg_pool"}):
        assert sum(counts["served"] for counts in tt.report().values()) == len(samples)
    # On a GPU, PyTorch 2.11's compiler gives empty results other strides than its eager mode.
    for one, expected in zip(got, all_samples(inputs), strict=True):
        assert_close(one, expected, check_stride=device == "cpu" or expected.numel() > 0)
