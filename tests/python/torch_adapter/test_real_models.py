"""Real models with their own losses, with and without `enable()`."""

import os

import pytest
import tenscale.torch as tt
import torch

from benchmarks.models import MODELS, gradients, job_of

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
#: A function that each model must reach.
SERVED = {
    "SegFormer": "cross_entropy",
    "DeepLabV3": "cross_entropy",
    "PSPNet": "adaptive_avg_pool2d",
    "U-Net with unpooling": "max_unpool2d",
    "RT-DETR": "grid_sample",
    "Mask2Former": "grid_sample",
    "RAFT": "grid_sample",
    "Mask R-CNN": "roi_align",
}


def distance(got, expected):
    got, expected = (torch.cat([x.flatten() for x in grads]) for grads in (got, expected))
    return (got - expected).norm() / expected.norm()


@pytest.fixture(autouse=True)
def whole_float32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.mark.parametrize("name", MODELS)
def test_gradients_are_unchanged(name, device):
    job = job_of(name, (1 if name == "Mask R-CNN" else 2, 3, 128, 160), device)
    # With random weights, detectors choose among near ties, so rounding can change their loss.
    is_smooth = name not in ("RT-DETR", "Mask2Former", "Mask R-CNN")
    expected = gradients(job, job.loss)
    tt.report(reset=True)
    with tt.enable():
        for loss in filter(None, (job.loss, job.fused_loss)):
            assert distance(gradients(job, loss), expected) < (0.01 if is_smooth else 0.2)
    assert tt.report()[SERVED[name]]["served"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", MODELS)
def test_two_runs_give_the_same_gradients(name):
    job = job_of(name, (2, 3, 256, 320), "cuda")
    torch.use_deterministic_algorithms(True)
    try:
        with tt.enable():
            first, second = (gradients(job, job.loss, autocast=True) for _ in range(2))
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(map(torch.equal, first, second))
