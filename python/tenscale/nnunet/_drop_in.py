"""Puts tenscale into nnU-Net's functions, in this process and in its workers."""

import inspect
import multiprocessing
from collections.abc import Callable
from functools import partial
from multiprocessing.reduction import DupFd
from typing import Any

import numpy as np
import torch
from nnunetv2.inference import export_prediction  # type: ignore
from nnunetv2.preprocessing.resampling import default_resampling  # type: ignore
from nnunetv2.utilities.label_handling.label_handling import LabelManager  # type: ignore
from numpy.typing import NDArray

from .._drop_in.code_swap import CodeSwap, Function
from .._drop_in.report import HandBack
from .._drop_in.switch import Switch
from . import _counts
from ._counts import Outcome
from ._export import segment
from ._images import Resampling, resample_image
from ._labels import resample_labels

SWITCH = Switch()
Arguments = dict[str, Any]


def _arguments(function: Function, *arguments: Any, **keywords: Any) -> Arguments:
    bound = inspect.signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.arguments


def _counted(job: str, serve: Callable[[], Any], hand_back: Callable[[], Any]) -> Any:
    try:
        result = serve()
    except HandBack as refusal:
        reason = str(refusal)
    except (TypeError, ValueError, LookupError, OverflowError):
        reason = Outcome.ARGUMENTS
    else:
        _counts.count(job, Outcome.SERVED)
        return result
    _counts.count(job, reason)
    return hand_back()


def _resampled(given: Arguments) -> NDArray[Any]:
    data, axis = given["data"], given["axis"] if given["do_separate_z"] else None
    if not isinstance(data, np.ndarray) or (given["do_separate_z"] and axis is None):
        raise HandBack(Outcome.ARGUMENTS)
    how = Resampling.of(data, given["new_shape"], given["order"], axis, given["order_z"])
    if how.shape == data.shape:
        return data
    dtype = np.dtype(data.dtype if given.get("dtype_out") is None else given["dtype_out"])
    if given["is_seg"]:
        return resample_labels(data, how, dtype, default_resampling.resize_segmentation)
    if dtype.kind != "f":
        # nnU-Net truncates, so the last bit of SciPy's sums decides a flat region.
        raise HandBack(Outcome.INTEGERS)
    return resample_image(data, how, dtype)


def _resample(original: Function, given: Arguments) -> Any:
    job = "labels" if given["is_seg"] else "images"
    return _counted(job, lambda: _resampled(given), lambda: original(**given))


def _segmented(resampler: Any, labels: Any, arguments: tuple[Any, ...]) -> NDArray[Any]:
    default = default_resampling.resample_data_or_seg_to_shape
    if not isinstance(resampler, partial) or resampler.func is not default:
        raise HandBack(Outcome.RESAMPLER)
    if type(labels) is not LabelManager or (
        labels.has_regions and labels.inference_nonlin is not torch.sigmoid
    ):
        raise HandBack(Outcome.LABEL_MANAGER)
    given = _arguments(default, *resampler.args, *arguments, **resampler.keywords)
    logits = np.asarray(given["data"])
    if given["is_seg"] or logits.dtype.kind != "f" or len(logits) != labels.num_segmentation_heads:
        raise HandBack(Outcome.ARGUMENTS)
    _, axis = default_resampling.determine_do_sep_z_and_axis(
        given["force_separate_z"],
        given["current_spacing"],
        given["new_spacing"],
        given["separate_z_anisotropy_threshold"],
    )
    how = Resampling.of(logits, given["new_shape"], given["order"], axis, given["order_z"])
    if how.order > 1 or how.order_z:
        raise HandBack(Outcome.ORDER)
    return segment(logits, how, labels.regions_class_order if labels.has_regions else None)


class _Overlay:
    """Looks like another object, apart from a few attributes."""

    def __init__(self, under: object, **attributes: object) -> None:
        vars(self).update(attributes, _under=under)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._under, name)


def _export(original: Function, given: Arguments) -> Any:
    """Run nnU-Net's own export, but put its resampling off until it asks for the segmentation."""
    if given.get("return_probabilities"):
        _counts.count("export", Outcome.PROBABILITIES)
        return original(**given)
    if "convert_logits_to_segmentation" not in original.__code__.co_names:
        _counts.count("export", Outcome.VERSION)
        return original(**given)
    configuration, plans = given["configuration_manager"], given["plans_manager"]
    resampler = configuration.resampling_fn_probabilities

    def fused(labels: Any) -> _Overlay:
        def convert(arguments: tuple[Any, ...]) -> Any:
            return _counted(
                "export",
                lambda: _segmented(resampler, labels, arguments),
                lambda: labels.convert_logits_to_segmentation(resampler(*arguments)),
            )

        return _Overlay(labels, convert_logits_to_segmentation=convert)

    given["configuration_manager"] = _Overlay(
        configuration, resampling_fn_probabilities=lambda *arguments: arguments
    )
    if "label_manager" in given:
        given["label_manager"] = fused(given["label_manager"])
    else:
        given["plans_manager"] = _Overlay(
            plans, get_label_manager=lambda dataset: fused(plans.get_label_manager(dataset))
        )
    return original(**given)


def _replace(module: Any, name: str, stand_in: Callable[[Function, Arguments], Any]) -> None:
    swap = CodeSwap(module, name)
    read = partial(_arguments, swap.original)
    swap.forward_to(lambda *args, **keywords: stand_in(swap.original, read(*args, **keywords)))
    SWITCH.add(swap)


class _Inheritance:
    """A spawned worker unpickles this before it runs, which turns the switch on there."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _enable_in_worker, (DupFd(_counts.descriptor),)


def _enable_in_worker(counts: Any) -> _Inheritance:
    _counts.descriptor = counts.detach()
    SWITCH.request(True)
    return _Inheritance()


def _reach_workers(on: bool) -> None:
    # Every new Process copies these settings. Unlike the environment, no other program sees them.
    settings = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    if on:
        settings[__name__] = _Inheritance()
    else:
        settings.pop(__name__, None)


_replace(default_resampling, "resample_data_or_seg", _resample)
_replace(export_prediction, "convert_predicted_logits_to_segmentation_with_correct_shape", _export)
_replace(export_prediction, "resample_and_save", _export)
SWITCH.add(_reach_workers)
