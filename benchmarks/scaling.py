"""Show how time scales with threads and with the batch, and how memory scales with the batch."""

import argparse
import ctypes
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import tenscale as ts
import torch
from torch import Tensor

from . import timing, workloads
from .fused import peak_megabytes
from .workloads import Workload

#: Between them these rows run every family of kernels, on both devices.
FAMILIES = (
    "unet_up",
    "ct_decoder_cl",
    "loss_downscale",
    "clip_preprocess_u8",
    "fpn_top_down",
    "segnet_unpool",
)
#: What the smaller batch moves: over twice a last-level cache of 32 MB, or of 50 on the GPU.
LEAST_BYTES = {"cpu": 80e6, "cuda": 250e6}


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row("Workload", *columns)
    print("|---" + "|--:" * len(columns) + "|")


def use_threads(count: int) -> None:
    torch.set_num_threads(count)
    ts.set_num_threads(count)


def moved_bytes(work: Workload) -> int:
    elements = math.prod(work.input) + math.prod(work.output)
    indices = 8 * math.prod(work.input) if work.op == "unpool" else 0
    return work.batch * work.channels * (elements * work.dtype.itemsize + indices)


def directions(work: Workload, device: str) -> list[timing.Call]:
    """Return the forward call, and the backward one if there is a gradient.

    They write into existing tensors, since the heap gives very large results new pages many times
    over before it reuses any.
    """
    sample = replace(work, batch=1)
    # Drawing a large batch at random would take longer than resizing it.
    y, x, *indices = (
        one.new_empty_strided((work.batch, *one.shape[1:]), one.stride()).copy_(one)
        for one in (sample.random(work.output, device), *sample.inputs(device))
    )
    axes = range(2, x.ndim)
    if work.op == "unpool":
        how: dict[str, Any] = {"axes": axes, "check": False}
        return [
            partial(ts.max_unpool, x, indices[0], work.output, out=y, **how),
            partial(ts.max_unpool_backward, y, indices[0], out=x, **how),
        ]
    flags = [flag for flag in ("align_corners", "antialias") if getattr(work, flag)]
    method = work.method or ",".join([f"torch.{work.mode}", *flags])
    forward = partial(ts.resize, x, work.output, method, axes=axes, out=y)
    backward = partial(ts.resize_backward, y, work.input, method, axes=axes, out=x)
    return [forward, backward] if work.has_gradient else [forward]


def two_thread_speed_up(*calls: timing.Call) -> float:
    """The fastest of the calls counts, for each number of threads."""
    best = {1: math.inf, 2: math.inf}
    # Taking turns keeps a busy moment of the machine from landing on one side alone.
    for count in (1, 2, 1, 2):
        use_threads(count)
        best[count] = min(best[count], *(timing.cpu_seconds(call, budget=0.02) for call in calls))
    use_threads(1)
    return best[1] / best[2]


def print_threads(rows: dict[str, Workload]) -> None:
    print_head("The speed-up of two threads over one.", "Forward", "Backward", "Copy")
    single_images = [
        replace(rows[name], name=f"one image, {job}", batch=1)
        for name, job in [
            ("sam_masks", "float32 up"),
            ("loss_downscale", "float32 antialiased down"),
            ("pillow_photo_u8", "uint8 pillow.bicubic"),
        ]
    ]
    single_images.append(
        replace(rows["segnet_unpool"], name="one image, unpool, channels last", channels_last=True)
    )
    for work in [*rows.values(), *single_images]:
        forward, *backward = map(two_thread_speed_up, directions(work, "cpu"))
        copies = timing.copies(moved_bytes(work), "cpu")
        print_row(work.name, forward, backward[0] if backward else "", two_thread_speed_up(*copies))


def print_times(pairs: list[tuple[Workload, Workload]], device: str) -> None:
    title = "The time for ten times the batch, over the time for the batch."
    print_head(title, "Batch", "MB moved", "Forward", "Backward")
    seconds = partial(timing.cpu_seconds, budget=0) if device == "cpu" else timing.gpu_seconds
    for pair in pairs:
        small, large = ([seconds(call) for call in directions(work, device)] for work in pair)
        forward, *backward = (long / short for short, long in zip(small, large, strict=True))
        work = pair[0]
        print_row(
            work.name,
            work.batch,
            moved_bytes(work) // 10**6,
            forward,
            backward[0] if backward else "",
        )


def _peak(calls: list[timing.Call], device: str) -> float:
    def without_new_result() -> Tensor:
        for call in calls:
            call()
        return torch.empty(0)

    return peak_megabytes(without_new_result, device)


def _cpu_peak(work: Workload) -> float:
    calls = directions(work, "cpu")
    # Freed memory that is still resident would serve the calls unseen.
    ctypes.CDLL(None).malloc_trim(0)
    return _peak(calls, "cpu")


def cpu_megabytes(work: Workload) -> float:
    """Scratch is kept between calls, so each figure comes from a process that has made none."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(_cpu_peak, work).result()


class GpuMegabytes:
    """tenscale's pool keeps memory between calls, so a figure counts all that it has taken yet."""

    def __init__(self) -> None:
        self.taken = 0

    @staticmethod
    def _outside_pytorch() -> int:
        free, total = torch.cuda.mem_get_info()
        return total - free - torch.cuda.memory_reserved()

    def __call__(self, work: Workload) -> float:
        calls = directions(work, "cuda")
        torch.cuda.synchronize()
        before = self._outside_pytorch()
        inside_pytorch = _peak(calls, "cuda")
        # This comes before any wait, at which the pool may give memory back.
        self.taken += self._outside_pytorch() - before
        return self.taken / 1e6 + inside_pytorch


def print_memory(pairs: list[tuple[Workload, Workload]], device: str) -> None:
    title = "Megabytes beyond the input and result, for forward and then backward."
    note = "" if device == "cpu" else " They include what earlier calls left in tenscale's pool."
    print_head(title + note, "Batch", "At the batch", "At ten times the batch")
    megabytes = cpu_megabytes if device == "cpu" else GpuMegabytes()
    for pair in pairs:
        print_row(pair[0].name, pair[0].batch, *(f"{megabytes(work):.1f}" for work in pair))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    use_threads(1)
    rows = {work.name: work for work in workloads.load(device)}
    pairs = []
    for work in (rows[name] for name in FAMILIES):
        batch = math.ceil(LEAST_BYTES[device] / moved_bytes(replace(work, batch=1)))
        pairs.append((replace(work, batch=batch), replace(work, batch=10 * batch)))
    # Memory comes first, while nothing is cached and freed memory is still given back.
    print_memory(pairs, device)
    timing.keep_freed_memory_mapped()
    print_times(pairs, device)
    if device == "cpu":
        print_threads(rows)


if __name__ == "__main__":
    main()
