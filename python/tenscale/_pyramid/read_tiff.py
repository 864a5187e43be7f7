"""The first series of a TIFF file as a source, with its OME, ImageJ or plain pixel sizes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
import zarr
from numpy.typing import NDArray

from .axes import Axis, named
from .source import Source, Window

#: For each axis's letter, the distance between its pixels and the unit's symbol.
Steps = dict[str, tuple[float, str | None]]

UNITS = {
    **dict.fromkeys(["\u00b5m", "\u03bcm", "\\u00B5m", "um", "micron", "microns"], "micrometer"),
    **dict.fromkeys(["\u00c5", "\u212b"], "angstrom"),
    **dict.fromkeys(["in", "inch"], "inch"),
    **dict.fromkeys(["s", "sec"], "second"),
    **dict.fromkeys(["h", "hr"], "hour"),
    "pm": "picometer",
    "nm": "nanometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "km": "kilometer",
    "\u00b5s": "microsecond",
    "ms": "millisecond",
    "min": "minute",
}
RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "um"}


def _ome_steps(description: str) -> Steps:
    pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
    given = {} if pixels is None else pixels.attrib
    fields = {letter: (f"PhysicalSize{letter}", "um") for letter in "ZYX"}
    return {
        letter: (float(given[name]), given.get(f"{name}Unit", unit))
        for letter, (name, unit) in {**fields, "T": ("TimeIncrement", "s")}.items()
        if name in given
    }


def _tag_steps(tags: Any, imagej: dict[str, Any]) -> Steps:
    unit = imagej.get("unit") or RESOLUTION_UNITS.get(tags.valueof("ResolutionUnit", 2))
    steps: Steps = {}
    for letter in "YX":
        pixels, length = tags.valueof(f"{letter}Resolution", (0, 0))
        if pixels and length:
            steps[letter] = (length / pixels, imagej.get(f"{letter.lower()}unit", unit))
    if "unit" in imagej or "spacing" in imagej:
        steps["Z"] = (abs(imagej.get("spacing", 1.0)), imagej.get("zunit", unit))
    if "finterval" in imagej:
        steps["T"] = (imagej["finterval"], imagej.get("tunit", "s"))
    return steps


def _axis(letter: str, steps: Steps) -> Axis:
    # tifffile says S for the samples of a colour, and has other letters for unknown meanings.
    if letter not in "TCSZYX":
        return Axis()
    scale, unit = steps.get(letter, (1.0, None))
    axis = named("c" if letter == "S" else letter.lower())
    return replace(axis, scale=scale or 1.0, unit=UNITS.get(unit or ""))


def _read_segments(path: Path, window: Window) -> NDArray[Any]:
    with tifffile.TiffFile(path) as file, file.series[0].aszarr(level=0) as store:
        return np.asarray(zarr.open_array(store, mode="r")[window])


def _read_mapped(path: Path, layout: dict[str, Any], window: Window) -> NDArray[Any]:
    return np.array(np.memmap(path, mode="r", **layout)[window])


def open_tiff(path: Path) -> Source:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        steps = _tag_steps(series.keyframe.tags, file.imagej_metadata or {})
        steps |= _ome_steps(file.ome_metadata) if file.ome_metadata else {}
        axes = [_axis(letter, steps) for letter in series.axes]
        if series.dataoffset is None:
            with series.aszarr(level=0) as store:
                grain = zarr.open_array(store, mode="r").chunks
            return Source(series.shape, series.dtype, grain, axes, partial(_read_segments, path))
        # An uncompressed image is often one strip, which may be larger than memory.
        dtype = series.dtype.newbyteorder(file.byteorder)
        layout = {"dtype": dtype, "offset": series.dataoffset, "shape": series.shape}
        row = (1,) * (series.ndim - 1) + series.shape[-1:]
        return Source(series.shape, dtype, row, axes, partial(_read_mapped, path, layout))
