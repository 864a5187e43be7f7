"""Cross-entropy on enlarged logits, which are never held."""

from collections.abc import Mapping

from .._arrays.call import Array
from .._arrays.library import library_of
from .._arrays.run import apply, refuse_derivatives, results_of
from .._arrays.tracing import traceable
from .._calls.loss import REDUCTIONS, Loss
from .arguments import Methods, choice, flag, integer, method_texts, real
from .repeats import remembered


@remembered
def _loss_call(
    method: Methods,
    has_weight: bool,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
    check: bool,
    options: Mapping[str, object],
) -> Loss:
    return Loss(
        methods=method_texts(method, options),
        has_weight=has_weight,
        ignore_index=integer("ignore_index", ignore_index),
        reduction=choice("reduction", reduction, REDUCTIONS),
        label_smoothing=real("label_smoothing", label_smoothing),
        on_bad_index="raise" if flag("check", check) else "skip",
    )


def _operands(logits: Array, target: Array, weight: Array | None) -> tuple[Array, ...]:
    if weight is not None and library_of("weight", weight).needs_derivative(weight):
        raise ValueError(
            "weight requires a gradient, which the loss does not have; detach it first"
        )
    return logits, target, target if weight is None else weight


@traceable
def resize_cross_entropy(
    logits: Array,
    target: Array,
    method: Methods = "linear",
    *,
    weight: Array | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    check: bool = True,
    **options: object,
) -> Array:
    """Resize logits to the size of their target and take PyTorch's cross-entropy, in one step.

    Args:
        logits: Floats of shape (samples, classes, ...), with one to three spatial axes.
        target: Integers of shape (samples, ...).
        method: As for `resize`.
        weight: An array with a weight for each class.
        ignore_index: The label that does not count.
        reduction: "mean", "sum", or "none" for a loss in the target's shape.
        label_smoothing: The share of each label that is spread over all classes.
        check: Raise IndexError for any other label that is no class. On a GPU this waits for the
            result, as `max_unpool` does. Such a label does not count either way.
        **options: The method's options.

    Returns:
        The loss in float32, or in float64 for float64 logits. It has a gradient if they need one.
    """
    how = (method, weight is not None, ignore_index, reduction, label_smoothing, check, options)
    return apply(_loss_call(*how), *_operands(logits, target, weight))


@traceable
def resize_cross_entropy_backward(
    grad: Array,
    logits: Array,
    target: Array,
    method: Methods = "linear",
    *,
    weight: Array | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    check: bool = True,
    **options: object,
) -> Array:
    """Return the gradient of the logits, given that of the loss, which is computed again."""
    how = (method, weight is not None, ignore_index, reduction, label_smoothing, check, options)
    call, operands = _loss_call(*how), _operands(logits, target, weight)
    backward = call.backward()
    refuse_derivatives(backward, (grad, logits))
    _, state = results_of(call, operands)
    return apply(backward, grad, *operands, state)
