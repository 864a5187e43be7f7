"""What the operators of saved models share."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._arrays.layout import from_the_end
from .._calls.resize import Resize
from .arguments import Reader


def set_attributes(target: object, readers: Mapping[str, Reader], given: Mapping[str, Any]) -> None:
    """Copy an operator's attributes. None stands for one that is not given."""
    for name, value in given.items():
        if name not in readers:
            raise ValueError(
                f"attribute {name} is unknown; the attributes are {', '.join(readers)}"
            )
        if value is not None:
            setattr(target, name, readers[name](name, value))


def translated(
    shape: Sequence[int],
    axes: Sequence[int],
    methods: Sequence[str],
    scale: Sequence[float],
    box: Sequence[tuple[float, float]],
) -> Resize:
    """Take the core's translation of an operator."""
    return Resize(
        size=tuple(shape[axis] for axis in axes),
        axes=from_the_end(axes, shape),
        methods=tuple(methods),
        scale=tuple(scale),
        box=tuple(box),
        scale_sets_size=False,
    )
