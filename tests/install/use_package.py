"""Tries an installed tenscale on a photograph. Run it in a fresh environment."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import numpy as np
import tenscale as ts
from PIL import Image


def check_contents():
    package = Path(ts.__file__).parent
    assert package.is_relative_to(sys.prefix), f"tenscale was imported from {package}"
    for name in ("py.typed", "_core.pyi"):
        assert (package / name).is_file(), f"{name} is missing"
    public = [getattr(ts, name) for name in ts.__all__]
    bare = [entry for entry in public if callable(entry) and not entry.__doc__]
    assert not bare, f"these have no docstring: {bare}"
    installed = {p.name.lower().replace("_", "-") for p in importlib.metadata.distributions()}
    needed = {"nanobind-backend", "numpy", "pillow", "tenscale"}
    assert installed - {"pip", "setuptools"} == needed, installed


def check_resize(photograph):
    with Image.open(photograph) as image:
        pixels = np.asarray(image)
        expected = np.asarray(image.resize((200, 150), Image.Resampling.LANCZOS))
    result = ts.resize(pixels, (150, 200), "pillow.lanczos", axes=(0, 1))
    np.testing.assert_array_equal(result, expected)

    command = [Path(sys.prefix, "bin", "tenscale"), "resize", photograph, "small.png"]
    options = ["--width", "200", "--height", "150", "--method", "pillow.lanczos"]
    subprocess.run([*command, *options], check=True)
    with Image.open("small.png") as image:
        np.testing.assert_array_equal(np.asarray(image), expected)


def check_errors():
    """The core's exceptions pass through nanobind's back end, which has its own C++ library."""
    try:
        ts.resize(np.ones(4), 8, "no such method")
    except ValueError as error:
        assert "no such method" in str(error)
    else:
        raise AssertionError("an unknown method was accepted")


if __name__ == "__main__":
    check_contents()
    check_errors()
    check_resize(sys.argv[1])
    print(ts.info())
