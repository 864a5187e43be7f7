"""Problems large enough for the GPU to choose other kernels and tiles than for one sample."""

import pytest
import tenscale as ts
import torch

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize(
    ("size", "new_size", "method"),
    [
        ((3511,), (9001,), "torch.linear"),
        ((63, 191), (125, 381), "pillow.bicubic"),
        ((307, 41), (59, 233), "lanczos"),
        ((8, 301, 9), (23, 19, 51), "linear"),
    ],
)
def test_a_batch_has_the_bits_of_its_samples(size, new_size, method, dtype, channels_last):
    torch.manual_seed(0)
    x = torch.randint(256, (160, *size, 3), device="cuda").to(dtype).movedim(-1, 1)
    x = x if channels_last else x.contiguous()
    for function, to in ((ts.resize, new_size), (ts.resize_backward, size)):
        y = function(x, to, method)
        for sample in (slice(0, 1), slice(159, 160)):
            assert torch.equal(y[sample], function(x[sample], to, method))
        rounding = 1 if dtype == torch.uint8 else 1e-2
        on_cpu = function(x[-2:].cpu(), to, method)
        torch.testing.assert_close(y[-2:].cpu().float(), on_cpu.float(), rtol=1e-2, atol=rounding)
        x = y
