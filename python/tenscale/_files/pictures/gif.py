"""Writes a GIF frame by frame, because `Image.save` merges frames and reorders palettes."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

RESTORE_BACKGROUND = 2


def _indexed(frame: Image.Image) -> Image.Image:
    """Choose a palette for one frame. GIF's transparency is all or nothing."""
    if frame.mode == "P":
        return frame
    if frame.mode == "L":
        return frame.convert("P")
    if not frame.has_transparency_data:
        return frame.quantize(256)
    hidden = 255
    indexed = frame.convert("RGB").quantize(hidden)
    indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * 256, b"\0"))
    indexed.paste(hidden, mask=Image.fromarray(np.asarray(frame.getchannel("A")) < 128))
    indexed.info["transparency"] = hidden
    return indexed


def write(frames: Sequence[Image.Image], file: BinaryIO, options: dict[str, Any]) -> None:
    durations = options.get("duration", [0] * len(frames))
    has_one_palette = frames[0].mode in ("P", "L")
    for index, (frame, duration) in enumerate(zip(map(_indexed, frames), durations, strict=True)):
        settings = {"duration": duration, "optimize": False}
        if "transparency" in frame.info:
            settings |= {"transparency": frame.info["transparency"], "disposal": RESTORE_BACKGROUND}
        if index == 0:
            frame.info["version"] = b"89a"
            whole = {name: options[name] for name in ("loop", "comment") if name in options}
            file.writelines(GifImagePlugin.getheader(frame, info=settings | whole)[0])
        has_own_palette = index > 0 and not has_one_palette
        file.writelines(
            GifImagePlugin.getdata(frame, include_color_table=has_own_palette, **settings)
        )
    file.write(b";")
