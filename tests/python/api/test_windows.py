"""Tiles against the one-call result."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import tenscale as ts

TYPES = [np.float32, np.float64, np.float16, np.uint8, np.int16, np.int64]


def random_tiles(rng, size):
    cuts = [sorted({0, m, *rng.integers(0, m, 2).tolist()}) for m in size]
    return itertools.product(*[[slice(a, b) for a, b in itertools.pairwise(c)] for c in cuts])


def stitched(on, rng, x, size, method, axes, **options):
    input_size = [x.shape[axis] for axis in axes]
    y = np.moveaxis(
        np.zeros_like(on(ts.resize, x, size, method, axes=axes)), axes, range(len(axes))
    )
    front = np.moveaxis(x, axes, range(len(axes)))
    for window in random_tiles(rng, size):
        block = np.moveaxis(
            front[ts.source_window(input_size, size, window, method, **options)],
            range(len(axes)),
            axes,
        )
        tile = on(
            ts.resize_window, block.copy(), input_size, size, window, method, axes=axes, **options
        )
        y[window] = np.moveaxis(tile, axes, range(len(axes)))
    return np.moveaxis(y, range(len(axes)), axes)


@pytest.mark.parametrize("method", ts.methods())
def test_tiles_have_the_bits_of_the_whole(on, rng, method):
    for dtype, count in itertools.product(TYPES, (1, 2, 3)):
        x = (rng.random((*rng.integers(1, 90 // count, 3), 3)) * 255).astype(dtype)
        axes, size = (
            rng.permutation(3)[:count].tolist(),
            rng.integers(1, 90 // count, count).tolist(),
        )
        whole = on(ts.resize, x, size, method, axes=axes)
        assert stitched(on, rng, x, size, method, axes).tobytes() == whole.tobytes()


@pytest.mark.parametrize(
    ("method", "box"),
    [
        ("cubic", (3.5, 17)),
        ("pillow.lanczos", (0.25, 9)),
        (
            "onnx.cubic,coordinate_transformation_mode=tf_crop_and_resize,extrapolation_value=3",
            (-9, 50),
        ),
        ("onnx.nearest,coordinate_transformation_mode=tf_crop_and_resize", (35, -4)),
    ],
)
@pytest.mark.parametrize("length", [40, 9000])
def test_tiles_of_a_box(on, rng, method, box, length):
    x = rng.random((30, 5), np.float32)
    whole = on(ts.resize, x, length, method, axes=0, box=[box])
    for _ in range(8):
        assert np.array_equal(stitched(on, rng, x, [length], method, [0], box=[box]), whole)


def test_a_tile_of_an_enormous_array_needs_only_its_own_inputs():
    sizes, window = ((2 * 10**9, 10**8), (10**9, 2 * 10**8)), np.s_[7 * 10**8 : 7 * 10**8 + 4, -2:]
    assert (
        ts.source_window(*sizes, window, "area")
        == np.s_[14 * 10**8 : 14 * 10**8 + 8, 10**8 - 1 : 10**8]
    )
    tile = ts.resize_window(np.arange(8.0)[:, None], *sizes, window, "area")
    assert tile.tolist() == [[value] * 2 for value in (0.5, 2.5, 4.5, 6.5)]


def test_bad_windows_are_refused():
    with pytest.raises(ValueError, match=r"block has shape \(9\); this window needs \(3\)"):
        ts.resize_window(np.zeros(9), 9, 18, np.s_[:4])
    with pytest.raises(ValueError, match="not empty"):
        ts.source_window(9, 18, np.s_[4:4])
    with pytest.raises(TypeError, match="without steps"):
        ts.source_window(9, 18, np.s_[::2])


def test_an_hour_of_audio_needs_little_extra_memory():
    code = """
import numpy as np, tenscale as ts
def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) >> 10
x, y = np.ones(44100 * 3600, np.int16), np.full(48000 * 3600, 7, np.int16)
before = peak()
ts.resize(x, len(y), out=y)
print(peak() - before, y.min(), y.max())
"""
    extra_megabytes, low, high = map(
        int, subprocess.check_output([sys.executable, "-c", code]).split()
    )
    assert extra_megabytes <= 64
    assert low == high == 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("size", [(9, 30, 14), (17, 11, 13)])
def test_thin_windows_have_the_bits_of_the_whole_in_any_memory_order(on, rng, order, size):
    x = rng.random((17, 19, 13), np.float32).transpose(order).copy().transpose(np.argsort(order))
    whole = on(ts.resize, x, size, "cubic")
    for thin in itertools.product((slice(None), slice(4, 5)), repeat=3):
        block = on.put(x)[ts.source_window(x.shape, size, thin, "cubic")]
        assert (
            ts.resize_window(block, x.shape, size, thin, "cubic").tolist() == whole[thin].tolist()
        )
