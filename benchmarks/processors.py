"""Times seven image processors of transformers, as they are and accelerated.

Each call takes four Pillow images of about 1280x960 from the host, in sizes that no call had yet.
The time is wall time, the host's included. On the CPU both sides have one thread.
"""

import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np
import transformers
from PIL import Image
from skimage import data
from tenscale.transformers import accelerate, report

from . import results, timing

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


def measure(
    name: str, batches: Iterator[list[Image.Image]], device: str, calls: int
) -> list[float]:
    """Return the milliseconds of the library's own class, and of the accelerated one."""
    own = getattr(transformers, name)()
    ours = partial(accelerate(own, device), return_tensors="pt")
    theirs = partial(own, return_tensors="pt", device=device)
    images = next(batches)
    expected = own(images, return_tensors="pt")["pixel_values"]
    assert (ours(images)["pixel_values"].cpu() - expected).abs().max() <= 1e-5, name
    assert not report()[name]["handed_back"], name
    times = []
    # The two take turns, so that a busy machine slows both.
    for _ in range(WARM_UP_CALLS + calls):
        images = next(batches)
        times.append([timing.wall_seconds(partial(f, images), device) for f in (theirs, ours)])
    return [1e3 * statistics.median(side) for side in zip(*times[WARM_UP_CALLS:], strict=True)]


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--calls", type=int, default=11, help="timed calls of each processor")
    given = results.start(parser)
    columns = ("Default class, ms", "Accelerated, ms", "Speed-up")
    table, batches = results.Table(given, "processors", "Processor", *columns), fresh_batches()
    for title, name in PROCESSORS.items():
        theirs, ours = measure(name, batches, given.device, given.calls)
        table.add(title, theirs, ours, theirs / ours)
    table.add("**Mean**", *map(statistics.geometric_mean, list(zip(*table.rows, strict=True))[1:]))


if __name__ == "__main__":
    main()
