import numpy as np
import pytest
import tenscale.scipy
import tenscale.skimage

GPU_KINDS = [pytest.param(name, marks=pytest.mark.gpu) for name in ("torch-cuda", "cupy")]


class Kind:
    """Moves NumPy arrays to a library and a device, and results back."""

    def __init__(self, name):
        self.name, _, device = name.partition("-")
        self.module, self.device = pytest.importorskip(self.name), device or "cpu"

    def put(self, x):
        if self.name == "torch":
            return self.module.from_numpy(x.copy(order="K")).to(self.device)
        return self.module.array(x)

    def get(self, y):
        if self.name == "torch":
            assert y.device.type == self.device
            return y.cpu().numpy()
        assert type(y) is self.module.ndarray
        return y.get() if self.name == "cupy" else y

    def __call__(self, function, x, *arguments, **options):
        return self.get(function(self.put(x), *arguments, **options))


@pytest.fixture(params=["numpy", "torch", *GPU_KINDS])
def kind(request):
    return Kind(request.param)


@pytest.fixture(autouse=True)
def fresh_counts():
    tenscale.scipy.report(reset=True)
    tenscale.skimage.report(reset=True)


@pytest.fixture
def sample(rng):
    def sample(shape, dtype):
        if np.dtype(dtype).kind in "bf":
            values = rng.random(shape)
            return values > 0.5 if dtype == "bool" else values.astype(dtype)
        limits = np.iinfo(dtype)
        least, most = max(limits.min, -(1 << 30)), min(limits.max, 1 << 30)
        x = rng.integers(least, most, shape, dtype, endpoint=True)
        x.flat[:2] = least, most
        return x

    return sample
