"""nnU-Net's resampling of label maps, whose rule depends on the version of batchgenerators.

Both rules compare the labels' shares in a voxel. Simple ratios of sizes put whole faces of an organ
on a tie, which the last bit of SciPy's sum decides. So SciPy gives the shares, but only for voxels
on a boundary, and only of the labels that meet there. All other voxels take the nearest label.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage  # type: ignore[import-untyped]

from .._drop_in.report import HandBack
from .._drop_in.reshaping import resized_to
from ._counts import Outcome
from ._images import Resampling, spline

#: A label, the indices of the voxels that it has a share in, and those shares.
Shares = tuple[Any, NDArray[np.intp], NDArray[np.float64]]
#: Takes the shares in ascending order of labels, and each voxel's nearest label.
Rule = Callable[[Iterable[Shares], NDArray[Any]], NDArray[Any]]


def _largest_share(shares: Iterable[Shares], nearest: NDArray[Any]) -> NDArray[Any]:
    """A tie goes to the nearest label if that is among the tied, and else to the smallest."""
    winners, best = np.zeros_like(nearest), np.zeros(len(nearest))
    for label, voxels, share in shares:
        wins = np.where(nearest[voxels] == label, share >= best[voxels], share > best[voxels])
        winners[voxels[wins]], best[voxels[wins]] = label, share[wins]
    return winners


def _last_with_half(shares: Iterable[Shares], nearest: NDArray[Any]) -> NDArray[Any]:
    """The greatest label with a share of at least a half wins, and else 0."""
    winners = np.zeros_like(nearest)
    for label, voxels, share in shares:
        winners[voxels[share >= 0.5]] = label
    return winners


def _mixed_cells(labels: NDArray[Any], axes: Iterable[int]) -> NDArray[np.bool_]:
    """Mark each voxel that differs from any of its successors along `axes`, diagonals included."""
    mixed = np.zeros(labels.shape, bool)
    for axis in axes:
        values, marks = labels.swapaxes(0, axis), mixed.swapaxes(0, axis)
        marks[:-1] |= marks[1:] | (values[:-1] != values[1:])
    return mixed


def _shares(labels: NDArray[Any], points: NDArray[np.float64]) -> Iterator[Shares]:
    ends = [
        [index(along).astype(np.intp).clip(0, length - 1) for index in (np.floor, np.ceil)]
        for along, length in zip(points, labels.shape, strict=True)
    ]
    corners = np.stack([labels[corner] for corner in product(*ends)])
    for label in np.unique(corners):
        voxels = np.flatnonzero((corners == label).any(0))
        mask = (labels == label).view(np.uint8)
        yield label, voxels, ndimage.map_coordinates(mask, points[:, voxels], float, 1, "nearest")


def _vote(labels: NDArray[Any], size: Sequence[int], rule: Rule) -> NDArray[Any]:
    result = resized_to(labels, size, spline(0), labels.dtype.name)
    centres = [
        (np.arange(m) + 0.5) * (n / m) - 0.5 for n, m in zip(labels.shape, size, strict=True)
    ]
    axes = [axis for axis, length in enumerate(size) if length != labels.shape[axis]]
    mixed = _mixed_cells(labels, axes)
    for axis in reversed(axes):
        mixed = mixed.take(centres[axis].astype(np.intp), axis)
    boundary = np.unravel_index(np.flatnonzero(mixed), size)
    points = np.stack([along[i] for along, i in zip(centres, boundary, strict=True)])
    result[boundary] = rule(_shares(labels, points), result[boundary])
    return result


@cache
def _rule_of(resize_segmentation: Callable[..., NDArray[Any]]) -> Rule | None:
    """Recognise the rule by its result on a small map, which has ties and close votes."""
    labels, size = np.random.default_rng(0).integers(0, 4, (8, 8, 8)), (4, 4, 16)
    expected = resize_segmentation(labels.astype(float), size, 1)
    rules = (_largest_share, _last_with_half)
    return next((r for r in rules if np.array_equal(_vote(labels, size, r), expected)), None)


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
        return resized_to(data, how.shape, spline(0), data.dtype.name).astype(dtype, copy=False)
    if (rule := _rule_of(resize_segmentation)) is None:
        raise HandBack(Outcome.LABEL_RULE)
    size = how.shape_between(data)[1:]
    slices = np.stack([_vote(np.ascontiguousarray(channel), size, rule) for channel in data])
    return how.across_slices(slices, data.dtype).astype(dtype, copy=False)
