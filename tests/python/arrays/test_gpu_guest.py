"""Streams, graphs and waiting."""

import subprocess
import sys
import threading

import pytest
import tenscale as ts
import tenscale.torch as tt
import torch
from programs import output_of

pytestmark = pytest.mark.gpu


def pooled():
    return torch.nn.functional.max_pool2d(
        torch.rand(2, 3, 90, 90, device="cuda"), 2, return_indices=True
    )


def preprocessed(x, size):
    images = (x * 50).byte().movedim(1, -1)
    return ts.preprocess([images[0], images[1, :30]], (size, 20))


def test_calls_queue_on_the_current_stream_and_do_not_wait():
    x, indices = pooled()

    def calls(size):
        y = ts.resize(x, (size, 70))
        unpooled = ts.max_unpool(x, indices, (90, 90), check=False)
        return y, ts.resize_backward(y, (45, 45)), unpooled, preprocessed(x, size)

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        calls(101)  # The driver may wait while it first loads a kernel.
        x.add_(1)
        torch.cuda.synchronize()
        torch.cuda._sleep(1_000_000_000)
        x.add_(1)
        results = calls(99)
        assert not stream.query()
    stream.synchronize()
    assert all(map(torch.equal, results, calls(99)))


def test_a_graph_captures_a_first_call_and_outlives_the_plan_cache():
    x, indices = pooled()

    def calls():
        unpooled = ts.max_unpool(x, indices, (90, 90), check=False)
        return ts.resize(x, (123, 31), "cubic"), unpooled, preprocessed(x, 33)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = calls()
    x.uniform_()
    expected = calls()

    signal = torch.ones(1000, device="cuda")
    streams = [torch.cuda.Stream() for _ in range(3)]
    torch.cuda.synchronize()
    free_before, _ = torch.cuda.mem_get_info()
    short = [(n, m) for n in range(1, 401) for m in range(1, 251)]
    for n, m in [*short, *((1000, m) for m in range(200_000, 200_150))]:
        with torch.cuda.stream(streams[m % 3]):
            y = ts.resize(signal[:n], m)
            torch._assert_async(y.sub_(1).abs_().max() < 1e-5)
    graph.replay()
    assert all(map(torch.equal, captured, expected))
    # The tables of these shapes take over 500 MB. This assumes that nothing else uses the GPU.
    assert free_before - torch.cuda.mem_get_info()[0] < 400 << 20


def test_mixed_devices_are_refused():
    x, indices = pooled()
    with pytest.raises(ValueError, match="indices is on cpu"):
        ts.max_unpool(x, indices.cpu(), (90, 90))
    with pytest.raises(ValueError, match="out is on cpu"):
        ts.resize(x, (5, 5), out=torch.empty(2, 3, 5, 5))


def test_the_torch_adapter_never_waits_and_can_be_captured_with_its_gradient():
    x, indices = pooled()

    def step():
        leaf = x.detach().requires_grad_()
        y = tt.interpolate(tt.max_unpool2d(leaf, indices, 2), 77, mode="bicubic")
        return torch.autograd.grad(y, leaf, y)[0]

    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
        torch.cuda._sleep(1_000_000_000)
        step()
        assert not stream.query()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    x.uniform_()
    graph.replay()
    assert torch.equal(captured, step())


@pytest.mark.parametrize(
    "call",
    [
        "tenscale.torch.max_unpool1d(x, x.long() * 9, 2)",
        "tenscale.torch.cross_entropy(x, x[0].long())",
        "with torch.cuda.graph(graph): tenscale.max_unpool(x, x.long() * 9, (4,))\ngraph.replay()",
    ],
)
def test_a_bad_index_that_nobody_waits_for_trips_an_assertion(call):
    code = f"""
import torch, tenscale.torch
x, graph = torch.ones(1, 1, 2, device="cuda"), torch.cuda.CUDAGraph()
{call}
torch.cuda.synchronize()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "each index and label lies in its range" in result.stderr
    assert "device-side assert" in result.stderr


def test_pytorchs_cache_may_hold_all_of_the_memory():
    code = """
        import torch, tenscale as ts, tenscale.torch
        x = torch.rand(1, 1, 3000, device="cuda")
        held, size = [], 1 << 34
        while size >= 1 << 19:
            try:
                held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
            except torch.OutOfMemoryError:
                size //= 2
        del held
        y = tenscale.torch.interpolate(x, 2_000_001, mode="linear")
        print(tenscale.torch.report()["interpolate"]["served"], bool(y.max() <= 1))
    """
    assert output_of(code) == "1 True"


def test_calls_work_while_another_thread_captures():
    x, indices = pooled()
    expected = ts.max_unpool(x, indices, (90, 90))
    stream, results = torch.cuda.Stream(), []

    def work():
        with torch.cuda.stream(stream):
            results[:] = tt.max_unpool2d(x, indices, 2), ts.resize(x, (61, 5 + len(results)))

    # PyTorch's allocator must not need the driver during a capture.
    work()
    work()
    torch.cuda.synchronize()
    graph, thread = torch.cuda.CUDAGraph(), threading.Thread(target=work)
    with torch.cuda.graph(graph):
        doubled = x * 2
        results.append(None)
        thread.start()
        thread.join()
    graph.replay()
    torch.cuda.synchronize()
    assert len(results) == 2
    assert torch.equal(results[0], expected)
    assert torch.equal(doubled, x * 2)


@pytest.mark.parametrize("way", ["device", "out", "indices"])
def test_cupy_arrays_that_are_being_written_on_their_own_stream(way):
    cupy = pytest.importorskip("cupy")
    image, indices = cupy.zeros((8, 8, 3), "uint8"), cupy.zeros(1, "int64")
    out, value = torch.empty(1, 3, 4, 4, device="cuda"), torch.full((1,), 7.0, device="cuda")
    call = {
        "device": lambda: ts.preprocess([image], (4, 4), rescale=1, device="cuda"),
        "out": lambda: ts.preprocess([image], (4, 4), rescale=1, out=out),
        "indices": lambda: ts.max_unpool(value, indices, 8, check=False)[7],
    }[way]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for new in (0, 7):
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(300_000_000)
            image += new
            indices += new
            result = call()
    assert (result == 7).all()


def test_a_new_shape_does_not_wait_with_one_connection_to_the_gpu():
    code = """
        import torch, tenscale as ts
        x = torch.rand(2, 3, 45, 45, device="cuda")
        ts.resize(x, (101, 70))
        torch.cuda.synchronize()
        torch.cuda._sleep(2_000_000_000)
        y = ts.resize(x, (99, 70))
        print(torch.cuda.current_stream().query())
        print(torch.allclose(y.cpu(), ts.resize(x.cpu(), (99, 70))))
    """
    assert output_of(code, CUDA_DEVICE_MAX_CONNECTIONS="1").split() == ["False", "True"]
