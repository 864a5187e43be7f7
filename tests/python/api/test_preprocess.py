import numpy as np
import pytest
import tenscale as ts
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data
from tenscale._api.images import Images
from tenscale._api.preprocess import Placement, pixel_options, place
from torchvision.transforms.v2 import functional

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

    assert 0 < launches(2) == launches(50) <= 4


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": 64}, ValueError, "give a crop"),
        ({"size": (8, 8), "max_size": 9}, ValueError, "max_size is 9"),
        ({"letterbox": True, "crop": 4}, ValueError, "both letterbox and crop"),
        ({"anchor": "middle"}, ValueError, "anchor is 'middle'"),
        ({"flips": [True]}, ValueError, "flips has 1 entries"),
        ({"pad": 1, "fill": 1}, ValueError, "both pad and fill"),
        ({"pad": (1, 2)}, ValueError, "3 channels"),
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


def on_host(batch):
    return batch.cpu().numpy() if torch.is_tensor(batch) else batch


def pixels(device, images, *arguments, **options):
    """Return the NHWC bytes of PyTorch's bilinear method, which no version of Pillow changes."""
    options = {"dtype": "uint8", "layout": "NHWC", "device": device, **options}
    return on_host(ts.preprocess(images, *arguments, "torch.bilinear,antialias", **options))


def resized(photo, size, **options):
    planes = functional.resize(torch.from_numpy(photo).permute(2, 0, 1), size, **options)
    return planes.permute(1, 2, 0).numpy()


@pytest.mark.parametrize(("size", "max_size"), [(64, 65), (64, 80), (100, 149), (100, 999)])
def test_the_longer_side_is_capped_as_in_torchvision(device, size, max_size):
    for photo in PHOTOS:
        expected = resized(photo, size, max_size=max_size)
        assert_array_equal(pixels(device, [photo], size, max_size=max_size)[0], expected)


@pytest.mark.parametrize("crop", [(4, 4), (2, 3), (6, 8), (8, 10), (3, 12)])
def test_each_anchor_crops_and_pads_as_its_library(device, rng, crop):
    image = rng.integers(1, 256, (5, 7, 3), np.uint8)
    planes = torch.from_numpy(image).permute(2, 0, 1)
    expected = {
        "torchvision": functional.center_crop(planes, crop).permute(1, 2, 0),
        "centre": pytest.importorskip("transformers.image_transforms").center_crop(
            image, crop, input_data_format="channels_last"
        ),
        "top_left": np.pad(image, ((0, 9), (0, 9), (0, 0)))[: crop[0], : crop[1]],
    }
    for anchor, right in expected.items():
        assert_array_equal(pixels(device, [image], (5, 7), crop=crop, anchor=anchor)[0], right)


@pytest.mark.parametrize("size", [(64, 64), (75, 130), (641, 333)])
@pytest.mark.parametrize("anchor", ["centre", "top_left"])
def test_a_letterbox(device, size, anchor):
    batch = pixels(device, PHOTOS, size, letterbox=True, anchor=anchor)
    for photo, found in zip(PHOTOS, batch, strict=True):
        scale = min(np.divide(size, photo.shape[:2]))
        height, width = (round(length * scale) for length in photo.shape[:2])
        top, left = (np.subtract(size, (height, width)) // 2) * (anchor == "centre")
        expected = np.full((*size, 3), 114)
        expected[top : top + height, left : left + width] = resized(photo, (height, width))
        assert_array_equal(found, expected)


def test_flips_come_after_the_padding(device):
    options = {"crop": (41, 75), "pad": (1, 2, 3)}
    flips, vertical = [False, True, False, True], [False, False, True, True]
    plain = pixels(device, PHOTOS, 50, **options)
    found = pixels(device, PHOTOS, 50, flips=flips, vertical_flips=vertical, **options)
    assert_array_equal(plain[0, 0, 0], (1, 2, 3))
    assert_array_equal(found, [plain[0], plain[1, :, ::-1], plain[2, ::-1], plain[3, ::-1, ::-1]])


def test_pad_is_normalised_and_fill_is_not(device):
    options = {"crop": 12, "anchor": "top_left", "mean": (0.1, 0.2, 0.3), "std": 0.5}
    padded = pixels(device, PHOTOS, (8, 8), pad=51, dtype="float32", **options)
    filled = pixels(device, PHOTOS, (8, 8), fill=(7, 8, -9), dtype="float32", **options)
    assert_array_equal(padded[:, :8, :8], filled[:, :8, :8])
    assert_allclose(padded[:, 8:] - (0.2, 0, -0.2), 0, atol=1e-7)
    assert (filled[:, :, 8:] == (7, 8, -9)).all()


def test_the_frames_of_a_video_in_either_layout(device):
    frames = np.stack([np.roll(PHOTOS[1], 9 * n, axis=1) for n in range(3)])
    expected = [resized(frame, (20, 30)) for frame in frames]
    assert_array_equal(pixels(device, frames, (20, 30)), expected)
    planes = np.ascontiguousarray(frames.transpose(0, 3, 1, 2))
    assert_array_equal(pixels(device, planes, (20, 30), input_layout="CHW"), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"size": (200, 260), "letterbox": True},
        {"size": 150, "crop": (140, 260), "flips": [True]},
        {"size": (90, 170), "boxes": [(10, 20, 60, 70)], "vertical_flips": [True]},
    ],
)
def test_the_mapping_follows_a_spot(options):
    image = np.zeros((100, 150), np.uint8)
    image[30:40, 50:70] = 255
    batch, scale, offset = ts.preprocess(
        [image], method="pillow.bilinear", return_mapping=True, pad=0, **options
    )
    rows, columns = np.indices(batch.shape[2:]) + 0.5
    centre = [np.average(places, weights=batch[0, 0]) for places in (columns, rows)]
    assert_allclose((60, 35) * scale[0] + offset[0], centre, atol=0.05)


def placed(device, placements, shape, dtype="uint8", **options):
    options = pixel_options("torch.bilinear,antialias", **options)
    return on_host(place(Images(PHOTOS, None, device), placements, options, shape, dtype))


def test_patches_and_copies_are_written_in_place(device):
    # Rows are (3, 2) blocks of (2, 2) patches, and columns are (channel, copy, 5, 5).
    rows, columns = [(3, 1200), (2, 300), (5, 5)], [(2, 600), (2, 150), (5, 1)]
    placement = Placement(1, (30, 20), (0, 0, 30, 20), 0, rows, columns, 50, copies=(2, 25))
    found = placed(device, [placement], (24, 150), "float32", mean=0.5, std=0.25)
    patches = resized(PHOTOS[1], (30, 20)).reshape(3, 2, 5, 2, 2, 5, 3, 1).repeat(2, axis=7)
    expected = patches.transpose(0, 3, 1, 4, 6, 7, 2, 5).reshape(24, 150)
    assert_allclose(found, (expected / 255 - 0.5) / 0.25, atol=1e-6)


def test_tiles_of_a_box_with_padding_and_flips(device):
    corners = [(top, left) for top in (-3, 13, 29) for left in (-16, 0, 16)]
    placements = [
        Placement(
            2, (25, 27), (*corner, 16, 16), 768 * n, [(16, 48)], [(16, 3)], 1, (7, 9, 80, 90)
        )._replace(flips=(n % 2 == 0, n % 3 == 1))
        for n, corner in enumerate(corners)
    ]
    found = placed(device, placements, (9, 16, 16, 3), pad=5)
    image = resized(PHOTOS[2][7:87, 9:99], (25, 27))
    canvas = np.pad(image, ((3, 20), (16, 5), (0, 0)), constant_values=5)
    for tile, (top, left), placement in zip(found, corners, placements, strict=True):
        expected = canvas[top + 3 : top + 19, left + 16 : left + 32]
        assert_array_equal(tile, np.flip(expected, tuple(np.flatnonzero(placement.flips))))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"offset": 1}, "reaches from 1"),
        ({"image": 4}, "names image 4"),
        ({"rows": [(3, 4)]}, "multiply to 4"),
        ({"box": (0, 0, 999, 4)}, "must lie within"),
        ({"copies": (0, 0)}, "must be positive"),
    ],
)
def test_bad_placements_are_refused(change, message):
    placement = Placement(0, (4, 4), (0, 0, 4, 4), 0, [(4, 4)], [(4, 1)], 16)._replace(**change)
    with pytest.raises(ValueError, match=message):
        placed("cpu", [placement], (3, 4, 4))
