"""Units of length and time, by the names that OME-Zarr gives them."""

from collections.abc import Mapping
from typing import NamedTuple

from .raster import Axis

METRES = {
    "picometer": 1e-12,
    "angstrom": 1e-10,
    "nanometer": 1e-9,
    "micrometer": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "foot": 0.3048,
    "meter": 1.0,
    "kilometer": 1e3,
}
UNIT_OF_SYMBOL = {
    **{name: name for name in METRES},
    **dict.fromkeys(["\u00b5m", "\u03bcm", "um", "micron", "microns"], "micrometer"),
    **dict.fromkeys(["\u00c5", "\u212b"], "angstrom"),
    **dict.fromkeys(["in", "inches"], "inch"),
    **dict.fromkeys(["s", "sec", "second", "seconds"], "second"),
    **dict.fromkeys(["ms", "msec"], "millisecond"),
    **dict.fromkeys(["\u00b5s", "us"], "microsecond"),
    **dict.fromkeys(["h", "hr"], "hour"),
    "pm": "picometer",
    "nm": "nanometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "km": "kilometer",
    "ns": "nanosecond",
    "min": "minute",
    "d": "day",
}
#: The values of the ResolutionUnit tag of TIFF and EXIF.
UNIT_OF_TAG = {2: "inch", 3: "centimeter", 4: "millimeter", 5: "micrometer"}
#: Programs write these when they do not know the size of a pixel.
PLACEHOLDER_DPIS = (1, 72, 96)


class Resolution(NamedTuple):
    """Pixels per unit. Without a unit, only the ratio has a meaning."""

    x: float
    y: float
    unit: str | None

    @property
    def dpi(self) -> tuple[float, float] | None:
        if self.unit is None:
            return None
        units_per_inch = METRES["inch"] / METRES[self.unit]
        return self.x * units_per_inch, self.y * units_per_inch

    @property
    def is_placeholder(self) -> bool:
        # PNG stores whole pixels per metre, so 72 dpi comes back as 72.009.
        dpi = self.dpi or (self.x, self.y)
        return all(any(abs(n - usual) < 0.02 for usual in PLACEHOLDER_DPIS) for n in dpi)

    def rescaled(self, growth: Mapping[str, float]) -> "Resolution":
        return Resolution(self.x / growth["x"], self.y / growth["y"], self.unit)


def plane_axes(resolution: Resolution | None) -> dict[str, Axis]:
    """Return the axes y and x, with the pixel size that `resolution` states, if it states one."""
    if resolution is None or resolution.is_placeholder:
        resolution = Resolution(1, 1, None)
    pixels = {"y": resolution.y, "x": resolution.x}
    return {name: Axis(name, "space", resolution.unit, 1 / n) for name, n in pixels.items()}
