"""Writes a store: an image and its label images, each with all of its levels."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import zarr

from .attributes import image_attributes, labels_attributes
from .destination import replacing_store
from .image import Image
from .stages import Planner
from .workers import run_each, workers


def _describe(store: Path, image: Image, labels: Sequence[Image]) -> None:
    if labels:
        folder = zarr.create_group(store / "labels", attributes=labels_attributes(labels))
        for label in labels:
            attributes = image_attributes(label, store / "labels" / label.name, is_nested=True)
            folder.create_group(label.name, attributes=attributes)
    # Only this makes the folder an image, so what a killed run leaves is not one.
    zarr.create_group(store, attributes=image_attributes(image, store, is_nested=False))


def write_pyramids(
    images: Sequence[Image],
    output: Path,
    overwrite: bool,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> None:
    """The first of `images` is the store's own, and the others are its labels."""
    image, *labels = images
    with replacing_store(output, overwrite) as store:
        scratch = store / "scratch"
        groups = [store, *(store / "labels" / label.name for label in labels)]
        stages = [
            stage
            for index, group in enumerate(groups)
            for stage in Planner(images[index], group, scratch / str(index)).stages()
        ]
        done, total = 0, sum(len(parts) for _, parts in stages)
        with workers(scheduler) as executor:
            progress(done, total)
            for task, parts in stages:
                for _ in run_each(executor, task, parts):
                    done += 1
                    progress(done, total)
        if scratch.exists():
            shutil.rmtree(scratch)
        _describe(store, image, labels)
