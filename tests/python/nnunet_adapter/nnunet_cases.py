"""Plans and volumes like those of a real data set."""

import numpy as np
from scipy import ndimage

CLASSES = {"background": 0, "a": 1, "b": 2, "c": 3, "d": 4}
REGIONS = {"background": 0, "whole": [1, 2, 3], "core": [2, 3], "centre": 3}


def dataset(labels=CLASSES):
    order = {"regions_class_order": [1, 3, 2]} if labels is REGIONS else {}
    return {"labels": labels, "channel_names": {"0": "CT"}, "file_ending": ".nii.gz", **order}


def plans(spacing, transpose=(0, 1, 2), **export_options):
    """The resamplers and their options are those that nnU-Net's default planner writes."""
    from nnunetv2.experiment_planning.experiment_planners import default_experiment_planner

    choices = default_experiment_planner.ExperimentPlanner
    data, data_options, seg, seg_options = choices.determine_resampling(None)
    logits, logits_options = choices.determine_segmentation_softmax_export_fn(None)
    configuration = {
        "spacing": list(spacing),
        "patch_size": [8] * len(spacing),
        "architecture": {},
        "resampling_fn_data": data.__name__,
        "resampling_fn_data_kwargs": data_options,
        "resampling_fn_seg": seg.__name__,
        "resampling_fn_seg_kwargs": seg_options,
        "resampling_fn_probabilities": logits.__name__,
        "resampling_fn_probabilities_kwargs": logits_options | export_options,
    }
    return {
        "transpose_forward": list(transpose),
        "transpose_backward": np.argsort(transpose).tolist(),
        "configurations": {"main": configuration},
    }


def smooth(rng, *shape):
    """Return channels of blobs, whose values reach about 10 as logits do."""
    x = ndimage.gaussian_filter(rng.standard_normal(shape), (0, 2, 2, 2))
    return (x * 4 / x.std()).astype(np.float32)
