"""The codecs for the depths that Pillow lacks."""

from typing import Any

from ..._extra import needing_extra


def codecs(feature: str) -> Any:
    with needing_extra("files", feature):
        import imagecodecs
    return imagecodecs
