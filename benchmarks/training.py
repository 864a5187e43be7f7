"""Time forward and backward of real models with their own losses, under bfloat16 autocast."""

import os
import statistics
from functools import partial

import tenscale.torch
import torch

from . import models, results, timing


def measure(job: models.Job, loss: models.Loss, device: str) -> str:
    """Return the median time and the peak memory, and whether two runs' gradients differ."""
    step = partial(models.gradients, job, loss, autocast=device == "cuda")
    try:
        first = step()
    except RuntimeError as error:
        if "deterministic" not in str(error):
            raise
        return "raises"
    is_same = all(map(torch.equal, first, step()))
    del first
    peak = timing.peak_megabytes(step, device)
    time = statistics.median(timing.wall_seconds(step, device) for _ in range(5))
    differs = torch.are_deterministic_algorithms_enabled() and not is_same
    return f"{1e3 * time:.0f} ms, {peak / 1e3:.1f} GB{', differs' * differs}"


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("names", nargs="*", help="the models to time; by default all")
    given = results.start(parser)
    device = given.device
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    columns = ("PyTorch", "Enabled", "Fused loss", "Deterministic", "Deterministic, enabled")
    table = results.Table(given, "training", "Model and batch", *columns)
    for name in given.names or models.MODELS:
        shape = models.MODELS[name][1] if device == "cuda" else (2, 3, 256, 256)
        job, cells = models.job_of(name, shape, device), []
        for deterministic in (False, True):
            torch.use_deterministic_algorithms(deterministic)
            cells.append(measure(job, job.loss, device))
            with tenscale.torch.enable():
                cells.append(measure(job, job.loss, device))
                if not deterministic:
                    cells.append(job.fused_loss and measure(job, job.fused_loss, device))
        table.add(f"{name}, {shape[0]}x{shape[2]}x{shape[3]}", *cells)


if __name__ == "__main__":
    main()
