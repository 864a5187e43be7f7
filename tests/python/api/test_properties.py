"""What must hold for any call, and what must survive heavy or careless use."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenscale as ts
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
methods = st.sampled_from(sorted(ts.methods()))


@st.composite
def resizes(draw):
    """An array, and the size and axes to resize it to."""
    shape = draw(st.lists(st.integers(1, 9), min_size=1, max_size=4))
    axes = draw(st.permutations(range(len(shape))))[: draw(st.integers(1, 3))]
    size = [draw(st.integers(1, 20)) for _ in axes]
    return np.random.default_rng(draw(st.integers(0, 99))).random(shape), size, axes


@st.composite
def views(draw, shape, dtype):
    """A zeroed buffer, and a view of it: in any order, with gaps, reversed, or unaligned."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, -1, 2, -3])) for _ in shape]
    outer = [shape[axis] * abs(steps[axis]) for axis in order]
    skew = draw(st.integers(0, 1))
    buffer = np.zeros(skew + np.prod(outer) * np.dtype(dtype).itemsize, np.uint8)
    whole = buffer[skew:].view(dtype).reshape(outer).transpose(np.argsort(order))
    return buffer, whole[tuple(slice(None, None, step) for step in steps)]


@seeded
@given(resizes(), methods)
def test_backward_is_the_adjoint(case, method):
    x, size, axes = case
    y = ts.resize(x, size, method, axes=axes)
    grad = np.random.default_rng(1).random(y.shape)
    back = ts.resize_backward(grad, [x.shape[axis] for axis in axes], method, axes=axes)
    assert_allclose(np.vdot(x, back), np.vdot(y, grad), rtol=1e-10, atol=1e-10)


@seeded
@given(resizes(), methods)
def test_a_constant_stays_constant(case, method):
    x, size, axes = case
    assert_allclose(ts.resize(np.full_like(x, 3), size, method, axes=axes), 3, rtol=1e-5)


@seeded
@given(resizes(), methods, st.data())
def test_nan_reaches_only_the_outputs_that_weigh_it(case, method, data):
    x, size, axes = case
    spot = np.zeros_like(x)
    spot.flat[data.draw(st.integers(0, x.size - 1))] = 1
    y = ts.resize(np.where(spot, np.nan, x), size, method, axes=axes)
    assert_array_equal(np.isnan(y), ts.resize(spot, size, method, axes=axes) != 0)


@seeded
@given(resizes(), methods, st.sampled_from(["float32", "float64", "uint8", "int16"]), st.data())
def test_any_strides_give_the_dense_result(case, method, dtype, data):
    values, size, axes = case
    _, x = data.draw(views(values.shape, dtype))
    x[...] = values * 100
    if data.draw(st.booleans()):
        x = np.broadcast_to(x[:1], x.shape)
    expected = ts.resize(np.ascontiguousarray(x), size, method, axes=axes)
    tolerance = 1e-3 if x.dtype.kind == "f" else 1
    assert_allclose(ts.resize(x, size, method, axes=axes), expected.astype(float), atol=tolerance)

    buffer, out = data.draw(views(expected.shape, dtype))
    if out.flags.aligned:
        ts.resize(x, size, method, axes=axes, out=out)
        assert_allclose(out, expected.astype(float), atol=tolerance)
        out[...] = 0
        assert not buffer.any()


numbers = st.one_of(st.integers(-2, 12), st.integers(min_value=2**31), st.floats())
careless = st.one_of(st.none(), numbers, st.lists(numbers, max_size=3), st.text(max_size=2))


@settings(seeded, max_examples=1000)
@given(
    st.dictionaries(st.sampled_from(["size", "scale", "axes"]), careless, max_size=2),
    st.one_of(st.none(), st.lists(st.tuples(numbers, numbers), min_size=2, max_size=2)),
    st.one_of(methods, st.text(st.characters(codec="utf-8"), max_size=12)),
)
def test_a_careless_call_works_or_is_refused_before_it_writes(changes, box, method):
    arguments = {"size": None if "scale" in changes else (8, 12), "axes": (0, 1), **changes}
    out = np.full((8, 12), -1.0)
    try:
        ts.resize(np.ones((4, 6)), method=method, box=box, out=out, **arguments)
    except (ValueError, TypeError):
        assert_array_equal(out, -1)
    else:
        is_inside = box is None or all(
            a >= 0 and b <= n for (a, b), n in zip(box, (4, 6), strict=True)
        )
        # A box that passes the edge gives zeros there.
        assert_allclose(out if is_inside else out[out != 0], 1, rtol=1e-5)


def test_eight_threads_get_the_bits_of_one(rng):
    x = rng.random((3, 200, 300), np.float32)

    def resized(i):
        return ts.resize(x, (100 + i % 40, 333), ["cubic", "nearest"][i % 2], axes=(1, 2)).tobytes()

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(resized, range(160)))
    assert together == [resized(i) for i in range(160)]


def run_alone(code):
    """Runs the code in a process of its own, where `memory(field)` reads /proc/self/status."""
    prelude = """
        import os, resource, signal, time
        from pathlib import Path
        import numpy as np
        import tenscale as ts

        def memory(field):
            status = Path("/proc/self/status").read_text()
            return 1024 * int(status.partition(field + ":")[2].split()[0])
    """
    script = textwrap.dedent(prelude) + textwrap.dedent(code)
    subprocess.run([sys.executable, "-c", script], check=True, timeout=600)


@pytest.mark.parametrize(
    "call",
    [
        "ts.resize(x, (10**6, 10**6))",
        "ts.resize(x, (2**31 - 1, 4), 'pillow.nearest')",
        "ts.resize(x, scale=(1e5, 1e5), method='lanczos')",
        "ts.resize_backward(x, (10**6, 10**6))",
        "ts.max_unpool(x, np.zeros((4, 4), int), (10**6, 10**6))",
        "ts.weights(10**6, 10**6)",
    ],
)
def test_a_result_too_large_to_allocate_fails_at_once(call):
    run_alone(f"""
        x = np.ones((4, 4), np.float32)
        resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**30,) * 2)
        start = time.process_time()
        try:
            {call}
        except MemoryError:
            assert time.process_time() - start < 1
        else:
            raise AssertionError("the call succeeded")
        assert (ts.resize(x, (2, 2)) == 1).all()
    """)


def test_a_forked_child_resizes_on_threads_of_its_own():
    run_alone("""
        ts.set_num_threads(4)
        x = np.random.default_rng(0).random((900, 900))
        expected = ts.resize(x, (700, 1100))
        if (child := os.fork()) == 0:
            signal.alarm(60)
            is_right = np.array_equal(ts.resize(x, (700, 1100)), expected)
            os._exit(0 if is_right and len(os.listdir("/proc/self/task")) > 1 else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_100_000_shapes_are_right_in_bounded_memory():
    # The plan cache holds 128 MiB at most. Keeping every plan would take several times that.
    run_alone("""
        before = memory("VmRSS")
        for n in range(2, 252):
            ramp = np.arange(n, dtype=np.float64)
            for m in range(2, 402):
                y = ts.resize(ramp, (m,), align_corners=True, antialias=False)
                assert abs(y - np.arange(m) * ((n - 1) / (m - 1))).max() < 1e-9, (n, m)
        growth = memory("VmHWM") - before
        assert growth < 256 * 2**20, growth
    """)


def test_the_plans_of_random_crops_do_not_strand_freed_tensors():
    # The plans take about 70 MiB. Stranding one result of 588 KiB with each would take 1150.
    run_alone("""
        import random, torch, tenscale.torch
        image, sizes = torch.rand(1, 3, 450, 450), random.Random(0)
        before = memory("VmRSS")
        for _ in range(2000):
            crop = image[..., : sizes.randrange(150, 450), : sizes.randrange(150, 450)]
            y = tenscale.torch.interpolate(crop, (224, 224), mode="bicubic", antialias=True)
        growth = memory("VmHWM") - before
        assert growth < 160 * 2**20, growth
    """)
