"""Every image and video processor of the installed transformers, as its defaults make it."""

import re
from pathlib import Path

import numpy as np
import pytest
import transformers
from processor_checks import (
    class_named,
    class_names,
    compare_with,
    other_modes,
    photographs,
    seeded,
    video,
)
from tenscale.transformers import accelerate

MANUAL = (Path(__file__).parents[3] / "docs" / "preprocessing.md").read_text()
IMAGE_CLASSES, VIDEO_CLASSES = class_names("image"), class_names("video")
#: For each class that ran on the CPU, the steps that it handed back for RGB photographs.
handed_back = {}


def made(name):
    try:
        return class_named(name)()
    except (ImportError, TypeError, ValueError) as error:
        pytest.skip(f"it cannot be made from its defaults: {type(error).__name__}")


def needed_options(name, images):
    """What a few processors cannot be called without."""
    if "ImageGPT" in name:
        return {"clusters": np.random.default_rng(0).uniform(-1, 1, (16, 3)).tolist()}
    if "LayoutLM" in name:
        return {"apply_ocr": False}
    if "VitMatte" in name:
        return {"trimaps": [image.convert("L") for image in images]}
    if "VitPose" in name:
        return {"boxes": [[[5, 8, 40, 50]] for _ in images]}
    return {}


def outcome(processor, inputs, on, **options):
    """Return the steps that were handed back, or None if both refuse the call alike."""
    try:
        expected = seeded(processor, inputs, **options)
    except Exception as error:
        with pytest.raises(type(error)):
            accelerate(processor, on)(inputs, **options)
        return None
    return compare_with(expected, processor, inputs, on=on, **options)


@pytest.mark.parametrize("name", IMAGE_CLASSES, ids=lambda name: name.rpartition(".")[2])
def test_an_image_processor_gives_the_same(name, device):
    processor = made(name)

    def run(images, **options):
        return outcome(processor, images, device, **options, **needed_options(name, images))

    wide, tall, small = photographs()
    # Some cannot stack images of different sizes, and some take only pairs.
    steps = run([wide, tall], return_tensors="pt")
    if steps is None:
        steps = run([tall, tall], return_tensors="pt")
    assert steps is not None
    grey, translucent, palette, _ = other_modes()
    run([grey, translucent], do_convert_rgb=True)
    run([(small, palette)[len(name) % 2]], return_tensors="pt")
    if device == "cpu":
        handed_back[name] = steps


@pytest.mark.parametrize("name", VIDEO_CLASSES, ids=lambda name: name.rpartition(".")[2])
def test_a_video_processor_gives_the_same(name, device):
    steps = outcome(made(name), [video(3)], device, do_sample_frames=False, return_tensors="pt")
    if steps is None:
        pytest.skip("it needs more than frames")
    if device == "cpu":
        handed_back[name] = steps


def test_the_manual_has_the_counts():
    if f"transformers {transformers.__version__}" not in MANUAL or len(handed_back) < 260:
        pytest.skip("the counts need the manual's version, and the tests above")
    pillow = [name for name in IMAGE_CLASSES if name.endswith("Pil")]
    default = [name for name in IMAGE_CLASSES if name not in pillow]
    counts = []
    for names, allowed in ((default, set()), (VIDEO_CLASSES, set()), (pillow, {"array"})):
        ran = [handed_back[name] for name in names if name in handed_back]
        counts.append((str(len(ran)), str(sum(steps <= allowed for steps in ran))))
    assert re.findall(r"^\|[^|]+\| (\d+) \| (\d+)", MANUAL, re.MULTILINE) == counts
