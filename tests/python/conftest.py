import numpy as np
import pytest
import tenscale as ts


class Device:
    """Runs tenscale's functions on NumPy arguments, on the CPU or by way of GPU tensors."""

    def __init__(self, name):
        self.name = name

    def put(self, value):
        if self.name == "cpu" or not isinstance(value, np.ndarray):
            return value
        import torch

        return torch.from_numpy(value.copy(order="K")).cuda()

    def __call__(self, function, *arguments, **options):
        result = function(*map(self.put, arguments), **options)
        if self.name == "cpu":
            return result
        assert result.is_cuda
        return result.cpu().numpy()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not ts.info()["gpus"]:
        pytest.skip(f"no GPU for {item.originalname}")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def on(device):
    return Device(device)


@pytest.fixture
def rng():
    return np.random.default_rng(7)
