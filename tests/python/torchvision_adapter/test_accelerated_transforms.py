import pickle
import random

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from skimage import data
from tenscale.torchvision import accelerate, report
from timm.data import create_transform, resolve_data_config
from torchvision import models, transforms, tv_tensors
from torchvision.transforms import v2

ARRAYS = [data.chelsea(), data.astronaut()[:, 100:331].copy(), data.coffee()[:97, :120].copy()]
PICTURES = [Image.fromarray(array) for array in ARRAYS]
TENSORS = [torch.from_numpy(array).permute(2, 0, 1) for array in ARRAYS]
STATISTICS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TO_FLOATS = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(*STATISTICS)]


def drawn(function):
    """Return the result, and the next draws, which show how many were made."""
    random.seed(5), np.random.seed(5), torch.manual_seed(5)
    return function(), (random.random(), np.random.rand(), torch.rand(1).item())


def assert_same(found, expected, device="cpu"):
    assert type(found) is type(expected)
    if isinstance(expected, Image.Image):
        assert found == expected
    else:
        assert found.device.type == device
        torch.testing.assert_close(found.cpu(), expected, atol=1e-5, rtol=0)


def compare(transform, images, device="cpu"):
    """Compare single images and a list, and return the steps that were handed back."""
    fast, images = accelerate(transform, device), images * 2
    expected, draws = drawn(lambda: [transform(image) for image in images])
    report(reset=True)
    found, found_draws = drawn(lambda: [fast(image) for image in images])
    batch, batch_draws = drawn(lambda: fast(images))
    assert found_draws == batch_draws == draws
    for one, row, right in zip(found, batch, expected, strict=True):
        assert_same(one, right, device)
        assert_same(row, right if type(batch) is list else right.as_subclass(torch.Tensor), device)
    return set(report()[type(transform).__name__]["handed_back"])


@pytest.mark.parametrize(
    "transform",
    [
        models.ResNet50_Weights.DEFAULT.transforms(),
        models.EfficientNet_B1_Weights.IMAGENET1K_V1.transforms(),
        models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=100),
        transforms.Compose(
            [
                transforms.RandomResizedCrop(64),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize(*STATISTICS),
            ]
        ),
        v2.Compose([v2.Resize(70, max_size=99), v2.CenterCrop(41), v2.PILToTensor(), *TO_FLOATS]),
        v2.Compose([v2.RandomVerticalFlip(), v2.Resize((50, 60)), v2.Resize(33), v2.ToImage()]),
        create_transform(224),
        create_transform(99, interpolation="lanczos", crop_mode="squash"),
        create_transform(
            64, is_training=True, color_jitter=None, interpolation="random", vflip=0.5
        ),
        create_transform(64, use_prefetcher=False, normalize=False),
    ],
)
def test_pillow_images_are_fused_whole(transform, device):
    assert not compare(transform, PICTURES, device)


@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomResizedCrop(64, interpolation=3), v2.RandomHorizontalFlip(), *TO_FLOATS],
        [v2.Resize(48), v2.RandomCrop(56, padding=6, fill=9), *TO_FLOATS, v2.ToPureTensor()],
        [v2.ScaleJitter((80, 80)), v2.CenterCrop(101), *TO_FLOATS, v2.Pad(3)],
        [v2.Resize((40, 30), antialias=False), v2.RandomVerticalFlip()],
    ],
)
def test_tensors_are_fused_whole(steps, device):
    assert not compare(v2.Compose(steps), TENSORS, device)
    assert not compare(v2.Compose(steps), [tv_tensors.Image(x) for x in TENSORS], device)
    assert not compare(v2.Compose([v2.ToImage(), *steps]), PICTURES + ARRAYS, device)


def needs_a_real_image(image):
    assert type(image) in (Image.Image, tv_tensors.Image)
    return image


@pytest.mark.parametrize(
    ("transform", "images", "steps"),
    [
        (create_transform(64, is_training=True, re_prob=1), PICTURES, "ColorJitter RandomErasing"),
        (create_transform(64, crop_mode="border"), PICTURES, "Pillow"),
        (models.ResNet50_Weights.DEFAULT.transforms(), TENSORS, "interpolate"),
        (
            v2.Compose([v2.Resize(20), needs_a_real_image, v2.ToImage(), needs_a_real_image]),
            PICTURES,
            "function",
        ),
        (v2.Compose([v2.ToImage(), *TO_FLOATS, v2.Resize((30, 30))]), PICTURES, "interpolate"),
        (v2.Pad(2, fill={tv_tensors.Image: 7}), [tv_tensors.Image(TENSORS[2])], "Pad"),
    ],
)
def test_other_steps_run_as_the_librarys_own(transform, images, steps, device):
    assert compare(transform, images, device) == set(steps.split())


@pytest.mark.parametrize("mode", ["L", "RGBA", "P", "1", "CMYK", "F"])
def test_other_modes(mode):
    transform = transforms.Compose([transforms.Resize((30, 40)), transforms.ToTensor()])
    steps = compare(transform, [picture.convert(mode) for picture in PICTURES])
    assert bool(steps) == (mode != "L")


def test_a_pipeline_may_end_in_pillow_images():
    assert not compare(v2.Compose([v2.RGB(), v2.Resize(40), v2.RandomHorizontalFlip()]), PICTURES)


def test_images_with_boxes_and_masks_go_to_the_library():
    transform = v2.Compose([v2.RandomResizedCrop(32), v2.RandomHorizontalFlip()])
    boxes = tv_tensors.BoundingBoxes([[5, 5, 80, 60]], format="XYXY", canvas_size=(97, 120))
    report(reset=True)
    for inputs in ((TENSORS[2], boxes), ([TENSORS[2], boxes],), ({"a": TENSORS[2], "b": boxes},)):
        found, expected = (
            drawn(lambda f=f, x=inputs: f(*x)) for f in (accelerate(transform), transform)
        )
        torch.testing.assert_close(found, expected)
    assert report()["Compose"] == {"served": 0, "handed_back": {"inputs other than images": 3}}


def test_it_works_in_a_data_loaders_worker():
    preset = models.ResNet18_Weights.DEFAULT.transforms()
    fast = pickle.loads(pickle.dumps(accelerate(preset)))
    assert fast.crop_size == preset.crop_size
    loader = torch.utils.data.DataLoader(PICTURES, 3, collate_fn=fast, num_workers=1)
    assert_same(next(iter(loader)), torch.stack([preset(picture) for picture in PICTURES]))


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="transform is 'resnet18'"):
        accelerate("resnet18")
    with pytest.raises(ValueError, match="device is 'cuda:x'"):
        accelerate(v2.Resize(3), "cuda:x")
    with pytest.raises(ValueError, match="larger than"):
        accelerate(v2.RandomCrop(999))(PICTURES[0])


def test_a_pretrained_timm_model_gives_the_same_logits():
    try:
        model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    except (OSError, RuntimeError) as error:
        pytest.skip(f"the weights could not be fetched: {type(error).__name__}")
    transform = create_transform(**resolve_data_config(model=model))
    with torch.no_grad():
        expected = model(torch.stack([transform(picture) for picture in PICTURES]))
        found = model(accelerate(transform)(PICTURES))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert found.argmax(1).tolist() == expected.argmax(1).tolist()
