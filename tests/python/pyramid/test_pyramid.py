"""`tenscale pyramid`, read back by independent OME-Zarr libraries."""

import signal
import subprocess
import sys
from pathlib import Path

import ngff_zarr
import numpy as np
import pytest
import tenscale as ts
import tifffile
import zarr
from distributed import LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pyramid_readers import levels
from tenscale._pyramid import stages


@pytest.fixture
def plane(run, rng):
    x = rng.integers(0, 60000, (75, 101), np.uint16)
    np.save("in.npy", x)
    return x


def assert_area_pyramid(x, axes, count=3):
    images = levels()
    assert len(images) == count
    for level, image in enumerate(images):
        size = [-(-x.shape[axis] // 2**level) for axis in axes]
        assert_array_equal(image.data.compute(), ts.resize(x, size, "area", axes=axes), strict=True)


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npy", np.save),
        ("x.npy", lambda name, x: np.save(name, np.asfortranarray(x.astype(">u2")))),
        ("x.tif", tifffile.imwrite),
        ("x.tif", lambda name, x: tifffile.imwrite(name, x, byteorder=">")),
        ("x.tif", lambda name, x: tifffile.imwrite(name, x, compression="zlib", rowsperstrip=7)),
        ("x.tif", lambda name, x: tifffile.imwrite(name, x, compression="zlib", tile=(32, 48))),
        ("x.tif", lambda name, x: tifffile.imwrite(name, x, compression="lzw", predictor=True)),
        ("x.png", lambda name, x: Image.fromarray(x).save(name)),
        ("x.zarr", lambda name, x: zarr.create_array(name, data=x, chunks=(20, 33))),
        ("x.zarr", lambda name, x: zarr.create_array(name, data=x, zarr_format=2)),
    ],
)
def test_formats(run, plane, name, save):
    save(name, plane)
    assert run(f"{name} out.zarr --levels 3") == ""
    assert_area_pyramid(plane, (0, 1))


def test_levels_end_at_an_overview_or_at_one_pixel(run):
    np.save("in.npy", np.ones((3, 1025), np.float32))
    run("in.npy out.zarr")
    assert [image.data.shape for image in levels()] == [(3, 1025), (2, 513), (1, 257), (1, 129)]
    run("in.npy out.zarr --levels 99 --overwrite")
    assert [image.data.shape for image in levels()[-2:]] == [(1, 2), (1, 1)]


def test_colours_move_to_the_front(run, rng):
    x = rng.integers(0, 256, (45, 50, 3), np.uint8)
    tifffile.imwrite(
        "in.tif", x, photometric="rgb", resolution=(40, 40), resolutionunit="centimeter"
    )
    np.save("in.npy", x)
    for source in ("in.npy --axes yxc", "in.tif"):
        run(f"{source} out.zarr --levels 3 --overwrite")
        assert_area_pyramid(x.transpose(2, 0, 1).copy(), (1, 2))
    assert levels()[0].scale == {"c": 1, "y": 0.025, "x": 0.025}
    assert levels()[0].axes_units["x"] == "centimeter"


@pytest.mark.parametrize("flavour", ["ome", "imagej"])
def test_tiff_axes_and_pixel_sizes(run, rng, flavour):
    x = rng.integers(0, 999, (2, 9, 3, 20, 21), np.uint16)
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25, "TimeIncrement": 7}
    facts = sizes if flavour == "ome" else {"spacing": 2, "unit": "um", "finterval": 7}
    resolution = None if flavour == "ome" else (4, 2)
    metadata = {"axes": "TZCYX", **facts}
    tifffile.imwrite("in.tif", x, metadata=metadata, resolution=resolution, **{flavour: True})
    run("in.tif out.zarr --levels 3")
    assert_array_equal(levels()[0].data.compute(), x.swapaxes(1, 2))
    assert [level.data.shape[2:] for level in levels()] == [(9, 20, 21), (9, 20, 11), (9, 10, 6)]
    assert levels()[0].scale == {"t": 7, "c": 1, "z": 2, "y": 0.5, "x": 0.25}
    assert [levels()[0].axes_units[name] for name in "tz"] == ["second", "micrometer"]


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
@pytest.mark.parametrize("inner", [False, True])
def test_each_level_lies_where_its_metadata_says(run, version, inner):
    """The input holds each pixel's own x coordinate, so every level must hold its own too."""
    x = np.tile(30 + 0.25 * np.arange(101), (2, 40, 1))
    place = {"scale": {"y": 2, "x": 0.25}, "translation": {"y": -4, "x": 30}}
    image = ngff_zarr.to_ngff_image(
        x, tuple("cyx"), **place, axes_units=dict.fromkeys("yx", "nanometer")
    )
    multiscales = ngff_zarr.to_multiscales(image, scale_factors=[])
    ngff_zarr.to_ngff_zarr("in.zarr", multiscales, version=version)
    run(f"in.zarr/{multiscales.metadata.datasets[0].path if inner else ''} out.zarr --levels 6")
    for level in levels():
        _, height, width = level.data.shape
        centres = level.translation["x"] + level.scale["x"] * np.arange(width)
        assert_allclose(level.data[1, 0].compute(), centres, atol=0.1 * level.scale["x"])
        assert level.scale == pytest.approx({"c": 1, "y": 80 / height, "x": 25.25 / width})
        assert level.translation["y"] - level.scale["y"] / 2 == pytest.approx(-5)
        assert level.axes_units["x"] == "nanometer"


def test_dimension_names_are_kept(run, rng):
    x = rng.random((30, 31, 6), np.float32)
    zarr.create_array("in.zarr", data=x, dimension_names=["lat", "lon", "time"])
    run("in.zarr out.zarr --levels 3")
    assert list(levels()[0].dims) == ["time", "lat", "lon"]
    assert_area_pyramid(x.transpose(2, 0, 1).copy(), (1, 2))


@pytest.mark.parametrize(
    "names", [np.array([3, 70, 2**63 + 1], np.uint64), np.array([False, True])]
)
def test_labels_take_the_majority(run, rng, names):
    x = rng.choice(names, (20, 40, 36))
    np.save("in.npy", x)
    run("in.npy out.zarr --labels --levels 3 --axes zyx")
    for level, f in zip(levels()[1:], (2, 4), strict=True):
        cells = x.reshape(20 // f, f, 40 // f, f, 36 // f, f)
        votes = np.sort([(cells == name).sum((1, 3, 5)) for name in names], 0)
        winners = level.data.compute()
        assert winners.dtype == names.dtype
        assert_array_equal((cells == winners[:, None, :, None, :, None]).sum((1, 3, 5)), votes[-1])


def test_on_a_cluster(run, plane):
    two = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**two, dashboard_address="127.0.0.1:0") as cluster:
        run(f"in.npy out.zarr --levels 3 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 5
    assert_area_pyramid(plane, (0, 1))


def test_progress_is_drawn_on_a_terminal(run, plane, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert f"[{'#' * 30}]" in run("in.npy out.zarr")


def test_only_overwrite_replaces_a_store(run, plane):
    run("in.npy out.zarr --levels 3")
    assert "--overwrite" in run("in.npy out.zarr --levels 2", status=1)
    assert_area_pyramid(plane, (0, 1))
    run("in.npy out.zarr --levels 2 --overwrite")
    assert_area_pyramid(plane, (0, 1), count=2)
    assert files() == ["in.npy", "out.zarr"]


def test_an_interrupted_run_keeps_the_old_store(run, plane, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run("in.npy out.zarr --levels 3")
    monkeypatch.setattr(stages, "shrink_block", interrupt)
    run("in.npy out.zarr --levels 2 --overwrite", status=130)
    assert_area_pyramid(plane, (0, 1))
    assert files() == ["in.npy", "out.zarr"]


def test_a_killed_run_leaves_nothing_that_looks_complete(plane):
    script = """
import signal
from tenscale._cli.main import main
from tenscale._pyramid import stages
stages.shrink_block = lambda *_: signal.raise_signal(signal.SIGKILL)
main(["pyramid", "in.npy", "out.zarr", "--levels", "2"])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    (left,) = Path().glob("out.zarr*")
    assert "partial" in left.name
    with pytest.raises(FileNotFoundError):
        zarr.open_group(left, mode="r")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.npy out.zarr", "does not exist"),
        ("in.npy none/out.zarr", "does not exist"),
        ("notes out.zarr", "not a Zarr store"),
        ("notes/a.txt out.zarr", "cannot be read"),
        ("broken.zarr out.zarr", "cannot be read"),
        ("group.zarr out.zarr", "no OME-Zarr image"),
        ("in.npy notes --overwrite", "not a Zarr store"),
        ("broken.zarr broken.zarr --overwrite", "overlaps the input"),
        ("rgb.npy out.zarr", "--axes yxc"),
        ("stack.npy out.zarr", "--axes cyx"),
        ("rgb.npy out.zarr --axes yx", "3 different letters"),
        ("rgb.npy out.zarr --axes tcx", "two or three of space"),
        ("rgb.npy out.zarr --axes yxc --labels", "needs integers"),
        ("mask.npy out.zarr", "add --labels"),
        ("complex.npy out.zarr", "complex"),
        ("line.npy out.zarr", "2 to 5 axes"),
        ("in.npy out.zarr --levels 0", "at least 1"),
    ],
)
def test_refusals_are_one_line_and_write_nothing(run, plane, arguments, message):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("not an image")
    zarr.create_group("group.zarr")
    zarr.create_array("broken.zarr", data=plane, chunks=(40, 40))
    Path("broken.zarr/c/1/1").write_bytes(b"damaged")
    np.save("rgb.npy", np.ones((8, 8, 3)))
    np.save("stack.npy", np.ones((8, 300, 300), np.uint8))
    np.save("mask.npy", plane > 9)
    np.save("complex.npy", plane * 1j)
    np.save("line.npy", plane[0])
    before = files()
    (line,) = run(arguments, status=1).splitlines()
    assert message in line
    assert files() == before


def test_the_extra_is_needed_by_this_command_alone(plane):
    script = """
import sys
from tenscale._cli.main import main
sys.modules.update(dict.fromkeys(["dask", "distributed", "zarr", "tifffile"]))
assert main(["resize", "in.npy", "out.npy", "--scale", "2"]) == 0
assert main(["pyramid", "in.npy", "out.zarr"]) == 1
assert not any(name.startswith(("dask.", "zarr.")) for name in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "pip install 'tenscale[dask]'" in result.stderr
