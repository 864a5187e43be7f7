"""A program that runs without `enable()` runs with it, and leaves nothing behind."""

import threading

import pytest
import tenscale.torch as tt
import torch
import torch.nn.functional as F
from programs import output_of
from tenscale import _core
from tenscale._drop_in.report import gpu_obstacle
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def fresh_counts():
    tt.report(reset=True)


def served():
    return tt.report()["interpolate"]["served"]


def handed_back():
    return tt.report()["interpolate"]["handed_back"]


COMPILING = """
    import sys, torch
    from torch._dynamo.utils import counters
    if sys.argv[1] == "on":
        import tenscale.torch
        tenscale.torch.enable()
    x = torch.arange(4.0).view(1, 1, 2, 2).requires_grad_()
    y = torch.compile(torch.nn.Upsample(scale_factor=2, mode="bilinear"))(x)
    y.sum().backward()
    assert y.sum() == 24 and (x.grad == 4).all()
    assert torch.compiler.config.cache_key_tag == ""
    served = tenscale.torch.report()["interpolate"]["served"] if sys.argv[1] == "on" else 0
    print(served, counters["aot_autograd"]["autograd_cache_hit"])
"""


def test_programs_with_and_without_it_share_a_compile_cache(tmp_path):
    runs = [
        output_of(COMPILING, state, TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
        for state in ("on", "off", "on")
    ]
    assert runs == ["1 0", "0 0", "1 1"]


def test_gradients_of_zeros_that_have_no_memory(device):
    model = nn.Sequential(nn.Conv2d(2, 2, 3), nn.Upsample(scale_factor=2, mode="bilinear"))
    model, x = model.to(device), torch.rand(1, 2, 6, 6, device=device, requires_grad=True)

    def penalty_gradient():
        y = model(x)
        (grad,) = torch.autograd.grad(F.l1_loss(y, torch.ones_like(y)), x, create_graph=True)
        return torch.autograd.grad(grad.square().sum(), model[0].weight)

    expected = penalty_gradient()
    with tt.enable():
        assert_close(penalty_gradient(), expected)
    assert served() == 1


@pytest.mark.parametrize(
    "resize",
    [
        lambda x, n: F.interpolate(x, scale_factor=n.item(), mode="linear"),
        lambda x, n: F.interpolate(x, None, n.item(), "linear", recompute_scale_factor=True),
        lambda x, n: F.interpolate(x, 2 * n.item(), mode="linear"),
        lambda x, n: F.interpolate(x[x.sum((1, 2)) > n], 4, mode="linear"),
    ],
)
def test_sizes_that_depend_on_data_compile_as_they_do_without_it(resize):
    def outcome():
        torch.compiler.reset()
        compiled = torch.compile(resize, fullgraph=True, backend="aot_eager")
        try:
            return compiled(torch.tensor([[[0.0, 4.0]]]), torch.tensor(2)).tolist()
        except torch._dynamo.exc.TorchDynamoException as error:
            return type(error)

    expected = outcome()
    with tt.enable():
        assert outcome() == expected
    assert "a size that depends on data" in handed_back()


@pytest.mark.parametrize("decorator", ["functools.wraps(own)", "(lambda f: f)"])
def test_a_function_that_was_wrapped_before_the_import(decorator):
    code = f"""
        import functools, torch, torch.nn.functional as F
        def logged(own):
            @{decorator}
            def wrapper(*arguments, **keywords):
                print("wrapper")
                return own(*arguments, **keywords)
            return wrapper
        F.interpolate = logged(F.interpolate)
        import tenscale.torch
        with tenscale.torch.enable():
            assert torch.nn.Upsample(4)(torch.ones(1, 1, 2)).shape == (1, 1, 4)
        print(tenscale.torch.report()["interpolate"]["served"])
    """
    assert output_of(code).split() == ["wrapper", "1"]


def test_a_pytorch_that_lacks_a_private_name():
    code = """
        import torch
        del torch._C._dynamo.guards._empty_strided_cuda
        import tenscale.torch
        tenscale.torch.enable()
        assert torch.nn.Upsample(4)(torch.ones(1, 1, 2)).shape == (1, 1, 4)
        print(tenscale.torch.report()["interpolate"])
    """
    assert "PyTorch lacks torch._C._dynamo.guards._empty_strided_cuda" in output_of(code)


class OnGpu(torch.Tensor):
    """Claims to be on a GPU, while PyTorch's operators find it on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cpu, is_cuda = False, True

    def get_device(self):
        return 99


@pytest.mark.parametrize("hip", [None, "6.4"])
def test_a_gpu_that_cannot_run_the_kernels(monkeypatch, hip):
    monkeypatch.setattr(torch.version, "hip", hip)
    with pytest.raises((RuntimeError, ValueError)):
        _core.check_gpu(99)
    with tt.enable():
        y = F.interpolate(torch.ones(1, 1, 2).as_subclass(OnGpu), 4)
    assert y.tolist() == [[[1, 1, 1, 1]]]
    assert handed_back() == {"ROCm" if hip else gpu_obstacle(99): 1}


def test_a_tensor_at_an_odd_address():
    data = bytearray(b"\0" + torch.tensor([0.0, 4.0]).numpy().tobytes())
    x = torch.frombuffer(data, dtype=torch.float32, offset=1).view(1, 1, 2)
    with tt.enable():
        assert F.interpolate(x, 4, mode="linear").tolist() == [[[0, 1, 3, 4]]]
    assert handed_back() == {"an unaligned tensor": 1}


@pytest.mark.parametrize(
    ("mode", "count"),
    [
        *[(mode, count) for mode in ("nearest", "nearest-exact", "area") for count in (1, 2, 3)],
        *[("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)],
    ],
)
def test_a_scale_that_keeps_a_length_samples_as_on_that_device(device, mode, count):
    x = torch.rand(1, 2, *[8] * count, device=device)
    is_nearest_on_cpu = device == "cpu" and "nearest" in mode
    for others in (1.1, 1.5):
        for antialias in (False, True) if mode.startswith("bi") else (False,):
            scale = (1.1, others, others)[:count]
            how = {"scale_factor": scale, "mode": mode, "antialias": antialias}
            # PyTorch's kernels for nearest disagree on the CPU, which is a listed departure.
            if not is_nearest_on_cpu:
                assert_close(tt.interpolate(x, **how), F.interpolate(x, **how), msg=str(how))
            else:
                assert torch.equal(tt.interpolate(x, scale_factor=1.1, mode=mode), x)


def test_strides_of_crops_and_of_lengths_of_one(device):
    generator = torch.Generator().manual_seed(0)

    def among(*values):
        return values[torch.randint(len(values), (), generator=generator)]

    for _ in range(1500):
        mode, count = among(
            *[("nearest", n) for n in (1, 2, 3)],
            *[("area", n) for n in (1, 2, 3)],
            *[("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)],
        )
        is_bytes = device == "cpu" and mode in ("bilinear", "bicubic") and among(False, True)
        shape = [among(1, 2), among(1, 3, 4), *(among(1, 5, 6) for _ in range(count))]
        x = torch.ones(shape, dtype=torch.uint8 if is_bytes else torch.float32, device=device)
        x = among(x, x.movedim(1, -1).contiguous().movedim(-1, 1), x.mT.contiguous().mT)
        x = among(x, x[0][None], x[..., :4], x[0, :, :4][None], x[:1, :1].expand(shape))
        how = {"size": [among(1, 4, 5) for _ in range(count)], "mode": mode}
        how["antialias"] = mode.startswith("bi") and among(False, True)
        got, expected = tt.interpolate(x, **how), F.interpolate(x, **how)
        assert got.stride() == expected.stride(), (x.shape, x.stride(), x.dtype, how)


def test_the_strides_of_a_resized_crop():
    from torchvision.transforms.v2.functional import resized_crop

    image = torch.zeros(40, 50, 3, dtype=torch.uint8).permute(2, 0, 1)
    for box in ((2, 3, 20, 30), (0, 0, 40, 50), (5, 0, 20, 50)):
        expected = resized_crop(image, *box, [16, 16])
        with tt.enable():
            assert resized_crop(image, *box, [16, 16]).stride() == expected.stride()


def test_workers_that_are_not_forked():
    code = """
        import torch, tenscale.torch

        def served(image):
            torch.nn.functional.interpolate(image, 4)
            return tenscale.torch.report()["interpolate"]["served"]

        if __name__ == "__main__":
            print(*torch.utils.data.DataLoader(
                torch.ones(2, 1, 1, 2), None, num_workers=1, collate_fn=served,
                multiprocessing_context="spawn", worker_init_fn=tenscale.torch.enable))
    """
    assert output_of(code) == "1 2"


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("blocks", [(tt.enable, tt.disable), (tt.disable, tt.enable)])
def test_a_checkpoint_whose_backward_is_in_another_block(blocks, reentrant):
    def layer(x):
        return F.interpolate(x.sin(), 3, mode="area").exp()

    x = torch.rand(1, 2, 8, 8, requires_grad=True)
    with blocks[0]():
        y = checkpoint(layer, x, use_reentrant=reentrant)
    with blocks[1]():
        y.sum().backward()
    assert_close(x.grad, torch.autograd.grad(layer(x).sum(), x)[0])


def is_on():
    before = served()
    F.interpolate(torch.ones(1, 1, 2), 4)
    return served() > before


def test_blocks_that_overlap():
    first, second = tt.enable(), tt.enable()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert is_on()
    second.__exit__(None, None, None)
    assert not is_on()

    seen = []

    def work():
        for _ in range(300):
            with tt.enable():
                seen.append(F.interpolate(torch.ones(1, 1, 2), 4).sum().item())

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [4] * 1200
    assert not is_on()


def test_what_watches_pytorchs_operators_sees_them():
    x = torch.rand(1, 1, 4, 4)
    with tt.enable():
        assert "tenscale" not in make_fx(nn.Upsample(8))(x).code
        assert_close(torch.func.functionalize(nn.Upsample(4))(x), x)
    assert handed_back() == {"a dispatch mode": 1, "functionalization": 1}


def test_calls_have_a_name_in_the_profiler():
    x = torch.rand(1, 1, 4, 4, requires_grad=True)
    with tt.enable(), torch.profiler.profile() as profile:
        F.interpolate(x, 8).sum().backward()
    assert sum(event.name == "tenscale::resize" for event in profile.events()) >= 2
