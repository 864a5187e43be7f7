import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

PHOTOS = [data.astronaut(), data.chelsea(), data.coffee()[:, 100:333], data.rocket()[:224, :301]]


@pytest.mark.parametrize("name", ["CLIP", "ViT"])
def test_it_equals_the_image_processors_of_transformers(device, name):
    pytest.importorskip("PIL", minversion="13", reason="older ones order the passes differently")
    transformers = pytest.importorskip("transformers")
    processor = getattr(transformers, f"{name}ImageProcessorPil")()
    images = [Image.fromarray(photo) for photo in PHOTOS] + [
        Image.fromarray(data.camera()).convert("RGB")
    ]
    how = (
        {"size": 224, "crop": (224, 224)}
        if name == "CLIP"
        else {"size": (224, 224), "method": "pillow.bilinear"}
    )
    got = ts.preprocess(
        images, mean=processor.image_mean, std=processor.image_std, device=device, **how
    )
    assert isinstance(got, np.ndarray if device == "cpu" else torch.Tensor)
    expected = processor(images, return_tensors="np").pixel_values
    assert_allclose(torch.as_tensor(got).cpu(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "method",
    [
        "pillow.lanczos",
        "pillow.nearest",
        "torch.bilinear,antialias",
        "opencv.linear",
        "opencv.area",
        "cubic",
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_the_bytes_are_the_methods(on, rng, method, channels):
    for _ in range(3):
        images = [
            rng.integers(0, 256, (*rng.integers(60, 400, 2), channels), np.uint8) for _ in range(9)
        ]
        images[0] = np.asfortranarray(images[0])
        boxes = [
            (3, 5, *rng.integers(1, np.subtract(image.shape[:2], 5)).tolist()) for image in images
        ]
        boxes[1:3] = (0, 0, 40, 40), (1, 1, 40, 55)
        got = ts.preprocess(
            [*map(on.put, images)],
            40,
            method,
            crop=(31, 40),
            boxes=boxes,
            dtype="uint8",
            layout="NHWC",
        )
        for result, image, (top, left, *sides) in zip(got, images, boxes, strict=True):
            height, width = (int(40 * side / min(sides)) for side in sides)
            part = image[top : top + sides[0], left : left + sides[1]]
            resized = on(ts.resize, part, (height, width), method, axes=(0, 1))
            assert_array_equal(
                result.tolist(), resized[(height - 31) // 2 :, (width - 40) // 2 :][:31, :40]
            )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_types_layouts_and_out(device, dtype):
    batch = torch.randint(256, (3, 30, 40, 2), dtype=torch.uint8, device=device)
    pixels = ts.resize(batch, (9, 50), "pillow.bicubic", axes=(1, 2)).double()
    expected = ((pixels * 0.5 - torch.tensor([1, 2], device=device)) / 4).to(dtype)
    how = {"size": (9, 50), "rescale": 0.5, "mean": (1, 2), "std": 4}
    assert torch.equal(ts.preprocess(batch, dtype=dtype, layout="NHWC", **how), expected)
    out = torch.zeros(3, 2, 9, 100, dtype=dtype, device=device)[..., ::2]
    assert ts.preprocess(batch, out=out, **how) is out
    assert torch.equal(out, expected.movedim(-1, 1))


def test_a_broadcast_image_keeps_the_order_of_passes():
    image = np.broadcast_to(PHOTOS[0][100:101, :150], (160, 150, 3))
    got = ts.preprocess([image], (230, 260), "linear", dtype="uint8", layout="NHWC")
    np.testing.assert_array_equal(got[0], ts.resize(image, (230, 260), "linear", axes=(0, 1)))


@pytest.mark.gpu
def test_launches_do_not_grow_with_the_images():
    def launches(count):
        images = [
            torch.zeros(100 + i, 90, 3, dtype=torch.uint8, device="cuda") for i in range(count)
        ]
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            ts.preprocess(images, (32, 32))
            torch.cuda.synchronize()
        return sum("tenscale" in event.name for event in profile.events())

    assert launches(2) == launches(50) == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": 64}, ValueError, "give a crop"),
        ({"size": 64, "crop": (65, 64)}, ValueError, "must fit image 0"),
        ({"size": (0, 4)}, ValueError, "size is"),
        ({"boxes": [(0, 0, 9, 9)]}, ValueError, "each of the 4 images"),
        ({"boxes": [(0, 0, 400, 9)] * 4}, ValueError, "box 1 is"),
        ({"boxes": [(0, 0, 9)] * 4}, ValueError, "top, left"),
        ({"boxes": [[0, 0, 2**70, 4]] * 4}, ValueError, "out of range"),
        ({"boxes": [(0, 0, True, 4)] * 4}, TypeError, "needs integers"),
        ({"boxes": [(0, 0, 4.0, 4)] * 4}, TypeError, "needs integers"),
        ({"out": [1]}, TypeError, "out is a list"),
        ({"mean": (1, 2)}, ValueError, "3 channels"),
        ({"std": 0}, ValueError, "not zero"),
        ({"mean": 1, "dtype": "uint8"}, ValueError, "uint8 batch"),
        ({"dtype": "int32"}, TypeError, "dtype is int32"),
        ({"layout": "CHW"}, ValueError, "layout is"),
        ({"images": []}, ValueError, "empty"),
        ({"images": PHOTOS[0]}, ValueError, "NHWC batch"),
        ({"images": [PHOTOS[0] / 255]}, TypeError, "image 0 is float64"),
        ({"images": [PHOTOS[0], data.camera()]}, ValueError, "same channels"),
    ],
)
def test_bad_calls_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        ts.preprocess(**{"images": PHOTOS, "size": (8, 8), **arguments})


def test_pillow_images_of_more_than_8_bits():
    deep = Image.fromarray(np.uint16([[0, 16448, 32896, 65535]]))
    assert ts.preprocess([deep], (1, 4), dtype="uint8")[0, :, 0].tolist() == [[0, 64, 128, 255]] * 3
    for mode in ("I", "F"):
        with pytest.raises(TypeError, match="range is unknown"):
            ts.preprocess([deep.convert(mode)], (1, 4))


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_channels_first_must_be_said(rng, wrap):
    image = rng.integers(0, 256, (3, 48, 64), np.uint8)
    for images in ([wrap(image)], wrap(image[None])):
        with pytest.raises(ValueError, match="ambiguous; add input_layout='CHW'"):
            ts.preprocess(images, (32, 32))
        expected = ts.preprocess([image.transpose(1, 2, 0)], (32, 32))
        assert ts.preprocess(images, (32, 32), input_layout="CHW").tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["boxes", "crop", "mean", "std"])
def test_an_empty_list_is_not_ignored(name):
    with pytest.raises(ValueError, match=name):
        ts.preprocess([np.zeros((8, 8, 3), np.uint8)], (4, 4), **{name: []})
