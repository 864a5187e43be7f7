"""The codecs for the depths that Pillow lacks."""

import logging
from typing import Any

from ..._extra import needing_extra


def codecs(feature: str) -> Any:
    with needing_extra("files", feature):
        import imagecodecs
    # libpng warns of its own settings on every interlaced file, which it reads correctly.
    logging.getLogger("imagecodecs").setLevel(logging.ERROR)
    return imagecodecs
