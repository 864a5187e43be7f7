"""What every reader yields and every writer takes: values, named axes, and what the values mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Window = tuple[slice, ...]
#: Takes a sentence that tells the user what was converted or left out.
Report = Callable[[str], None]

#: The limit for an image that is held in memory, over all of its frames.
MOST_PIXELS = 2_000_000_000

KIND_OF_NAME = {
    **dict.fromkeys(["t", "time"], "time"),
    **dict.fromkeys(["c", "channel", "channels", "band", "bands"], "channel"),
    **dict.fromkeys(["z", "y", "x", "lat", "lon", "latitude", "longitude"], "space"),
}
BANDS_OF_COLOUR = {"grey": 1, "inverted grey": 1, "RGB": 3, "YCbCr": 3, "CMYK": 4}


@dataclass(frozen=True)
class Axis:
    """An axis, as far as the file describes it. `offset` is the centre of the first pixel."""

    name: str | None = None
    #: "time", "channel" or "space". None if the file does not say.
    kind: str | None = None
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0


def named(name: str | None) -> Axis:
    return Axis(name, KIND_OF_NAME.get((name or "").lower()))


@dataclass(frozen=True)
class Meaning:
    """What the values stand for, which decides how they may be resampled and converted."""

    #: The axis of a pixel's bands: first those of its colour, then any others.
    band_axis: int | None = None
    #: A key of `BANDS_OF_COLOUR`.
    colour: str = "grey"
    #: The index of the band that holds opacity.
    alpha: int | None = None
    is_premultiplied: bool = False
    #: If the values are indices: a row of 16-bit red, green, blue and alpha for each.
    palette: NDArray[np.uint16] | None = None
    #: Whether the palette only colours intensities, which can be averaged.
    is_lookup_table: bool = False
    #: The one colour that is transparent, with an entry for each band.
    colour_key: tuple[int, ...] | None = None
    #: The bits of an unsigned integer, if the file has fewer than the array's type.
    bits: int | None = None
    no_data: float | None = None
    is_labels: bool = False

    @property
    def is_indexed(self) -> bool:
        return self.palette is not None and not self.is_lookup_table


@dataclass(frozen=True)
class Channel:
    name: str | None = None
    #: Six hexadecimal digits.
    colour: str | None = None
    #: The values that are shown as black and as full colour.
    display_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Raster:
    """One image of a file, of any rank."""

    shape: Shape
    dtype: np.dtype[Any]
    axes: Sequence[Axis]
    #: Can be pickled, so that any process can read a window.
    read: Callable[[Window], NDArray[Any]]
    #: The shape that is cheapest to read at once: a chunk, a tile, a strip or a row.
    grain: Shape
    meaning: Meaning = field(default_factory=Meaning)
    #: Keyed by the names that the user sees when a format cannot store an entry.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    #: The source's compression and layout, under its format's name, for that format's writer.
    encoding: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    name: str = ""
    channels: Sequence[Channel] = ()
    #: Further facts as JSON, which a pyramid keeps among its attributes.
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: The segmentations that are stored with the image, by name.
    labels: Mapping[str, "Raster"] = field(default_factory=dict)
    #: The parts of the file that were not read, in words.
    omitted: Sequence[str] = ()

    @classmethod
    def of(cls, pixels: NDArray[Any], axes: Sequence[Axis], **fields: Any) -> "Raster":
        return cls(pixels.shape, pixels.dtype, axes, pixels.__getitem__, pixels.shape, **fields)

    def with_pixels(self, pixels: NDArray[Any], **changes: Any) -> "Raster":
        shape, read = pixels.shape, pixels.__getitem__
        return replace(self, shape=shape, dtype=pixels.dtype, read=read, grain=shape, **changes)

    def load(self) -> NDArray[Any]:
        return read_checked(self.read, (slice(None),) * len(self.shape))

    @property
    def band_count(self) -> int:
        return 1 if self.meaning.band_axis is None else self.shape[self.meaning.band_axis]

    @property
    def plane(self) -> tuple[int, int]:
        """The axes of height and width."""
        names = [axis.name for axis in self.axes]
        if "y" not in names or "x" not in names:
            raise ValueError(f"the array of shape {self.shape} has no axes named y and x")
        return names.index("y"), names.index("x")

    @property
    def frame_count(self) -> int:
        return prod(self.shape) // self.band_count // prod(self.shape[i] for i in self.plane)


def read_checked(read: Callable[[Window], NDArray[Any]], window: Window) -> NDArray[Any]:
    try:
        return read(window)
    except MemoryError:
        raise
    except Exception as error:  # Each codec has its own exceptions.
        raise ValueError(f"the input's pixels cannot be read ({error})") from error


def storable_no_data(value: float | None, dtype: np.dtype[Any]) -> float | None:
    """Return `value`, unless no pixel of this type can have it."""
    if value is None or dtype.kind == "f":
        return value
    if dtype.kind not in "iu" or not float(value).is_integer():
        return None
    return int(value) if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max else None


def check_pixel_count(count: int) -> None:
    if count > MOST_PIXELS:
        raise ValueError(f"{count:,} pixels are more than the limit of {MOST_PIXELS:,}")
