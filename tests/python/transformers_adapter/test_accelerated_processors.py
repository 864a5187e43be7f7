import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from processor_checks import assert_same, compare, other_modes, photographs, video
from tenscale._deferred.sources import copy_padded
from tenscale.transformers import accelerate, report
from tokenizers import Tokenizer, models, pre_tokenizers

SMALL = {"shortest_edge": 96, "longest_edge": 160}
PAN_AND_SCAN = {
    "do_pan_and_scan": True,
    "pan_and_scan_min_crop_size": 32,
    "pan_and_scan_max_num_crops": 4,
    "pan_and_scan_min_ratio_to_activate": 1.2,
}
FUSED = [
    ("CLIP", {}),
    ("CLIP", {"size": {"shortest_edge": 41}, "crop_size": {"height": 50, "width": 60}}),
    ("ViT", {"do_normalize": False}),
    ("ViT", {"do_normalize": False, "do_rescale": False, "resample": 0}),
    ("Siglip2", {}),
    ("Detr", {"size": SMALL}),
    ("Sam", {}),
    ("Mask2Former", {"size": SMALL}),
    ("Qwen2VL", {}),
    ("LlavaNext", {}),
    ("Idefics3", {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}}),
    ("Gemma3", {}),
    ("Gemma3", PAN_AND_SCAN),
]


def make(model, suffix="", **options):
    return getattr(transformers, f"{model}ImageProcessor{suffix}")(**options)


@pytest.mark.parametrize("grouping", [{}, {"disable_grouping": False}], ids=["apart", "grouped"])
@pytest.mark.parametrize(("model", "options"), FUSED)
def test_the_main_kinds_are_fused_whole(model, options, grouping, device):
    images = [*photographs(), photographs()[0].rotate(180)]
    assert not compare(make(model, **options), images, on=device, return_tensors="pt", **grouping)


@pytest.mark.parametrize(("model", "options"), FUSED)
def test_the_pillow_classes_are_fused_until_numpy_takes_over(model, options):
    steps = compare(make(model, "Pil", **options), photographs(), return_tensors="np")
    assert steps <= {"array", "repeat", "zeros_like"}


@pytest.mark.parametrize("frames", [2, 5])
@pytest.mark.parametrize("model", ["Qwen2VL", "Qwen3VL"])
def test_videos_are_fused_whole(model, frames, device):
    processor = getattr(transformers, f"{model}VideoProcessor")()
    channels_first = torch.from_numpy(video(4, 1)).permute(0, 3, 1, 2)
    for videos in ([video(frames), video(frames)[::-1].copy(), video(3, 2)], [channels_first]):
        assert not compare(
            processor, videos, on=device, do_sample_frames=False, return_tensors="pt"
        )


@pytest.mark.parametrize("suffix", ["", "Pil"])
@pytest.mark.parametrize("return_tensors", [None, "pt", "np"])
def test_every_kind_of_input(suffix, return_tensors):
    pixels = np.array(photographs()[0])
    planes = torch.from_numpy(pixels).permute(2, 0, 1)
    inputs = [pixels, planes, planes.contiguous(), pixels[..., 0].copy(), video(2), other_modes()]
    inputs += [pixels.astype(np.float32), [pixels, planes, photographs()[1]]]
    processor = make("CLIP", suffix)
    for images in inputs:
        try:
            processor(images)
        except ValueError:
            continue
        compare(processor, images, return_tensors=return_tensors)


def test_an_image_whose_layout_is_in_doubt(rng):
    image = rng.integers(0, 256, (3, 40, 3), np.uint8)
    for layout in ("channels_last", "channels_first"):
        assert not compare(make("ViT"), image, input_data_format=layout, return_tensors="pt")


@pytest.mark.parametrize("suffix", ["", "Pil"])
def test_labels_come_along(suffix, device):
    images = photographs()[:2]
    maps = [np.array(image.getchannel("R")) // 64 for image in images]
    for model, options in (("Mask2Former", {"ignore_index": 255}), ("Sam", {}), ("Segformer", {})):
        compare(make(model, suffix, **options), images, maps, on=device, return_tensors="pt")
    box = {"bbox": [5, 6, 50, 40], "category_id": 1, "area": 2000, "iscrowd": 0}
    annotations = [{"image_id": number, "annotations": [box]} for number in range(2)]
    processor = make("Detr", suffix, size=SMALL)
    compare(processor, images, annotations=annotations, on=device, return_tensors="pt")


def holder():
    words = ["<unk>", "a", "cat", "<|image_pad|>", "<|video_pad|>"]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(words[3:])
    return transformers.Qwen2VLProcessor(
        image_processor=make("Qwen2VL"),
        tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer),
        video_processor=transformers.Qwen2VLVideoProcessor(),
    )


def test_a_processor_that_holds_others(device, tmp_path):
    own = holder()
    fast = pickle.loads(pickle.dumps(accelerate(own, device)))
    inputs = {"images": photographs()[:1], "videos": [video(4)], "return_tensors": "pt"}
    inputs["text"] = "a cat <|image_pad|> <|video_pad|>"
    report(reset=True)
    assert_same(fast(**inputs), own(**inputs))
    for name in ("Qwen2VLImageProcessor", "Qwen2VLVideoProcessor"):
        assert report()[name] == {"served": 1, "handed_back": {}}
    for processor, folder in ((own, "own"), (fast, "fast")):
        processor.save_pretrained(tmp_path / folder)
    for saved in (tmp_path / "own").glob("*processor*.json"):
        assert saved.read_text() == (tmp_path / "fast" / saved.name).read_text()


@pytest.mark.parametrize("suffix", ["", "Pil"])
def test_it_is_a_copy_that_passes_for_the_original(suffix):
    own = make("CLIP", suffix)
    fast = accelerate(accelerate(own))
    assert isinstance(fast, type(own))
    assert repr(fast) == repr(own)
    fast.do_center_crop = False
    assert own.do_center_crop
    report(reset=True)
    for clone in (copy.deepcopy(fast), pickle.loads(pickle.dumps(fast))):
        assert_same(clone(photographs()), own(photographs(), do_center_crop=False))
    assert report()[type(own).__name__] == {"served": 2, "handed_back": {}}


def test_a_new_process_can_unpickle_it():
    program = (
        "import pickle, sys; processor, image = pickle.load(sys.stdin.buffer); processor(image);"
        "print(sys.modules['tenscale.transformers'].report()['ViTImageProcessor']['served'])"
    )
    pickled = pickle.dumps((accelerate(make("ViT")), photographs()[0]))
    assert subprocess.check_output([sys.executable, "-c", program], input=pickled).strip() == b"1"


def test_threads_share_one():
    own = make("Detr", size=SMALL)
    fast, images = accelerate(own), photographs() * 4
    with ThreadPoolExecutor(3) as pool:
        assert_same(list(pool.map(fast, images)), list(map(own, images)))


def test_other_methods_return_real_tensors():
    fast = accelerate(make("CLIP"))
    assert type(fast.process_image(photographs()[0])) is torch.Tensor


class Equalizing(transformers.ViTImageProcessor):
    def resize(self, image, *args, **kwargs):
        image = super().resize(image, *args, **kwargs)
        image[..., 0, :, :].clamp_(50, 200)
        return image


class NeedingMemory(transformers.ViTImageProcessor):
    def resize(self, image, *args, **kwargs):
        if type(image) is not torch.Tensor:
            raise RuntimeError("only a plain tensor will do")
        return super().resize(image, *args, **kwargs)


def test_what_cannot_be_fused_runs_as_the_librarys_own():
    assert compare(Equalizing(), photographs(), return_tensors="pt") == {"clamp"}
    steps = compare(NeedingMemory(), photographs(), return_tensors="pt")
    assert steps == {"the whole call, after a RuntimeError"}


def test_a_changed_default_type_is_followed():
    torch.set_default_dtype(torch.float64)
    try:
        assert compare(make("ViT", do_normalize=False), photographs(), return_tensors="pt")
    finally:
        torch.set_default_dtype(torch.float32)


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="processor is a str"):
        accelerate("openai/clip")
    with pytest.raises(ValueError, match="device is 'gpu'"):
        accelerate(make("ViT"), "gpu")
    with pytest.raises(ValueError, match="height"):
        accelerate(make("ViT"))(photographs(), size={"width": 3})


def test_the_copy_for_an_upload_has_the_pixels():
    image = photographs()[0]
    memory = np.zeros((image.height, image.width, 4), np.uint8)
    copy_padded(image, memory)
    np.testing.assert_array_equal(memory[..., :3], image)


def test_an_unread_file_in_inference_mode(tmp_path, device):
    photographs()[0].save(tmp_path / "a.jpg")
    own = make("Detr", size=SMALL)
    with torch.inference_mode(), Image.open(tmp_path / "a.jpg") as unread:
        found = accelerate(own)(unread, device=device, return_tensors="pt")
        assert_same(found, own(unread, return_tensors="pt"))


@pytest.mark.gpu
def test_the_device_of_a_call_or_of_its_images_is_kept():
    own = make("Detr", size=SMALL)
    expected = own(photographs(), return_tensors="pt")
    tensors = [torch.from_numpy(np.array(image)).cuda() for image in photographs()]
    report(reset=True)
    for found in (
        accelerate(own)(photographs(), device="cuda", return_tensors="pt"),
        accelerate(own)(tensors, return_tensors="pt"),
    ):
        assert found["pixel_values"].is_cuda
        assert found["pixel_mask"].is_cuda
        assert_same(found, expected)
    assert report()["DetrImageProcessor"] == {"served": 2, "handed_back": {}}
