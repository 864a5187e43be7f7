"""Time the resizes that end in a mask, a class or a label, beside their separate steps."""

from collections.abc import Iterator
from functools import partial

import tenscale as ts
import torch
import torch.nn.functional as F
from torch import Tensor

from . import results, timing
from .timing import Call

#: A name, the input, tenscale's call, and a peer's name and call.
Job = tuple[str, Tensor, Call, str, Call]
bilinear = partial(F.interpolate, mode="bilinear")


def threshold_jobs(device: str) -> Iterator[Job]:
    x, size = torch.randn(100 if device == "cuda" else 10, 1, 256, 256, device=device), (1500, 2250)
    ours = partial(ts.resize_threshold, x, size, "torch.bilinear")
    yield (
        f"Threshold of {len(x)} masks to 1500x2250",
        x,
        ours,
        "PyTorch",
        lambda: bilinear(x, size) > 0,
    )
    yield (
        "The same through SAM's resize and crop",
        x,
        partial(ours, via=(1024, 1024), crop=[(0, 683), (0, 1024)]),
        "PyTorch",
        lambda: bilinear(bilinear(x, (1024, 1024))[..., :683, :], size) > 0,
    )


def argmax_job(x: Tensor, size: tuple[int, ...], kind: str) -> Job:
    def separately() -> Tensor:
        return ts.resize(x, size, "torch.linear", dtype="float32").argmax(1)

    name = f"Argmax of {kind}{tuple(x.shape)} to {'x'.join(map(str, size))}"
    return name, x, partial(ts.resize_argmax, x, size, "torch.linear"), "Our resize", separately


def argmax_jobs(device: str) -> Iterator[Job]:
    random, on_gpu = partial(torch.randn, device=device), device == "cuda"
    yield argmax_job(random(8 if on_gpu else 1, 150, 128, 128), (512, 1024), "")
    depth = 200 if on_gpu else 50
    yield argmax_job(random(1, 14, depth, 256, 256).half(), (depth * 3 // 10, 512, 512), "float16 ")
    last = random(16 if on_gpu else 2, 256, 256, 150).movedim(-1, 1)
    yield argmax_job(last, (128, 128), "channels-last ")
    yield argmax_job(last[:, :, :64, :64].clone(), (256, 256), "channels-last ")


def label_jobs(device: str) -> Iterator[Job]:
    shape = (200 if device == "cuda" else 50, 256, 256)
    coarse = torch.randn(1, 12, 5, 5, 5, generator=torch.Generator().manual_seed(0)).to(device)
    blobs = ts.resize_argmax(coarse, shape, "cubic", dtype="uint8")[0]
    doubled = [2 * n for n in shape]
    floats = partial(ts.resize, blobs.float(), doubled)
    yield (
        f"Labels of {shape}, doubled",
        blobs,
        partial(ts.resize_labels, blobs, doubled),
        "A float32 resize",
        floats,
    )


def main() -> None:
    given = results.start(results.parser(__doc__))
    device = given.device
    table = results.Table(given, "masks", "Job", "ms", "Floors", "Beside", "Its ms")
    for jobs in (threshold_jobs, argmax_jobs, label_jobs):
        for name, x, ours, peer, theirs in jobs(device):
            result = ours()
            assert jobs is label_jobs or (result != theirs()).float().mean() < 1e-4, name
            time, other = (timing.seconds(call, device, least=3) for call in (ours, theirs))
            floor = timing.floor_seconds(x.nbytes + result.nbytes, device)
            table.add(name, 1e3 * time, time / floor, peer, 1e3 * other)


if __name__ == "__main__":
    main()
