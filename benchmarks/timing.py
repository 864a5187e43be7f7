"""How a call is timed, and the floor that its time is divided by."""

import ctypes
import statistics
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

Call = Callable[[], object]


def keep_freed_memory_mapped() -> None:
    """Stop the allocator from returning memory, so that nobody is timed on page faults."""
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_max = -1, -4
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def cpu_seconds(call: Call, budget: float = 0.25, least: int = 5) -> float:
    """Return the best of as many calls as fit the budget, and of at least `least`."""
    times: list[float] = []
    while len(times) < least or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def _cache_flusher() -> torch.Tensor:
    return torch.empty(256 << 20, dtype=torch.uint8, device="cuda")


def gpu_seconds(call: Call, repeats: int = 11) -> float:
    """Return the median on a cold cache. A spinning kernel hides the host's time."""
    call()
    times: list[float] = []
    while len(times) < 3 or (len(times) < repeats and sum(times) < 0.05):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        _cache_flusher().zero_()
        torch.cuda._sleep(1_500_000)
        start.record()
        call()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1000)
    return statistics.median(times)


def seconds(call: Call, device: str, least: int = 5) -> float:
    return cpu_seconds(call, least=least) if device == "cpu" else gpu_seconds(call)


def copies(moved_bytes: int, device: str) -> list[Call]:
    """Return two plain copies that read and write `moved_bytes` in all."""
    source = torch.rand(max(moved_bytes // 8, 1), device=device)
    destination = torch.zeros_like(source)
    calls: list[Call] = [lambda: destination.copy_(source)]
    if device == "cpu":
        calls.append(
            lambda: ctypes.memmove(destination.data_ptr(), source.data_ptr(), source.nbytes)
        )
    else:
        calls.append(lambda: torch.neg(source, out=destination))
    return calls


def floor_seconds(moved_bytes: int, device: str) -> float:
    return min(seconds(copy, device) for copy in copies(moved_bytes, device))


def wall_seconds(call: Call, device: str) -> float:
    """Time one call as its caller feels it, the host's work included."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    call()
    wait()
    return time.perf_counter() - start


def peak_megabytes(call: Call, device: str) -> float:
    """Return the most memory that a call adds, its result included.

    On a GPU this counts PyTorch's allocator, and so not tenscale's tables and scratch.
    """
    if device == "cuda":
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 1e6

    def resident(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    ctypes.CDLL(None).malloc_trim(0)
    # This resets the kernel's record of the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS:")
    call()
    return (resident("VmHWM:") - before) / 1e6
