import numpy as np
import pytest
import tenscale as ts
import torch
from PIL import Image
from skimage import data
from tenscale._cli.main import main

PHOTO = data.astronaut()[100:161, 200:283]


def test_it_names_pillow_and_groups_the_methods_that_agree():
    y = np.asarray(Image.fromarray(PHOTO).resize((40, 33), Image.LANCZOS))
    best, *rest = ts.identify(PHOTO, y)
    assert (best.method, best.error, best.fits) == ("pillow.lanczos", 0, True)
    assert [match.error for match in rest] == sorted(match.error for match in rest)
    for match in (best, *rest):
        first, last = (
            ts.resize(PHOTO, (33, 40), m, axes=(0, 1)) for m in (match.method, match.methods[-1])
        )
        assert np.array_equal(first, last)
        assert np.abs(first.astype(int) - y).max() == match.error


def test_it_finds_options_for_tensors(device):
    x = torch.rand(1, 2, 20, 31, device=device, requires_grad=True)
    y = torch.nn.functional.interpolate(x, (47, 12), mode="bicubic", align_corners=True)
    best = ts.identify(x, y)[0]
    assert best.fits
    assert "torch.bicubic,align_corners" in best.methods
    assert "torch.bicubic" not in best.methods


def test_masks_and_nan(rng):
    mask = rng.random((30, 30)) > 0.5
    assert (
        "pillow.nearest"
        in ts.identify(mask, ts.resize(mask, (17, 41), "pillow.nearest"))[0].methods
    )
    x = np.where(rng.random(50) < 0.1, np.nan, rng.random(50))
    assert ts.identify(x, ts.resize(x, 21, "opencv.lanczos4"))[0].method == "opencv.lanczos4"


@pytest.mark.parametrize(
    ("flip", "status", "says"), [(1, 0, "opencv.linear"), (-1, 1, "No method fits")]
)
def test_the_command(tmp_path, capsys, flip, status, says):
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    Image.fromarray(ts.resize(PHOTO, (50, 99), "opencv.linear", axes=(0, 1))[::flip]).save(
        tmp_path / "b.png"
    )
    assert main(["identify", str(tmp_path / "a.png"), str(tmp_path / "b.png")]) == status
    assert says in capsys.readouterr().out.splitlines()[0]
