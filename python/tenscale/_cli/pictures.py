"""Image files as arrays. Whatever cannot be kept on the way in or out is reported."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from .files import replacing

Report = Callable[[str], None]

#: What each format can store. For other formats, Pillow itself refuses a mode that does not fit.
STORED_MODES = {
    "JPEG": {"L", "RGB", "CMYK"},
    "PNG": {"L", "LA", "RGB", "RGBA", "I;16"},
    "WEBP": {"L", "LA", "RGB", "RGBA"},
    "BMP": {"L", "RGB"},
    "GIF": {"L", "RGB", "RGBA"},
}
KEEPS_METADATA = {"JPEG", "PNG", "TIFF", "WEBP", "AVIF"}
BITS_PER_SAMPLE = 258
#: Make, model, date, artist, copyright. A TIFF's other tags describe its storage.
DESCRIPTIVE_TAGS = {271, 272, 306, 315, 33432}


@dataclass(frozen=True)
class Picture:
    #: (height, width), or with the channels as a third axis.
    pixels: NDArray[Any]
    mode: str
    #: Arguments of `Image.save`.
    metadata: dict[str, Any]

    @property
    def has_alpha(self) -> bool:
        return self.mode in ("LA", "RGBA")

    def with_pixels(self, pixels: NDArray[Any]) -> "Picture":
        return replace(self, pixels=pixels)


def _has_deep_colour(image: Image.Image) -> bool:
    """Tell whether the file has more bits in each channel than Pillow will read."""
    if image.mode.startswith(("I", "F")):
        return False
    bits = getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE, (8,))
    return max(bits) > 8 or any(";16B" in str(tile[3]) for tile in getattr(image, "tile", ()))


def _interpolable(image: Image.Image, report: Report) -> Image.Image:
    """Convert to a mode whose values can be averaged."""
    if "transparency" in image.info and image.mode.startswith("I"):
        report("the transparent grey level is dropped")
    elif "transparency" in image.info or image.mode == "PA":
        return image.convert("LA" if image.mode in ("1", "L") else "RGBA")
    modes = {"1": "L", "P": "RGBA" if image.has_transparency_data else "RGB", "YCbCr": "RGB"}
    return image.convert(modes[image.mode]) if image.mode in modes else image


def read_picture(path: Path, report: Report) -> Picture:
    """Read the first frame, turned upright."""
    try:
        with warnings.catch_warnings(record=True) as caught, Image.open(path) as file:
            if (frames := getattr(file, "n_frames", 1)) > 1:
                report(f"only the first of {frames} frames is used")
            if _has_deep_colour(file):
                report("16-bit colour is read as 8 bits")
            image = _interpolable(ImageOps.exif_transpose(file), report)
            exif = image.getexif()
            if file.format == "TIFF":
                exif = Image.Exif()
                exif.update(
                    {tag: v for tag, v in file.getexif().items() if tag in DESCRIPTIVE_TAGS}
                )
    except UnidentifiedImageError:
        raise ValueError("not an image in a known format") from None
    except (SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(str(error)) from None
    for warning in caught:
        report(str(warning.message))
    metadata = {"icc_profile": image.info.get("icc_profile"), "exif": exif and exif.tobytes()}
    mode = "I;16" if image.mode.startswith("I;16") else image.mode
    return Picture(
        np.asarray(image), mode, {key: value for key, value in metadata.items() if value}
    )


def _storable(picture: Picture, kind: str, report: Report) -> tuple[Image.Image, dict[str, Any]]:
    """Return the picture in a mode that the format `kind` can store, with its metadata."""
    pixels, mode, metadata = picture.pixels, picture.mode, dict(picture.metadata)
    modes = STORED_MODES.get(kind, {mode})
    if mode == "I;16" and mode not in modes:
        report(f"{kind} cannot store 16 bits, so 8 are kept")
        pixels, mode = np.rint(pixels / 257).astype(np.uint8), "L"
    if mode in ("I", "F") and mode not in modes:
        raise ValueError(f"{kind} cannot store {pixels.dtype} pixels; write a .tiff or .npy file")
    image = Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
    if mode not in modes and picture.has_alpha:
        report(f"{kind} cannot store transparency, so the image is laid on white")
        white = Image.new(mode[:-1], image.size, "white")
        white.paste(image.convert(white.mode), mask=image.getchannel("A"))
        image = white
    elif mode not in modes:
        report(f"{kind} cannot store {mode}, so it is converted to RGB without a colour profile")
        image = image.convert("RGB")
        metadata.pop("icc_profile", None)
    if kind == "GIF" and mode != "L":
        report("GIF keeps only 256 colours, and no partial transparency")
    if metadata and kind not in KEEPS_METADATA:
        report(f"{kind} cannot store {' or '.join(metadata)}")
    return image, metadata


def write_picture(picture: Picture, path: Path, report: Report) -> None:
    kind = Image.registered_extensions().get(path.suffix.lower())
    if kind is None or kind not in Image.SAVE:
        raise ValueError(f"cannot write '{path.name}'; use an extension such as .png, .jpg or .npy")
    image, metadata = _storable(picture, kind, report)
    quality = {"quality": 95} if kind in ("JPEG", "WEBP") else {}
    with replacing(path) as file:
        image.save(file, kind, **metadata, **quality)


def picture_of(pixels: NDArray[Any]) -> Picture:
    """Interpret a bare array as an image."""
    try:
        mode = Image.fromarray(pixels[:1, :1]).mode if pixels.ndim in (2, 3) else None
    except TypeError:
        mode = None
    if mode is None or pixels.dtype.name not in ("uint8", "uint16", "int32", "float32"):
        raise ValueError(f"{pixels.dtype} of shape {pixels.shape} is no image; write a .npy file")
    return Picture(pixels, mode, {})
