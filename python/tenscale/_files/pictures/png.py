"""The parts of PNG that `Image.open` and `Image.save` leave out: depths and ancillary chunks."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from ..conversion import meaning_of_bands
from ..metadata import XMP, present
from ..raster import Raster
from .deep import codecs

CHUNKS = "PNG's colour space and text"

Chunk = tuple[bytes, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: These hold at any size and for any colour type.
LASTING = {b"cHRM", b"cICP", b"gAMA", b"sRGB", b"tIME", b"tEXt", b"zTXt", b"iTXt"}
#: These hints to a viewer hold only while the colour type and the depth stay the same.
HINTS = {b"bKGD", b"sBIT", b"sPLT"}
#: Pillow reads these.
READ = {b"PLTE", b"IDAT", b"IEND", b"tRNS", b"iCCP", b"eXIf", b"pHYs", b"acTL", b"fcTL", b"fdAT"}
XMP_KEYWORD = "XML:com.adobe.xmp"
#: EXIF and XMP are entries of their own, which follow the new size.
SEPARATE_TEXTS = (XMP_KEYWORD.encode(), b"Raw profile type exif")
BANDS_OF_COLOUR_TYPE = {2: 3, 4: 2, 6: 4}
DEEP_COLOUR = "16-bit colour in PNG"


def _chunks(data: bytes) -> Iterator[Chunk]:
    file = BytesIO(data)
    file.seek(len(SIGNATURE))
    stream, name = PngImagePlugin.ChunkStream(file), b""
    while name != b"IEND" and file.tell() < len(data):
        name, _, length = stream.read()
        body = file.read(length)
        stream.crc(name, body)
        yield name, body


def _pixel_type(raster: Raster) -> tuple[Any, ...]:
    return raster.dtype.name, raster.band_count, raster.meaning.bits, raster.meaning.palette is None


def _at_true_depth(raster: Raster, data: bytes, depth: int, colour_type: int) -> Raster:
    if depth in (2, 4) and colour_type == 0:
        # Pillow stretches these values to 8 bits.
        pixels = raster.load() // (255 // (2**depth - 1))
        return raster.with_pixels(pixels, meaning=replace(raster.meaning, bits=depth))
    if depth < 16 or colour_type == 0:
        return raster
    if raster.frame_count > 1:
        raise ValueError("an animation in 16-bit colour cannot be read")
    count = BANDS_OF_COLOUR_TYPE[colour_type]
    meaning = replace(meaning_of_bands(count, 2), colour_key=raster.meaning.colour_key)
    # The decoder adds an alpha band for a colour key.
    return raster.with_pixels(codecs(DEEP_COLOUR).png_decode(data)[..., :count], meaning=meaning)


def completed(raster: Raster, path: Path) -> Raster:
    """Add what Pillow left out of `raster`."""
    data = path.read_bytes()
    (_, header), *chunks = (chunk for chunk in _chunks(data) if chunk[0] not in READ)
    raster = _at_true_depth(raster, data, depth=header[8], colour_type=header[9])
    lasting = [c for c in chunks if c[0] in LASTING and not c[1].startswith(SEPARATE_TEXTS)]
    hints = {_pixel_type(raster): [chunk for chunk in chunks if chunk[0] in HINTS]}
    unknown = sorted({name for name, _ in chunks} - LASTING - HINTS)
    return replace(
        raster,
        metadata=present({**raster.metadata, CHUNKS: lasting}),
        encoding={"PNG": {"hints": hints}},
        omitted=[*raster.omitted, *(f"the {name.decode()} chunk" for name in unknown)],
    )


def info(raster: Raster) -> PngImagePlugin.PngInfo:
    hints = raster.encoding.get("PNG", {}).get("hints", {}).get(_pixel_type(raster), [])
    result = PngImagePlugin.PngInfo()
    for chunk in (*raster.metadata.get(CHUNKS, []), *hints):
        result.add(*chunk)
    if xmp := raster.metadata.get(XMP):
        result.add_itxt(XMP_KEYWORD, xmp)
    return result


def write_deep_colour(pixels: NDArray[np.uint16], file: BinaryIO, options: dict[str, Any]) -> None:
    """imagecodecs writes no metadata, so Pillow writes that for one pixel, and both are joined."""
    stand_in = BytesIO()
    Image.new("RGB", (1, 1)).save(stand_in, "PNG", **options)
    own = (b"IHDR", b"IDAT", b"IEND")
    ancillary = [chunk for chunk in _chunks(stand_in.getvalue()) if chunk[0] not in own]
    encoded = codecs(DEEP_COLOUR).png_encode(np.ascontiguousarray(pixels, np.uint16))
    header, *rest = _chunks(encoded)
    file.write(SIGNATURE)
    for chunk in (header, *ancillary, *rest):
        PngImagePlugin.putchunk(file, *chunk)
