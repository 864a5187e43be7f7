"""nnU-Net with tenscale enabled, against nnU-Net alone."""

import multiprocessing
import os
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from nnunet_cases import CLASSES, REGIONS, dataset, plans, smooth
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("nnunetv2")

from nnunetv2.inference import export_prediction
from nnunetv2.preprocessing.resampling import default_resampling
from nnunetv2.utilities.label_handling.label_handling import LabelManager
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager
from skimage import transform
from tenscale.nnunet import disable, enable, report
from tenscale.nnunet.__main__ import main

resample = default_resampling.resample_data_or_seg_to_shape
convert = export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape

SHAPE = (24, 36, 30)
#: The old spacing and the new shape. Whole and simple ratios put many samples on a tie.
GRIDS = [
    ((1, 1, 1), (37, 29, 41)),
    ((1, 1, 1), (12, 18, 15)),
    ((1, 1, 1), (36, 54, 45)),
    ((1, 1, 1), (12, 47, 23)),
    ((1, 1, 1), (20, 30, 25)),
    ((5, 1, 1), (41, 50, 44)),
    ((5, 1, 1), (24, 18, 45)),
    ((1, 5, 1), (31, 54, 30)),
    ((1, 1, 5), (24, 36, 15)),
]


def both(job, call, reason=None):
    """Return the results with tenscale and without, and check how the call was counted."""
    report(reset=True)
    with enable():
        got = call()
    counts = (
        {"served": 0, "handed_back": {reason: 1}} if reason else {"served": 1, "handed_back": {}}
    )
    expected = call()
    assert report()[job] == counts
    return got, expected


def assert_same_segmentation(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert len(np.unique(expected)) > 2
    assert np.mean(got != expected) <= 1e-4


def resampling(x, spacing, shape, **options):
    return lambda: resample(x, shape, spacing, spacing, force_separate_z=None, **options)


@pytest.mark.parametrize(("spacing", "shape"), GRIDS)
def test_images(rng, spacing, shape):
    # Each slice has a range of its own and sharp edges, so that the clipping shows.
    x = np.sign(smooth(rng, 2, *SHAPE)) * rng.random((2, SHAPE[0], 1, 1), np.float32)
    for dtype, options in [
        ("float32", {}),
        ("float64", {"order_z": 3}),
        ("float32", {"order": 1, "order_z": 1}),
        ("float32", {"order": 0}),
    ]:
        got, expected = both("images", resampling(x.astype(dtype), spacing, shape, **options))
        assert_allclose(got, expected, rtol=0, atol=2e-5 * np.ptp(x), strict=True)


def half_rule(segmentation, new_shape, order):
    """The rule for labels of batchgenerators 0.25.1."""
    result = np.zeros(new_shape)
    for label in np.unique(segmentation):
        mask = 1.0 * (segmentation == label)
        share = transform.resize(mask, new_shape, order, "edge", anti_aliasing=False)
        result[share >= 0.5] = label
    return result


@pytest.mark.parametrize("rule", [default_resampling.resize_segmentation, half_rule])
@pytest.mark.parametrize(("spacing", "shape"), GRIDS)
def test_labels(rng, monkeypatch, spacing, shape, rule):
    monkeypatch.setattr(default_resampling, "resize_segmentation", rule)
    x = smooth(rng, 5, *SHAPE).argmax(0)[None] - 1
    for dtype, order in [("int8", 1), ("float32", 1), ("int16", 0)]:
        call = resampling(x.astype(dtype), spacing, shape, is_seg=True, order=order)
        assert_same_segmentation(*both("labels", call))


def test_other_resampling_goes_to_nnunet(rng, monkeypatch):
    x, grid = rng.integers(0, 4, (1, 6, 6, 6), np.int16), ((1, 1, 1), (7, 8, 9))
    assert_array_equal(*both("images", resampling(x, *grid), "an image of integers"))
    call = resampling(x, *grid, is_seg=True)
    assert_array_equal(*both("labels", call, "an order that is not the default"))
    monkeypatch.setattr(default_resampling, "resize_segmentation", lambda x, s, _: np.ones(s))
    call = resampling(x, *grid, is_seg=True, order=1)
    assert_array_equal(*both("labels", call, "an unknown rule for labels"))
    with enable(), pytest.raises(AssertionError):
        resample(x, (7, 8), (1, 1, 1), (1, 1, 1))


def export(logits, plan, spacing, shape, labels=CLASSES, label_manager=None, **options):
    manager = PlansManager(plan)
    properties = {
        "spacing": [spacing[axis] for axis in manager.transpose_backward],
        "shape_after_cropping_and_before_resampling": shape,
        "shape_before_cropping": [length + 3 for length in shape],
        "bbox_used_for_cropping": [[1, length + 1] for length in shape],
    }
    label_manager = label_manager or manager.get_label_manager(dataset(labels))
    arguments = (logits, manager, manager.get_configuration("main"), label_manager, properties)
    return lambda: convert(*arguments, num_threads_torch=1, **options)


@pytest.mark.parametrize("labels", [CLASSES, REGIONS], ids=["classes", "regions"])
@pytest.mark.parametrize(("spacing", "shape"), [*GRIDS, ((1, 1, 1), SHAPE)])
def test_export(rng, monkeypatch, spacing, shape, labels):
    monkeypatch.setattr("tenscale.nnunet._export._TILE_BYTES", 40_000)
    logits = smooth(rng, 5 if labels is CLASSES else 3, *SHAPE)
    # Far from zero, float16 makes many classes tie.
    offset = 30 * (labels is CLASSES)
    for x in (torch.from_numpy(logits + offset).half(), logits):
        call = export(x, plans(spacing, (2, 0, 1)), spacing, shape, labels)
        assert_same_segmentation(*both("export", call))


def test_export_of_a_2d_model(rng):
    call = export(smooth(rng, 5, *SHAPE), plans((1, 1)), (2, 1, 1), (SHAPE[0], 50, 41))
    assert_same_segmentation(*both("export", call))


def test_other_exports_are_nnunets_own(rng):
    class Shy(LabelManager):
        def convert_logits_to_segmentation(self, logits):
            return logits.argmin(0)

    logits, grid = smooth(rng, 5, *SHAPE), GRIDS[0]
    usual, in_torch = plans(grid[0]), plans(grid[0])
    in_torch["configurations"]["main"] |= {
        "resampling_fn_probabilities": "resample_torch_fornnunet",
        "resampling_fn_probabilities_kwargs": {"is_seg": False, "num_threads": 1},
    }
    for reason, call in {
        "an order that is not the default": export(logits, plans(grid[0], order=3), *grid),
        "a resampler that is not the default": export(logits, in_torch, *grid),
        "a custom label manager": export(logits, usual, *grid, label_manager=Shy(CLASSES, None)),
    }.items():
        assert_same_segmentation(*both("export", call, reason))
    call = export(logits, usual, *grid, return_probabilities=True)
    got, expected = both("export", call, "probabilities are wanted")
    assert report()["images"]["served"] == 1
    assert_same_segmentation(got[0], expected[0])
    assert_allclose(got[1], expected[1], atol=1e-5)


def test_the_next_stage_of_a_cascade(rng):
    class Store:
        def save_seg(self, segmentation, name):
            self.segmentation = segmentation

    logits, manager = smooth(rng, 5, *SHAPE).astype(np.float16), PlansManager(plans((2, 2, 2)))
    properties = {"spacing": (1, 1, 1), "shape_after_cropping_and_before_resampling": SHAPE}

    def call():
        how = (manager, manager.get_configuration("main"), properties, dataset(), 1)
        export_prediction.resample_and_save(logits, (40, 50, 45), "", *how, store := Store())
        return store.segmentation

    assert_same_segmentation(*both("export", call))


def test_export_does_not_hold_the_enlarged_logits(rng):
    labels = {"background": 0} | {str(label): label for label in range(1, 40)}
    logits, shape = rng.random((40, 20, 20, 20)).astype(np.float16), (100, 150, 150)
    call = export(logits, plans((1, 1, 1)), (1, 1, 1), shape, labels)
    with enable():
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert np.prod(shape) < peak < 0.1 * len(logits) * np.prod(shape) * logits.itemsize


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_workers_follow_the_switch(start_method):
    def served_by_a_worker():
        report(reset=True)
        arguments = (np.ones((1, 4, 4, 4)), (5, 5, 5), (1, 1, 1), (1, 1, 1))
        with multiprocessing.get_context(start_method).Pool(1) as pool:
            assert_allclose(pool.apply(resample, arguments), np.ones((1, 5, 5, 5)))
        return report()["images"]["served"]

    environment = dict(os.environ)
    with enable():
        assert served_by_a_worker() == 1
        assert os.environ == environment
        with disable():
            assert served_by_a_worker() == 0


def test_joblib_can_still_start_its_workers():
    from joblib.externals.loky import ProcessPoolExecutor

    report(reset=True)
    with enable(), ProcessPoolExecutor(1) as pool:
        pool.submit(resample, np.ones((1, 4, 4, 4)), (5, 5, 5), (1, 1, 1), (1, 1, 1)).result()
    assert report()["images"]["served"] == 1


def test_a_command_runs_with_tenscale_enabled(tmp_path, monkeypatch, capsys):
    (package := tmp_path / "scans-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: scans\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[console_scripts]\nscans = {__name__}:command\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["tenscale.nnunet", "scans", "-h", "--np", "2"])
    report(reset=True)
    assert main() == ["scans", "-h", "--np", "2"]
    notes = "tenscale: images: 1 served, 1 handed back (an image of integers)\n"
    assert capsys.readouterr().err == notes

    monkeypatch.setattr(sys, "argv", ["tenscale.nnunet", "no-such-command"])
    with pytest.raises(SystemExit):
        main()
    assert "no command no-such-command" in capsys.readouterr().err


def command():
    for dtype in (float, int):
        resample(np.ones((1, 4, 4, 4), dtype), (5, 5, 5), (1, 1, 1), (1, 1, 1))
    return sys.argv
