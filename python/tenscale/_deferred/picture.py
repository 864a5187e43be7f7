"""A Pillow image that records resizes, crops and flips."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import PIL
from PIL import Image

from .pieces import Unfusable
from .recipe import Recipe
from .render import render
from .value import hand_back, integers

_METHODS = {mode.value: f"pillow.{mode.name.lower()}" for mode in Image.Resampling}
_FLIPPED_AXES = {Image.Transpose.FLIP_LEFT_RIGHT: 2, Image.Transpose.FLIP_TOP_BOTTOM: 1}
_STARTS_WITH_WIDTH = int(PIL.__version__.partition(".")[0]) < 13
#: Releases before 13 differ among themselves for images that are so many times as tall as wide.
_EXTREMELY_TALL = 100


def resized_as_pillow(recipe: Recipe, size: Sequence[int], resample: Any) -> Recipe:
    """Resize (channels, height, width) to `size` with the bytes of the installed Pillow."""
    # Pillow takes a second or fourth channel for alpha.
    if len(recipe.shape) != 3 or recipe.shape[0] not in (1, 3) or resample not in _METHODS:
        raise Unfusable
    method, (_, height, width) = _METHODS[resample], recipe.shape
    if _STARTS_WITH_WIDTH:
        if height > _EXTREMELY_TALL * width:
            raise Unfusable
        method += ",width_first"
    return recipe.resized(integers([size]), method)


class DeferredPicture(Image.Image):
    """Any other step reads `im`, which computes the pixels."""

    def __init__(self, recipe: Recipe, info: dict[Any, Any]) -> None:
        super().__init__()
        self.recipe, self.info = recipe, info
        self._mode = "RGB" if recipe.shape[0] == 3 else "L"
        self._size = (recipe.shape[2], recipe.shape[1])

    def computed(self) -> Image.Image:
        pixels = render([self.recipe.permuted((1, 2, 0))], "cpu")[0]
        image = Image.frombytes(self.mode, self.size, pixels)
        image.info = self.info.copy()
        return image

    @property
    def im(self) -> Any:
        if self._im is None:
            hand_back("Pillow")
            self._im = self.computed().im
        return self._im

    @im.setter
    def im(self, pixels: Any) -> None:
        self._im = pixels

    def resize(self, size: Any, resample: Any = None, *others: Any, **options: Any) -> Image.Image:
        if not others and not options:
            with suppress(Unfusable, TypeError):
                recipe = resized_as_pillow(self.recipe, size[::-1], resample)
                return DeferredPicture(recipe, self.info)
        return super().resize(size, resample, *others, **options)

    def crop(self, box: Any = None) -> Image.Image:
        with suppress(Unfusable, TypeError):
            left, top, right, bottom = integers([box])
            recipe = self.recipe.narrowed(1, top, bottom).narrowed(2, left, right)
            return DeferredPicture(recipe, self.info)
        return super().crop(box)

    def convert(self, mode: Any = None, *others: Any, **options: Any) -> Image.Image:
        if mode == self.mode and not others and not options:
            return DeferredPicture(self.recipe, self.info)
        return super().convert(mode, *others, **options)

    def transpose(self, method: Any) -> Image.Image:
        if method in _FLIPPED_AXES:
            return DeferredPicture(self.recipe.flipped(_FLIPPED_AXES[method]), self.info)
        return super().transpose(method)
