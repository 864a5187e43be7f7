"""The command line, and what `tenscale resize` does with its arguments."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tenscale as ts
from numpy.testing import assert_array_equal
from PIL import Image
from tenscale._cli.main import main

PHOTO = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(["resize", *arguments]) == status
        return capsys.readouterr().err

    return run


def test_methods_and_info():
    def output(command):
        return subprocess.check_output([sys.executable, "-m", "tenscale", command], text=True)

    assert [line.split()[0] for line in output("methods").splitlines()] == list(ts.methods())
    assert ts.info()["instruction_set"] in output("info")


@pytest.mark.parametrize(
    "how", ["--width 40", "--height 30", "--width 40 --height 30", "--scale 0.5", "--size 30,40"]
)
def test_every_way_to_give_the_size(run, how):
    Image.fromarray(PHOTO).save("été 1.PNG")
    assert run("été 1.PNG", "petit é.Png", *how.split(), "--method", "cubic") == ""
    assert_array_equal(Image.open("petit é.Png"), ts.resize(PHOTO, (30, 40), "cubic", axes=(0, 1)))


def test_arrays_in_fortran_order_and_big_endian(run, rng):
    volume = rng.random((5, 6, 7), np.float32)
    np.save("a.npy", np.asfortranarray(volume.astype(">f4")))
    run("a.npy", "b.npy", "--size", "3,9,8")
    np.testing.assert_allclose(np.load("b.npy"), ts.resize(volume, (3, 9, 8)), atol=1e-6)
    run("a.npy", "b.npy", "--scale", "2", "--axes", "0", "--overwrite")
    assert np.load("b.npy").shape == (10, 6, 7)
    assert "--axes 0,1" in run("a.npy", "c.npy", "--width", "4", status=1)


def test_several_files_go_into_a_folder_even_if_one_is_bad(run, tmp_path):
    for name in ("a.png", "c.jpg"):
        Image.fromarray(PHOTO).save(name)
    assert "b.png" in run("a.png", "b.png", "c.jpg", "small", "--width", "8", status=1)
    assert sorted(path.name for path in (tmp_path / "small").iterdir()) == ["a.png", "c.jpg"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cut.png b.png --scale 2", "truncated"),
        ("text.jpg b.png --scale 2", "not an image"),
        ("none.png b.png --scale 2", "No such file"),
        ("pickle.npy b.npy --scale 2", "plain numbers"),
        ("cut.npy b.npy --scale 2", "not a whole"),
        ("a.png b.xyz --scale 2", "cannot write"),
        ("a.png nowhere/b.png --scale 2", "does not exist"),
        ("a.png ./a.png --scale 2", "--overwrite"),
        ("a.png . --scale 2", "--overwrite"),
        ("a.png a.png b.png --scale 2", "must be a folder"),
        ("a.png b.png", "give --width"),
        ("a.png b.png --width 0", "must lie in"),
        ("a.png b.png --scale nan", "positive and finite"),
        ("a.png b.png --scale 2 --method best", "unknown"),
        ("a.png text.jpg --scale 2", "--overwrite"),
        ("a.png b.png --scale 2 --quality 0", "[1, 100]"),
        ("a.png b.png --scale 2 --series 1", "series 0 to 0"),
        ("a.png b.png --scale 2 --axes 2", "only 0,1"),
        ("a.png b.png --size 2,3,4", "axis of depth"),
        ("a.png b.png --scale 1000", "limit of 2,000,000,000"),
        ("a.png b.webp --width 20000 --height 2", "16383"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, tmp_path, arguments, cause):
    Image.fromarray(PHOTO).save("a.png")
    np.save("cut.npy", PHOTO[..., 0])
    np.save("pickle.npy", np.array([{}]))
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:900])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:900])
    (tmp_path / "text.jpg").write_text("hello")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = run(*arguments.split(), status=1).splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_glob_of_two_files_does_not_destroy_the_second(run):
    for name in ("a.png", "b.png"):
        Image.fromarray(PHOTO).save(name)
    assert "--overwrite" in run("a.png", "b.png", "--scale", "0.5", status=1)
    assert_array_equal(Image.open("b.png"), PHOTO)
    run("a.png", "b.png", "--scale", "0.5", "--overwrite")
    assert Image.open("b.png").size == (40, 30)


def test_a_batch_writes_nothing_if_one_result_exists(run):
    Path("small").mkdir()
    for name in ("a.png", "b.png", "small/b.png"):
        Image.fromarray(PHOTO).save(name)
    assert "--overwrite" in run("a.png", "b.png", "small", "--scale", "0.5", status=1)
    assert [path.name for path in Path("small").iterdir()] == ["b.png"]


def test_a_folder_is_mirrored_without_its_earlier_results(run):
    Path("in/day 2").mkdir(parents=True)
    for name in ("in/a.png", "in/day 2/a.JPG", "in/._a.png"):
        Image.fromarray(PHOTO).save(name)
    Path("in/notes.txt").write_text("no image")
    for _ in range(2):
        assert "notes.txt" in run("in", "in/small", "--width", "8", "--overwrite")
        results = sorted(Path("in/small").rglob("*.*"))
        assert results == [Path("in/small/a.png"), Path("in/small/day 2/a.JPG")]
    assert [Image.open(path).size for path in results] == [(8, 6)] * 2


def test_quality_sets_the_size_of_a_jpeg(run):
    Image.fromarray(PHOTO).save("a.png")
    run("a.png", "low.jpg", "--scale", "1", "--quality", "20")
    run("a.png", "high.jpg", "--scale", "1")
    assert 2 * Path("low.jpg").stat().st_size < Path("high.jpg").stat().st_size


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.tif"])
def test_labels_are_voted_on(run, rng, name):
    labels = rng.choice(np.uint16([0, 10, 2000]), (20, 30))
    np.save(name, labels) if name == "a.npy" else Image.fromarray(labels).save(name)
    run(name, "b.npy", "--size", "7,9", "--labels")
    assert_array_equal(np.load("b.npy"), ts.resize_labels(labels, (7, 9)), strict=True)


def test_a_vote_takes_each_colour_as_one_label(run, rng):
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255]])
    Image.fromarray(colours[rng.integers(0, 3, (30, 30))]).save("a.png")
    run("a.png", "b.png", "--scale", "0.3", "--labels")
    assert_array_equal(np.unique(np.reshape(Image.open("b.png"), (-1, 3)), axis=0), colours[::-1])


def test_a_panorama_of_180_megapixels(run):
    Image.new("L", (30000, 6000), 77).save("a.jpg")
    assert run("a.jpg", "b.png", "--width", "300") == ""
    assert_array_equal(Image.open("b.png"), np.full((60, 300), 77))


def test_only_tiff_and_deep_colour_need_the_files_extra(run):
    Image.fromarray(PHOTO).save("a.png")
    script = """
import sys
sys.modules.update(dict.fromkeys(["imagecodecs", "tifffile", "zarr"]))
from tenscale._cli.main import main
assert main(["resize", "a.png", "b.png", "--scale", "2"]) == 0
assert main(["resize", "a.png", "b.tif", "--scale", "2"]) == 1
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "pip install 'tenscale[files]'" in result.stderr
