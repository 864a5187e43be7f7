"""A call that recurs takes a shortcut, which must notice whatever changes between calls."""

import pytest
import tenscale.torch as tt
import torch
import torch.nn.functional as F
from tenscale.torch import _drop_in
from torch.testing import assert_close


def warm_up(function, *arguments, **keywords):
    for _ in range(3):
        function(*arguments, **keywords)


def test_the_shortcut_is_taken_and_counted(device, monkeypatch):
    logits, other = torch.rand(2, 2, 5, 6, 7, device=device)
    target = torch.randint(5, (2, 6, 7), device=device)
    leaf = other.clone().requires_grad_()
    warm_up(tt.cross_entropy, logits, target)
    warm_up(tt.cross_entropy, logits.clone().requires_grad_(), target)
    tt.report(reset=True)
    monkeypatch.setattr(_drop_in, "obstacle", lambda *_: pytest.fail("it went the long way"))
    assert_close(tt.cross_entropy(other, target), F.cross_entropy(other, target))
    assert_close(*(torch.autograd.grad(m.cross_entropy(leaf, target), leaf) for m in (tt, F)))
    assert tt.report()["cross_entropy"] == {"served": 2, "handed_back": {}}


def test_a_call_that_is_handed_back_is_counted_each_time():
    logits, target = torch.rand(4, 5), torch.arange(4)
    tt.report(reset=True)
    warm_up(tt.cross_entropy, logits, target)
    assert torch.equal(tt.cross_entropy(logits, target), F.cross_entropy(logits, target))
    assert tt.report()["cross_entropy"]["handed_back"] == {"no spatial axes, or more than three": 4}


def unaligned(x):
    storage = torch.UntypedStorage.from_buffer(bytes(x.nbytes + 4), dtype=torch.uint8)[1:-3]
    return torch.empty(0).set_(storage, 0, x.shape).copy_(x)


@pytest.mark.parametrize(
    "change",
    [
        torch.Tensor.double,
        lambda x: x.mT,
        lambda x: x[:1],
        torch._neg_view,
        unaligned,
        torch.nn.Parameter,
        lambda x: x.to("meta"),
    ],
)
def test_another_kind_of_tensor(change):
    x = torch.rand(2, 3, 6, 6)
    warm_up(tt.interpolate, x, 9)
    for _ in range(4):
        got, expected = (module.interpolate(change(x), 9) for module in (tt, F))
        assert_close(got, expected, check_stride=True)
        assert got.requires_grad == expected.requires_grad


def test_other_arguments():
    x, size = torch.rand(1, 2, 6, 6), torch.tensor(4)
    for settings in ({"size": 2}, {"scale_factor": 2}, {"size": [2, 3]}, {"size": [3, 2]}):
        warm_up(tt.interpolate, x, **settings)
        assert_close(tt.interpolate(x, **settings), F.interpolate(x, **settings))
    with pytest.raises(TypeError):
        tt.interpolate(x, size=[2.0, 3.0])
    warm_up(tt.interpolate, x, size)
    assert tt.interpolate(x, size + 1).shape == (1, 2, 5, 5)


def test_a_tensor_that_was_given_twice():
    x, grid = torch.rand(2, 1, 3, 3, 2)
    warm_up(tt.grid_sample, x, x, align_corners=True)
    assert_close(*(module.grid_sample(x, grid, align_corners=True) for module in (tt, F)))


def test_other_modes(device):
    x = torch.rand(1, 2, 6, 6, device=device, dtype=torch.bfloat16, requires_grad=True)
    target = torch.randint(2, (1, 6, 6), device=device)
    for mode in (torch.enable_grad(), torch.no_grad(), torch.autocast(device), torch.enable_grad()):
        with mode:
            warm_up(tt.cross_entropy, x, target)
            got, expected = (module.cross_entropy(x, target) for module in (tt, F))
        assert (got.dtype, got.requires_grad) == (expected.dtype, expected.requires_grad)
    with torch.profiler.profile() as profile:
        tt.cross_entropy(x, target)
    assert "tenscale::resize_cross_entropy" in {event.name for event in profile.events()}


def test_a_bad_index_still_gets_pytorchs_error():
    x, indices = torch.ones(1, 1, 2), torch.tensor([[[0, 3]]])
    warm_up(tt.max_unpool1d, x, indices, 2)
    with pytest.raises(RuntimeError, match="invalid max index"):
        tt.max_unpool1d(x, indices + 9, 2)
