"""Dask arrays against the one-call result."""

import itertools
import os
import signal
import subprocess
import sys
import time
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import tenscale as ts
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from tenscale.dask import resize

TYPES = [np.float32, np.float64, np.float16, np.uint8, np.int16, np.int64]


def chunkings(shape):
    """Uneven chunks, some of them empty."""

    def along(length):
        cuts = st.lists(st.integers(0, length), max_size=3)
        return cuts.map(lambda inner: tuple(np.diff([0, *sorted(inner), length]).tolist()))

    return st.tuples(*map(along, shape))


def assert_same_bits(lazy, expected):
    result = lazy.compute(scheduler="sync")
    assert (lazy.shape, lazy.dtype) == (result.shape, result.dtype)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert result.tobytes() == expected.tobytes()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_any_chunking_has_the_bits_of_one_call(data):
    draw = data.draw
    shape = draw(st.lists(st.integers(1, 24), min_size=1, max_size=4))
    axes = draw(st.permutations(range(len(shape))))[: draw(st.integers(1, 3))]
    x = (np.random.default_rng(7).random(shape) * 255).astype(draw(st.sampled_from(TYPES)))
    how = {"method": draw(st.sampled_from(list(ts.methods()))), "axes": axes}
    if draw(st.booleans()):
        how["size"] = [draw(st.integers(1, 30)) for _ in axes]
    else:
        how["scale"] = [draw(st.floats(max(0.1, 1.01 / shape[axis]), 1.7)) for axis in axes]
    expected = ts.resize(x, **how)
    array = da.from_array(x.copy(draw(st.sampled_from("CF"))), draw(chunkings(shape)))
    chunks = draw(chunkings(expected.shape) | st.none())
    assert_same_bits(resize(array, chunks=chunks, **how), expected)


@pytest.mark.parametrize("method", ts.methods())
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_channels_may_be_in_separate_chunks(rng, method, dtype):
    x = (rng.random((40, 64, 3)) * 255).astype(dtype)
    for size in ((20, 32), (47, 29)):
        lazy = resize(da.from_array(x, (25, 40, (1, 2))), size, method, axes=(0, 1))
        assert_same_bits(lazy, ts.resize(x, size, method, axes=(0, 1)))


@pytest.mark.parametrize(
    "how",
    [
        {"method": "cubic", "box": [(3.5, 41), (0.25, 9)]},
        {"method": ["nearest", "lanczos"]},
        {"method": "torch.bicubic", "align_corners": True},
        {"dtype": "float32"},
        {
            "method": "onnx.linear,coordinate_transformation_mode=tf_crop_and_resize",
            "box": [(70, -9), (5, 5)],
        },
    ],
)
def test_options(rng, how):
    x = rng.integers(0, 256, (50, 60), np.uint8)
    assert_same_bits(resize(da.from_array(x, 16), (21, 33), **how), ts.resize(x, (21, 33), **how))


def test_result_chunks():
    array = da.zeros((6, 100, 100), chunks=(2, 40, 50))
    half = {"scale": 0.5, "axes": (1, 2)}
    assert resize(array, **half).chunks == ((2, 2, 2), (40, 10), (50,))
    assert resize(array, **half, chunks=(6, 30, -1)).chunks == ((6,), (30, 20), (50,))
    assert resize(array, **half, chunks={2: 25}).chunks == ((2, 2, 2), (40, 10), (25, 25))
    assert resize(da.zeros((4, 4)), (4096, 4096)).chunksize == (512, 512)
    assert resize(array[:0], **half).compute().shape == (0, 50, 50)


def test_different_calls_do_not_share_tasks(rng):
    x = rng.random((30, 30))
    calls = [{"method": "linear"}, {"method": "cubic"}, {"box": [(0, 9)] * 2}, {"dtype": "float32"}]
    results = dask.compute(*(resize(da.from_array(x, 10), (7, 7), **how) for how in calls))
    for result, how in zip(results, calls, strict=True):
        assert_array_equal(result, ts.resize(x, (7, 7), **how), strict=True)


def test_is_lazy_and_reads_only_what_a_chunk_needs():
    read = []

    def record(block, block_id=None):
        read.append(block_id)
        return block

    array = da.ones((800, 800), chunks=100).map_blocks(record, meta=np.empty((0, 0)))
    lazy = resize(array, (400, 400), "linear", chunks=50)
    assert not read
    lazy.blocks[0, 3].compute(scheduler="sync")
    assert sorted(read) == list(itertools.product((0, 1), (2, 3, 4)))


@pytest.mark.parametrize("chunks", [None, -1, 24])
def test_a_task_needs_about_one_chunk_at_64x_shrinking(chunks):
    array = da.ones((4096, 4096), chunks=512, dtype=np.float32)
    needs = []

    def before(key, graph, state):
        held = [state["cache"][need] for need in state["dependencies"][key]]
        tracemalloc.reset_peak()
        needs.append(sum(part.nbytes for part in held) - tracemalloc.get_traced_memory()[0])

    def after(*_):
        needs[-1] += tracemalloc.get_traced_memory()[1]

    lazy = resize(array, (64, 64), chunks=chunks)
    tracemalloc.start()
    try:
        with dask.callbacks.Callback(pretask=before, posttask=after):
            result = lazy.compute(scheduler="sync", optimize_graph=False)
    finally:
        tracemalloc.stop()
    assert result == pytest.approx(1)
    assert max(needs) < 3 * array.blocks[0, 0].nbytes


def test_tasks_start_no_threads_and_leave_the_setting():
    script = """
import os, dask.array as da, tenscale as ts, tenscale.dask
ts.set_num_threads(4)
lazy = tenscale.dask.resize(da.ones((2048, 2048), chunks=1024), (3000, 3000), "cubic")
before = len(os.listdir("/proc/self/task"))
lazy.compute(scheduler="sync")
print(len(os.listdir("/proc/self/task")) - before, ts.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 4\n"


def test_a_cluster_that_loses_a_worker_gives_the_right_array(rng):
    def slowly(block):
        time.sleep(0.05)
        return block

    x = rng.random((400, 400), np.float32)
    lazy = resize(da.from_array(x, 50).map_blocks(slowly, meta=x[:0, :0]), (170, 230), "cubic")
    two = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**two, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        address, process = next(iter(client.run(os.getpid).items()))
        future = client.compute(lazy)
        while not (future.done() or len(client.has_what()[address]) > 3):
            time.sleep(0.01)
        assert not future.done()
        os.kill(process, signal.SIGKILL)
        assert_array_equal(future.result(timeout=120), ts.resize(x, (170, 230), "cubic"))
        assert address not in client.nthreads()


@pytest.mark.parametrize(
    ("array", "how", "error", "message"),
    [
        (np.ones((4, 4)), {"size": (2, 2)}, TypeError, "must be a Dask array"),
        (da.ma.masked_equal(da.ones(4), 0), {"size": 2}, TypeError, "MaskedArray"),
        (da.ones(4)[da.ones(4) > 0], {"size": 2}, ValueError, "compute_chunk_sizes"),
        (da.ones((4, 4)), {}, ValueError, "exactly one"),
        (da.ones((8, 8, 3)), {"size": (2, 2)}, ValueError, "ambiguous"),
        (da.ones(4), {"size": 2, "method": "blur"}, ValueError, "blur"),
        (da.ones(4, dtype=bool), {"size": 2}, TypeError, "bool"),
    ],
)
def test_refusals_come_before_computing(array, how, error, message):
    with pytest.raises(error, match=message):
        resize(array, **how)


def test_without_dask_the_error_says_what_to_install():
    script = "import sys; sys.modules['dask'] = None; import tenscale.dask"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'tenscale[dask]'" in failure.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [(np.ma.masked_array, "MaskedArray"), (lambda chunk: chunk / 3, "float64, but the array")],
)
def test_chunks_that_are_not_what_the_array_declares_are_refused(change, message):
    array = da.ones((8, 8), chunks=4, dtype=np.uint8)
    changed = array.map_blocks(change, meta=np.empty((0, 0), np.uint8))
    with pytest.raises(TypeError, match=message):
        resize(changed, (5, 5)).compute()
