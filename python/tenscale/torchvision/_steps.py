"""Walks through a pipeline. Its own steps make the draws and the sizes, on a deferred image."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torchvision import tv_tensors  # type: ignore[import-untyped]
from torchvision.transforms import functional  # type: ignore[import-untyped]

from .._deferred.picture import DeferredPicture
from .._deferred.sources import holds_bytes, is_plain_picture, of_array, of_picture
from .._deferred.tensor import DeferredTensor, deferred, real
from .._deferred.value import hand_back

_OWNERS = ("torchvision.transforms.", "timm.data.", "torch.nn.modules.")
#: These take one image and return one, and keep no reference to it.
_DEFERRABLE = {
    *("CenterCrop", "CenterCropOrPad", "RandomCrop", "RandomCropOrPad", "Pad", "RandomPad"),
    *("Resize", "ResizeKeepRatio", "RandomResize", "RandomShortestSize", "ScaleJitter"),
    *("RandomResizedCrop", "RandomResizedCropAndInterpolation"),
    *("RandomHorizontalFlip", "RandomVerticalFlip"),
    *("ConvertImageDtype", "Normalize", "ToDtype", "Identity", "RGB"),
}
#: For each step that makes a tensor of a Pillow image, whether it also scales it to 0..1.
_TO_TENSOR = {
    "ToTensor": True,
    "MaybeToTensor": True,
    "PILToTensor": False,
    "MaybePILToTensor": False,
    "ToImage": False,
}


class Sample(NamedTuple):
    image: Any
    #: Whether a deferred tensor stands for a `tv_tensors.Image`.
    is_wrapped: bool = False

    def real(self) -> Any:
        if type(self.image) is DeferredPicture:
            return self.image.computed()
        return tv_tensors.Image(real(self.image)) if self.is_wrapped else real(self.image)

    def deferred(self) -> "Sample | None":
        image = self.image
        if type(image) is DeferredPicture:
            return self
        if type(image) is DeferredTensor:
            return None if image.value.is_real else self
        if is_plain_picture(image):
            return Sample(DeferredPicture(of_picture(image), image.info))
        if is_wrapped := type(image) is tv_tensors.Image:
            image = image.as_subclass(torch.Tensor)
        if isinstance(image, torch.Tensor) and holds_bytes(image, (3, 4)):
            return Sample(deferred(of_array(image)), is_wrapped or self.is_wrapped)
        return None


def apply(step: Any, sample: Sample) -> Sample:
    # A subclass may do anything, and a hook would see a deferred image.
    is_known = type(step).__module__.startswith(_OWNERS) and not (
        getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None)
    )
    name = type(step).__name__ if is_known else ""
    if name in ("Compose", "Sequential"):
        for inner in step if name == "Sequential" else step.transforms:
            sample = apply(inner, sample)
        return sample
    # timm has a ToTensor of its own, which does not scale.
    if name == "ToTensor" and type(step).__module__.startswith("timm."):
        name = ""
    is_array = type(sample.image) is np.ndarray and holds_bytes(sample.image, (3,))
    if is_array and name in ("ToImage", "ToTensor"):
        return _as_tensor(name, deferred(of_array(sample.image).permuted((2, 0, 1))))
    if name and (lazy := sample.deferred()) and (result := _recorded(step, name, lazy)):
        return result
    hand_back(type(step).__name__)
    return Sample(step(sample.real()))


def _as_tensor(name: str, pixels: torch.Tensor) -> Sample:
    return Sample(pixels.div(255) if _TO_TENSOR[name] else pixels, name == "ToImage")


def _recorded(step: Any, name: str, sample: Sample) -> Sample | None:
    image, is_wrapped = sample
    is_picture = type(image) is DeferredPicture
    if name == "ToPureTensor" and not is_picture:
        return Sample(image)
    if name in _TO_TENSOR:
        if is_picture:
            return _as_tensor(name, deferred(image.recipe))
        if name == "ToImage" or name.startswith("Maybe"):
            return Sample(image, is_wrapped or name == "ToImage")
    if name in ("ImageClassification", "SemanticSegmentation") and not is_wrapped:
        return _preset(step, image)
    if name not in _DEFERRABLE or _depends_on_class(step):
        return None
    # Only the second version returns a `tv_tensors.Image` for one.
    if is_wrapped and ".v2." not in type(step).__module__:
        return None
    return Sample(step(image), is_wrapped)


def _depends_on_class(step: Any) -> bool:
    """A fill or a type can be given for each class of input, and a deferred one has its own."""
    tables = (value for value in vars(step).values() if isinstance(value, dict))
    return any(isinstance(key, type) for table in tables for key in table)


def _preset(preset: Any, image: Any) -> Sample:
    """A preset would read the pixels of a Pillow image halfway, so its steps are taken here."""
    if type(image) is not DeferredPicture:
        return Sample(preset(image))
    if preset.resize_size is not None:
        image = functional.resize(image, preset.resize_size, preset.interpolation)
    if hasattr(preset, "crop_size"):
        image = functional.center_crop(image, preset.crop_size)
    recipe = image.recipe if type(image) is DeferredPicture else of_picture(image)
    return Sample(functional.normalize(deferred(recipe).div(255), preset.mean, preset.std))
