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
from ..raster import Meaning
from .deep import codecs

CHUNKS = "PNG's colour space and text"

Chunk = tuple[bytes, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: These hold at any size and for any colour type.
LASTING = {b"cHRM", b"cICP", b"gAMA", b"sRGB", b"tIME", b"tEXt", b"zTXt", b"iTXt"}
XMP_KEYWORD = "XML:com.adobe.xmp"
#: EXIF and XMP are entries of their own, which follow the new size.
SEPARATE_TEXTS = (XMP_KEYWORD.encode(), b"Raw profile type exif")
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


def completed(
    path: Path, pixels: NDArray[Any], meaning: Meaning
) -> tuple[NDArray[Any], Meaning, list[Chunk]]:
    """Give the pixels that Pillow read their true depth, and return the lasting chunks too."""
    data = path.read_bytes()
    (_, header), *chunks = _chunks(data)
    depth, colour_type = header[8], header[9]
    if depth == 16 and colour_type != 0:
        if pixels.ndim > 3:
            raise ValueError("an animation in 16-bit colour cannot be read")
        # The decoder adds an alpha band for a colour key.
        count = {2: 3, 4: 2, 6: 4}[colour_type]
        pixels = codecs(DEEP_COLOUR).png_decode(data)[..., :count]
        meaning = replace(meaning_of_bands(count, 2), colour_key=meaning.colour_key)
    elif depth in (2, 4) and colour_type == 0:
        # Pillow stretches these values to 8 bits.
        pixels, meaning = pixels // (255 // (2**depth - 1)), replace(meaning, bits=depth)
    lasting = [
        (n, body) for n, body in chunks if n in LASTING and not body.startswith(SEPARATE_TEXTS)
    ]
    return pixels, meaning, lasting


def info(chunks: list[Chunk], xmp: bytes | None) -> PngImagePlugin.PngInfo:
    result = PngImagePlugin.PngInfo()
    for chunk in chunks:
        result.add(*chunk)
    if xmp:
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
