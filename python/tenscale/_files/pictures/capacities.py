"""What each format that Pillow writes can store."""

from collections.abc import Collection
from dataclasses import dataclass

from ..metadata import EXIF, ICC_PROFILE, RESOLUTION, TIMING, XMP
from .png import CHUNKS

COMMENT = "the comment"  # bytes
IPTC = "IPTC"  # A JPEG's APP13 segments.


@dataclass(frozen=True)
class Capacity:
    #: Pillow's modes, with "PA" for a palette that has alpha and "RGB;16" for any deep colour.
    modes: Collection[str]
    metadata: Collection[str] = ()
    has_frames: bool = False
    #: The default, for a lossy format.
    quality: int | None = None


_PLAIN = ("L", "RGB")
_ALPHA = (*_PLAIN, "LA", "RGBA")
_PHOTO = (ICC_PROFILE, EXIF, XMP, RESOLUTION)

CAPACITIES = {
    "JPEG": Capacity((*_PLAIN, "CMYK"), (*_PHOTO, COMMENT, IPTC), quality=95),
    "MPO": Capacity((*_PLAIN, "CMYK"), (*_PHOTO, COMMENT), has_frames=True, quality=95),
    "PNG": Capacity((*_ALPHA, "1", "P", "PA", "I;16", "RGB;16"), (*_PHOTO, CHUNKS, TIMING), True),
    "WEBP": Capacity(_ALPHA, (*_PHOTO, TIMING), has_frames=True, quality=95),
    "AVIF": Capacity(_ALPHA, (*_PHOTO, TIMING), has_frames=True, quality=75),
    "GIF": Capacity((*_ALPHA, "P", "PA"), (COMMENT, TIMING), has_frames=True),
    "JPEG2000": Capacity((*_ALPHA, "I;16", "RGB;16")),
    "PPM": Capacity((*_PLAIN, "1", "I;16", "F")),
    "BMP": Capacity((*_PLAIN, "1", "P"), (RESOLUTION,)),
    "TGA": Capacity((*_ALPHA, "P")),
    "PDF": Capacity((*_PLAIN, "1", "CMYK"), (RESOLUTION,), has_frames=True),
    "IM": Capacity((*_ALPHA, "1", "CMYK", "I;16", "I", "F")),
    **dict.fromkeys(["DIB", "PCX"], Capacity((*_PLAIN, "1", "P"))),
    **dict.fromkeys(["DDS", "ICO", "QOI", "SGI"], Capacity(_ALPHA)),
    "EPS": Capacity((*_PLAIN, "CMYK")),
}
