"""The axes and coordinates of OME-Zarr's metadata, in each version."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..raster import Axis, named

#: Drafts such as 0.6.dev2 count as their version.
KNOWN_VERSION = re.compile(r"0\.[1-6](?!\d).*")
KINDS = ("time", "channel", "space")


def check_version(image: Any, multiscale: Any) -> None:
    # Up to 0.4 each multiscale has the version, and may leave it out.
    version = image.get("version", multiscale.get("version", "0.4"))
    if not KNOWN_VERSION.fullmatch(str(version)):
        raise ValueError(f"its version of OME-Zarr is {version}; those up to 0.6 can be read")


def _axis(entry: Any) -> Axis:
    if isinstance(entry, str):
        return named(entry)
    kind = entry.get("type") or named(entry["name"]).kind
    return Axis(entry["name"], kind if kind in KINDS else None, entry.get("unit"))


def _system(reference: Any) -> Any:
    """Return the name of the coordinate system that a transformation of 0.6 refers to."""
    return reference.get("name") if isinstance(reference, dict) else reference


def _steps(transformations: Any) -> Iterator[Any]:
    for step in transformations or []:
        yield from _steps(step["transformations"]) if step["type"] == "sequence" else [step]


def _is_plain(step: Any) -> bool:
    kind = step["type"]
    return kind == "identity" or (kind in ("scale", "translation") and kind in step)


def _transformed(axes: list[Axis], transformations: Any) -> list[Axis]:
    for step in _steps(transformations):
        if not _is_plain(step):
            raise ValueError(
                f"its pixels are placed by a transformation of type {step['type']}; only a scale "
                "and a translation that are given as numbers can be read"
            )
        factors, shifts = (
            step.get("scale", [1] * len(axes)),
            step.get("translation", [0] * len(axes)),
        )
        axes = [
            replace(axis, scale=axis.scale * factor, offset=axis.offset * factor + shift)
            for axis, factor, shift in zip(axes, factors, shifts, strict=True)
        ]
    return axes


def level_axes(multiscale: Any, level: Any) -> tuple[list[Axis], list[Any]]:
    """Return the axes of a level, and the transformations that they cannot express."""
    own, shared = (owner.get("coordinateTransformations") or [] for owner in (level, multiscale))
    if "coordinateSystems" not in multiscale:
        # Before 0.3 every image has these five axes.
        axes = [_axis(entry) for entry in multiscale.get("axes", "tczyx")]
        return _transformed(axes, own + shared), []

    systems = {system["name"]: system["axes"] for system in multiscale["coordinateSystems"]}
    name = _system(own[-1]["output"])
    # One plain step to a further system is what the earlier versions' shared transformations were.
    if len(shared) == 1 and all(map(_is_plain, _steps(shared))):
        start, end = _system(shared[0]["input"]), _system(shared[0]["output"])
        if start == name and end in systems:
            name, own, shared = end, own + shared, []
    return _transformed([_axis(entry) for entry in systems[name]], own), shared
