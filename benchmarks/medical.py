"""Times a cubic zoom of a CT volume, and nnU-Net's resampling and export, beside their own code.

Run it as `python -m benchmarks.medical`. On the CPU it needs SciPy and nnU-Net, and with
`--device cuda` it needs CuPy. Memory is what a call adds to the process at its peak.
"""

import argparse
import ctypes
import json
import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tenscale as ts
import tenscale.scipy
import torch

from .timing import Call, cpu_seconds, gpu_seconds

Shape = tuple[int, ...]
CLASSES = 16


@dataclass
class Row:
    job: str
    library: str
    their_seconds: float
    our_seconds: float
    #: The largest difference over the range of values, or for labels the share that differs.
    difference: float
    their_bytes: int | None = None
    our_bytes: int | None = None


def logits(shape: Shape) -> np.ndarray:
    """Return smooth float16 logits, whose classes are blobs about a quarter of a side across."""
    coarse = np.random.default_rng(0).normal(0, 5, (CLASSES, 4, 4, 4)).astype(np.float32)
    return ts.resize(coarse, shape, "cubic", axes=(1, 2, 3), dtype="float16")


def organs(shape: Shape) -> np.ndarray:
    return ts.resize_argmax(logits((32, 32, 32)), shape, axis=0, dtype="int8")


def ct_volume(shape: Shape) -> np.ndarray:
    """Return organs with sharp edges and noise, in Hounsfield units."""
    rng = np.random.default_rng(0)
    densities = np.linspace(-1000, 1500, CLASSES).astype(np.int16)
    return densities[organs(shape)] + rng.integers(-30, 30, shape, np.int16)


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def once(call: Call) -> tuple[np.ndarray, float, int]:
    """Return the result, the seconds and the peak of added memory."""
    ctypes.CDLL(None).malloc_trim(0)
    # This resets the kernel's record of the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _status_bytes("VmRSS"), time.perf_counter()
    result = call()
    return result, time.perf_counter() - start, _status_bytes("VmHWM") - before


def difference(got: np.ndarray, expected: np.ndarray) -> float:
    if got.itemsize == 1:
        return float((got != expected).mean())
    return float(abs(got - expected).max() / (expected.max() - expected.min()))


def compare(job: str, library: str, theirs: Call, ours: Call) -> Row:
    """The library takes seconds, so one call of it is enough."""
    expected, their_seconds, their_bytes = once(theirs)
    got, _, our_bytes = once(ours)
    error = difference(got, expected)
    return Row(job, library, their_seconds, cpu_seconds(ours), error, their_bytes, our_bytes)


def named(job: str, old: Shape, new: Shape) -> str:
    return f"{job}, {'x'.join(map(str, old))} to {'x'.join(map(str, new))}"


def zooms(device: str, old: Shape, new: Shape) -> Iterator[Row]:
    volume, factors = ct_volume(old), tuple(m / n for n, m in zip(old, new, strict=True))
    for dtype in ("int16", "float32"):
        job, x = named(f"Cubic zoom of {dtype}", old, new), volume.astype(dtype)
        if device == "cpu":
            from scipy.ndimage import zoom
        else:
            import cupy
            from cupyx.scipy.ndimage import zoom

            x = cupy.asarray(x)
        theirs, ours = partial(zoom, x, factors), partial(tenscale.scipy.zoom, x, factors)
        if device == "cpu":
            yield compare(job, "SciPy", theirs, ours)
        else:
            # The libraries can lose the last sample of an axis, so it is not compared.
            error = difference(ours()[:-1, :-1, :-1], theirs()[:-1, :-1, :-1])
            yield Row(job, "CuPy", gpu_seconds(theirs), gpu_seconds(ours), error)
    assert not tenscale.scipy.report()["zoom"]["handed_back"]


def export_call(old: Shape, new: Shape, spacing: tuple[float, ...]) -> Call:
    """Return nnU-Net's export, with the options that its default planner chooses."""
    from nnunetv2.inference import export_prediction
    from nnunetv2.utilities.plans_handling.plans_handler import ConfigurationManager, PlansManager

    options = {"is_seg": False, "order": 1, "order_z": 0, "force_separate_z": None}
    configuration = {
        "architecture": {},
        "spacing": [s * m / n for s, n, m in zip(spacing, old, new, strict=True)],
        "resampling_fn_probabilities": "resample_data_or_seg_to_shape",
        "resampling_fn_probabilities_kwargs": options,
    }
    orders = {"transpose_forward": [0, 1, 2], "transpose_backward": [0, 1, 2]}
    plans = PlansManager({"label_manager": "LabelManager", **orders})
    labels = {"background": 0} | {f"organ {label}": label for label in range(1, CLASSES)}
    properties = {
        "spacing": spacing,
        "shape_after_cropping_and_before_resampling": new,
        "shape_before_cropping": new,
        "bbox_used_for_cropping": [[0, length] for length in new],
    }
    return partial(
        export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape,
        torch.from_numpy(logits(old)),
        plans,
        ConfigurationManager(configuration),
        plans.get_label_manager({"labels": labels}),
        properties,
        num_threads_torch=ts.get_num_threads(),
    )


def nnunet_jobs() -> Iterator[Row]:
    import tenscale.nnunet
    from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg_to_shape

    def enabled(call: Call) -> object:
        with tenscale.nnunet.enable():
            return call()

    for kind, scan, model, spacing in (
        ("", (96, 256, 256), (80, 150, 150), (1.25, 0.9, 0.9)),
        (" in thick slices", (40, 320, 320), (66, 200, 200), (5, 0.8, 0.8)),
    ):
        resample = partial(
            resample_data_or_seg_to_shape,
            new_shape=model,
            current_spacing=spacing,
            new_spacing=spacing,
            force_separate_z=None,
        )
        image, labels = ct_volume(scan)[None].astype(np.float32), organs(scan)[None]
        vote = partial(resample, labels, is_seg=True, order=1)
        for job, call in {
            named(f"Image{kind}", scan, model): partial(resample, image),
            named(f"{CLASSES} labels{kind}", scan, model): vote,
            named(f"Export of {CLASSES} classes{kind}", model, scan): export_call(
                model, scan, spacing
            ),
        }.items():
            yield compare(job, "nnU-Net", call, partial(enabled, call))
    assert not any(counts["handed_back"] for counts in tenscale.nnunet.report().values())


def jobs(device: str) -> Iterator[Row]:
    if device == "cuda":
        yield from zooms(device, (300, 512, 512), (450, 400, 400))
        yield from zooms(device, (128, 256, 256), (256, 512, 512))
    else:
        yield from zooms(device, (64, 256, 256), (107, 205, 205))
        yield from nnunet_jobs()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="tenscale's (default: 1)")
    parser.add_argument("--save", type=Path, help="a JSON file for the rows")
    given = parser.parse_args()
    ts.set_num_threads(given.threads)
    on_cpu = f"{ts.info()['instruction_set']}, threads: {given.threads}"
    title = on_cpu if given.device == "cpu" else torch.cuda.get_device_name()
    print(f"{title}\n")
    print("| Job | Library | Its ms | Our ms | Speed-up | Its MB | Our MB | Difference |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    rows = []
    for row in jobs(given.device):
        rows.append(asdict(row))
        times = [f"{1e3 * seconds:.2f}" for seconds in (row.their_seconds, row.our_seconds)]
        peaks = ["" if n is None else f"{n / 1e6:.0f}" for n in (row.their_bytes, row.our_bytes)]
        ratio, error = f"{row.their_seconds / row.our_seconds:.1f}", f"{row.difference:.0e}"
        print(f"| {' | '.join([row.job, row.library, *times, ratio, *peaks, error])} |", flush=True)
    if given.save:
        given.save.write_text(json.dumps({"title": title, "rows": rows}))


if __name__ == "__main__":
    main()
