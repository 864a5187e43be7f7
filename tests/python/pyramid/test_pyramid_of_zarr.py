"""Pyramids of OME-Zarr images that ngff-zarr wrote."""

import ngff_zarr
import numpy as np
import pytest
import tenscale as ts
import zarr
from numpy.testing import assert_array_equal
from ome_zarr_models.v05.image_label import ImageLabel
from pyramid_readers import levels, ome, validated

VERSIONS = ["0.4", "0.5", "0.6"]
MARK = {"colors": [{"label-value": 10, "rgba": [255, 0, 0, 255]}]}


def save(path, x, dims, version, scale=None, **extra):
    units = dict.fromkeys("yx", "micrometer")
    image = ngff_zarr.to_ngff_image(x, tuple(dims), scale=scale, axes_units=units)
    ngff_zarr.to_ngff_zarr(path, ngff_zarr.to_multiscales(image, scale_factors=[]), version=version)
    edit(path, lambda attributes: attributes.update(extra))


def edit(path, change):
    group = zarr.open_group(path, mode="r+")
    attributes = group.attrs.asdict()
    change(attributes.get("ome", attributes))
    group.attrs.put(attributes)


@pytest.mark.parametrize("version", VERSIONS)
def test_channels_are_not_averaged(run, version):
    x = np.uint16([0, 1000, 2000]).reshape(3, 1, 1).repeat(40, 1).repeat(40, 2)
    window = {"min": 0, "max": 9, "start": 0, "end": 9}
    omero = {"channels": [{"label": name, "color": "00FF00", "window": window} for name in "abc"]}
    save("in.zarr", x, "cyx", version, {"y": 0.5, "x": 0.5}, omero=omero)
    assert run("in.zarr out.zarr --levels 2") == ""
    level = levels()[1]
    assert_array_equal(level.data.compute(), x[:, :20, :20])
    assert (level.scale, level.axes_units["x"]) == ({"c": 1, "y": 1, "x": 1}, "micrometer")
    assert ome()["omero"] == omero


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image: image.update(version="0.7"), "version of OME-Zarr is 0.7"),
        (lambda image: image.update(version="0.50"), "version of OME-Zarr is 0.50"),
        (lambda image: image["multiscales"][0]["axes"][0].update(type="angle"), "--axes"),
        (lambda image: image["multiscales"].append(image["multiscales"][0]), "--series"),
        (
            lambda image: image["multiscales"][0].update(
                coordinateTransformations=[{"type": "affine"}]
            ),
            "type affine",
        ),
    ],
)
def test_what_is_not_understood_is_refused(run, change, message):
    save("in.zarr", np.ones((5, 8, 8)), "zyx", "0.5")
    edit("in.zarr", change)
    assert message in run("in.zarr out.zarr", status=1)


@pytest.mark.parametrize("source", ["image.zarr", "array.zarr"])
def test_the_default_fill_value_is_not_missing(run, source):
    x = np.uint8([[0, 8], [0, 8]])
    save("image.zarr", x, "yx", "0.4")
    zarr.create_array(
        "array.zarr", data=x, zarr_format=2, attributes={"_ARRAY_DIMENSIONS": ["y", "x"]}
    )
    run(f"{source} out.zarr --levels 2")
    assert levels()[1].data.compute().item() == 4


def test_an_unknown_dimension_is_not_taken_for_space(run):
    zarr.create_array("in.zarr", data=np.ones((9, 8, 8)), dimension_names=["wavelength", "y", "x"])
    assert "wavelength" in run("in.zarr out.zarr", status=1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_store_marked_as_labels_is_voted_on(run, rng, version):
    x = rng.choice(np.uint32([10, 20]), (40, 40))
    save("in.zarr", x, "yx", version, **{"image-label": MARK})
    run("in.zarr out.zarr --levels 3")
    assert_array_equal(levels()[2].data.compute(), ts.resize_labels(x, (10, 10), "area"))
    assert ome()["image-label"] == MARK
    ImageLabel.from_zarr(zarr.open_group("out.zarr", mode="r"))


def test_a_pyramid_of_votes_without_the_mark_is_voted_on(run, rng):
    np.save("in.npy", rng.choice(np.uint8([10, 20]), (40, 40)))
    run("in.npy first.zarr --labels")
    edit("first.zarr", lambda image: image.pop("image-label"))
    run("first.zarr out.zarr --levels 3")
    assert set(np.unique(levels()[2].data.compute())) == {10, 20}


@pytest.mark.parametrize("version", VERSIONS)
def test_label_images_get_their_pyramids(run, rng, version):
    scale = {"z": 2, "y": 1, "x": 1}
    cells = rng.choice(np.uint16([0, 10, 20]), (6, 40, 44))
    save("in.zarr", rng.random((2, 6, 40, 44)), "czyx", version, scale)
    listing = {"labels": ["cells", "nuclei"]}
    attributes = listing if version == "0.4" else {"ome": {"version": version, **listing}}
    zarr.open_group("in.zarr", mode="r+").create_group("labels", attributes=attributes)
    save("in.zarr/labels/cells", cells, "zyx", version, scale, **{"image-label": MARK})
    save("in.zarr/labels/nuclei", cells[None], "czyx", version, scale)
    zarr.open_group("in.zarr", mode="r+").create_group("tables")

    assert "left out: tables/" in run("in.zarr out.zarr --levels 3")
    assert validated().labels.attributes.ome.labels == ["cells", "nuclei"]
    assert ome("out.zarr/labels/cells")["image-label"] == MARK | {"source": {"image": "../../"}}
    for name in ("cells", "nuclei"):
        for image, label in zip(levels(), levels(f"out.zarr/labels/{name}"), strict=True):
            expected = ts.resize_labels(cells, image.data.shape[1:], "area")
            assert_array_equal(label.data.compute().squeeze(), expected)
            assert [label.scale[axis] for axis in "zyx"] == [image.scale[axis] for axis in "zyx"]
