"""Networks that resize or unpool, with random weights."""

from collections.abc import Callable
from itertools import pairwise

import torchvision
from torch import Tensor, nn


class Selected(nn.Module):
    """Reduces a model's result to one tensor."""

    def __init__(self, model: nn.Module, select: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model, self.select = model, select

    def forward(self, x: Tensor) -> Tensor:
        return self.select(self.model(x), x)


def deeplab() -> nn.Module:
    model = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return Selected(model, lambda result, _: result["out"])


def fpn() -> nn.Module:
    layers = {f"layer{level}": str(level) for level in (1, 2, 3, 4)}
    model = torchvision.models.detection.backbone_utils.BackboneWithFPN(
        torchvision.models.resnet18(), layers, [64, 128, 256, 512], 256
    )
    return Selected(model, lambda result, _: result["1"])


def segformer() -> nn.Module:
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=150))
    return Selected(
        model,
        lambda result, x: nn.functional.interpolate(result.logits, x.shape[2:], mode="bilinear"),
    )


class UnpoolingUNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (3, 32, 64, 128)) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in pairs)
        self.up = nn.ModuleList(nn.Conv2d(b, a, 3, padding=1) for a, b in reversed(pairs))
        self.pool, self.unpool = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for convolution in self.down:
            skip = convolution(x).tanh()
            x, indices = self.pool(skip)
            skips.append((skip, indices))
        for convolution, (skip, indices) in zip(self.up, reversed(skips), strict=True):
            x = convolution(self.unpool(x, indices, skip.shape) + skip)
        return x


MODELS = {"DeepLabV3": deeplab, "FPN": fpn, "SegFormer": segformer, "U-Net": UnpoolingUNet}
