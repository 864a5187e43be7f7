"""Finds the method that made one array from another."""

import textwrap
from dataclasses import dataclass

from .. import _core
from .._arrays.call import Array
from .._arrays.library import library_of
from .._arrays.run import view_of
from .._arrays.tracing import outside_graphs
from .arguments import Axes, integers


@dataclass(frozen=True)
class Match:
    """Methods that give one result for the two arrays, to rounding."""

    #: The closest of them, as `resize` takes it.
    method: str
    #: The largest difference between its result and the given one.
    error: float
    #: Whether that is no more than rounding explains.
    fits: bool
    #: All of them, `method` first.
    methods: tuple[str, ...]


class Matches(list[Match]):
    """Best first. It prints as a report."""

    def __str__(self) -> str:
        fitting = [match for match in self if match.fits]
        lines = [] if fitting else ["No method fits. The closest are:"]
        for match in fitting[:5] or self[:3]:
            lines.append(f"error {match.error:<9.3g} {match.method}")
            if len(match.methods) > 1:
                same = f"the same result: {'  '.join(match.methods[1:])}"
                lines += textwrap.wrap(
                    same,
                    100,
                    initial_indent=" " * 18,
                    subsequent_indent=" " * 18,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
        return "\n".join(lines)


def _on_host(name: str, x: Array) -> Array:
    library = library_of(name, x)
    if library.is_traced(x):
        raise TypeError(f"{name} is being traced; identify needs its values")
    x = library.on_host(x)
    return library_of(name, x).readable(x)


@outside_graphs
def identify(x: Array, y: Array, *, axes: Axes | None = None) -> Matches:
    """Try every method and option on `x`, and return how close each comes to `y`, best first.

    Without `axes`, the axes whose lengths differ are taken as resized. If the first match has
    `fits` false, no method explains `y`.
    """
    before, after = _on_host("x", x), _on_host("y", y)
    if len(before.shape) != len(after.shape):
        raise ValueError(f"y has shape {tuple(after.shape)}; it must have rank {len(before.shape)}")
    changed = [axis for axis, n in enumerate(before.shape) if n != after.shape[axis]]
    found = _core.identify(
        view_of(library_of("x", before), before),
        view_of(library_of("y", after), after),
        changed or [-1] if axes is None else integers("axes", axes),
    )
    return Matches(Match(m.methods[0], m.error, m.fits, tuple(m.methods)) for m in found)
