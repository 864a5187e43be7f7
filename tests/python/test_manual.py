"""Runs the manual's samples and the example scripts."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data
from tenscale._cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if samples(p, "python")], ids=lambda p: p.name)
def test_python_samples(page, tmp_path):
    if page.name == "medical.md":
        pytest.importorskip("nnunetv2")
    script = tmp_path / "sample.py"
    script.write_text("\n".join(samples(page, "python")))
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)


def test_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.chelsea()[:90, :120]).save("photo.jpg")
    np.save("volume.npy", np.ones((9, 20, 20), np.float32))
    nibabel = pytest.importorskip("nibabel")
    for name in ("scan.nii.gz", "mask.nii.gz"):
        scan = nibabel.Nifti1Image(np.ones((20, 20, 9), np.int16), np.diag([0.8, 0.8, 2.5, 1]))
        nibabel.save(scan, name)
    commands = [
        line for page in PAGES for text in samples(page, "console") for line in text.splitlines()
    ]
    assert len(commands) >= 6
    for command in commands:
        assert main(shlex.split(command)[2:]) == 0, command


@pytest.mark.parametrize("script", ["demo.py", "conventions.py"])
def test_example_scripts_draw_their_pictures(script, tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / script, tmp_path / "a.png"], check=True)
    assert np.asarray(Image.open(tmp_path / "a.png")).std() > 20


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_tables_are_the_stored_results():
    from benchmarks.publish import filled

    page = (ROOT / "docs" / "performance.md").read_text()
    assert filled(page) == page
