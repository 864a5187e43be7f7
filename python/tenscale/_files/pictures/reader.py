"""Reads a picture or an animation whole, and turns it upright."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, JpegImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from ..conversion import meaning_of_bands
from ..exif import Exif, without_geometry
from ..metadata import EXIF, ICC_PROFILE, ORIENTATION, RESOLUTION, TIMING, XMP, present, upright
from ..raster import MOST_PIXELS, Meaning, Raster, check_pixel_count, named
from ..units import Resolution, plane_axes
from . import png
from .capacities import COMMENT, IPTC
from .deep import codecs

Frames = tuple[NDArray[Any], Meaning]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Pillow takes its limit on pixels, and whether GIFs keep their palette, from globals."""
    before = Image.MAX_IMAGE_PIXELS, GifImagePlugin.LOADING_STRATEGY
    # Pillow warns above this number, and refuses above twice as many.
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS // 2
    strategies = GifImagePlugin.LoadingStrategy
    GifImagePlugin.LOADING_STRATEGY = strategies.RGB_AFTER_DIFFERENT_PALETTE_ONLY
    try:
        quiet = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
        with quiet, Image.open(path) as file:
            yield file
    except UnidentifiedImageError:
        raise ValueError("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it has more pixels than the limit of {MOST_PIXELS:,}") from None
    finally:
        Image.MAX_IMAGE_PIXELS, GifImagePlugin.LOADING_STRATEGY = before


def _frame_indices(file: Any, path: Path) -> range:
    """The layers of a Photoshop file, and the previews in a camera's JPEG, are not frames."""
    if file.format == "PSD" or (file.format == "MPO" and path.suffix.lower() != ".mpo"):
        return range(file.tell(), file.tell() + 1)
    # An animated PNG may start with a still for programs that show no animation.
    return range(int(file.info.get("default_image", 0)), getattr(file, "n_frames", 1))


def _palette(image: Image.Image) -> NDArray[np.uint16]:
    sample = image.crop((0, 0, 1, 1))
    sample.apply_transparency()
    return np.array(sample.getpalette("RGBA"), np.uint16).reshape(-1, 4) * np.uint16(257)


def _frames(images: list[Image.Image]) -> Frames:
    """Stack the frames, in their own mode if they share it."""
    first = images[0]
    if len({image.size for image in images}) > 1:
        raise ValueError("its frames differ in size")
    are_alike = all(
        image.mode == first.mode
        and (image.mode != "P" or np.array_equal(_palette(image), _palette(first)))
        for image in images[1:]
    )
    if not are_alike or first.mode in ("PA", "YCbCr", "RGBX", "HSV", "LAB"):
        mode = "RGBA" if any(image.has_transparency_data for image in images) else "RGB"
        images = [image.convert(mode) for image in images]
        first = images[0]
    arrays = [np.asarray(image) for image in images]
    pixels = np.stack(arrays) if len(arrays) > 1 else arrays[0]
    if first.mode == "P":
        return pixels, Meaning(palette=_palette(first))
    if first.mode == "CMYK":
        return pixels, Meaning(pixels.ndim - 1, "CMYK")
    if first.mode == "1":
        # Pillow stores true as 255.
        pixels = pixels.view(np.uint8) != 0
    count = len(first.getbands())
    meaning = meaning_of_bands(count, pixels.ndim - 1) if count > 1 else Meaning()
    if meaning.alpha is None and (key := first.info.get("transparency")) is not None:
        key = bool(key) if first.mode == "1" else key
        meaning = replace(meaning, colour_key=tuple(np.atleast_1d(key).tolist()))
    return pixels, meaning


def _decode(file: Any, indices: range) -> tuple[Frames, list[float]]:
    """Return the frames and their durations."""
    if len(indices) == 1:
        file.seek(indices[0])
        return _frames([file]), []
    images, durations = [], []
    for index in indices:
        file.seek(index)
        images.append(file.copy())
        durations.append(file.info.get("duration", 0))
    return _frames(images), durations


def _has_deep_colour(file: Any) -> bool:
    """Tell whether Pillow would cut the values of a PPM or SGI file to 8 bits."""
    if file.format not in ("PPM", "SGI") or file.mode in ("1", "I", "F"):
        return False
    decoder, _, _, arguments = file.tile[0]
    if decoder in ("ppm", "ppm_plain"):
        return bool(arguments[-1] > 255)
    return decoder == "SGI16" or ";16" in str(arguments)


def _deep_avif(file: Any, path: Path) -> NDArray[np.uint16] | None:
    """Return the pixels of 10 or 12 bits, which Pillow would cut to 8, stretched to 16."""
    if file.format != "AVIF":
        return None
    # Pillow does not tell. The third byte of the box av1C has the flags for 10 and for 12 bits.
    data = path.read_bytes()
    flags = data[data.index(b"av1C") + 6]
    if not flags & 0x40:
        return None
    if file.n_frames > 1:
        raise ValueError("animated AVIF of more than 8 bits cannot be read; use TIFF")
    white = 4095 if flags & 0x20 else 1023
    table = np.rint(np.linspace(0, 65535, white + 1)).astype(np.uint16)
    return table[codecs("AVIF of more than 8 bits").avif_decode(data)]


def _resolution(file: Any, exif: Exif) -> Resolution | None:
    # Pillow makes up 72 dpi for a JPEG that states none.
    is_stated = file.format not in ("JPEG", "MPO") or file.info.get("jfif_unit") in (1, 2)
    dpi = file.info.get("dpi") if is_stated else None
    if dpi and min(dpi) > 0:
        return Resolution(float(dpi[0]), float(dpi[1]), "inch")
    if (aspect := file.info.get("aspect")) and min(aspect) > 0 and aspect[0] != aspect[1]:
        return Resolution(aspect[0], aspect[1], None)
    return exif.resolution


def _metadata(file: Any) -> dict[str, Any]:
    tags, segments = file.getexif(), getattr(file, "applist", [])
    exif = Exif.of(tags)
    return {
        ICC_PROFILE: file.info.get("icc_profile"),
        EXIF: exif,
        XMP: without_geometry(file.info.get("xmp") or b""),
        RESOLUTION: _resolution(file, exif),
        ORIENTATION: tags.get(Base.Orientation),
        COMMENT: file.format in ("JPEG", "MPO", "GIF") and file.info.get("comment"),
        IPTC: [data for marker, data in segments if marker == "APP13"],
    }


def _encoding(file: Any, path: Path) -> dict[str, dict[str, Any]]:
    """Return the options of `Image.save` that give the same kind of compression."""
    if file.format in ("JPEG", "MPO"):
        subsampling = JpegImagePlugin.get_sampling(file)
        return {"JPEG": {"progressive": "progressive" in file.info, "subsampling": subsampling}}
    if file.format == "WEBP":
        # Pillow does not tell. VP8L is the name of the chunks that hold lossless pixels.
        return {"WEBP": {"lossless": b"VP8L" in path.read_bytes()}}
    if file.format == "TGA":
        return {"TGA": {"compression": file.info.get("compression")}}
    return {}


def read(path: Path) -> list[Raster]:
    with _opened(path) as file:
        indices = _frame_indices(file, path)
        check_pixel_count(file.width * file.height * len(indices))
        if _has_deep_colour(file):
            raise ValueError(f"{file.format} of more than 8 bits cannot be read; use TIFF or PNG")
        has_further_images = getattr(file, "n_frames", 1) > len(indices)
        metadata, encoding, loop = _metadata(file), _encoding(file, path), file.info.get("loop")
        pixels: Any = _deep_avif(file, path)
        if file.format == "JPEG2000":
            # Pillow would cut deep colour to 8 bits, and shift 12-bit grey to 16.
            pixels = codecs("JPEG 2000").jpeg2k_decode(path.read_bytes())
        if pixels is not None:
            meaning = meaning_of_bands(pixels.shape[2], 2) if pixels.ndim == 3 else Meaning()
        else:
            (pixels, meaning), durations = _decode(file, indices)
            if durations and file.format != "MPO":
                metadata[TIMING] = {"duration": durations, "loop": loop}
        if file.format in ("PNG", "PPM") and file.mode == "I":
            pixels = pixels.astype(np.uint16)
    axes = [
        *[named("t")] * (len(indices) > 1),
        *plane_axes(metadata[RESOLUTION]).values(),
        *[named("c")] * (meaning.band_axis is not None),
    ]
    omitted = ["the embedded previews or layers"] * has_further_images
    omitted += ["any georeferencing or metadata of JPEG 2000"] * (file.format == "JPEG2000")
    fields = {"metadata": present(metadata), "encoding": encoding, "omitted": omitted}
    raster = Raster.of(pixels, axes, meaning=meaning, **fields)
    return [upright(png.completed(raster, path) if file.format == "PNG" else raster)]
