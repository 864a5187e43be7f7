"""The rows of workloads.csv, and their tensors."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from skimage import data

LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    batch: int
    channels: int
    input: tuple[int, ...]
    output: tuple[int, ...]
    #: As PyTorch names it.
    mode: str
    align_corners: bool
    antialias: bool
    dtype: torch.dtype
    channels_last: bool
    #: Set if the row runs this method on a photograph, and not PyTorch's on noise.
    method: str = ""

    @property
    def has_gradient(self) -> bool:
        return self.dtype.is_floating_point

    def random(self, size: tuple[int, ...], device: str) -> torch.Tensor:
        shape = (
            (self.batch, *size, self.channels)
            if self.channels_last
            else (self.batch, self.channels, *size)
        )
        values = torch.rand(shape, device=device)
        values = (values if self.has_gradient else values * 256).to(self.dtype)
        return values.movedim(-1, 1) if self.channels_last else values

    def inputs(self, device: str) -> tuple[torch.Tensor, ...]:
        if self.method:
            photo = torch.from_numpy(data.coffee()).tile(3, 4, 1)[: self.input[0], : self.input[1]]
            return (photo.repeat(self.batch, 1, 1, 1).to(device).movedim(-1, 1),)
        if self.op == "resize":
            return (self.random(self.input, device),)
        pool = getattr(F, f"max_pool{len(self.input)}d")
        return tuple(pool(self.random(self.output, device), 2, return_indices=True))


def load(device: str) -> list[Workload]:
    kind = "cpu" if device == "cpu" else "gpu"
    workloads = []
    with (Path(__file__).parent / "workloads.csv").open() as file:
        for row in csv.DictReader(file):
            size, new_size = (tuple(map(int, row[key].split("x"))) for key in ("input", "output"))
            modes = {"linear": LINEAR_MODES[len(size)], "cubic": "bicubic"}
            workloads.append(
                Workload(
                    name=row["name"],
                    op=row["op"],
                    batch=int(row[f"batch_{kind}"]),
                    channels=int(row["channels"]),
                    input=size,
                    output=new_size,
                    mode=modes.get(row["mode"], row["mode"]),
                    align_corners=row["align_corners"] == "1",
                    antialias=row["antialias"] == "1",
                    dtype=getattr(torch, row[f"dtype_{kind}"]),
                    channels_last=row["channels_last"] == "1",
                )
            )
    by_name = {work.name: work for work in workloads}
    return [
        *workloads,
        replace(by_name["clip_preprocess_u8"], name="pillow_photo_u8", method="pillow.bicubic"),
        replace(by_name["frame_shrink_u8"], name="opencv_photo_u8", method="opencv.linear"),
    ]
