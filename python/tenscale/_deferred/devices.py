"""Chooses the device on which an adapter computes."""

import sys
from typing import Any

from .._drop_in.report import gpu_obstacle


def checked_device(device: object) -> str | None:
    name = f"cuda:{device}" if type(device) is int else str(device)
    kind, colon, number = name.partition(":")
    if device is not None and (kind not in ("cpu", "cuda") or (colon and not number.isdigit())):
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'cuda' or 'cuda:N'")
    return None if device is None else "cpu" if kind == "cpu" else name


def torch_obstacle(device: Any) -> str | None:
    """Return why recorded steps would now differ from PyTorch's own, or cannot run on `device`."""
    torch = sys.modules["torch"]
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return "tracing"
    if torch.get_default_dtype() != torch.float32 or torch.empty(0).device.type != "cpu":
        return "a default type or device that was changed"
    device = torch.device(device or "cpu")
    if device.type == "cuda":
        return gpu_obstacle(torch.cuda.current_device() if device.index is None else device.index)
    return None if device.type == "cpu" else f"the device {device.type}"
