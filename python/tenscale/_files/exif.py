"""EXIF and XMP, which most formats can carry."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import IFD, Base

from .units import UNIT_OF_TAG, Resolution

#: These describe the stored pixels or point into the file, so they do not hold for a new one.
STORAGE_TAGS = {
    Base.ImageWidth,
    Base.ImageLength,
    Base.BitsPerSample,
    Base.Compression,
    Base.PhotometricInterpretation,
    Base.StripOffsets,
    Base.SamplesPerPixel,
    Base.RowsPerStrip,
    Base.StripByteCounts,
    Base.PlanarConfiguration,
    Base.YCbCrSubSampling,
    Base.JpegIFOffset,
    Base.JpegIFByteCount,
    Base.ExifImageWidth,
    Base.ExifImageHeight,
    Base.SubjectLocation,
    Base.Orientation,
    0x9214,  # SubjectArea
}
POINTER_TAGS = {IFD.Exif, IFD.GPSInfo, IFD.Interop}
RESOLUTION_TAGS = {
    Base.XResolution: "x",
    Base.YResolution: "y",
    Base.FocalPlaneXResolution: "x",
    Base.FocalPlaneYResolution: "y",
}
_STALE = rb"(?:tiff:(?:Image(?:Width|Length)|Orientation|[XY]Resolution)|exif:Pixel[XY]Dimension)"
STALE_XMP = re.compile(rb"\s%s=([\"']).*?\1|<(%s)>.*?</\2>" % (_STALE, _STALE))

Tags = dict[int, Any]


class Exif(NamedTuple):
    """The three directories that describe a photograph."""

    main: Tags
    camera: Tags
    gps: Tags

    @classmethod
    def of(cls, exif: Image.Exif) -> "Exif":
        directories = (exif, exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo))
        stale = STORAGE_TAGS | POINTER_TAGS
        return cls(*({k: v for k, v in tags.items() if k not in stale} for tags in directories))

    def __bool__(self) -> bool:
        return any(self)

    @property
    def resolution(self) -> Resolution | None:
        x, y = (float(self.main.get(tag, 0)) for tag in (Base.XResolution, Base.YResolution))
        unit = UNIT_OF_TAG.get(self.main.get(Base.ResolutionUnit, 2))
        return Resolution(x, y, unit) if x > 0 and y > 0 and unit else None

    def rescaled(self, growth: Mapping[str, float]) -> "Exif":
        def scaled(tag: int, value: Any) -> Any:
            name = RESOLUTION_TAGS.get(tag)  # type: ignore[call-overload]
            return float(value) / growth[name] if name and float(value) > 0 else value

        return Exif(*({tag: scaled(tag, value) for tag, value in tags.items()} for tags in self))

    def to_bytes(self) -> bytes:
        exif = Image.Exif()
        exif.update(self.main)
        exif.update({k: v for k, v in [(IFD.Exif, self.camera), (IFD.GPSInfo, self.gps)] if v})
        return exif.tobytes()


def without_geometry(xmp: bytes | str) -> bytes:
    """Remove the properties of an XMP packet that repeat the old size and orientation."""
    return STALE_XMP.sub(b"", xmp.encode() if isinstance(xmp, str) else xmp)
