"""Arrays of each library, in any layout, and the refusals."""

import subprocess
import sys
import threading
import time

import ml_dtypes
import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_allclose, assert_array_equal

IMAGE = np.random.default_rng(0).random((2, 5, 6, 7), np.float32)
EXPECTED = ts.resize(IMAGE, (9, 4))


def test_importing_is_light():
    code = (
        "import numpy, os, sys; before = len(os.listdir('/proc/self/task')); import tenscale;"
        "assert len(os.listdir('/proc/self/task')) == before;"
        "assert not {'torch', 'paddle', 'cupy', 'dask', 'PIL'} & set(sys.modules);"
        "assert 'libcuda.so' not in open('/proc/self/maps').read()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_other_threads_run_during_a_call():
    x = np.ones((40, 1000, 1000), np.int64)
    worker = threading.Thread(
        target=ts.resize, args=(x, (900, 900), "lanczos"), kwargs={"axes": (1, 2)}
    )
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_the_result_keeps_the_memory_order(order):
    x = IMAGE.transpose(order).copy().transpose(np.argsort(order))
    y = ts.resize(x, (9, 4))
    assert y.transpose(order).flags.c_contiguous
    assert_allclose(y, EXPECTED, atol=1e-6)


def test_reversed_unaligned_and_byte_swapped_input():
    unaligned = np.frombuffer(b"\0" + IMAGE.tobytes(), np.float32, offset=1).reshape(IMAGE.shape)
    for x in (unaligned, IMAGE.astype(">f4"), IMAGE[::-1, :, ::-1].copy()[::-1, :, ::-1]):
        assert_array_equal(ts.resize(x, (9, 4)), EXPECTED)


def test_dtype_and_out(on, rng):
    x = rng.integers(-3000, 3000, (2, 30, 30), np.int16)
    expected = on(ts.resize, x.astype(np.float32), (9, 40), axes=(1, 2))
    assert_array_equal(
        on(ts.resize, x, (9, 40), axes=(1, 2), dtype="float32"), expected, strict=True
    )
    out = on.put(np.zeros((2, 9, 80), np.float32))[..., ::2]
    assert ts.resize(on.put(x), (9, 40), axes=(1, 2), out=out) is out
    assert out.tolist() == expected.tolist()


def test_bfloat16_rounds_once_in_numpy_and_torch(device):
    x = torch.from_numpy(IMAGE).to(device, torch.bfloat16)
    expected = ts.resize(x.float(), (9, 4)).bfloat16()
    assert torch.equal(ts.resize(x, (9, 4)), expected)
    y = ts.resize(IMAGE.astype(ml_dtypes.bfloat16), (9, 4))
    assert y.dtype == ml_dtypes.bfloat16
    assert_allclose(y.astype(np.float32), expected.float().cpu(), rtol=2**-7)


def test_an_empty_batch(on):
    assert on(ts.resize, np.zeros((0, 3, 8, 8)), (4, 5)).shape == (0, 3, 4, 5)
    assert on(ts.resize_backward, np.zeros((0, 3, 8, 8)), (4, 5)).shape == (0, 3, 4, 5)


def test_paddle_tensors():
    paddle = pytest.importorskip("paddle")
    x = paddle.to_tensor(IMAGE.transpose(0, 2, 3, 1).copy(), place="cpu").transpose([0, 3, 1, 2])
    y = ts.resize(x, paddle.to_tensor([9, 4]))
    assert isinstance(y, paddle.Tensor)
    assert y.strides[1] == 1
    assert_array_equal(y.numpy(), EXPECTED)
    assert ts.resize(x, (9, 4), dtype=paddle.bfloat16).dtype == paddle.bfloat16
    assert ts.resize(x > 0.5, (9, 4), "nearest").dtype == paddle.bool


@pytest.mark.gpu
def test_cupy_arrays_on_their_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        y = ts.resize(cupy.asarray(IMAGE)[:, :, ::-1], (9, 4))
        assert isinstance(y, cupy.ndarray)
        assert_allclose(y.get()[:, :, ::-1], EXPECTED, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "size", "hints"),
    [
        ((8, 8), 4, [r"size=\(4,\)", r"axes=\(-2, -1\)"]),
        ((8, 8, 8), (4, 4), [r"axes=\(0, 1\)", r"axes=\(1, 2\)"]),
        ((2, 8, 8, 3), (4, 4), [r"axes=\(1, 2\)", r"axes=\(2, 3\)"]),
    ],
)
def test_ambiguous_calls_are_refused_with_both_spellings(shape, size, hints):
    with pytest.raises(ValueError, match=".*".join(hints)):
        ts.resize(np.zeros(shape), size)


def read_only(x):
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": (0, 4)}, ValueError, r"size is \(0, 4\)"),
        ({"size": (-1, 4)}, ValueError, r"size is \(-1, 4\)"),
        ({"size": (2**31, 4)}, ValueError, "2147483647"),
        ({"size": (10**30, 4)}, ValueError, "out of range"),
        ({"size": (2**31 - 1, 2**31 - 1)}, ValueError, r"2\^59"),
        ({"size": (2.5, 4)}, TypeError, "size holds 2.5"),
        ({"size": "44"}, ValueError, "ambiguous"),
        ({"size": None}, ValueError, "exactly one"),
        ({"scale": (2, 2)}, ValueError, "exactly one"),
        ({"size": None, "scale": (np.nan, 1)}, ValueError, "positive and finite"),
        ({"size": None, "scale": (0, 1)}, ValueError, "positive and finite"),
        ({"size": None, "scale": (1e300, 1)}, ValueError, "must lie in"),
        ({"axes": (2, -2)}, ValueError, "twice"),
        ({"axes": (2, 4)}, ValueError, r"\[-4, 4\)"),
        ({"axes": (1, 2, 3)}, ValueError, "one entry for each"),
        ({"method": "bilinear"}, ValueError, "'bilinear' is unknown.*[Dd]id you mean.*linear"),
        ({"size": None, "scale_factor": 2}, ValueError, "Did you mean scale="),
        ({"size": np.zeros((900, 900, 3))}, TypeError, r"size is an array of shape \(900"),
        ({"size": [7.5] * 9999}, ValueError, "needs 1 to 3"),
        ({"method": np.zeros((900, 900))}, TypeError, "method is an array"),
        ({"method": ["linear"] * 3}, ValueError, "3 entries"),
        ({"method": 3}, TypeError, "method is 3"),
        ({"align": True}, ValueError, "no option 'align'.*align_corners"),
        ({"antialias": "maybe"}, ValueError, "true or false"),
        ({"method": "torch.nearest", "antialias": True}, ValueError, "only with"),
        ({"box": [(0, 7), (0, 7)], "method": "pillow.box"}, ValueError, "stop <= 6"),
        ({"box": [(0, 2), (0, 2)], "method": "torch.area"}, ValueError, "defines none"),
        ({"box": (0, 2)}, ValueError, r"\(start, stop\)"),
        ({"dtype": "complex64"}, TypeError, "complex64 is not supported"),
        ({"dtype": "nonsense"}, TypeError, "dtype is 'nonsense'"),
        ({"x": [[1.0]]}, TypeError, "x is a list"),
        ({"x": IMAGE > 0}, TypeError, "bool"),
        ({"x": IMAGE.astype(object)}, TypeError, "object is not supported"),
        ({"x": np.ma.masked_array(IMAGE)}, TypeError, "mask"),
        ({"x": np.zeros((1, 1, 0, 5))}, ValueError, "is empty"),
        ({"x": np.zeros((5,) * 9, np.uint8)}, ValueError, "rank 9"),
        ({"x": torch.zeros(4, 4).to_sparse()}, TypeError, "sparse"),
        ({"out": np.zeros((2, 5, 9, 5))}, ValueError, "out has shape"),
        ({"out": torch.zeros(2, 5, 9, 4)}, TypeError, "out is a PyTorch"),
        ({"out": read_only(EXPECTED.copy())}, ValueError, "read-only"),
        ({"out": EXPECTED.astype(">f4")}, ValueError, "byte-swapped"),
        ({"out": EXPECTED.copy(), "dtype": "float64"}, TypeError, "must match dtype"),
        ({"out": IMAGE[:, :, :3, :3], "size": (3, 3)}, ValueError, "overlaps"),
    ],
)
def test_bad_calls_are_refused(arguments, error, message):
    with pytest.raises(error, match=message) as raised:
        ts.resize(**{"x": IMAGE, "size": (9, 4), **arguments})
    assert len(str(raised.value)) < 240


def test_an_enormous_matrix_is_refused():
    with pytest.raises(ValueError, match="the matrix has shape"):
        ts.weights(2**31 - 1, 2**31 - 1)


def test_thread_count():
    before = ts.get_num_threads()
    ts.set_num_threads(3)
    assert ts.info()["threads"] == 3
    ts.set_num_threads(before)
    with pytest.raises(ValueError, match="threads is 0"):
        ts.set_num_threads(0)
