"""The tags of a page that describe its content, as opposed to its storage."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import tifffile
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import IFD, Base

from ..exif import Exif
from ..units import UNIT_OF_TAG, Resolution
from . import geo

PAGE_TAGS = "TIFF tags"

#: As tifffile's `extratags` takes it: code, type, count, value, and whether to write it only once.
Tag = tuple[Any, ...]

ASCII = 2
#: EXIF has these too, so they reach other formats.
SHARED_WITH_EXIF = {269, 270, 271, 272, 305, 306, 315, 316, 33432}
#: Beside all text, these are copied: position, page number, ranges, colour, inks and IPTC.
COPIED = {280, 281, 286, 287, 297, 301, 318, 319, 332, 334, 340, 341, 529, 532, 33723}
#: These have a field in `Raster`, or describe the storage.
READ_ELSEWHERE = {
    *tifffile.TIFF.TAG_FILTERED,
    *(254, 255, 263, 274, 282, 283, 292, 293, 296, 320, 347, 530, 531, 700, 34675, 50674),
    *(50838, 50839, geo.NO_DATA, *geo.TAGS.values()),
}
APERIO_FIELD = re.compile(rb"\|(MPP|AppMag) *= *([0-9.]+)")


def _text(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _is_text(tag: Any) -> bool:
    """tifffile parses the text of some microscopes, which states the old size of a pixel."""
    return tag.dtype == ASCII and isinstance(tag.value, str | bytes)


def _is_layout(tag: Any, page: Any) -> bool:
    """The writer makes these anew."""
    if tag.code == Base.Software:
        return bool(tag.value == "tifffile.py")
    layouts = (page.shaped_description, page.imagej_description, page.is_ome and page.description)
    return tag.code == Base.ImageDescription and tag.value in layouts


def content_tags(page: Any) -> dict[int, Tag]:
    result: dict[int, Tag] = {}
    for tag in page.tags:
        if tag.code in READ_ELSEWHERE or _is_layout(tag, page):
            continue
        if _is_text(tag):
            text = _text(tag.value)
            text = geo.STATISTIC.sub(b"", text) if tag.code == geo.GDAL_METADATA else text
            result[tag.code] = (tag.code, ASCII, 0, text, False)
        elif tag.code in COPIED:
            result[tag.code] = (*tag.astuple()[:4], False)
    return result


def unknown_tags(page: Any) -> list[str]:
    """A private tag may hold offsets or sizes, so a copy of it could be wrong."""
    known = READ_ELSEWHERE | COPIED
    return [tag.name for tag in page.tags if tag.code not in known and not _is_text(tag)]


def aperio_pixel_size(page: Any) -> float | None:
    """Return the micrometres per pixel of an Aperio slide."""
    fields = dict(APERIO_FIELD.findall(page.description.encode())) if page.is_svs else {}
    return float(fields[b"MPP"]) if b"MPP" in fields else None


class PageTags(NamedTuple):
    """The tags that EXIF does not carry: one set for all pages, or a set for each."""

    pages: list[dict[int, Tag]]

    def rescaled(self, growth: Mapping[str, float]) -> "PageTags":
        def field(match: re.Match[bytes]) -> bytes:
            power = 1 if match[1] == b"MPP" else -1
            return b"|%s = %.8g" % (match[1], float(match[2]) * growth["x"] ** power)

        def scaled(tag: Tag) -> Tag:
            is_slide = tag[0] == Base.ImageDescription and tag[3].startswith(b"Aperio")
            return (*tag[:3], APERIO_FIELD.sub(field, tag[3]), *tag[4:]) if is_slide else tag

        return PageTags([{code: scaled(tag) for code, tag in p.items()} for p in self.pages])


def resolution(page: Any) -> Resolution | None:
    ratios = [page.tags.valueof(code, (0, 0)) for code in (Base.XResolution, Base.YResolution)]
    if not all(all(ratio) for ratio in ratios):
        return None
    x, y = (pixels / length for pixels, length in ratios)
    unit = UNIT_OF_TAG.get(page.resolutionunit)
    is_calibrated = unit or (x, y) != (1, 1) or "unit=" in (page.imagej_description or "")
    return Resolution(x, y, unit) if is_calibrated else None


def split(series: Any) -> tuple[Exif, PageTags | None]:
    """Return the EXIF of a series, and its other tags."""
    first = series.keyframe
    pages = [content_tags(page) for page in (series if series.kind == "pages" else [first])]
    shared = {
        code: tag[3].decode("latin-1")
        for code, tag in pages[0].items()
        if code in SHARED_WITH_EXIF and tag[1] == ASCII and not first.is_svs
        if tag[3].isascii() and all(page.get(code) == tag for page in pages)
    }
    rest = [{code: tag for code, tag in page.items() if code not in shared} for page in pages]
    if all(page == rest[0] for page in rest):
        rest = rest[:1]
    return _directories(first)._replace(main=shared), PageTags(rest) if any(rest) else None


def _directories(page: Any) -> Exif:
    """Read the Exif and GPS directories with Pillow, which is what writes them."""
    if IFD.Exif not in page.tags and IFD.GPSInfo not in page.tags:
        return Exif({}, {}, {})
    exif = Image.Exif()
    exif.endian, exif.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
    with Path(page.parent.filehandle.path).open("rb") as file:
        exif.load_from_fp(file, page.offset)
        return Exif.of(exif)


def exif_tags(exif: Exif) -> dict[int, Tag]:
    """Return the text of the main directory."""
    # Pillow decodes text as Latin-1, so this gives back the original bytes.
    texts = {code: value for code, value in exif.main.items() if isinstance(value, str)}
    return {c: (c, ASCII, 0, text.encode("latin-1", "replace"), False) for c, text in texts.items()}


def pointers(exif: Exif) -> list[Tag]:
    """Return the tags that `append_directories` fills in."""
    # tifffile writes a pointer only if the tag is given by its name, and reads it back only if
    # it points past the header.
    directories = {"ExifTag": exif.camera, "GPSTag": exif.gps}
    return [(name, "I", 1, 16, True) for name, entries in directories.items() if entries]


def append_directories(file: BinaryIO, exifs: Sequence[Exif]) -> None:
    """Add the Exif and GPS directories, which tifffile cannot write.

    The pages that have a pointer take the directories of `exifs` in turn.
    """
    file.seek(0)
    header = file.read(16)
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        header = header[: 16 if written.is_bigtiff else 8]
        pages = [page.aspage() for page in written.pages]
        for group, contents in (
            (IFD.Exif, [exif.camera for exif in exifs if exif.camera]),
            (IFD.GPSInfo, [exif.gps for exif in exifs if exif.gps]),
        ):
            pointers = [page.tags[group] for page in pages if group in page.tags]
            for pointer, entries in zip(pointers, contents, strict=True):
                directory = TiffImagePlugin.ImageFileDirectory_v2(header, group=group)
                directory.update(entries)
                offset = file.seek(0, os.SEEK_END)
                # A directory starts at an even offset.
                offset += file.write(bytes(offset % 2))
                file.write(directory.tobytes(offset))
                # Erasing would clear the bytes that the placeholder points to.
                pointer.overwrite(offset, erase=False)
