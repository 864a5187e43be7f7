"""Random chains of steps, recorded and run by PyTorch itself."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from tenscale._deferred.render import render
from tenscale._deferred.sources import of_array
from tenscale._deferred.tensor import DeferredTensor, DeferringConstants, deferred, real


def random_step(draw, x):
    shape, axis = list(x.shape), draw.randrange(x.ndim)
    length = shape[axis]
    start = draw.randrange(length)
    part = (*[slice(None)] * axis, slice(start, draw.randint(start + 1, length)))
    factor = draw.choice([n for n in range(1, length + 1) if length % n == 0])
    order = draw.sample(range(x.ndim), x.ndim)
    widths = [draw.randrange(3) for _ in range(2 * draw.randint(1, x.ndim))]
    size, tile = (draw.randint(2, 12), draw.randint(2, 12)), draw.randint(1, length)
    mode = draw.choice(["bilinear", "bicubic"])
    numbers = torch.arange(1.0, length + 1).view(-1, *[1] * (x.ndim - axis - 1))

    def into_ones(x):
        blank = torch.ones_like(x)
        blank[part] = 0
        blank[part] = x[part]
        return blank

    steps = [
        lambda x: x[part],
        lambda x: x.unsqueeze(0)[(0, *part[:-1], start, None)],
        lambda x: x.permute(order),
        lambda x: x.reshape(*shape[:axis], factor, -1, *shape[axis + 1 :]),
        lambda x: x.flatten(max(axis - 1, 0), axis),
        lambda x: x.flip(axis),
        lambda x: x.unfold(axis, tile, tile),
        lambda x: F.pad(x, widths, value=start),
        lambda x: torch.cat([x, x[part]], axis),
        lambda x: torch.stack([x, x.flip(-1)], axis),
        lambda x: x.unsqueeze(axis).expand(*shape[:axis], 2, *shape[axis:]),
        lambda x: x.repeat(*[1 + (n == axis) for n in range(x.ndim)]),
        into_ones,
    ]
    if length <= 4:
        steps.append(lambda x: (x / 255 - numbers) / numbers)
    if x.ndim == 4 and x.dtype == torch.uint8:
        # PyTorch misreads a permuted image of width 1 unless its strides are made anew.
        options = {"size": size, "mode": mode, "antialias": True}
        steps += [lambda x: F.interpolate(x.flatten().view(shape), **options)] * 5
    return draw.choice(steps)


def test_random_chains_give_pytorchs_values(rng, device):
    fused = 0
    for seed in range(1000):
        draw = random.Random(seed)
        shape = (draw.randint(1, 3), draw.choice([1, 3]), draw.choice([6, 8]), draw.choice([5, 12]))
        expected = torch.from_numpy(rng.integers(0, 256, shape, np.uint8))
        found = deferred(of_array(expected))
        for _ in range(draw.randint(1, 7)):
            if expected.ndim < 8 and expected.numel() < 5000:
                step = random_step(draw, expected)
                expected, found = step(expected), step(found)
        if type(found) is DeferredTensor and not found.value.is_real:
            fused += 1
            found = torch.as_tensor(render([found.value.recipe], device)[0]).cpu()
        torch.testing.assert_close(real(found), expected, atol=1e-5, rtol=1e-5, msg=f"seed {seed}")
    assert fused > 950


def writes_through_a_view(x):
    x[0].zero_()
    return x


def writes_under_a_view(x):
    x = x.float()
    view = x[1:]
    x *= 2.0
    return view


def writes_after_a_copy(x):
    copies = x.clone(), x.permute(2, 1, 0).contiguous().permute(2, 1, 0)
    x += 1
    return torch.cat(copies)


def writes_over_an_image(x):
    x[:, 2:4] = 9
    return x


def writes_to_a_blank(x):
    blank = torch.zeros(3, 64, 64)
    blank[:, 3:11, :9] = x / 2.0
    blank[:, 5:13, 4:13] = x / 4.0
    return blank


@pytest.mark.parametrize(
    "program",
    [
        writes_through_a_view,
        writes_under_a_view,
        writes_after_a_copy,
        writes_over_an_image,
        writes_to_a_blank,
        lambda x: x + 200,
        lambda x: x[:, ::2] * 0.0,
        lambda x: torch.from_numpy(x.numpy()[[2, 0]]),
    ],
)
def test_steps_that_need_memory_get_it(program, rng):
    pixels = rng.integers(0, 256, (3, 8, 9), np.uint8)
    with DeferringConstants():
        found = program(deferred(of_array(pixels)))
    torch.testing.assert_close(real(found), program(torch.from_numpy(pixels.copy())))
