"""Images for the processors, and a comparison of all that they return."""

import importlib
import random
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from skimage import data
from tenscale.transformers import accelerate, report


@cache
def photographs():
    crops = data.chelsea()[:150, :231], data.astronaut()[:301, 150:290], data.coffee()[:64, :64]
    return [Image.fromarray(crop) for crop in crops]


def other_modes():
    wide, tall, _ = photographs()
    translucent = wide.copy()
    translucent.putalpha(wide.getchannel("G"))
    return [tall.convert("L"), translucent, wide.convert("P"), tall.convert("CMYK")]


def video(frames, photograph=0):
    return np.stack([np.roll(photographs()[photograph], 3 * n, axis=1) for n in range(frames)])


def class_names(kind):
    """The classes in the library's files, of which some are missing from its tables."""
    names = []
    for path in sorted(Path(transformers.__file__).parent.glob(f"models/*/{kind}_processing_*.py")):
        for line in path.read_text().splitlines():
            name = line.removeprefix("class ").partition("(")[0]
            if line.startswith("class ") and name.removesuffix("Pil").endswith("Processor"):
                names.append(f"{path.parent.name}.{path.stem}.{name}")
    return names


def class_named(name):
    module, _, name = name.rpartition(".")
    return getattr(importlib.import_module(f"transformers.models.{module}"), name)


def assert_same(found, expected, where="result"):
    assert type(found) is type(expected), where
    if isinstance(expected, Mapping):
        assert list(found) == list(expected), where
        for key in expected:
            assert_same(found[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected), where
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}[{number}]")
    elif isinstance(expected, np.ndarray | torch.Tensor):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), where
        if expected.dtype == object:
            return assert_same(list(found), list(expected), where)
        found, expected = (
            x.cpu() if torch.is_tensor(x) else torch.from_numpy(x.copy(order="K"))
            for x in (found, expected)
        )
        if expected.is_floating_point() and expected.numel():
            assert (found - expected).abs_().max() <= 1e-5, where
        else:
            assert torch.equal(found, expected), where
    else:
        assert found == expected, where


def seeded(function, *args, **kwargs):
    random.seed(1), np.random.seed(1), torch.manual_seed(1)
    return function(*args, **kwargs)


def compare(processor, *args, on=None, **kwargs):
    """Return the steps that were handed back. `on` is the accelerated processor's device."""
    expected = seeded(processor, *args, **kwargs)
    return compare_with(expected, processor, *args, on=on, **kwargs)


def compare_with(expected, processor, *args, on=None, **kwargs):
    report(reset=True)
    found = seeded(accelerate(processor, on), *args, **kwargs)
    assert_same(found, expected)
    for key, value in found.items() if isinstance(found, Mapping) else [("pixel_values", found)]:
        if key.startswith("pixel_values") and torch.is_tensor(value) and value.is_floating_point():
            assert value.device.type == (on or "cpu"), key
    counts = report()[type(processor).__name__]
    assert counts["served"] == (not counts["handed_back"])
    return set(counts["handed_back"])
