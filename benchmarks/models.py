"""Networks that resample, with random weights, and their own losses on random batches."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import tenscale as ts
import torch
import torch.nn.functional as F
import torchvision
import transformers
from torch import Tensor, nn

Loss = Callable[[], Tensor]


@dataclass
class Job:
    model: nn.Module
    loss: Loss
    #: The same loss, through `resize_cross_entropy`.
    fused_loss: Loss | None = None


def _segmentation(
    model: nn.Module, logits: Callable[[Tensor], Tensor], x: Tensor, classes: int
) -> Job:
    target = torch.randint(classes, (len(x), *x.shape[2:]), device=x.device)
    return Job(
        model,
        lambda: F.cross_entropy(F.interpolate(logits(x), x.shape[2:], mode="bilinear"), target),
        lambda: ts.resize_cross_entropy(logits(x), target, "torch.bilinear"),
    )


def deeplab(x: Tensor) -> Job:
    model = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return _segmentation(model, lambda x: model.classifier(model.backbone(x)["out"]), x, 21)


def segformer(x: Tensor) -> Job:
    config = transformers.SegformerConfig(num_labels=150)
    model = transformers.SegformerForSemanticSegmentation(config)
    return _segmentation(model, lambda x: model(x).logits, x, 150)


class PyramidPooling(nn.Module):
    """PSPNet's head on the first three stages of a ResNet-18."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(*list(torchvision.models.resnet18().children())[:7])
        self.levels = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(bins), nn.Conv2d(256, 64, 1))
            for bins in (1, 2, 3, 6)
        )
        self.head = nn.Conv2d(512, 19, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.backbone(x)
        pooled = [F.interpolate(level(x), x.shape[2:], mode="bilinear") for level in self.levels]
        return self.head(torch.cat([x, *pooled], 1))


def pspnet(x: Tensor) -> Job:
    return _segmentation(model := PyramidPooling(), model, x, 19)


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


def unet(x: Tensor) -> Job:
    return Job(model := UnpoolingUNet(), lambda: F.mse_loss(model(x), x))


def _objects(x: Tensor, count: int = 6) -> dict[str, Any]:
    """Return one image's classes, its boxes as corners from 0 to 1, and their masks."""
    starts = 0.5 * torch.rand(count, 2, device=x.device)
    boxes = torch.cat([starts, starts + 0.1 + 0.4 * torch.rand_like(starts)], 1)
    down, across = (torch.linspace(0, 1, n, device=x.device) for n in x.shape[2:])
    left, top, right, bottom = boxes[:, :, None, None].unbind(1)
    masks = (across >= left) & (across < right) & (down[:, None] >= top) & (down[:, None] < bottom)
    return {
        "labels": torch.randint(1, 10, (count,), device=x.device),
        "boxes": boxes,
        "masks": masks,
    }


def rt_detr(x: Tensor) -> Job:
    model = transformers.RTDetrForObjectDetection(transformers.RTDetrConfig(num_labels=80))
    labels = [
        {
            "class_labels": one["labels"],
            "boxes": torchvision.ops.box_convert(one["boxes"], "xyxy", "cxcywh"),
        }
        for one in map(_objects, [x] * len(x))
    ]
    return Job(model, lambda: model(x, labels=labels).loss)


def mask2former(x: Tensor) -> Job:
    config = transformers.Mask2FormerConfig(num_labels=150)
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    objects = [_objects(x) for _ in x]
    masks, classes = [one["masks"].float() for one in objects], [one["labels"] for one in objects]
    return Job(model, lambda: model(x, mask_labels=masks, class_labels=classes).loss)


def raft(x: Tensor) -> Job:
    model = torchvision.models.optical_flow.raft_large()
    moved, flow = x.roll(3, -1), torch.randn_like(x[:, :2])
    return Job(model, lambda: sum((guess - flow).abs().mean() for guess in model(x, moved)))


def mask_rcnn(x: Tensor) -> Job:
    sizes = {"min_size": min(x.shape[2:]), "max_size": max(x.shape[2:])}
    model = torchvision.models.detection.maskrcnn_resnet50_fpn(weights_backbone=None, **sizes)
    pixels = x.new_tensor(x.shape[:1:-1]).repeat(2)
    targets = [
        one | {"boxes": one["boxes"] * pixels, "masks": one["masks"].byte()}
        for one in map(_objects, [x] * len(x))
    ]
    return Job(model, lambda: sum(model(list(x), targets).values()))


#: For each model, what makes its job, and its batch on a GPU.
MODELS = {
    "SegFormer": (segformer, (16, 3, 512, 512)),
    "DeepLabV3": (deeplab, (32, 3, 520, 520)),
    "PSPNet": (pspnet, (16, 3, 720, 720)),
    "U-Net with unpooling": (unet, (8, 3, 512, 512)),
    "RT-DETR": (rt_detr, (16, 3, 640, 640)),
    "Mask2Former": (mask2former, (8, 3, 512, 512)),
    "RAFT": (raft, (8, 3, 368, 496)),
    "Mask R-CNN": (mask_rcnn, (4, 3, 800, 1216)),
}


def job_of(name: str, shape: tuple[int, ...], device: str) -> Job:
    torch.manual_seed(0)
    job = MODELS[name][0](torch.rand(shape, device=device))
    job.model.to(device).train()
    return job


def gradients(job: Job, loss: Loss, autocast: bool = False) -> list[Tensor]:
    """Every call makes the same random draws."""
    torch.manual_seed(1)
    weights = [weight for weight in job.model.parameters() if weight.requires_grad]
    with torch.autocast(weights[0].device.type, torch.bfloat16, enabled=autocast):
        value = loss()
    return list(torch.autograd.grad(value, weights, materialize_grads=True))
