"""The one way from a call and its arrays to the core."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _core
from .call import Array, Call
from .launch import launch
from .layout import Layout, Shape, dense_strides, known_dtype_name
from .library import Allocator, Library, RawLayout, allocator_of, library_of

#: Takes a call's operands, and returns its results.
Runner = Callable[[Sequence[Array]], Sequence[Array]]
#: How many calls have run, by their `caller`.
runs: Counter[str] = Counter()


class _Prepared(NamedTuple):
    core: _core.Call
    allocators: list[Allocator]


_MOST_SEEN = 1024
#: The hashes of recent calls.
_seen: set[int] = set()
_kept: dict[tuple[Any, ...], _Prepared] = {}


def layout_of(raw: RawLayout) -> Layout:
    return Layout(known_dtype_name(raw[0]), tuple(raw[1]), raw[2], raw[3])


def view_of(library: Library, x: Array) -> _core.View:
    return _core.View(library.address(x), layout_of(library.describe(x)).to_core())


def check_owner(library: Library, out: Array) -> None:
    if (owner := library_of("out", out)) is not library:
        raise TypeError(f"out is a {owner.name} array; it must be a {library.name} one")


def check_out(out: Layout, dtype: str, shape: Shape) -> None:
    if tuple(out.shape) != tuple(shape):
        raise ValueError(f"out has shape {tuple(out.shape)}; the result has {tuple(shape)}")
    if out.dtype != dtype:
        raise TypeError(f"out is {out.dtype}; it must match dtype, which is {dtype}")


def _prepare(call: Call, library: Library, *raw: RawLayout) -> _Prepared:
    """`raw` describes the operands, and then `out` if there is one."""
    layouts = [layout_of(one) for one in raw]
    # Making the core's layout refuses an unsupported type before anything is allocated.
    for_core = [layout.to_core() for layout in layouts]
    allocators = []
    if len(raw) == len(call.operands):
        orders = call.traced_orders or call.orders(*layouts)
        for (dtype, shape), order in zip(call.results(*layouts), orders, strict=True):
            result = Layout(dtype, shape, dense_strides(shape, order), layouts[0].gpu)
            for_core.append(result.to_core())
            allocators.append(allocator_of(library, result, order))
    else:
        check_out(layouts[-1], *call.results(*layouts[:-1])[0])
    return _Prepared(call.prepare(*for_core), allocators)


def _prepared(*key: Any) -> _Prepared:
    """Keep only calls that recur, for the reason that the core's PlanCache gives."""
    if (prepared := _kept.get(key)) is None:
        prepared = _prepare(*key)
        if len(_seen) >= _MOST_SEEN:
            _seen.clear()
            _kept.clear()
        if (number := hash(key)) in _seen:
            _kept[key] = prepared
        _seen.add(number)
    return prepared


def run(
    call: Call, library: Library, operands: Sequence[Array], out: Array | None = None
) -> list[Array]:
    """Return the results, unseen by any framework. `library` is that of the first operand."""
    # The list keeps any copies alive.
    x = library.readable(operands[0])
    arrays, raw, addresses, others = [x], [library.describe(x)], [library.address(x)], []
    for i in range(1, len(operands)):
        owner = library_of(call.operands[i], operands[i])
        arrays.append(x := owner.readable(operands[i]))
        raw.append(owner.describe(x))
        addresses.append(owner.address(x))
        if owner is not library and raw[i][3] == raw[0][3]:
            others.append(owner)
    if out is None:
        core, allocators = _prepared(call, library, *raw)
        results = [allocate() for allocate in allocators]
    else:
        check_owner(library, out)
        core, _ = _prepared(call, library, *raw, library.describe(out))
        library.prepare_to_write(out)
        results = [out]
    addresses += map(library.address, results)
    launch(core.run, addresses, library, raw[0][3], others)
    runs[call.caller] += 1
    return results


def repeatable(call: Call, library: Library, operands: Sequence[Array]) -> Runner | None:
    """Return `run` for operands like these, if they need no copies and the call has recurred."""
    raw = [library.describe(x) for x in operands]
    prepared = _kept.get((call, library, *raw))
    if prepared is None or any(library.readable(x) is not x for x in operands):
        return None
    work, allocators, gpu = prepared.core.run, prepared.allocators, raw[0][3]

    def repeat(operands: Sequence[Array]) -> list[Array]:
        results = [allocate() for allocate in allocators]
        launch(work, [*map(library.address, (*operands, *results))], library, gpu)
        runs[call.caller] += 1
        return results

    return repeat


def results_of(call: Call, operands: Sequence[Array], out: Array | None = None) -> Sequence[Array]:
    """Return the call's results, with whatever gradient or trace their framework keeps."""
    library = library_of(call.operands[0], operands[0])
    return library.follow(call, operands, out) or run(call, library, operands, out)


def apply(call: Call, *operands: Array, out: Array | None = None) -> Array:
    return results_of(call, operands, out)[0]


def refuse_derivatives(call: Call, operands: Sequence[Array]) -> None:
    """A call without a gradient must not drop one silently."""
    for name, operand in zip(call.operands, operands, strict=False):
        if library_of(name, operand).needs_derivative(operand):
            raise ValueError(
                f"{name} requires a gradient, which {call.name} does not have; detach it first"
            )
