"""Time a whole training step of real models, with and without tenscale.torch.enable()."""

import argparse
import os
import statistics
import time
from contextlib import nullcontext

import tenscale.torch
import torch

from .models import MODELS


def step_milliseconds(model: torch.nn.Module, x: torch.Tensor, steps: int) -> float:
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    times = []
    for _ in range(steps + 2):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    x = torch.rand((8, 3, 512, 512) if device == "cuda" else (2, 3, 256, 256), device=device)
    print(f"Milliseconds a step, for float32 {tuple(x.shape)} on {device}.\n")
    print("| Model | PyTorch | enabled | deterministic PyTorch | deterministic, enabled |")
    print("|---|--:|--:|--:|--:|")
    for name, make in MODELS.items():
        model, cells = make().to(device), []
        for deterministic in (False, True):
            torch.use_deterministic_algorithms(deterministic)
            for switch in (nullcontext, tenscale.torch.enable):
                try:
                    with switch():
                        cells.append(f"{step_milliseconds(model, x, 9 if x.is_cuda else 3):.1f}")
                except RuntimeError as error:
                    if "deterministic" not in str(error):
                        raise
                    cells.append("refused")
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
