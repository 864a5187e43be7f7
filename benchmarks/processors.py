"""Times seven image processors of transformers, as they are and accelerated.

Each call takes four Pillow images of about 1280x960 from the host, in sizes that no call had yet.
The time is wall time, the host's included. On the CPU both sides have one thread.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tenscale as ts
import torch
import transformers
from PIL import Image
from skimage import data
from tenscale.transformers import accelerate, report

PROCESSORS = {
    "CLIP": "CLIPImageProcessor",
    "SigLIP2": "Siglip2ImageProcessor",
    "DETR": "DetrImageProcessor",
    "SAM": "SamImageProcessor",
    "LLaVA-NeXT": "LlavaNextImageProcessor",
    "Qwen2-VL": "Qwen2VLImageProcessor",
    "Idefics3": "Idefics3ImageProcessor",
}
WARM_UP_CALLS = 2


def fresh_batches() -> Iterator[list[Image.Image]]:
    photograph = Image.fromarray(data.coffee()).resize((1344, 1024))
    for sizes in np.random.default_rng(0).permutation(128 * 128).reshape(-1, 4).tolist():
        yield [photograph.crop((0, 0, 1216 + n // 128, 896 + n % 128)) for n in sizes]


def milliseconds(call: Callable[[], Any], device: str) -> float:
    start = time.perf_counter()
    call()
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def measure(
    name: str, batches: Iterator[list[Image.Image]], device: str, calls: int
) -> dict[str, Any]:
    own = getattr(transformers, name)()
    ours = partial(accelerate(own, device), return_tensors="pt")
    theirs = partial(own, return_tensors="pt", device=device)
    images = next(batches)
    expected = own(images, return_tensors="pt")["pixel_values"]
    error = (ours(images)["pixel_values"].cpu() - expected).abs().max().item()
    times = []
    # The two take turns, so that a busy machine slows both.
    for _ in range(WARM_UP_CALLS + calls):
        images = next(batches)
        times.append([milliseconds(partial(call, images), device) for call in (theirs, ours)])
    default, tenscale = map(statistics.median, zip(*times[WARM_UP_CALLS:], strict=True))
    return {
        "default_ms": default,
        "tenscale_ms": tenscale,
        "error": error,
        "handed_back": sorted(report()[name]["handed_back"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--calls", type=int, default=11, help="timed calls of each processor")
    parser.add_argument("--save", type=Path, metavar="FILE.json")
    arguments = parser.parse_args()
    if arguments.device == "cpu":
        torch.set_num_threads(1)
        ts.set_num_threads(1)
    batches, rows = fresh_batches(), {}
    print("| Processor | Default class, ms | tenscale, ms | Ratio | Error | Handed back |")
    print("|---|--:|--:|--:|--:|---|")
    for title, name in PROCESSORS.items():
        rows[title] = row = measure(name, batches, arguments.device, arguments.calls)
        row["ratio"] = row["default_ms"] / row["tenscale_ms"]
        print(
            f"| {title} | {row['default_ms']:.1f} | {row['tenscale_ms']:.1f} | {row['ratio']:.2f} "
            f"| {row['error']:.0e} | {', '.join(row['handed_back'])} |"
        )
    default, tenscale = (
        statistics.mean(row[key] for row in rows.values()) for key in ("default_ms", "tenscale_ms")
    )
    means = {
        "ratio_of_mean_times": default / tenscale,
        "geometric_mean_of_ratios": statistics.geometric_mean(r["ratio"] for r in rows.values()),
    }
    for key, ratio in means.items():
        print(f"{key.replace('_', ' ').capitalize()}: {ratio:.2f}")
    if arguments.save:
        versions = {"torch": torch.__version__, "transformers": transformers.__version__}
        record = {"device": arguments.device, **versions, "processors": rows, **means}
        arguments.save.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
