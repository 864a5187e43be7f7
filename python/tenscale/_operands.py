"""The arrays of one call, as the core takes them."""

from collections.abc import Sequence

from . import _core
from ._libraries import CPU, Array, dtype_name, library_of


class Operand:
    """An input. It keeps its memory alive, and allocates results that resemble it."""

    def __init__(self, name: str, array: Array) -> None:
        self.library = library_of(name, array)
        if self.library.needs_gradient(array):
            raise ValueError(f"{name} requires a gradient, which would be lost; detach it first")
        self.array = self.library.readable(array)
        self.view = self.library.view(self.array)
        self.shape = self.view.layout.shape

    @property
    def context(self) -> _core.Context:
        return self.library.context(self.array)

    def allocate(
        self, shape: Sequence[int], strides: Sequence[int], dtype: object
    ) -> tuple[Array, _core.View]:
        # Making a layout refuses an unsupported type before anything is allocated.
        name = _core.Layout(dtype_name(dtype), (), (), CPU).dtype
        array = self.library.empty(self.array, name, shape, strides)
        return array, self.library.view(array)

    def result(
        self,
        shape: Sequence[int],
        dtype: object = None,
        out: Array | None = None,
        row_major: bool = False,
    ) -> tuple[Array, _core.View]:
        """Return `out` once it is checked, or else a new array in this one's memory order."""
        name = self.view.layout.dtype if dtype is None else dtype_name(dtype)
        if out is None:
            model = _core.Layout(name, shape, (), CPU) if row_major else self.view.layout
            return self.allocate(shape, model.like(shape).strides, name)

        if (library := library_of("out", out)) is not self.library:
            raise TypeError(f"out is a {library.name} array; it must be a {self.library.name} one")
        view = library.view(out)
        if view.layout.shape != list(shape):
            raise ValueError(f"out has shape {tuple(out.shape)}; the result has {tuple(shape)}")
        if dtype is not None and view.layout.dtype != name:
            raise TypeError(f"out is {view.layout.dtype}; it must match dtype, which is {name}")
        library.prepare_to_write(out)
        return out, view
