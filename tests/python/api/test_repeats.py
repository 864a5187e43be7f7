"""A repeated call skips reading its arguments, and must still behave like a first one."""

import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_array_equal
from tenscale._api import repeats, resize
from tenscale._arrays.run import _kept


@pytest.fixture
def x(rng):
    return rng.random((2, 5, 6, 7), np.float32)


def test_a_repeated_call_reads_no_arguments_and_uses_the_new_data(x, device, monkeypatch):
    first, second = torch.from_numpy(x).to(device), torch.from_numpy(x + 1).to(device)
    calls = [
        lambda a: ts.resize(a, (9, 4), "cubic", antialias=False),
        lambda a: ts.resize(a, scale=1.5, axes=range(2, 4), dtype=torch.float16),
        lambda a: ts.resize(a, a.shape[:2], out=a.new_empty(2, 5, 2, 5)),
        lambda a: ts.resize_backward(a, [3, 9]),
    ]
    expected = [call(second) for call in calls]
    earlier = [call(first) for call in calls]
    monkeypatch.delattr(resize, "per_axis")
    for call, wanted, other in zip(calls, expected, earlier, strict=True):
        result = call(second)
        assert torch.equal(result, wanted)
        assert result.stride() == wanted.stride()
        assert not torch.equal(result, other)


def test_calls_that_differ_in_anything_are_told_apart(x):
    calls = [
        lambda: ts.resize(x, (6, 9)),
        lambda: ts.resize_backward(x, (6, 9)),
        lambda: ts.resize(x, (6, 9), axes=(1, 2)),
        lambda: ts.resize(x, (6, 9), align_corners=True),
        lambda: ts.resize(x, (6, 9), box=[(0, 6), (1, 5)]),
        lambda: ts.resize(x, (6, 9), box=[(0, 6), (1, 6)]),
        lambda: ts.resize(x, (6, 9), dtype="float64"),
        lambda: ts.resize(x[..., ::-1], (6, 9)),
        lambda: ts.resize(x.view(np.int32), (6, 9)),
        lambda: ts.resize(x, np.array([6, 8])),
        lambda: ts.resize(x, (6, 9), out=np.empty((2, 5, 6, 9), np.float32)),
        lambda: ts.resize(x, (6, 9), out=np.empty((2, 5, 6, 9), np.float32, order="F")),
    ]
    alone = []
    for call in calls:
        _kept.clear()
        alone.append(call())
    for call, expected in zip(calls * 2, alone * 2, strict=True):
        assert_array_equal(call(), expected, strict=True)


def test_a_repeated_call_still_refuses(x):
    out = ts.resize(x, (6, 7), out=np.empty_like(x))
    ts.resize(x, (6, 1))
    for size in [(6.0, 1), (6, True)]:
        with pytest.raises(TypeError, match="needs integers"):
            ts.resize(x, size)
    with pytest.raises(ValueError, match="overlap"):
        ts.resize(x, (6, 7), out=x)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ts.resize(x, (6, 7), out=out)

    tensor, out = torch.from_numpy(x), torch.empty(x.shape)
    ts.resize(tensor, (6, 7), out=out)
    assert not ts.resize(tensor, (6, 7)).requires_grad
    assert ts.resize(tensor.requires_grad_(), (6, 7)).requires_grad
    with pytest.raises(ValueError, match="requires a gradient"):
        ts.resize(tensor, (6, 7), out=out)


def test_few_calls_are_kept():
    read = []
    cached = repeats.remembered(lambda n: read.append(n) or [n])
    for n in (0, 0, *range(1, 2000), 0):
        assert cached(n) == [n]
    assert read.count(0) == 2
