"""PyTorch's functions as steps on recipes, by name. Each takes the arguments of its original."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from .pieces import Unfusable
from .recipe import Recipe, constant, joined, stacked
from .value import Value, integers

DTYPES = {name: getattr(torch, name) for name in ("uint8", "int32", "int64", "float32")}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_MOST_CHANNELS = 4


def recipe_of(tensor: Any) -> Recipe:
    if type(value := getattr(tensor, "value", None)) is not Value:
        raise Unfusable
    return value.recipe


def _reshape(recipe: Recipe, *shape: Any) -> Recipe:
    return recipe.reshaped(integers(shape))


def _flatten(recipe: Recipe, start_dim: int = 0, end_dim: int = -1) -> Recipe:
    first, last = recipe.axis(start_dim), recipe.axis(end_dim)
    return recipe.reshaped([*recipe.shape[:first], -1, *recipe.shape[last + 1 :]])


def _transpose(recipe: Recipe, dim0: int, dim1: int) -> Recipe:
    order = list(range(len(recipe.shape)))
    order[recipe.axis(dim0)], order[recipe.axis(dim1)] = dim1, dim0
    return recipe.permuted(order)


def _unfold(recipe: Recipe, dimension: int, size: int, step: int) -> Recipe:
    """Only windows that lie side by side are tiles."""
    axis = recipe.axis(dimension)
    if size != step or size < 1:
        raise Unfusable
    count = recipe.shape[axis] // size
    shape = [*recipe.shape[:axis], count, size, *recipe.shape[axis + 1 :]]
    return recipe.narrowed(axis, 0, count * size).reshaped(shape).with_axis_moved(axis + 1, -1)


def _repeat(tensor: Any, *counts: Any) -> Recipe:
    recipe, times = recipe_of(tensor), integers(counts)
    shape = (1,) * (len(times) - len(recipe.shape)) + recipe.shape
    if len(shape) != len(times):
        raise Unfusable
    pairs = list(zip(times, shape, strict=True))
    recipe = recipe.reshaped([n for length in shape for n in (1, length)])
    return recipe.expanded([n for pair in pairs for n in pair]).reshaped([a * b for a, b in pairs])


def _flip(tensor: Any, *axes: Any, dims: Any = None) -> Recipe:
    recipe = recipe_of(tensor)
    for axis in integers(axes or [dims]):
        recipe = recipe.flipped(axis)
    return recipe


def _to(tensor: Any, *arguments: Any, dtype: Any = None, device: Any = None) -> Any:
    recipe = recipe_of(tensor)
    for argument in (*arguments, device):
        if isinstance(argument, torch.dtype):
            dtype = argument
        elif argument is not None:
            _check_is_cpu(argument)
    if dtype in (None, tensor.dtype):
        return tensor
    if dtype != torch.float32:
        raise Unfusable
    return recipe.as_floats()


def _check_is_cpu(device: Any) -> None:
    if not isinstance(device, str | torch.device) or str(device) != "cpu":
        raise Unfusable


def _arithmetic(operation: str, tensor: Any, other: Any) -> Recipe:
    """`other` is a number, or a float32 tensor that varies along one axis."""
    recipe, axis = recipe_of(tensor), -1
    if type(other) is torch.Tensor and other.dtype == torch.float32 and other.is_cpu:
        lengths = {number - other.ndim: n for number, n in enumerate(other.shape) if n != 1}
        if len(lengths) > 1 or other.ndim > len(recipe.shape) or other.requires_grad:
            raise Unfusable
        axis = next(iter(lengths), -1)
        numbers = other.flatten().tolist()
        # A piece that does not hold its channels along that axis is split for each number.
        if not 0 < len(numbers) <= _MOST_CHANNELS:
            raise Unfusable
    elif isinstance(other, float) or (
        type(other) is int and (recipe.dtype == "float32" or operation == "div")
    ):
        numbers = [other]
    else:
        raise Unfusable
    if operation in ("add", "sub"):
        shift = numbers if operation == "add" else [-number for number in numbers]
        return recipe.scaled((1.0,), tuple(shift), axis)
    if not all(numbers):
        raise Unfusable
    scale = numbers if operation == "mul" else [1 / number for number in numbers]
    return recipe.scaled(tuple(scale), (0.0,), axis)


def _arithmetic_in_place(operation: str, tensor: Any, other: Any) -> Recipe:
    if recipe_of(tensor).dtype != "float32":
        raise Unfusable
    return _arithmetic(operation, tensor, other)


def _assign(tensor: Any, key: Any, value: Any) -> Recipe:
    recipe = recipe_of(tensor)
    is_number = type(value) in (int, float)
    return recipe.assigned(
        key, constant((), recipe.dtype, value) if is_number else recipe_of(value)
    )


def _pad(tensor: Any, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Recipe:
    recipe, pad = recipe_of(tensor), integers([pad])
    if mode != "constant" or len(pad) % 2 or len(pad) > 2 * len(recipe.shape):
        raise Unfusable
    pad = [*pad] + [0] * (2 * len(recipe.shape) - len(pad))
    return recipe.padded(list(zip(pad[::2], pad[1::2], strict=True))[::-1], float(value or 0))


def _interpolate(
    tensor: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Recipe:
    recipe = recipe_of(tensor)
    if mode in ("nearest", "nearest-exact"):
        is_known = align_corners is None and not antialias
    else:
        is_known = mode in ("bilinear", "bicubic") or (mode == "lanczos" and antialias)
    if not is_known or align_corners or scale_factor or recompute_scale_factor:
        raise Unfusable
    if len(recipe.shape) != 4:
        raise Unfusable
    lengths = [int(length) for length in size]
    # PyTorch's antialiasing has a defect at width 1, which tenscale's methods do not copy.
    if antialias and lengths[-1] == 1:
        raise Unfusable
    return recipe.resized(lengths, f"torch.{mode},antialias" if antialias else f"torch.{mode}")


def _recipes_of(tensors: Any) -> list[Recipe]:
    if not isinstance(tensors, list | tuple):
        raise Unfusable
    return [recipe_of(tensor) for tensor in tensors]


def _filled(value: float, *size: Any, dtype: Any = None, device: Any = None) -> Any:
    _check_is_cpu("cpu" if device is None else device)
    shape, name = integers(size), _NAMES.get(dtype or torch.float32)
    if name is None or type(value) not in (int, float) or min(shape, default=0) < 1:
        raise Unfusable
    return shape, name, value


def _filled_like(value: float, tensor: Any, *, dtype: Any = None, device: Any = None) -> Recipe:
    shape = recipe_of(tensor).shape
    return constant(*_filled(value, shape, dtype=dtype or tensor.dtype, device=device))


#: These take the recipe of their first argument, whose memory their result may share.
VIEWS: dict[str, Callable[..., Recipe]] = {
    "__getitem__": Recipe.indexed,
    "contiguous": lambda recipe: recipe,
    "expand": lambda recipe, *shape: recipe.expanded(integers(shape)),
    "flatten": _flatten,
    "movedim": Recipe.with_axis_moved,
    "permute": lambda recipe, *order: recipe.permuted(integers(order)),
    "reshape": _reshape,
    "squeeze": lambda recipe, dim=None: recipe.squeezed(dim),
    "transpose": _transpose,
    "unfold": _unfold,
    "unsqueeze": lambda recipe, dim: recipe.with_new_axis(dim),
    "view": _reshape,
}

#: These return the recipe of a new tensor, or else their own argument.
COPIES: dict[str, Callable[..., Any]] = {
    "as_tensor": _to,
    "cat": lambda tensors, dim=0: joined(_recipes_of(tensors), dim),
    "clone": recipe_of,
    "cpu": _to,
    "flip": _flip,
    "float": partial(_to, dtype=torch.float32),
    "interpolate": _interpolate,
    "is_floating_point": lambda tensor: tensor.dtype.is_floating_point,
    "ones_like": partial(_filled_like, 1),
    "pad": _pad,
    "repeat": _repeat,
    "stack": lambda tensors, dim=0: stacked(_recipes_of(tensors), dim),
    "to": _to,
    "zeros_like": partial(_filled_like, 0),
}

#: These return the new recipe of their first argument.
IN_PLACE: dict[str, Callable[..., Recipe]] = {"__setitem__": _assign}

for _name, _operator in {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv"}.items():
    COPIES[_name] = COPIES[f"__{_operator}__"] = partial(_arithmetic, _name)
    IN_PLACE[f"{_name}_"] = IN_PLACE[f"__i{_operator}__"] = partial(_arithmetic_in_place, _name)

#: These return the shape, the type and the value of a constant.
FACTORIES: dict[Any, Callable[..., Any]] = {
    torch.zeros: partial(_filled, 0),
    torch.ones: partial(_filled, 1),
    torch.full: lambda size, fill_value, *, dtype, device=None: _filled(
        fill_value, size, dtype=dtype, device=device
    ),
}
