"""`tenscale resize` on NIfTI files, as scanners and programs save them."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from tenscale._cli.main import main

nib = pytest.importorskip("nibabel")

SHAPE = (31, 26, 12)
#: Oblique and left-handed, with a spacing of 0.8, 0.7 and 2.5.
AFFINE = np.eye(4)
AFFINE[:3, :3] = Rotation.from_rotvec([0.2, -0.3, 0.5]).as_matrix() * [-0.8, 0.7, 2.5]
AFFINE[:3, 3] = 90, -120, -40


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(arguments, status=0):
        result, messages = main(["resize", *arguments.split()]), capsys.readouterr().err
        assert result == status, messages
        return messages

    return run


def save(name, voxels, affine=AFFINE, kind=None, **fields):
    image = (kind or nib.Nifti1Image)(voxels, affine, dtype=voxels.dtype)
    for field, value in fields.items():
        image.header[field] = value
    nib.save(image, name)


def field(affine, shape):
    """Return a linear function of each voxel's place in the world."""
    return nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) @ [1, 2, -3]


def assert_in_place(image, affine):
    inside = (slice(3, -3),) * 3
    assert_allclose(image.get_fdata()[inside], field(affine, image.shape)[inside], atol=0.1)


@pytest.mark.parametrize(
    ("how", "shape"),
    [
        ("--spacing 1,1,1", (25, 18, 30)),
        ("--spacing 0.6", (41, 30, 50)),
        ("--spacing 0.5,0.9,2.5 --method cubic", (50, 20, 12)),
        ("--spacing 1.1 --axes 2", (31, 26, 27)),
        ("--size 40,20,15", (40, 20, 15)),
        ("--size 40,20", (40, 20, 12)),
        ("--width 62", (62, 52, 12)),
        ("--scale 1.3 --method torch.trilinear", (40, 33, 15)),
        ("--scale 1.5 --method scipy.zoom,grid_mode,mode=nearest", (46, 39, 18)),
    ],
)
def test_every_point_keeps_its_place(run, how, shape):
    save("a.nii.gz", field(AFFINE, SHAPE).astype(np.float32))
    assert run(f"a.nii.gz b.nii.gz {how}") == ""
    image = nib.load("b.nii.gz")
    assert (image.shape, image.get_data_dtype()) == (shape, np.float32)
    assert_in_place(image, image.affine)
    assert_allclose(image.header.get_zooms(), nib.affines.voxel_sizes(image.affine), rtol=1e-6)


@pytest.mark.parametrize("codes", [(1, 0), (0, 2), (1, 4), (0, 0)])
def test_each_transform_keeps_its_own_world(run, codes):
    image = nib.Nifti1Image(np.zeros(SHAPE, np.float32), None)
    sheared = AFFINE @ [[1, 0.1, 0, 5], [0, 0.99**0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    image.header.set_qform(AFFINE, codes[0])
    image.header.set_sform(sheared, codes[1])
    ways = ["get_best_affine", *["get_qform"] * (codes[0] > 0)]
    for way in ways:
        image.dataobj[...] = field(getattr(image.header, way)(), SHAPE)
        nib.save(image, "a.nii")
        run("a.nii b.nii --spacing 0.6,0.6,1.3 --overwrite")
        header = (result := nib.load("b.nii")).header
        assert (header["qform_code"], header["sform_code"]) == codes
        assert_allclose(header.get_zooms(), (0.6, 0.6, 1.3), rtol=0.01)
        assert_in_place(result, getattr(header, way)())


def test_simpleitk_resamples_to_the_same_values(run, rng):
    sitk = pytest.importorskip("SimpleITK")
    save("a.nii.gz", rng.integers(-1000, 2000, SHAPE).astype(np.float32))
    run("a.nii.gz b.nii.gz --spacing 1,0.5,1.9 --method linear,antialias=false")
    source, result = sitk.ReadImage("a.nii.gz"), sitk.ReadImage("b.nii.gz")
    assert_allclose(result.GetSpacing(), (1, 0.5, 1.9), rtol=1e-6)
    assert_allclose(*map(sitk.GetArrayFromImage, (result, sitk.Resample(source, result))), atol=0.2)


@pytest.mark.parametrize("spacing", [0.9, 2, 1.6, 500])
def test_no_voxel_falls_outside(run, spacing):
    save("a.nii", np.full((5, 7, 3), -1000, np.int16), np.eye(4))
    run(f"a.nii b.nii --spacing {spacing}")
    assert (nib.load("b.nii").get_fdata() == -1000).all()


def test_scaled_integers_keep_their_type_and_scale(run, rng):
    stored = rng.integers(0, 4096, SHAPE, np.uint16)
    save("a.nii", stored, scl_slope=0.25, scl_inter=-1024)
    save("floats.nii", stored * 0.25 - 1024)
    for names in ("a.nii b.nii", "a.nii b.npy", "floats.nii expected.nii"):
        run(f"{names} --spacing 1")
    image, expected = nib.load("b.nii"), nib.load("expected.nii").get_fdata()
    assert (image.get_data_dtype(), image.dataobj.slope, image.dataobj.inter) == ("u2", 0.25, -1024)
    assert_allclose(image.get_fdata(), expected, rtol=0, atol=0.1251)
    assert_allclose(np.load("b.npy").T, expected)


@pytest.mark.parametrize("kind", ["Nifti1Image", "Nifti2Image"])
def test_the_same_spacing_changes_nothing(run, rng, kind):
    voxels, kind = rng.integers(-1000, 2000, SHAPE, np.int16), getattr(nib, kind)
    image = kind(voxels, AFFINE, kind.header_class(endianness=">"), dtype="int16")
    image.header["descrip"] = b"a note"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"kept"))
    nib.save(image, "a.nii")
    run("a.nii b.NII.GZ --spacing 0.8,0.7,2.5")
    assert gzip.decompress(Path("b.NII.GZ").read_bytes()) == Path("a.nii").read_bytes()


@pytest.mark.parametrize("more", [(3,), (1, 3)])
def test_time_and_components_are_not_resized(run, rng, more):
    voxels = rng.random((*SHAPE, *more), np.float32)
    timing = {"slice_code": 1, "slice_end": 11, "slice_duration": 0.1}
    save("a.nii", voxels, pixdim=[-1, 0.8, 0.7, 2.5, 1.2, 1, 1, 1], **timing)
    save("last.nii", voxels[..., -1].reshape(SHAPE))
    assert "timing" in run("a.nii b.nii --spacing 2")
    run("last.nii expected.nii --spacing 2")
    image, expected = nib.load("b.nii"), nib.load("expected.nii").get_fdata()
    assert image.shape == (*expected.shape, *more)
    assert_allclose(image.header.get_zooms()[:4], (2, 2, 2, 1.2), rtol=1e-6)
    assert image.header["slice_code"] == 0
    assert_allclose(image.get_fdata()[..., -1].reshape(expected.shape), expected, atol=1e-6)


def test_a_slice_in_micrometres(run):
    save("a.nii", np.ones((40, 20), np.uint8), np.diag([50, 100, 1, 1]), xyzt_units=3)
    run("a.nii b.nii --spacing 0.2")
    assert (nib.load("b.nii").shape, nib.load("b.nii").header.get_zooms()) == ((10, 10), (200, 200))


@pytest.mark.parametrize(
    ("dtype", "fields", "option"),
    [("uint8", {}, "--labels"), ("float32", {}, "--labels"), ("int16", {"intent_code": 1002}, "")],
)
def test_labels_land_on_their_images_grid(run, dtype, fields, option):
    values = field(AFFINE, SHAPE)
    middle = np.median(values)
    save("image.nii", values)
    save("a.nii", np.where(values > middle, 20, 10).astype(dtype), **fields)
    run("image.nii expected.nii --spacing 1.1")
    run(f"a.nii b.nii --spacing 1.1 {option}")
    image, expected = nib.load("b.nii"), nib.load("expected.nii")
    assert image.get_data_dtype() == dtype
    assert_array_equal(image.affine, expected.affine)
    assert set(np.unique(image.get_fdata())) == {10, 20}
    is_clear = abs(expected.get_fdata() - middle) > 5
    assert_array_equal(
        (image.get_fdata() == 20)[is_clear], (expected.get_fdata() > middle)[is_clear]
    )


def test_a_folder_of_scans_and_a_tiff(run):
    tifffile = pytest.importorskip("tifffile")
    Path("scans").mkdir()
    save("scans/a.nii.gz", field(AFFINE, SHAPE).astype(np.int16))
    run("scans small --spacing 2")
    assert "place in the world" in run("scans/a.nii.gz a.tif --spacing 2")
    assert_array_equal(tifffile.imread("a.tif").T, nib.load("small/a.nii.gz").dataobj)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.nii b.nii --spacing 1,1", "one for each of 3 axes"),
        ("a.nii b.nii --spacing 0", "positive"),
        ("a.nii b.nii --spacing nan", "positive"),
        ("a.nii b.nii --spacing 1e-3", "limit"),
        ("a.nii b.nii --spacing 1e-320", "limit"),
        ("a.nii b.nii --spacing 1 --scale 2", "or --spacing"),
        ("a.nii b.nii --spacing 1 --axes 3", "0 to 2"),
        ("a.nii b.nii --size 4,4,4,4", "size"),
        ("a.nii b.nii --size 40000,2,2", "NIfTI-1 cannot store"),
        ("a.nii b.nii --spacing 1 --labels", "not all whole"),
        ("a.nii b.nii --spacing 1 --method skimage.resize", "does not divide"),
        ("a.nii b.nii --scale 2 --method scipy.zoom", "would move the scan"),
        ("a.nii b.nii --scale 2 --method torch.nearest", "would move the scan"),
        ("a.npy b.nii --spacing 1", "needs a NIfTI file"),
        ("a.npy b.nii --size 4,4,4", "only a NIfTI input"),
        ("rgb.nii b.nii --spacing 1", "RGB"),
        ("text.nii.gz b.nii --spacing 1", "not a valid NIfTI"),
        ("cut.nii.gz b.nii --spacing 1", "cannot be read"),
        ("missing.nii b.nii --spacing 1", "No such file"),
    ],
)
def test_refusals(run, rng, arguments, message):
    save("a.nii", rng.random(SHAPE))
    save("rgb.nii", np.zeros(SHAPE, [(name, "u1") for name in "RGB"]))
    np.save("a.npy", np.ones(SHAPE))
    Path("text.nii.gz").write_text("no scan")
    Path("cut.nii.gz").write_bytes(gzip.compress(Path("a.nii").read_bytes())[:30_000])
    files = set(Path().iterdir())
    assert message in run(arguments, status=1)
    assert set(Path().iterdir()) == files


def test_a_pyramid_says_that_it_lacks_the_orientation(run, rng, capsys):
    save("a.nii", rng.random(SHAPE))
    assert main(["pyramid", "a.nii", "a.zarr"]) == 0
    assert "left out: the scan's place in the world" in capsys.readouterr().err
