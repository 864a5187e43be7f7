"""GeoTIFF: where the pixels lie on the Earth, and what GDAL says of the bands."""

import re
from collections.abc import Mapping
from math import hypot
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from ..raster import Axis, Channel

GEOREFERENCING = "georeferencing"

TAGS = {
    "ModelPixelScale": 33550,
    "ModelTiepoint": 33922,
    "ModelTransformation": 34264,
    "GeoKeyDirectory": 34735,
    "GeoDoubleParams": 34736,
    "GeoAsciiParams": 34737,
    "RPCCoefficient": 50844,
}
GDAL_METADATA, NO_DATA = 42112, 42113
PIXEL_IS_POINT = 2
UNIT_OF_CODE = {9001: "meter", 9002: "foot"}
STATISTIC = re.compile(rb'\s*<Item name="STATISTICS_.*?</Item>')


class Georeferencing(NamedTuple):
    #: The values of `TAGS`, by name.
    tags: dict[str, Any]
    #: Whether the raster's (0, 0) is the centre of the first pixel, and not its corner.
    is_centred: bool
    unit: str | None

    @classmethod
    def of(cls, page: Any) -> "Georeferencing | None":
        values = {name: page.tags.valueof(code) for name, code in TAGS.items() if code in page.tags}
        tags = {n: v if isinstance(v, str) else np.ravel(v).tolist() for n, v in values.items()}
        keys = page.geotiff_tags or {}
        unit = UNIT_OF_CODE.get(keys.get("ProjLinearUnitsGeoKey", 0))
        return cls(tags, keys.get("GTRasterTypeGeoKey") == PIXEL_IS_POINT, unit) if tags else None

    @property
    def axes(self) -> dict[str, Axis]:
        if matrix := self.tags.get("ModelTransformation"):
            sizes = [hypot(matrix[0], matrix[4]), hypot(matrix[1], matrix[5])]
        else:
            sizes = self.tags.get("ModelPixelScale", [])
        pairs = zip("xy", sizes, strict=False)
        return {name: Axis(name, "space", self.unit, abs(size)) for name, size in pairs if size}

    def rescaled(self, growth: Mapping[str, float]) -> "Georeferencing":
        """A new position p, as (column, row), is the old position `factor * p + shift`."""
        factor = np.array([growth["x"], growth["y"]])
        centre_shift = (factor - 1) / 2
        shift = centre_shift * self.is_centred
        new = {n: np.array(value) for n, value in self.tags.items() if not isinstance(value, str)}
        points = new.get("ModelTiepoint", np.empty(0)).reshape(-1, 6)
        if (size := new.get("ModelPixelScale")) is not None and len(points) == 1:
            # The point keeps its column and row, since many readers assume that they are 0.
            points[:, 3:5] += (points[:, :2] * (factor - 1) + shift) * size[:2] * (1, -1)
        else:
            points[:, :2] = (points[:, :2] - shift) / factor
        if size is not None:
            size[:2] *= factor
        if "ModelTransformation" in new:
            matrix = new["ModelTransformation"].reshape(4, 4)
            matrix[:, 3] += matrix[:, :2] @ shift
            matrix[:, :2] *= factor
        if (rpc := new.get("RPCCoefficient")) is not None:
            # These entries are the offsets and scales of sample and line, between pixel centres.
            rpc[[3, 2]] = (rpc[[3, 2]] - centre_shift) / factor
            rpc[[8, 7]] /= factor
        return self._replace(tags=self.tags | {name: value.tolist() for name, value in new.items()})

    def extratags(self) -> list[tuple[Any, ...]]:
        types = {"GeoKeyDirectory": "H", "GeoAsciiParams": "s"}
        values = {n: v.encode() if isinstance(v, str) else v for n, v in self.tags.items()}
        return [
            (TAGS[n], types.get(n, "d"), len(value), value, False) for n, value in values.items()
        ]


def no_data(page: Any) -> float | None:
    text = page.tags.valueof(NO_DATA)
    return float(text.replace(",", ".")) if text else None


def band_names(page: Any) -> list[Channel]:
    items = ElementTree.fromstring(page.tags.valueof(GDAL_METADATA) or "<none/>")
    names = {item.get("sample"): item.text for item in items if item.get("role") == "description"}
    return [Channel(names.get(str(band))) for band in range(page.samplesperpixel) if names]
