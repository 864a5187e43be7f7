"""Times a cubic zoom of a CT volume, and nnU-Net's resampling and export, beside their own code.

On the CPU it needs SciPy and nnU-Net, and on a GPU it needs CuPy.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tenscale as ts
import tenscale.scipy
import torch

from . import results, timing
from .timing import Call

Shape = tuple[int, ...]
CLASSES = 16
#: A job, the milliseconds of the library and of tenscale, their ratio, and the megabytes of both.
Row = tuple[str, float, float, float, float | None, float | None]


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


def difference(got: np.ndarray, expected: np.ndarray) -> float:
    if got.itemsize == 1:
        return float((got != expected).mean())
    return float(abs(got - expected).max() / (expected.max() - expected.min()))


def compare(job: str, theirs: Call, ours: Call) -> Row:
    """The library takes seconds, so one call gives its result, its time and its memory."""
    found, times = [], []

    def once() -> None:
        times.append(timing.wall_seconds(lambda: found.append(theirs()), "cpu"))

    peaks = timing.peak_megabytes(once, "cpu"), timing.peak_megabytes(ours, "cpu")
    assert difference(ours(), found[0]) < 1e-3, job
    time = timing.cpu_seconds(ours)
    return job, 1e3 * times[0], 1e3 * time, times[0] / time, *peaks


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
            yield compare(job, theirs, ours)
        else:
            # The libraries can lose the last sample of an axis, so it is not compared.
            assert difference(ours()[:-1, :-1, :-1], theirs()[:-1, :-1, :-1]) < 1e-3, job
            other, time = (1e3 * timing.gpu_seconds(call) for call in (theirs, ours))
            yield job, other, time, other / time, None, None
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
            yield compare(f"nnU-Net: {job}", call, partial(enabled, call))
    assert not any(counts["handed_back"] for counts in tenscale.nnunet.report().values())


def jobs(device: str) -> Iterator[Row]:
    if device == "cuda":
        yield from zooms(device, (300, 512, 512), (450, 400, 400))
        yield from zooms(device, (128, 256, 256), (256, 512, 512))
    else:
        yield from zooms(device, (64, 256, 256), (107, 205, 205))
        yield from nnunet_jobs()


def main() -> None:
    given = results.start(results.parser(__doc__))
    columns = ("Library, ms", "tenscale, ms", "Speed-up", "Library, MB", "tenscale, MB")
    columns = columns if given.device == "cpu" else columns[:3]
    table = results.Table(given, "medical", "Job", *columns)
    for row in jobs(given.device):
        table.add(*row[: 1 + len(columns)])


if __name__ == "__main__":
    main()
