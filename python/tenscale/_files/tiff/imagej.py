"""ImageJ's calibration, slice labels and lookup tables."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..raster import Axis, Channel
from ..units import UNIT_OF_SYMBOL, Resolution

IMAGEJ = "ImageJ's metadata"

#: These lie on the old pixels.
DRAWINGS = ("ROI", "Overlays")


def _unit(symbol: object) -> str | None:
    """ImageJ escapes what is not ASCII, as in \\u00B5m."""
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(symbol))
    return UNIT_OF_SYMBOL.get(text)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Properties(NamedTuple):
    #: As tifffile reads and writes them.
    entries: dict[str, Any]
    #: The lookup table of an image with one channel. It colours intensities, and marks no labels.
    colormap: Any

    def axes(self, resolution: Resolution | None) -> dict[str, Axis]:
        given, sizes = self.entries, {}
        x, y, _ = resolution or (1, 1, None)
        # ImageJ turns the placeholder of a file that it opens into a calibration in inches.
        is_placeholder = (
            _unit(given.get("unit")) == "inch" and Resolution(x, y, "inch").is_placeholder
        )
        if "unit" in given and not is_placeholder:
            sizes = {"x": 1 / x, "y": 1 / y, "z": 1.0}
        if given.get("spacing"):
            sizes["z"] = abs(given["spacing"])
        result = {}
        for name, size in sizes.items():
            unit = _unit(given.get(f"{name}unit", given.get("unit")))
            result[name] = Axis(name, "space", unit, size, -given.get(f"{name}origin", 0) * size)
        if given.get("finterval"):
            result["t"] = Axis("t", "time", _unit(given.get("tunit", "s")), given["finterval"])
        return result

    def channels(self) -> list[Channel]:
        given, count = self.entries, self.entries.get("channels", 1)
        # Each plane has a label. Only where planes are channels is that the channel's name.
        labels = _listed(given.get("Labels", []))
        names = labels[:count] if labels == labels[:count] * (len(labels) // count) else []
        tables = _listed(given.get("LUTs", [] if self.colormap is None else self.colormap >> 8))
        colours = [bytes(np.uint8(table[:, -1])).hex().upper() for table in tables]
        ends = given.get("Ranges", [given[end] for end in ("min", "max") if end in given])
        ranges = list(zip(ends[::2], ends[1::2], strict=False))
        columns: list[Any] = [names, colours, ranges]
        return list(map(Channel, *(c if len(c) == count else [None] * count for c in columns)))

    def rescaled(self, growth: Mapping[str, float]) -> "Properties":
        entries, depth = dict(self.entries), growth.get("z", 1.0)
        for name in "xyz":
            if f"{name}origin" in entries:
                entries[f"{name}origin"] /= growth.get(name, 1.0)
        if depth != 1:
            entries.pop("Labels", None)
            if "unit" in entries or "spacing" in entries:
                entries["spacing"] = entries.get("spacing", 1.0) * depth
        return self._replace(entries=entries)
