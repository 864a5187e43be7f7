"""nnU-Net's resampling of label maps, whose rule depends on the version of batchgenerators."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage  # type: ignore[import-untyped]

from .. import resize_labels, resize_threshold
from .._drop_in.report import HandBack
from .._drop_in.reshaping import resized_to
from ._counts import Outcome
from ._images import Resampling, spline

#: Takes a label map of integers, and the new length of each of its axes.
Rule = Callable[[NDArray[Any], Sequence[int]], NDArray[Any]]
#: This is more than the error of a share in float32.
_DOUBT = 1e-5


def _largest_share(labels: NDArray[Any], size: Sequence[int]) -> NDArray[Any]:
    return resize_labels(labels, size, spline(1), axes=range(labels.ndim))


def _last_with_half(labels: NDArray[Any], size: Sequence[int]) -> NDArray[Any]:
    """The greatest label with a share of at least a half wins, and else 0."""
    result, axes = np.zeros(size, labels.dtype), range(labels.ndim)
    steps = np.divide(labels.shape, size)[:, None]
    for label in np.unique(labels):
        mask = (labels == label).view(np.uint8)
        wins, may_win = (
            resize_threshold(mask, size, spline(1), axes=axes, threshold=0.5 + margin)
            for margin in (_DOUBT, -_DOUBT)
        )
        # SciPy's rounding decides a share of one half, which whole faces of an organ can have.
        ties = np.unravel_index(np.flatnonzero(wins != may_win), size)
        centres = (np.array(ties) + 0.5) * steps - 0.5
        wins[ties] = ndimage.map_coordinates(mask, centres, float, 1, "nearest") >= 0.5
        result[wins] = label
    return result


@cache
def _rule_of(resize_segmentation: Callable[..., NDArray[Any]]) -> Rule | None:
    """Recognise the rule by its result on a small map, which has ties and close votes."""
    labels, size = np.random.default_rng(0).integers(0, 4, (8, 8, 8)), (4, 4, 16)
    expected = resize_segmentation(labels.astype(float), size, 1)
    rules = (_largest_share, _last_with_half)
    return next((rule for rule in rules if np.array_equal(rule(labels, size), expected)), None)


def resample_labels(
    data: NDArray[Any],
    how: Resampling,
    dtype: np.dtype[Any],
    resize_segmentation: Callable[..., NDArray[Any]],
) -> NDArray[Any]:
    """`resize_segmentation` is the function that nnU-Net would call."""
    if how.order > 1 or how.order_z:
        raise HandBack(Outcome.ORDER)
    if how.order == 0:
        return resized_to(data, how.shape, spline(0), dtype.name)
    if (rule := _rule_of(resize_segmentation)) is None:
        raise HandBack(Outcome.LABEL_RULE)
    with np.errstate(invalid="ignore"):
        labels = data if data.dtype.kind in "iu" else data.astype(np.int32)
    if labels is not data and not np.array_equal(labels, data):
        raise HandBack(Outcome.ARGUMENTS)
    slices = np.empty(how.shape_between(data), labels.dtype)
    for channel, result in zip(labels, slices, strict=True):
        result[...] = rule(channel, result.shape)
    return how.across_slices(slices, dtype)
